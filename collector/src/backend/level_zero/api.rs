//! The parts of Level Zero's C interface that we use.

use std::ffi::{c_char, c_void};

pub type Status = u32;
pub const SUCCESS: Status = 0;

pub const POOL_HOST_VISIBLE: u32 = 1;
pub const POOL_IPC: u32 = 2;
pub const POOL_KERNEL_TIMESTAMP: u32 = 4;
pub const SCOPE_HOST: u32 = 4;
pub const QUEUE_IN_ORDER: u32 = 2;
pub const LIST_IN_ORDER: u32 = 8;
pub const GROUP_COMPUTE: u32 = 1;
pub const MEMORY_DEVICE: u32 = 2;
pub const MEMORY_SHARED: u32 = 3;
pub const INTEL: u32 = 0x8086;

/// Any `ze_*_handle_t`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Handle(pub usize);

impl Handle {
    pub const NULL: Self = Self(0);
}

/// A structure that starts with its type and a chain of extensions. The rest starts as zeros.
macro_rules! typed {
    ($($name:ident = $code:literal { $($field:ident: $type:ty,)* })*) => {$(
        #[derive(Clone, Copy)]
        #[repr(C)]
        pub struct $name {
            pub structure_type: u32,
            pub extensions: usize,
            $(pub $field: $type,)*
        }

        impl Default for $name {
            fn default() -> Self {
                // SAFETY: every field is an integer or an array of them.
                Self { structure_type: $code, ..unsafe { std::mem::zeroed() } }
            }
        }
    )*};
}

typed! {
    // As of version 1.2, which gives the timer's rate rather than a rounded period.
    DeviceProperties = 0x2_0006 {
        _type: u32,
        vendor: u32,
        _identity: [u32; 3],
        clock_mhz: u32,
        _max_allocation: u64,
        _limits: [u32; 5],
        subslices_per_slice: u32,
        slices: u32,
        timer_resolution: u64,
        _timestamp_bits: u32,
        kernel_timestamp_bits: u32,
        uuid: [u8; 16],
        name: [u8; 256],
    }
    ComputeProperties = 0x4 {
        max_group_size: u32,
        _limits: [u32; 16],
    }
    QueueGroupProperties = 0x6 {
        flags: u32,
        _max_pattern_bytes: usize,
        _queues: u32,
    }
    MemoryProperties = 0x7 {
        _bus: [u32; 3],
        bytes: u64,
        _name: [u8; 256],
    }
    QueueDescription = 0xe {
        ordinal: u32,
        _index: u32,
        flags: u32,
        _scheduling: [u32; 2],
    }
    ListDescription = 0xf {
        ordinal: u32,
        flags: u32,
    }
    PoolDescription = 0x10 {
        flags: u32,
        count: u32,
    }
    EventDescription = 0x11 {
        index: u32,
        signal_scope: u32,
        _wait_scope: u32,
    }
    HostMemoryDescription = 0x16 {
        _flags: u32,
    }
    AllocationProperties = 0x17 {
        kind: u32,
        _id: u64,
        _page_bytes: u64,
    }
    KernelProperties = 0x1e {
        _required: [u32; 6],
        subgroup_size: u32,
        _subgroups: u32,
        local_bytes: u32,
        private_bytes: u32,
        spill_bytes: u32,
        _uuid: [u8; 32],
    }
}

/// `ze_kernel_timestamp_result_t`. The second pair leaves out time that other contexts ran.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Timestamps {
    pub start: u64,
    pub end: u64,
    pub _while_running: [u64; 2],
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct CopyRegion {
    _origin: [u32; 3],
    pub size: [u32; 3],
}

/// The tracing layer passes each argument of a call by address, so that a prologue can change it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Arguments(pub *const *mut c_void);

impl Arguments {
    /// # Safety
    /// The traced function's argument at `index` is a `T`.
    pub unsafe fn get<T: Copy>(self, index: usize) -> T {
        // SAFETY: the caller's promise.
        unsafe { *(*self.0.add(index)).cast() }
    }

    /// What the argument points to, unless it is null.
    ///
    /// # Safety
    /// The traced function's argument at `index` is a pointer to a `T`.
    pub unsafe fn pointee<T: Copy>(self, index: usize) -> Option<T> {
        // SAFETY: the caller's promise.
        unsafe { self.get::<*const T>(index).as_ref().copied() }
    }

    /// # Safety
    /// As for `get`.
    pub unsafe fn set<T>(self, index: usize, value: T) {
        // SAFETY: the caller's promise.
        unsafe { *(*self.0.add(index)).cast() = value }
    }
}

pub type Callback = unsafe extern "C" fn(Arguments, Status, *mut c_void, *mut *mut c_void);
pub type RegisterCallback = unsafe extern "C" fn(Handle, phase: u32, Callback) -> Status;
pub const PROLOGUE: u32 = 0;
pub const EPILOGUE: u32 = 1;

#[repr(C)]
pub struct TracerDescription {
    structure_type: u32,
    extensions: usize,
    user_data: usize,
}

impl TracerDescription {
    /// The layer refuses null for the user's data.
    pub const NEW: Self = Self { structure_type: 1, extensions: 0, user_data: 1 };
}

function_table! {
    Api {
        fn zelTracerCreate(description: &TracerDescription, tracer: &mut Handle) -> Status;
        fn zelTracerSetEnabled(tracer: Handle, enabled: u8) -> Status;
        fn zeDeviceGetProperties(device: Handle, into: &mut DeviceProperties) -> Status;
        fn zeDeviceGetComputeProperties(device: Handle, into: &mut ComputeProperties) -> Status;
        fn zeDeviceGetMemoryProperties(
            device: Handle, count: &mut u32, into: *mut MemoryProperties,
        ) -> Status;
        fn zeDeviceGetCommandQueueGroupProperties(
            device: Handle, count: &mut u32, into: *mut QueueGroupProperties,
        ) -> Status;
        fn zeDeviceGetGlobalTimestamps(device: Handle, host: &mut u64, ticks: &mut u64) -> Status;
        fn zeKernelGetName(kernel: Handle, size: &mut usize, name: *mut c_char) -> Status;
        fn zeKernelGetProperties(kernel: Handle, into: &mut KernelProperties) -> Status;
        fn zeMemGetAllocProperties(
            context: Handle, address: usize, into: &mut AllocationProperties, device: &mut Handle,
        ) -> Status;
        fn zeMemAllocHost(
            context: Handle, description: &HostMemoryDescription, bytes: usize, alignment: usize,
            address: &mut usize,
        ) -> Status;
        fn zeMemFree(context: Handle, address: usize) -> Status;
        fn zeEventPoolCreate(
            context: Handle, description: &PoolDescription, device_count: u32,
            devices: *const Handle, pool: &mut Handle,
        ) -> Status;
        fn zeEventPoolDestroy(pool: Handle) -> Status;
        fn zeEventCreate(pool: Handle, description: &EventDescription, event: &mut Handle) -> Status;
        fn zeEventDestroy(event: Handle) -> Status;
        fn zeEventHostReset(event: Handle) -> Status;
        fn zeEventHostSynchronize(event: Handle, timeout_ns: u64) -> Status;
        fn zeEventQueryStatus(event: Handle) -> Status;
        fn zeEventQueryKernelTimestamp(event: Handle, into: &mut Timestamps) -> Status;
        fn zeCommandListCreate(
            context: Handle, device: Handle, description: &ListDescription, list: &mut Handle,
        ) -> Status;
        fn zeCommandListReset(list: Handle) -> Status;
        fn zeCommandListClose(list: Handle) -> Status;
        fn zeCommandListDestroy(list: Handle) -> Status;
        fn zeCommandListAppendBarrier(
            list: Handle, signal: Handle, wait_count: u32, waits: *const Handle,
        ) -> Status;
        fn zeCommandListAppendWriteGlobalTimestamp(
            list: Handle, address: usize, signal: Handle, wait_count: u32, waits: *const Handle,
        ) -> Status;
        fn zeCommandListAppendQueryKernelTimestamps(
            list: Handle, count: u32, events: *const Handle, address: usize,
            offsets: *const usize, signal: Handle, wait_count: u32, waits: *const Handle,
        ) -> Status;
    }
}

pub fn succeeded(status: Status) -> Option<()> {
    (status == SUCCESS).then_some(())
}
