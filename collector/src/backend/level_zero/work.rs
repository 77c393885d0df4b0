//! A launch or transfer from the moment it is appended until its times are known.

use gpucollect_format::definition::{DeviceId, Role};
use gpucollect_format::event::{Launch, Transfer};
use gpucollect_format::vocabulary::{Model, TransferKind};

use super::api::*;
use super::device::Device;
use super::sharded::Sharded;
use crate::backend::sycl;
use crate::{definitions, recorder, scope, verify};

#[derive(Debug, Clone, Copy)]
pub enum DeviceOp {
    Launch(Launch),
    Transfer(Transfer),
}

/// The host call that handed work to the device.
#[derive(Debug, Clone, Copy)]
pub struct Submission {
    pub start_ns: u64,
    pub thread: Option<u32>,
    pub correlation: u64,
    pub queue: u64,
}

impl DeviceOp {
    /// Puts it on `list_device`, unless its memory has told where it goes.
    pub fn default_to(&mut self, list_device: DeviceId) {
        let (Self::Launch(Launch { device, .. }) | Self::Transfer(Transfer { device, .. })) = self;
        device.get_or_insert(list_device);
    }

    pub fn in_graph(self) -> Self {
        match self {
            Self::Launch(launch) => Self::Launch(Launch { in_graph: true, ..launch }),
            transfer => transfer,
        }
    }

    pub fn emit(self, by: Submission, span: Option<(u64, u64)>) {
        let (start_ns, end_ns) = span.unwrap_or((by.start_ns, by.start_ns));
        macro_rules! emit {
            ($kind:ident, $event:ident) => {
                recorder::emit($kind {
                    start_ns,
                    end_ns,
                    thread: by.thread,
                    correlation: Some(by.correlation),
                    queue: Some(by.queue),
                    device_timed: true,
                    untimed: span.is_none(),
                    ..$event
                })
            };
        }
        match self {
            Self::Launch(launch) => emit!(Launch, launch),
            Self::Transfer(transfer) => {
                emit!(Transfer, transfer);
                if verify::is_on() {
                    super::verified::transferred(&transfer, span.is_some());
                }
            }
        }
    }
}

#[derive(Default)]
struct Kernel {
    group_size: Option<[u32; 3]>,
    /// Asked for at the first launch, on the thread that SYCL has the source line on.
    description: Option<Launch>,
}

#[derive(Default)]
pub struct Kernels(Sharded<Kernel>);

impl Kernels {
    pub fn set_group_size(&self, kernel: Handle, size: [u32; 3]) {
        self.0.around(kernel).entry(kernel).or_default().group_size = Some(size);
    }

    pub fn forget(&self, kernel: Handle) {
        self.0.remove(kernel);
    }

    /// # Safety
    /// `handle` is a kernel's.
    pub unsafe fn launch(&self, api: &Api, handle: Handle, grid: Option<[u32; 3]>) -> Launch {
        let mut kernels = self.0.around(handle);
        let kernel = kernels.entry(handle).or_default();
        // SAFETY: the caller's promise.
        let described = *kernel.description.get_or_insert_with(|| unsafe { describe(api, handle) });
        let launch = Launch { grid, block: kernel.group_size, ..described };
        scope::claim_launch().map_or(launch, |origin| origin.stamp(launch))
    }
}

#[cold]
unsafe fn describe(api: &Api, kernel: Handle) -> Launch {
    let (mut size, mut properties) = (0, KernelProperties::default());
    // SAFETY: the handle is a kernel's, and the name has room for the size that the driver gave.
    let (name, known) = unsafe {
        (api.zeKernelGetName)(kernel, &mut size, std::ptr::null_mut());
        let mut name = vec![0u8; size + 1];
        (api.zeKernelGetName)(kernel, &mut size, name.as_mut_ptr().cast());
        (name, (api.zeKernelGetProperties)(kernel, &mut properties) == SUCCESS)
    };
    let name = name.split(|&byte| byte == 0).next().unwrap_or_default();
    let site = sycl::kernel_site(name)
        .unwrap_or_else(|| definitions::named(Role::Kernel, Some(Model::LevelZero), name));
    Launch {
        site: Some(site),
        simd_width: Some(properties.subgroup_size).filter(|&width| width > 0),
        shared_bytes: known.then_some(properties.local_bytes),
        private_bytes: known
            .then_some(properties.private_bytes.saturating_add(properties.spill_bytes)),
        ..Launch::default()
    }
}

/// An address, and the context whose allocations it may be in.
pub type Place = (Handle, usize);

/// A copy, or with no `source` a fill.
///
/// # Safety
/// The contexts exist.
pub unsafe fn transfer(
    api: &Api,
    destination: Place,
    source: Option<Place>,
    bytes: u64,
) -> Transfer {
    // The outer `Option` is whether it is a device's memory; shared memory may name no device.
    let owner = |(context, address): Place| {
        let (mut properties, mut device) = (AllocationProperties::default(), Handle::NULL);
        // SAFETY: the context exists; an address that it does not know comes back as such.
        unsafe {
            (api.zeMemGetAllocProperties)(context, address, &mut properties, &mut device);
            matches!(properties.kind, MEMORY_DEVICE | MEMORY_SHARED)
                .then(|| (device != Handle::NULL).then(|| Device::look_up(api, device).id))
        }
    };
    let (kind, device, source_device) = match source.map(|from| (owner(from), owner(destination))) {
        None => (TransferKind::Fill, None, None),
        Some((None, None)) => (TransferKind::HostToHost, None, None),
        Some((None, Some(to))) => (TransferKind::HostToDevice, to, None),
        Some((Some(from), None)) => (TransferKind::DeviceToHost, from, None),
        Some((Some(from @ Some(_)), Some(to @ Some(_)))) if from != to => {
            (TransferKind::Peer, to, from)
        }
        Some(_) => (TransferKind::DeviceToDevice, None, None),
    };
    let origin = scope::claim_transfer().unwrap_or_default();
    Transfer {
        kind: Some(kind),
        site: origin.site.or_else(sycl::transfer_site),
        content_hash: origin.content_hash,
        device,
        source_device,
        bytes: Some(bytes),
        source_address: source.map(|(_, address)| address as u64),
        destination_address: Some(destination.1 as u64),
        ..Transfer::default()
    }
}

/// How the program appends a command.
pub struct Append<'a> {
    pub list: Handle,
    pub signal: Handle,
    pub waits: &'a [Handle],
}
