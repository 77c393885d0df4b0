//! OpenCL, as a layer of the ICD loader, or else in front of it.

#[macro_use]
mod hooks;

mod api;
mod arguments;
mod backlog;
mod command;
mod device;
mod device_clock;
mod dispatch;
mod host;
mod imported;
mod in_flight;
mod kernel;
mod late_crash;
mod launch;
mod layer;
mod memory;
mod pointers;
mod queue;
mod reentry;
mod submission;
mod transfer;
mod tuned;
mod verified;
mod waits;

use std::ffi::c_void;

use gpucollect_format::vocabulary::Model;

use crate::environment;
use crate::guard::shielded;
use api::{INVALID_VALUE, LAYER_API_VERSION, LAYER_NAME, SUCCESS, Status};
use dispatch::{CORE_SLOTS, Dispatch};

on_load!(Opencl, on_load);

fn on_load() {
    environment::add_ourselves_to("OPENCL_LAYERS", ":");
}

/// # Safety
/// The arguments are those of any `clGet*Info`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetLayerInfo(
    name: u32,
    room: usize,
    value: *mut c_void,
    size: *mut usize,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe {
        match name {
            LAYER_API_VERSION => api::answer(&[100u32], room, value, size),
            LAYER_NAME => api::answer(b"gpucollect\0", room, value, size),
            _ => INVALID_VALUE,
        }
    }
}

/// Each loader in the process calls this once, with a table of its own.
///
/// # Safety
/// `target` has `slots` entries, and the other two can be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clInitLayer(
    slots: u32,
    target: *const [usize; CORE_SLOTS],
    layer_slots: *mut u32,
    layer: *mut *const [usize; CORE_SLOTS],
) -> Status {
    let usable = slots as usize >= CORE_SLOTS && !layer_slots.is_null() && !layer.is_null();
    let install = || {
        // A parent process may have set the variable, whatever this one was told.
        (usable && crate::config::get().enables(Model::Opencl)).then_some(())?;
        // SAFETY: the caller's promise, and the check of its length above.
        let next = Dispatch::of_loader(unsafe { target.as_ref() }?)?;
        // The loader fills the empty slots from its own table.
        let mut table = Box::new([0; CORE_SLOTS]);
        for hook in layer::onto(next).iter().filter(|hook| hook.slot < CORE_SLOTS) {
            table[hook.slot] = hook.address;
        }
        // SAFETY: the caller's promise.
        unsafe { (*layer_slots, *layer) = (CORE_SLOTS as u32, Box::leak(table)) };
        Some(SUCCESS)
    };
    shielded(install).flatten().unwrap_or(INVALID_VALUE)
}

/// Newer loaders ignore a layer that lacks this or `clDeinitLayer`.
///
/// # Safety
/// As for `clInitLayer`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clInitLayerWithProperties(
    slots: u32,
    target: *const [usize; CORE_SLOTS],
    layer_slots: *mut u32,
    layer: *mut *const [usize; CORE_SLOTS],
    _properties: *const u64,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { clInitLayer(slots, target, layer_slots, layer) }
}

#[unsafe(no_mangle)]
pub extern "C" fn clDeinitLayer() -> Status {
    SUCCESS
}
