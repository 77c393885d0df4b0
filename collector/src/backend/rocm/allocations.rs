//! The device memory that the program holds, which tells the direction of a `hipMemcpyDefault`.

use std::collections::BTreeMap;
use std::sync::RwLock;

use gpucollect_format::vocabulary::TransferKind;

/// From start to end. Copies only read it, so they do not wait for each other.
static RANGES: RwLock<BTreeMap<u64, u64>> = RwLock::new(BTreeMap::new());

pub fn add(address: u64, bytes: u64) {
    with_ranges(|ranges| ranges.insert(address, address.saturating_add(bytes)));
}

pub fn remove(address: u64) {
    with_ranges(|ranges| ranges.remove(&address));
}

/// `Unknown` if neither is known as device memory, which other calls can also have mapped.
pub fn direction(source: u64, destination: u64) -> TransferKind {
    let on_device = RANGES.read().ok().map(|ranges| {
        [source, destination].map(|address| {
            ranges.range(..=address).next_back().is_some_and(|(_, &end)| address < end)
        })
    });
    match on_device {
        Some([true, true]) => TransferKind::DeviceToDevice,
        Some([true, false]) => TransferKind::DeviceToHost,
        Some([false, true]) => TransferKind::HostToDevice,
        _ => TransferKind::Unknown,
    }
}

fn with_ranges<T>(work: impl FnOnce(&mut BTreeMap<u64, u64>) -> T) -> Option<T> {
    RANGES.write().ok().map(|mut ranges| work(&mut ranges))
}
