//! Allocations and deep copies.

use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use gpucollect_format::definition::{Definition, Role, SiteId};
use gpucollect_format::event::{Memory, Transfer};
use gpucollect_format::vocabulary::{CallKind, MemoryKind, Model, TransferKind};

use crate::definitions::{self, NamedCall};
use crate::local::per_thread;
use crate::open_stack::OpenStack;
use crate::scope::{self, TransferOrigin};
use crate::{c_text, content, journal, recorder, verify};

/// `Kokkos_Profiling_SpaceHandle`: the name of a memory space.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Space([u8; 64]);

impl Space {
    fn name(&self) -> &[u8] {
        self.0.split(|&byte| byte == 0).next().unwrap_or_default()
    }

    fn kind(&self) -> MemoryKind {
        let has =
            |part: &str| self.name().windows(part.len()).any(|bytes| bytes == part.as_bytes());
        if has("Host") || has("HBW") {
            MemoryKind::Host
        } else if has("UVM") || has("Managed") || has("Shared") {
            MemoryKind::Managed
        } else {
            MemoryKind::Device
        }
    }
}

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub space: &'a Space,
    pub label: &'a [u8],
    pub address: usize,
}

#[derive(Clone, Copy)]
enum DeepCopy {
    MovesNothing,
    InScope(Transfer),
    /// A later copy has taken its scope: a part of this one, or one that follows an exception.
    Superseded {
        start_ns: u64,
    },
}

per_thread! {
    static COPIES: OpenStack<DeepCopy, 8> = const { OpenStack::new() };
    /// Under `verify`: the address, size and name of the result that is being copied, and whether
    /// it comes from a device.
    static RESULT: Cell<Option<(usize, usize, String, bool)>> = const { Cell::new(None) };
}

pub fn allocated(space: &Space, label: &[u8], address: usize, bytes: u64) {
    record_memory(View { space, label, address }, bytes, false);
}

pub fn released(space: &Space, label: &[u8], address: usize, bytes: u64) {
    record_memory(View { space, label, address }, bytes, true);
}

fn record_memory(view: View, bytes: u64, release: bool) {
    super::announce();
    // Kokkos tells of an allocation only once it is made, too late to keep a device's back end from
    // recording it.
    if view.space.name() != b"Host" && device_records_allocations() {
        return;
    }
    let now_ns = recorder::now();
    recorder::emit(Memory {
        start_ns: now_ns,
        end_ns: now_ns,
        release,
        site: variable(view.label),
        thread: recorder::thread(),
        bytes: Some(bytes),
        address: Some(view.address as u64),
        kind: Some(view.space.kind()),
        ..Memory::default()
    });
}

fn device_records_allocations() -> bool {
    static FOUND: AtomicBool = AtomicBool::new(false);
    let records = |definition: &Definition| match definition {
        Definition::Runtime(runtime) => {
            runtime.reports_allocations && runtime.name != super::RUNTIME_NAME
        }
        _ => false,
    };
    if !FOUND.load(Relaxed) && journal::ALL.newest_first().any(records) {
        FOUND.store(true, Relaxed);
    }
    FOUND.load(Relaxed)
}

fn variable(label: &[u8]) -> Option<SiteId> {
    (!label.is_empty()).then(|| definitions::named(Role::Data, Some(Model::Kokkos), label))
}

pub fn begin_copy(from: View, to: View, bytes: u64) {
    super::announce();
    let is_fill = matches!(from.label, b"Scalar" | b"(none)") && from.space.name() == b"Host";
    let kind = match (from.space.kind(), to.space.kind()) {
        _ if is_fill => TransferKind::Fill,
        (MemoryKind::Host, MemoryKind::Host) => TransferKind::HostToHost,
        (MemoryKind::Host, _) => TransferKind::HostToDevice,
        (_, MemoryKind::Host) => TransferKind::DeviceToHost,
        _ => TransferKind::DeviceToDevice,
    };
    // The view on the device names the data in both directions; the other is its mirror.
    let (named, host) = match kind {
        TransferKind::DeviceToHost => (from, Some(to)),
        TransferKind::HostToDevice => (to, Some(from)),
        _ => (to, None),
    };
    // Where the host is the device, only a copy after a kernel can be of a result.
    let is_result = kind == TransferKind::DeviceToHost
        || kind == TransferKind::HostToHost && super::kernels::has_run();
    if verify::is_on() && is_result {
        let name = c_text::text(from.label);
        RESULT.here().set(Some((
            to.address,
            bytes as usize,
            name,
            kind == TransferKind::DeviceToHost,
        )));
    }
    // Kokkos tells of a copy of a view onto itself, as to a mirror on the host, and then skips it.
    let moves_data = from.address != to.address && bytes > 0;
    let copies = COPIES.here();
    if !moves_data {
        copies.begin(DeepCopy::MovesNothing);
        return;
    }
    copies.change_innermost(|outer| match outer {
        DeepCopy::InScope(Transfer { start_ns, .. }) => {
            scope::close_transfer();
            DeepCopy::Superseded { start_ns }
        }
        other => other,
    });
    let host_address = host.map(|view| view.address as u64);
    // SAFETY: the program keeps the source until the copy has ended.
    let hash = || unsafe { content::hash(from.address, bytes as usize) };
    let content_hash = (kind == TransferKind::HostToDevice).then(hash).flatten();
    let site = variable(named.label);
    scope::enter_transfer(TransferOrigin { site, direction: None, host_address, content_hash });
    copies.begin(DeepCopy::InScope(Transfer {
        kind: Some(kind),
        thread: recorder::thread(),
        bytes: Some(bytes),
        source_address: (!is_fill).then_some(from.address as u64),
        destination_address: Some(to.address as u64),
        content_hash,
        start_ns: recorder::now(),
        ..Transfer::default()
    }));
}

pub fn end_copy() {
    static CALL: NamedCall = NamedCall::new(Model::Kokkos, "Kokkos::deep_copy");
    if let Some((address, bytes, name, on_device)) =
        RESULT.if_used().and_then(|result| result.take())
    {
        verify::copies::arrived(
            address,
            bytes,
            Some(name).filter(|name| !name.is_empty()),
            on_device,
        );
    }
    match COPIES.here().end() {
        Some(DeepCopy::InScope(transfer)) => {
            scope::leave_transfer(Transfer { end_ns: recorder::now(), ..transfer }, &CALL)
        }
        Some(DeepCopy::Superseded { start_ns }) => {
            scope::emit_call(CallKind::Transfer, &CALL, start_ns, recorder::now())
        }
        Some(DeepCopy::MovesNothing) | None => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_memory_space_of_kokkos_has_its_kind() {
        let kinds = [
            (MemoryKind::Host, "Host CudaHostPinned HIPHostPinned SYCLHostUSM HBW"),
            (MemoryKind::Managed, "CudaUVM HIPManaged SYCLSharedUSM"),
            (MemoryKind::Device, "Cuda HIP SYCLDeviceUSM OpenMPTargetSpace OpenACCSpace"),
        ];
        for (kind, names) in kinds {
            for name in names.split(' ') {
                // What follows the end of the name is not always cleared.
                let bytes = format!("{:<64}", format!("{name}\0Host")).into_bytes();
                assert_eq!(Space(bytes.try_into().unwrap()).kind(), kind, "{name}");
            }
        }
    }
}
