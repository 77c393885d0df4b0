//! What the program's pointers point into: shared virtual memory, USM and mapped buffers.

use std::collections::BTreeMap;
use std::sync::{PoisonError, RwLock, RwLockWriteGuard};

use gpucollect_format::vocabulary::{MemoryKind, TransferKind};

/// Copies only read it, so they do not wait for each other.
static ALLOCATIONS: RwLock<BTreeMap<usize, (usize, MemoryKind)>> = RwLock::new(BTreeMap::new());
static MAPPED_BYTES: RwLock<BTreeMap<usize, usize>> = RwLock::new(BTreeMap::new());

fn locked<T>(table: &RwLock<T>) -> RwLockWriteGuard<'_, T> {
    table.write().unwrap_or_else(PoisonError::into_inner)
}

pub fn allocated(address: usize, bytes: usize, kind: MemoryKind) {
    locked(&ALLOCATIONS).insert(address, (bytes, kind));
}

pub fn freed(address: usize) -> Option<MemoryKind> {
    locked(&ALLOCATIONS).remove(&address).map(|(_, kind)| kind)
}

/// The size and kind of the allocation around `address`.
pub fn allocation(address: usize) -> Option<(usize, MemoryKind)> {
    let all = ALLOCATIONS.read().unwrap_or_else(PoisonError::into_inner);
    let (&start, &(bytes, kind)) = all.range(..=address).next_back()?;
    (address - start < bytes).then_some((bytes, kind))
}

/// Shared memory counts as the device's, which is why a program copies into it.
pub fn direction(source: usize, destination: usize) -> TransferKind {
    let on_device = |address| allocation(address).is_some_and(|(_, kind)| kind != MemoryKind::Host);
    match (on_device(source), on_device(destination)) {
        (false, true) => TransferKind::HostToDevice,
        (true, false) => TransferKind::DeviceToHost,
        (true, true) => TransferKind::DeviceToDevice,
        (false, false) => TransferKind::HostToHost,
    }
}

pub fn mapped(address: usize, bytes: Option<usize>) {
    if let Some(bytes) = bytes {
        locked(&MAPPED_BYTES).insert(address, bytes);
    }
}

pub fn unmapped(address: usize) -> Option<usize> {
    locked(&MAPPED_BYTES).remove(&address)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pointer_is_on_the_device_only_inside_a_live_device_allocation() {
        allocated(1000, 100, MemoryKind::Device);
        allocated(2000, 100, MemoryKind::Host);
        assert_eq!(direction(1100, 1099), TransferKind::HostToDevice);
        assert_eq!(direction(1000, 2050), TransferKind::DeviceToHost);
        assert_eq!(freed(1000), Some(MemoryKind::Device));
        assert_eq!(direction(999, 1000), TransferKind::HostToHost);
    }
}
