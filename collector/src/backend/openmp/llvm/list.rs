//! The variables that a construct maps.

use crate::backend::openmp::llvm_abi::{self, Maps};
use crate::footprint;
use crate::map_item::Item;

pub const TO: u64 = 1;
pub const FROM: u64 = 2;
const ALWAYS: u64 = 4;
const DELETE: u64 = 8;
const PRIVATE: u64 = 0x80;
/// From LLVM 22 on, an item that only attaches a pointer.
const ATTACH: u64 = 0x4000;
const NOT_CONTIGUOUS: u64 = 1 << 44;

/// # Safety
/// The arrays have `count` elements.
pub unsafe fn items(maps: Maps) -> Vec<Item> {
    let count = if maps.types.is_null() { 0 } else { maps.count };
    // SAFETY: the caller's promise.
    let item = |index: usize| unsafe {
        let (kind, address) = (*maps.types.add(index), *maps.addresses.add(index));
        let is_value = kind & llvm_abi::LITERAL != 0;
        let bytes = if is_value { 0 } else { *maps.sizes.add(index) };
        (kind & (PRIVATE | ATTACH | NOT_CONTIGUOUS) == 0).then(|| Item {
            address,
            bytes,
            argument: Some(index as u32),
            name: maps.declaration(index),
            to: kind & TO != 0,
            from: kind & FROM != 0,
            always: kind & ALWAYS != 0,
            deletes: kind & DELETE != 0,
            is_pointer: !is_value && bytes == 0,
            is_on_device: false,
        })
    };
    (0..count).filter_map(item).collect()
}

/// For a construct that maps data for later kernels.
///
/// # Safety
/// As for `items`.
pub unsafe fn note_sizes(maps: Maps) {
    // SAFETY: the caller's promise.
    let array = |index| unsafe { (*maps.addresses.add(index), *maps.sizes.add(index)) };
    let arrays = (0..maps.count).map(array).filter(|&(_, bytes)| bytes > 0);
    arrays.for_each(|(address, bytes)| footprint::SIZES.put(address, bytes));
}
