//! How many bytes a kernel's arrays have, taken at its first launch.
//!
//! A kernel is often given only a pointer or a handle, so sizes are noted where arrays are made.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use gpucollect_format::definition::{Definition, Footprint, SiteId};

use crate::journal;
use crate::map_item::Item;

const SET_BITS: u32 = 9;
const WAYS: usize = 8;

/// A value, and the value mixed with its key: the halves of two writes that race then match no key.
type Slot = [AtomicUsize; 2];

/// The latest value of each key, without a lock. Among thousands, one key may push another out.
pub struct Recent([[Slot; WAYS]; 1 << SET_BITS]);

impl Recent {
    pub const fn new() -> Self {
        Self([const { [const { [const { AtomicUsize::new(0) }; 2] }; WAYS] }; 1 << SET_BITS])
    }

    /// The slot that has the key, or else the one to give it.
    #[inline]
    fn slot(&self, key: usize) -> &Slot {
        let hash =
            key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - SET_BITS - WAYS.ilog2());
        let set = &self.0[hash / WAYS];
        let fits = |[value, mixed]: &&Slot| {
            [key, 0].contains(&(value.load(Relaxed) ^ mixed.load(Relaxed)))
        };
        set.iter().find(fits).unwrap_or(&set[hash % WAYS])
    }

    #[inline]
    pub fn put(&self, key: usize, value: usize) {
        let [stored, mixed] = self.slot(key);
        stored.store(value, Relaxed);
        mixed.store(key ^ value, Relaxed);
    }

    pub fn get(&self, key: usize) -> Option<usize> {
        let [value, mixed] = self.slot(key).each_ref().map(|word| word.load(Relaxed));
        (value ^ mixed == key).then_some(value)
    }
}

/// By host address or handle.
pub static SIZES: Recent = Recent::new();

/// If a pointer leads to no known array, the total is unknown.
#[cold]
pub fn define(site: SiteId, items: impl Iterator<Item = Item>) -> Option<()> {
    // A device's own pointers are passed like numbers.
    let looks_like_pointer =
        |value: usize| (1 << 40..1 << 48).contains(&value) && value.is_multiple_of(8);
    let arrays = items.filter(|it| {
        it.bytes > 0 || it.is_pointer && it.address != 0 || looks_like_pointer(it.address)
    });
    let mut ends = BTreeMap::new();
    for Item { address, bytes, .. } in arrays {
        let bytes = if bytes > 0 { bytes } else { SIZES.get(address)? };
        let end = ends.entry(address).or_insert(0);
        *end = address.saturating_add(bytes).max(*end);
    }
    // A structure and its members overlap.
    let (mut bytes, mut reached) = (0, 0);
    for (start, end) in ends {
        bytes += end.saturating_sub(start.max(reached)) as u64;
        reached = reached.max(end);
    }
    total(site, bytes)
}

pub fn total(site: SiteId, bytes: u64) -> Option<()> {
    (bytes > 0).then(|| journal::add(Definition::Footprint(Footprint { site, bytes })))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hundreds_of_keys_are_kept_and_a_full_table_gives_no_other_value() {
        static TABLE: Recent = Recent::new();
        let key = |number: usize| 0x5500_0000_0000 + number * 4112;
        (1..500).for_each(|number| TABLE.put(key(number), number));
        assert!((1..500).all(|number| TABLE.get(key(number)) == Some(number)));
        (1..50_000).for_each(|number| TABLE.put(key(number), number + 1));
        assert!((1..50_000).all(|number| TABLE.get(key(number)).is_none_or(|it| it == number + 1)));
        assert_eq!(TABLE.get(key(49_999)), Some(50_000));
    }
}
