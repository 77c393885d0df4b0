//! The variables that a construct maps. OpenMP and OpenACC pass them alike.

use std::ffi::CStr;

use gpucollect_format::definition::SiteId;

use crate::footprint;
use crate::map_item::Item;

/// Of `gomp_map_kind`.
const TO: u8 = 1;
const FROM: u8 = 2;
const ALWAYS: u8 = 0x10;
const IMPLICIT: u8 = 0x60;
const FORCE: u8 = 0x80;
const PRESENT: u8 = 6;
const DELETE: u8 = 7;
const DEVICE_POINTER: u8 = 8;
const IF_PRESENT: u8 = 0xb;
const VALUE: u8 = 0xd;
const POINTER_INTO_MAPPED: u8 = 0xf;
const RELEASE: u8 = 0x17;
/// From GCC 14 on, with `FORCE`.
const MUST_BE_PRESENT: u8 = 4;

/// A construct's `count, addresses, sizes, kinds`.
pub type List = [usize; 4];

/// # Safety
/// The arrays have `count` elements.
pub unsafe fn items([count, addresses, sizes, kinds]: List) -> impl Iterator<Item = Item> {
    let item = move |index: usize| {
        // SAFETY: the caller's promise. The alignment is in a kind's upper byte.
        let (address, size, kind) = unsafe {
            let word = |array: usize| *(array as *const usize).add(index);
            (word(addresses), word(sizes), *(kinds as *const u16).add(index) as u8)
        };
        let kind = if kind & IMPLICIT == IMPLICIT { kind & !IMPLICIT } else { kind };
        let kind = if kind & FORCE != 0 { kind & !(FORCE | MUST_BE_PRESENT) } else { kind };
        let is_copy = kind & !(TO | FROM | ALWAYS) == 0 && kind != ALWAYS;
        let bytes = match kind {
            PRESENT | DELETE | IF_PRESENT | RELEASE => size,
            VALUE | POINTER_INTO_MAPPED | DEVICE_POINTER => 0,
            _ => is_copy.then_some(size)?,
        };
        let has = |flag: u8| is_copy && kind & flag != 0;
        Some(Item {
            address,
            bytes,
            argument: Some(index as u32),
            to: has(TO),
            from: has(FROM),
            always: has(ALWAYS),
            deletes: kind == DELETE,
            is_pointer: bytes == 0 && kind != VALUE,
            ..Item::default()
        })
    };
    (0..count).filter_map(item)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DataConstruct {
    Region,
    Enter,
    Exit,
    Update,
}

impl DataConstruct {
    /// `flags` is the argument after the list.
    ///
    /// # Safety
    /// As for `items`.
    pub unsafe fn of_call(function: &CStr, list: List, flags: usize) -> Self {
        const EXIT_DATA: usize = 2;
        let exits = match function.to_bytes() {
            b"GOMP_target_update_ext" | b"GOACC_update" => return Self::Update,
            b"GOMP_target_data_ext" | b"GOACC_data_start" => return Self::Region,
            b"GOMP_target_enter_exit_data" => flags & EXIT_DATA != 0,
            // SAFETY: the caller's promise.
            b"GOACC_enter_exit_data" => unsafe { items(list) }.any(|it| it.from || it.deletes),
            name => name == b"GOACC_exit_data",
        };
        if exits { Self::Exit } else { Self::Enter }
    }
}

/// Only what is mapped for later kernels counts: other constructs may name a section of it.
///
/// # Safety
/// As for `items`.
pub unsafe fn note_sizes(construct: DataConstruct, list: List) {
    if matches!(construct, DataConstruct::Exit | DataConstruct::Update) {
        return;
    }
    // SAFETY: the caller's promise.
    for item in unsafe { items(list) }.filter(|item| item.bytes > 0) {
        footprint::SIZES.put(item.address, item.bytes);
    }
}

/// # Safety
/// As for `items`.
#[cold]
pub unsafe fn define_footprint(site: SiteId, list: List) {
    // SAFETY: the caller's promise.
    footprint::define(site, unsafe { items(list) });
}
