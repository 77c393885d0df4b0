//! OpenACC through its profiling interface, with GCC's entry points for what GCC leaves out of it.

mod abi;
mod compute;
mod data;
mod gcc_entry;
mod other_tool;
mod places;
mod tuned;

use std::mem::transmute;

use gpucollect_format::vocabulary::Model;

use super::gcc::verified;
use crate::guard::shielded;
use crate::{config, environment, libraries, verify};
use abi::{Callback, Info, Register, event::*};

on_load!(Openacc, on_load);

/// A runtime that is already here has read `ACC_PROFLIB`; one that comes later will.
fn on_load() {
    environment::add_ourselves_to("ACC_PROFLIB", ";");
    if let Some(register) = libraries::next_global(c"acc_prof_register") {
        // SAFETY: the standard gives the function this type.
        unsafe { subscribe(transmute::<usize, Register>(register)) };
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn acc_register_library(
    register: Option<Register>,
    unregister: usize,
    lookup: usize,
) {
    let Some(register) = register else { return };
    // SAFETY: the runtime passed its own functions.
    shielded(|| unsafe {
        other_tool::start(register, unregister, lookup);
        if config::get().enables(Model::Openacc) {
            subscribe(register);
        }
    });
}

/// The standard makes a second registration of the same callback harmless.
unsafe fn subscribe(register: Register) {
    let library = libraries::containing(register as usize);
    let is_cray = library.is_some_and(|library| library.file_name().contains("cray"));
    let callback: Callback = if is_cray { on_event::<true> } else { on_event::<false> };
    for event in [DEVICE_INIT_START, DEVICE_INIT_END, CREATE, DELETE]
        .into_iter()
        .chain(ENTER_DATA_START..=WAIT_END)
    {
        // SAFETY: the callback takes any event.
        unsafe { register(event, callback, 0) };
    }
}

unsafe extern "C" fn on_event<const IS_CRAY: bool>(
    common: *const u8,
    detail: *const u8,
    _api: *const u8,
) {
    shielded(|| {
        // SAFETY: they are this callback's arguments.
        let info = &unsafe { Info::new(common, detail, IS_CRAY) };
        match info.event() {
            Some(COMPUTE_START) => compute::begin(),
            Some(COMPUTE_END) => {
                compute::end(info);
                if verify::is_on() {
                    verified::computed(info.device_type() != Some(abi::HOST));
                }
            }
            Some(event) => on_rarer_event(event, info),
            None => {}
        }
    });
}

#[inline(never)]
fn on_rarer_event(event: i32, info: &Info) {
    // GCC's only copy event is that of a kernel's argument block, so none is reported.
    let sees_data = !info.is_from_gcc();
    match event {
        LAUNCH_START => compute::launching(info),
        LAUNCH_END => compute::launched(),
        UPLOAD_START | DOWNLOAD_START if sees_data => data::copying(info),
        UPLOAD_END | DOWNLOAD_END if sees_data => data::copied(info, event == UPLOAD_END),
        CREATE | DELETE if sees_data => data::mapped(info, event == DELETE),
        DEVICE_INIT_START | WAIT_START => data::begin_call(),
        DEVICE_INIT_END => data::end_startup(info),
        WAIT_END => {
            compute::completed();
            data::end_wait(info);
        }
        ENTER_DATA_START | EXIT_DATA_START | UPDATE_START => {
            // GCC waits for a kernel without saying so, and then copies its data out.
            if !sees_data {
                compute::completed();
            }
            data::begin_construct(info);
        }
        ENTER_DATA_END | EXIT_DATA_END | UPDATE_END => data::end_construct(info, event),
        _ => {}
    }
}
