//! Transfers, allocations and releases.

use std::cell::Cell;
use std::ffi::c_int;

use gpucollect_format::definition::{Role, SiteId};
use gpucollect_format::event::{Memory, Transfer};
use gpucollect_format::vocabulary::TransferKind;

use super::abi::{DATA_ALLOCATE, DATA_ASYNC, DATA_DELETE, DATA_FROM_DEVICE, DATA_TO_DEVICE};
use super::{device_trace, devices};
use crate::backend::openmp::construct;
use crate::scope::{self, TransferOrigin};
use crate::{content, recorder, verify};

pub struct Operation {
    pub kind: c_int,
    pub source: usize,
    pub source_device: c_int,
    pub destination: usize,
    pub destination_device: c_int,
    pub bytes: usize,
    pub code: usize,
}

thread_local! {
    static BEGUN: Cell<(Option<SiteId>, u64)> = const { Cell::new((None, 0)) };
}

pub fn begin(operation: &Operation) {
    let site = operation.site();
    if let Some(direction) = operation.direction() {
        let host_address = Some(operation.host_address() as u64);
        scope::enter_transfer(TransferOrigin {
            site,
            direction: Some(direction),
            host_address,
            content_hash: operation.hash_if(TransferKind::HostToDevice),
        });
    } else {
        scope::set_allocating(operation.memory(site).is_some());
    }
    BEGUN.set((site, recorder::now()));
}

pub fn end(operation: &Operation, id: Option<u64>) {
    let (end_ns, (site, start_ns)) = (recorder::now(), BEGUN.get());
    let Some(direction) = operation.direction() else {
        scope::set_allocating(false);
        if verify::is_on() {
            operation.fill();
        }
        if let Some(memory) = operation.memory(site) {
            recorder::emit(Memory { start_ns, end_ns, ..memory });
        }
        return;
    };
    if let Some(origin) = scope::close_transfer() {
        let transfer = operation.transfer(direction, origin.site, true);
        let downloaded = || operation.hash_if(TransferKind::DeviceToHost);
        let content_hash =
            origin.content_hash.or_else(|| (!transfer.enqueue_only).then(downloaded)?);
        let transfer = Transfer { start_ns, end_ns, content_hash, ..transfer };
        if !(transfer.enqueue_only && device_trace::defer_transfer(id, transfer)) {
            recorder::emit(transfer);
        }
    }
}

/// An operation that the runtime reports once, before it happens.
pub fn instant(operation: &Operation) {
    let (site, start_ns) = (operation.site(), recorder::now());
    match (operation.direction(), operation.memory(site)) {
        (Some(direction), _) => recorder::emit(Transfer {
            start_ns,
            untimed: true,
            ..operation.transfer(direction, site, false)
        }),
        (_, Some(memory)) => recorder::emit(Memory { start_ns, untimed: true, ..memory }),
        _ => {}
    }
}

impl Operation {
    fn is(&self, kind: c_int) -> bool {
        self.kind & !DATA_ASYNC == kind
    }

    /// The number that the runtime gives for the host is unreliable, so the kind decides.
    #[inline(always)]
    fn direction(&self) -> Option<TransferKind> {
        let between_devices = devices::known(self.source_device).is_some()
            && devices::known(self.destination_device).is_some();
        match self.kind & !DATA_ASYNC {
            DATA_TO_DEVICE | DATA_FROM_DEVICE
                if between_devices && self.source_device == self.destination_device =>
            {
                Some(TransferKind::DeviceToDevice)
            }
            DATA_TO_DEVICE | DATA_FROM_DEVICE if between_devices => Some(TransferKind::Peer),
            DATA_TO_DEVICE => Some(TransferKind::HostToDevice),
            DATA_FROM_DEVICE => Some(TransferKind::DeviceToHost),
            _ => None,
        }
    }

    fn host_address(&self) -> usize {
        if self.is(DATA_FROM_DEVICE) { self.destination } else { self.source }
    }

    /// Called before an upload, or after a download has finished.
    #[inline(always)]
    fn hash_if(&self, direction: TransferKind) -> Option<u64> {
        self.direction().filter(|&actual| actual == direction)?;
        // SAFETY: it is the host memory that the runtime copies from, or has copied to.
        unsafe { content::hash(self.host_address(), self.bytes) }
    }

    /// Makes new memory the same in each run. A GPU cannot be called from inside its runtime.
    fn fill(&self) {
        if self.is(DATA_ALLOCATE)
            && self.destination != 0
            && devices::is_cpu(self.destination_device)
        {
            // SAFETY: the device has just allocated it from this process's memory.
            unsafe { (self.destination as *mut u8).write_bytes(verify::fill(), self.bytes) };
        }
    }

    fn site(&self) -> Option<SiteId> {
        construct::with_current(|construct| construct.data_site(self.host_address()))
            .or_else(|| (self.code != 0).then(|| construct::site_of_call(self.code, Role::Data)))
    }

    #[inline(always)]
    fn transfer(&self, kind: TransferKind, site: Option<SiteId>, has_returned: bool) -> Transfer {
        let device = devices::get(if kind == TransferKind::DeviceToHost {
            self.source_device
        } else {
            self.destination_device
        });
        Transfer {
            kind: Some(kind),
            site,
            thread: recorder::thread(),
            device: device.id,
            source_device: (kind == TransferKind::Peer)
                .then(|| devices::get(self.source_device).id)
                .flatten(),
            bytes: Some(self.bytes as u64),
            source_address: Some(self.source as u64),
            destination_address: Some(self.destination as u64),
            enqueue_only: has_returned && !device.is_cpu,
            ..Transfer::default()
        }
    }

    #[inline(always)]
    fn memory(&self, site: Option<SiteId>) -> Option<Memory> {
        let known = |value: usize| (value != 0).then_some(value as u64);
        let memory = Memory {
            site,
            thread: recorder::thread(),
            bytes: known(self.bytes),
            ..Memory::default()
        };
        let on = |number| devices::get(number).id;
        let memory = if self.is(DATA_ALLOCATE) {
            Some(Memory {
                device: on(self.destination_device),
                address: known(self.destination),
                host_address: known(self.source),
                ..memory
            })
        } else if self.is(DATA_DELETE) && self.destination == 0 {
            // LLVM's way; the standard has the device's address in the destination.
            Some(Memory {
                release: true,
                device: on(self.source_device),
                address: known(self.source),
                ..memory
            })
        } else {
            self.is(DATA_DELETE).then(|| Memory {
                release: true,
                device: on(self.destination_device),
                address: known(self.destination),
                ..memory
            })
        };
        memory.filter(|memory| memory.device.is_some())
    }
}
