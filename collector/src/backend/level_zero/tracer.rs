//! Our tracer in the loader's tracing layer.

use std::cell::Cell;
use std::ffi::{CString, c_void};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use gpucollect_format::definition::Runtime;
use gpucollect_format::vocabulary::Model;

use super::api::*;
use super::calls::{Action, traced_functions};
use super::hooks::{self, CallState};
use super::sharded::lock;
use super::tracker::{Tracker, WrapperOf};
use crate::definitions::{self, NamedCall};
use crate::libraries::Library;
use crate::{guard, identity, lifecycle};

static TRACKER: OnceLock<Tracker> = OnceLock::new();
/// After a panic the tracker may be out of step with the driver.
static IS_BROKEN: AtomicBool = AtomicBool::new(false);
/// The process in which we may call the driver unasked: not a forked child,
/// and none once it has begun to exit.
static DRIVER_OWNER: AtomicU32 = AtomicU32::new(0);

thread_local! {
    /// Our own calls to the driver come back as callbacks, unless they are made from one.
    static INSIDE: Cell<bool> = const { Cell::new(false) };
    static HAS_ENDED: Cell<bool> = const { Cell::new(false) };
    static THREAD_END: ThreadEnd = const { ThreadEnd };
}

macro_rules! callbacks {
    ($($function:literal => $action:expr,)*) => {
        [$({
            static NAME: NamedCall = NamedCall::new(Model::LevelZero, $function);
            unsafe extern "C" fn before(arguments: Arguments, _: Status, _: *mut c_void, slot: *mut *mut c_void) {
                // SAFETY: the layer calls this for the function that the action describes.
                unsafe { prologue($action, arguments, slot) }
            }
            unsafe extern "C" fn after(arguments: Arguments, status: Status, _: *mut c_void, slot: *mut *mut c_void) {
                // SAFETY: as above, with the slot that the prologue had.
                unsafe { epilogue(($action, &NAME), arguments, status, slot) }
            }
            ($function, before as Callback, after as Callback)
        },)*]
    };
}

pub fn is_attached() -> bool {
    TRACKER.get().is_some()
}

/// Fails with the name of the function that is missing or that refused.
pub fn attach(loader: &Library, wrapper_of: WrapperOf) -> Result<(), &'static str> {
    let api = Api::find(|name| loader.symbol(name))?;
    let mut tracer = Handle::NULL;
    // SAFETY: the loader refuses this unless it has been initialised with the tracing layer.
    succeeded(unsafe { (api.zelTracerCreate)(&TracerDescription::NEW, &mut tracer) })
        .ok_or("zelTracerCreate")?;
    for (function, before, after) in traced_functions!(callbacks) {
        let name = CString::new(format!("zelTracer{}RegisterCallback", &function["ze".len()..]));
        let Some(register) = name.ok().and_then(|name| loader.symbol(&name)) else { continue };
        // SAFETY: all these functions have this signature, and the tracer is ours.
        unsafe {
            let register = std::mem::transmute::<usize, RegisterCallback>(register);
            succeeded(register(tracer, PROLOGUE, before)).ok_or(function)?;
            succeeded(register(tracer, EPILOGUE, after)).ok_or(function)?;
        }
    }
    // We keep calling it, whatever the program closes.
    std::mem::forget(loader.open());
    let api = Box::leak(Box::new(api));
    TRACKER.get_or_init(|| Tracker::new(api, wrapper_of));
    // SAFETY: the tracer is ours.
    succeeded(unsafe { (api.zelTracerSetEnabled)(tracer, 1) }).ok_or("zelTracerSetEnabled")?;

    let file = loader.file().unwrap_or_default();
    definitions::runtime(Runtime {
        name: "Level Zero loader".into(),
        version: file.to_string_lossy().rsplit_once(".so.").map(|(_, version)| version.into()),
        reports_transfers: true,
        reports_allocations: true,
    });
    DRIVER_OWNER.store(std::process::id(), Relaxed);
    if !crate::verify::is_on() {
        lifecycle::on_tick(|| outside_calls(Tracker::collect));
    }
    lifecycle::at_exit(abandon);
    Ok(())
}

/// The layer stops tracing a thread when its thread-locals go, which at exit is before any handler
/// runs. Events and lists are then destroyed out of our sight, so this is the last safe moment.
struct ThreadEnd;

impl Drop for ThreadEnd {
    fn drop(&mut self) {
        guard::shielded(|| match identity::thread_id() == std::process::id() {
            true => for_the_last_time(Tracker::settle),
            false => outside_calls(Tracker::collect),
        });
        HAS_ENDED.set(true);
    }
}

/// Whether the program is calling from a thread that the layer has stopped tracing.
pub fn has_lost_this_thread() -> bool {
    HAS_ENDED.get() && !INSIDE.get()
}

extern "C" fn abandon() {
    guard::shielded(|| for_the_last_time(Tracker::abandon));
}

fn for_the_last_time(work: fn(&Tracker)) {
    outside_calls(|tracker| {
        work(tracker);
        DRIVER_OWNER.store(0, Relaxed);
    });
}

/// For work outside the program's own calls.
fn outside_calls(work: impl FnOnce(&Tracker)) {
    /// So that no tick is still in the driver once the last call has returned.
    static TURN: Mutex<()> = Mutex::new(());
    let may_call_driver = || DRIVER_OWNER.load(Relaxed) == std::process::id();
    if may_call_driver() {
        with_tracker(|tracker| {
            let _turn = lock(&TURN);
            may_call_driver().then(|| work(tracker))
        });
    }
}

fn with_tracker<T>(work: impl FnOnce(&Tracker) -> T) {
    if !IS_BROKEN.load(Relaxed) && !INSIDE.replace(true) {
        if crate::stack::shielded(|| TRACKER.get().map(work)).is_none() {
            IS_BROKEN.store(true, Relaxed);
        }
        INSIDE.set(false);
    }
}

/// # Safety
/// `action` is that of the function whose `arguments` these are, and `epilogue` gets the slot next.
pub unsafe fn prologue(action: Action, arguments: Arguments, slot: *mut *mut c_void) {
    // SAFETY: the layer keeps the slot for the epilogue, which frees the box.
    unsafe {
        *slot = std::ptr::null_mut();
        with_tracker(|tracker| {
            _ = THREAD_END.try_with(|_| {});
            let state = Box::into_raw(Box::<CallState>::default());
            *slot = state.cast();
            hooks::before(tracker, action, arguments, &mut *state);
        });
    }
}

/// # Safety
/// Once after each `prologue`, or with a slot that holds null.
pub unsafe fn epilogue(
    function: (Action, &NamedCall),
    arguments: Arguments,
    status: Status,
    slot: *mut *mut c_void,
) {
    // SAFETY: the slot is null or the prologue's box.
    unsafe {
        if !(*slot).is_null() {
            let state = Box::from_raw((*slot).cast::<CallState>());
            with_tracker(|tracker| {
                hooks::after(tracker, function, arguments, status, &state);
                if crate::verify::is_on() {
                    super::verified::wait_for_downloads(|| {
                        tracker.collect();
                        tracker.has_pending_download()
                    });
                }
            });
        }
    }
}
