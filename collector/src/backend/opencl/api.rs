//! The types and constants of the OpenCL API that we use.

use std::ffi::c_void;
use std::marker::PhantomData;

pub type Status = i32;
pub const SUCCESS: Status = 0;
pub const PROFILING_INFO_NOT_AVAILABLE: Status = -7;
pub const INVALID_VALUE: Status = -30;

/// An OpenCL object. Each comes from the program or its runtime, so asking about one is as safe as
/// the program's own call with it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Handle(usize);

impl Handle {
    pub const NULL: Self = Self(0);

    /// Stands in for a device address, which OpenCL does not show.
    pub fn address(self) -> usize {
        self.0
    }
}

/// The result of a call.
pub trait Outcome: Copy {
    fn succeeded(self) -> bool;
}

impl Outcome for Status {
    fn succeeded(self) -> bool {
        self == SUCCESS
    }
}

/// A pointer.
impl Outcome for usize {
    fn succeeded(self) -> bool {
        self != 0
    }
}

impl Outcome for Handle {
    fn succeeded(self) -> bool {
        self != Self::NULL
    }
}

/// An event's execution status.
pub const COMPLETE: i32 = 0;
pub const DEVICE_TYPE_CPU: u64 = 1 << 1;
pub const QUEUE_PROFILING_ENABLE: u64 = 1 << 1;
pub const QUEUE_ON_DEVICE: u64 = 1 << 2;
pub const MEM_OBJECT_BUFFER: u32 = 0x10F0;
pub const MEM_USE_HOST_PTR: u64 = 1 << 3;
pub const MEM_ALLOC_HOST_PTR: u64 = 1 << 4;
pub const MEM_COPY_HOST_PTR: u64 = 1 << 5;
pub const MIGRATE_MEM_OBJECT_HOST: u64 = 1 << 0;
pub const MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED: u64 = 1 << 1;

pub const KERNEL_ARG_TYPE_NAME: u32 = 0x1198;
pub const KERNEL_ARG_NAME: u32 = 0x119A;

pub const LAYER_API_VERSION: u32 = 0x4240;
pub const LAYER_NAME: u32 = 0x4241;

/// A parameter of the `clGet*Info` in `slot` of the dispatch table, whose value is a `T`.
pub struct Query<T> {
    pub slot: usize,
    pub name: u32,
    value: PhantomData<T>,
}

macro_rules! queries {
    ($($slot:literal { $($constant:ident: $type:ty = $name:literal,)* })*) => {$($(
        pub const $constant: Query<$type> = Query { slot: $slot, name: $name, value: PhantomData };
    )*)*};
}

queries! {
    1 {
        PLATFORM_NAME: String = 0x0902,
    }
    3 {
        DEVICE_TYPE: u64 = 0x1000,
        DEVICE_VENDOR_ID: u32 = 0x1001,
        DEVICE_MAX_COMPUTE_UNITS: u32 = 0x1002,
        DEVICE_MAX_WORK_GROUP_SIZE: usize = 0x1004,
        DEVICE_MAX_WORK_ITEM_SIZES: [usize; 3] = 0x1005,
        DEVICE_MAX_CLOCK_FREQUENCY: u32 = 0x100C,
        DEVICE_GLOBAL_MEM_SIZE: u64 = 0x101F,
        DEVICE_NAME: String = 0x102B,
        DRIVER_VERSION: String = 0x102D,
        DEVICE_EXTENSIONS: String = 0x1030,
        DEVICE_PLATFORM: Handle = 0x1031,
        DEVICE_MAX_NUM_SUB_GROUPS: u32 = 0x105C,
        DEVICE_UUID_KHR: [u8; 16] = 0x106A,
        DEVICE_COMPUTE_CAPABILITY_MAJOR_NV: u32 = 0x4000,
        DEVICE_COMPUTE_CAPABILITY_MINOR_NV: u32 = 0x4001,
        DEVICE_WARP_SIZE_NV: u32 = 0x4003,
        DEVICE_BOARD_NAME_AMD: String = 0x4038,
        DEVICE_WAVEFRONT_WIDTH_AMD: u32 = 0x4043,
        DEVICE_NUM_SLICES_INTEL: u32 = 0x4252,
        DEVICE_NUM_SUB_SLICES_PER_SLICE_INTEL: u32 = 0x4253,
    }
    8 {
        CONTEXT_DEVICES: Handle = 0x1081,
        CONTEXT_NUM_DEVICES: u32 = 0x1083,
    }
    12 {
        QUEUE_DEVICE: Handle = 0x1091,
        QUEUE_PROPERTIES: u64 = 0x1093,
        QUEUE_PROPERTIES_ARRAY: Vec<u64> = 0x1098,
    }
    20 {
        MEM_TYPE: u32 = 0x1100,
        MEM_SIZE: usize = 0x1102,
        MEM_ASSOCIATED_MEMOBJECT: Handle = 0x1107,
    }
    21 {
        IMAGE_ELEMENT_SIZE: usize = 0x1111,
    }
    39 {
        KERNEL_FUNCTION_NAME: String = 0x1190,
        KERNEL_NUM_ARGS: u32 = 0x1191,
    }
    40 {
        KERNEL_WORK_GROUP_SIZE: usize = 0x11B0,
        KERNEL_COMPILE_WORK_GROUP_SIZE: [usize; 3] = 0x11B1,
        KERNEL_LOCAL_MEM_SIZE: u64 = 0x11B2,
        KERNEL_PRIVATE_MEM_SIZE: u64 = 0x11B4,
        KERNEL_SPILL_MEM_SIZE_INTEL: u64 = 0x4109,
    }
    42 {
        EVENT_COMMAND_QUEUE: Handle = 0x11D0,
        EVENT_COMMAND_EXECUTION_STATUS: i32 = 0x11D3,
    }
    45 {
        PROFILING_COMMAND_QUEUED: u64 = 0x1280,
        PROFILING_COMMAND_START: u64 = 0x1282,
        PROFILING_COMMAND_END: u64 = 0x1283,
    }
    142 {
        KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE: usize = 0x2033,
    }
}

/// Answers a `clGet*Info` with `items`.
///
/// # Safety
/// `value` is null or has `room` bytes, and `size` is null or can be written.
pub unsafe fn answer<T>(items: &[T], room: usize, value: *mut c_void, size: *mut usize) -> Status {
    let bytes = size_of_val(items);
    if !value.is_null() && room < bytes {
        return INVALID_VALUE;
    }
    // SAFETY: the caller's promise, and the check of the room above.
    unsafe {
        if !value.is_null() {
            value.copy_from_nonoverlapping(items.as_ptr().cast(), bytes);
        }
        if !size.is_null() {
            size.write(bytes);
        }
    }
    SUCCESS
}

/// In work-items, and 1 in the dimensions that a launch does not use.
pub type Sizes = [usize; 3];

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Range {
    pub dimensions: usize,
    pub global: Sizes,
    /// `None` leaves the choice to the runtime.
    pub local: Option<Sizes>,
}
