//! Level Zero, through the loader's tracing layer. See docs/backends/level-zero.md.
//!
//! A tracer can only be made once the loader is initialised, so we stand in front of the functions
//! that tell us it is.

mod api;
mod calls;
mod device;
mod extensions;
mod fork;
mod graphs;
mod hooks;
mod late;
mod list;
mod sharded;
mod snapshot;
mod timer;
mod timestamp_events;
mod tracer;
mod tracker;
mod verified;
mod work;

use std::ffi::c_void;
use std::sync::Mutex;

use gpucollect_format::vocabulary::Model;

use super::interpose;
use crate::{config, environment, guard, libraries, recorder};
use api::{SUCCESS, Status};

const LAYER_SWITCH: &str = "ZE_ENABLE_TRACING_LAYER";

on_load!(LevelZero, on_load);

fn on_load() {
    if std::env::var_os(LAYER_SWITCH).is_none() {
        environment::set(LAYER_SWITCH, "1");
    }
}

wrap!(looked_up [zeInit] => init);
wrap!(looked_up [zeInitDrivers] => init_drivers);
wrap!([urContextCreate] => create_context);

unsafe extern "C" fn init(flags: u32) -> Status {
    // SAFETY: that is the function's signature.
    unsafe {
        let real = interpose::next::<unsafe extern "C" fn(u32) -> Status>();
        initialize(|| real(flags))
    }
}

unsafe extern "C" fn init_drivers(
    count: *mut u32,
    drivers: *mut c_void,
    kind: *mut c_void,
) -> Status {
    type Real = unsafe extern "C" fn(*mut u32, *mut c_void, *mut c_void) -> Status;
    // SAFETY: that is the function's signature, and the arguments are the program's.
    unsafe {
        let real = interpose::next::<Real>();
        initialize(|| real(count, drivers, kind))
    }
}

/// For SYCL runtimes that initialise the loader through its tables of functions, past the hooks
/// above. They make a context before any list, event or kernel.
unsafe extern "C" fn create_context(
    device_count: u32,
    devices: *const c_void,
    properties: *const c_void,
    context: *mut c_void,
) -> u32 {
    type Real = unsafe extern "C" fn(u32, *const c_void, *const c_void, *mut c_void) -> u32;
    // SAFETY: that is the function's signature.
    let real = unsafe { interpose::next::<Real>() };
    fork::expect_layer();
    // The loader may be there with no driver, while SYCL runs on OpenCL.
    guard::shielded(|| attach().inspect_err(|function| debug!("Level Zero: {function} failed")));
    // SAFETY: the arguments are the program's.
    unsafe { real(device_count, devices, properties, context) }
}

fn initialize(call: impl FnOnce() -> Status) -> Status {
    // A library's constructor can get here before ours has run.
    guard::shielded(|| config::get().enables(Model::LevelZero).then(on_load));
    fork::expect_layer();
    let status = call();
    if status == SUCCESS {
        crate::stack::shielded(|| {
            attach().inspect_err(|function| {
                // Starts the trace, so that whoever reads it learns why it has no kernels.
                recorder::now();
                warn_once!(
                    "Level Zero is not recorded: {function} failed; it needs \
                     libze_tracing_layer.so.1 beside the loader, and {LAYER_SWITCH} unset or 1"
                );
            })
        });
    }
    status
}

fn attach() -> Result<(), &'static str> {
    static ATTACHING: Mutex<()> = Mutex::new(());
    if tracer::is_attached() || !config::get().enables(Model::LevelZero) {
        return Ok(());
    }
    let _attaching = ATTACHING.lock();
    match libraries::find("libze_loader.so") {
        // A current loader would make us a tracer all the same, and never call it.
        Some(_) if std::env::var_os(LAYER_SWITCH).is_some_and(|value| value != "1") => {
            Err("loading the tracing layer")
        }
        Some(loader) if !tracer::is_attached() => tracer::attach(&loader, extensions::wrapper_of),
        _ => Ok(()),
    }
}
