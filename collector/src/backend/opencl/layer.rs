//! Gathers our hooks into a dispatch table, and hands out those of extension functions.

use std::ffi::c_char;

use super::api::Handle;
use super::dispatch::{CORE_SLOTS, Dispatch, MOST_TABLES, TABLES};
use super::hooks::{Entry, Hook};
use super::{host, launch, memory, queue, transfer, verified, waits};
use crate::c_text::c_bytes;
use crate::guard::shielded;

// Extension functions bypass the loader's table, so the program is handed our hooks for them.
hooks! { |entry, forward|
    65 clGetExtensionFunctionAddress(name: *const c_char) -> usize {
        hooked_extension(entry, Handle::NULL, name, forward())
    }
    107 clGetExtensionFunctionAddressForPlatform(platform: Handle, name: *const c_char) -> usize {
        hooked_extension(entry, platform, name, forward())
    }
}

fn hooked_extension(entry: Entry, platform: Handle, name: *const c_char, real: usize) -> usize {
    let hooked = || {
        // SAFETY: the runtime has just found a function by this name.
        let name = (real != 0).then(|| unsafe { c_bytes(name) })??;
        let is_wanted = |hook: &Hook| hook.slot >= CORE_SLOTS && hook.name.as_bytes() == name;
        let index = all::<0>().iter().position(is_wanted)?;
        let next = entry.next.of_platform(platform)?;
        let hook = &onto(next)[index];
        next.set(hook.slot, real);
        Some(hook.address)
    };
    shielded(hooked).flatten().unwrap_or(real)
}

/// All our hooks, in the copy that forwards to `next`.
pub fn onto(next: &'static Dispatch) -> Vec<Hook> {
    const COPIES: [fn() -> Vec<Hook>; MOST_TABLES] =
        [all::<0>, all::<1>, all::<2>, all::<3>, all::<4>, all::<5>, all::<6>, all::<7>];
    let index = TABLES.iter().position(|table| std::ptr::eq(table, next));
    index.map(|index| COPIES[index]()).unwrap_or_default()
}

fn all<const TABLE: usize>() -> Vec<Hook> {
    let groups = [
        hooks::<TABLE>(),
        host::hooks::<TABLE>(),
        launch::hooks::<TABLE>(),
        memory::hooks::<TABLE>(),
        queue::hooks::<TABLE>(),
        transfer::hooks::<TABLE>(),
        verified::hooks::<TABLE>(),
        waits::hooks::<TABLE>(),
    ];
    groups.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::super::dispatch::SLOTS;
    use super::super::imported::CALLED_BY_US;
    use super::*;

    #[test]
    fn every_hook_has_its_slot_in_the_khronos_header() {
        let header =
            std::fs::read_to_string("/usr/include/CL/cl_icd.h").expect("run scripts/setup");
        let (_, table) = header.split_once("typedef struct _cl_icd_dispatch").unwrap();
        let names: Vec<_> =
            table.split(';').filter_map(|field| field.split_whitespace().last()).collect();
        for (slot, name) in CALLED_BY_US {
            assert_eq!(names[slot].as_bytes(), name.to_bytes());
        }
        let mut slots = HashSet::new();
        for hook in all::<0>() {
            assert!(hook.slot < SLOTS && slots.insert(hook.slot), "{}", hook.name);
            let position = names[..CORE_SLOTS].iter().position(|&name| name == hook.name);
            assert_eq!(
                position,
                Some(hook.slot).filter(|&slot| slot < CORE_SLOTS),
                "{}",
                hook.name
            );
        }
    }
}
