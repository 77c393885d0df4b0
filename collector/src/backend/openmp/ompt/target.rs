//! Target regions and the launches inside them.

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use gpucollect_format::definition::{Role, SiteId};
use gpucollect_format::event::Launch;
use gpucollect_format::vocabulary::{CallKind, Model};

use super::abi::{TARGET_KERNEL, TARGET_NOWAIT};
use super::devices::{self, Device};
use super::{device_trace, parallel};
use crate::backend::openmp::construct::{self, Construct, Launching};
use crate::backend::openmp::{TARGET, TARGET_DATA, clause};
use crate::definitions::NamedCall;
use crate::guard::shielded;
use crate::local::per_thread;
use crate::scope::{self, Origin};
use crate::shapes::key;
use crate::{clock, recorder};

static LOAD: NamedCall = NamedCall::new(Model::Openmp, "omp device start-up");
static REPORTS_LAUNCHES: AtomicBool = AtomicBool::new(false);
/// A kernel on a CPU device has launched through another back end, which its first launch shows.
static CPU_DELEGATES: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy)]
struct Region {
    kind: c_int,
    device: &'static Device,
    code: usize,
}

struct Thread {
    region: Cell<Option<Region>>,
    /// On a GPU only. On a CPU the region is its kernel and its copies, which are all recorded.
    region_start_ns: Cell<Option<u64>>,
    /// The kernel whose scope is open.
    submitting: Cell<Option<SiteId>>,
    submitted_ns: Cell<u64>,
    /// A GPU launch that only the end of its region can time.
    running: Cell<Option<Launch>>,
}

per_thread! {
    static THREAD: Thread = const {
        Thread {
            region: Cell::new(None),
            region_start_ns: Cell::new(None),
            submitting: Cell::new(None),
            submitted_ns: Cell::new(0),
            running: Cell::new(None),
        }
    };
}

/// Registering for launches succeeds even where none will come, so only a first one tells.
#[inline(always)]
pub fn reports_launches() -> bool {
    REPORTS_LAUNCHES.load(Relaxed)
}

// Callbacks call the next four unshielded: for a kernel on a CPU, they can neither panic nor set
// `errno`, and anything else they leave to a function that is shielded.

#[inline(always)]
pub fn begin(kind: c_int, device: c_int, code: usize) {
    let cpu = construct::with_current(|construct| {
        let is_later = construct.launching().is_some() && construct.entered_ns.is_none();
        let device = devices::known(device)
            .filter(|it| it.is_cpu && is_later && !CPU_DELEGATES.load(Relaxed));
        construct.cpu.set(device.and_then(|device| device.id));
        construct.cpu.get()
    });
    if cpu.flatten().is_none() {
        begin_region(kind, device, code);
    }
}

/// `operation` is the runtime's slot for an id.
#[inline(always)]
pub fn submit(teams: u32, operation: Option<&mut u64>) {
    let is_on_cpu = construct::with_current(|construct| {
        construct.submitted.set(true);
        construct.cpu.get().inspect(|_| construct.running_since_ns.set(Some(clock::now())))
    });
    if is_on_cpu.flatten().is_none() {
        enter_scope(teams, operation);
    }
}

#[inline(always)]
pub fn submitted(operation: Option<&u64>) {
    let end_ns = clock::now();
    let on_cpu = construct::with_current(
        // A debug build would keep its large frame under `leave_scope`, too.
        #[cfg_attr(not(debug_assertions), inline(always))]
        |construct| {
            let (device, launching) = (construct.cpu.get()?, construct.launching()?);
            let span = (construct.running_since_ns.take()?, end_ns);
            let key = launching.key().and(construct.granted.key()).and(key!(device.0));
            scope::record_kernel(key, span, move || {
                let (gangs, vector) = construct.granted.take();
                (
                    launching.origin(),
                    Launch { device: Some(device), gangs, vector, ..Launch::default() },
                )
            });
            Some(())
        },
    );
    if on_cpu.flatten().is_none() {
        leave_scope(end_ns, operation.copied());
    }
}

#[inline(always)]
pub fn end() {
    let is_done = |it: &Construct| it.cpu.get().is_some() && it.running_since_ns.get().is_none();
    if construct::with_current(is_done) != Some(true) {
        end_region();
    }
}

#[inline(never)]
fn begin_region(kind: c_int, device: c_int, code: usize) {
    shielded(|| {
        let (thread, device) = (THREAD.here(), devices::get(device));
        thread.region.set(Some(Region { kind, device, code }));
        if !device.is_cpu {
            thread.region_start_ns.set(Some(recorder::now()));
        }
    });
}

#[inline(never)]
fn enter_scope(teams: u32, operation: Option<&mut u64>) {
    shielded(|| {
        if !reports_launches() {
            REPORTS_LAUNCHES.store(true, Relaxed);
        }
        device_trace::number(operation);
        let thread = THREAD.here();
        let origin = construct::with_current(|it| it.launching().map(Launching::origin)).flatten();
        let origin = origin.unwrap_or_else(|| origin_from_ompt(thread.region.get(), teams));
        scope::enter_kernel(origin);
        thread.submitting.set(Some(origin.site));
        parallel::take_granted();
        thread.submitted_ns.set(recorder::now());
    });
}

#[inline(never)]
fn leave_scope(end_ns: u64, operation: Option<u64>) {
    shielded(|| {
        let thread = THREAD.here();
        if let Some(site) = thread.submitting.take() {
            record(&thread, site, (thread.submitted_ns.get(), end_ns), operation);
        }
    });
}

fn record(thread: &Thread, site: SiteId, (start_ns, end_ns): (u64, u64), operation: Option<u64>) {
    let device = thread.region.get().map(|region| region.device);
    let (gangs, vector) = parallel::take_granted();
    let launch = Launch {
        start_ns,
        end_ns,
        site: Some(site),
        thread: recorder::thread(),
        device: device.and_then(|device| device.id),
        gangs,
        vector,
        ..Launch::default()
    };
    if device.is_none_or(|device| device.is_cpu) {
        if scope::leave_kernel(launch, &TARGET) {
            CPU_DELEGATES.store(true, Relaxed);
        }
    } else if let Some(origin) = scope::close_kernel() {
        thread.running.set(device_trace::defer_launch(operation, origin.stamp(launch)));
    }
}

#[inline(never)]
fn end_region() {
    shielded(|| {
        let thread = THREAD.here();
        // OpenMP 5.0 has no end for a launch.
        let is_running =
            construct::with_current(|it| it.running_since_ns.get()).flatten().is_some();
        if is_running || thread.submitting.get().is_some() {
            submitted_without_end();
        }
        if let (Some(region), Some(start_ns)) =
            (thread.region.take(), thread.region_start_ns.take())
        {
            end_on_gpu(region.kind, start_ns, thread.running.take());
        }
    });
}

#[cold]
#[inline(never)]
fn submitted_without_end() {
    submitted(None);
}

fn end_on_gpu(kind: c_int, start_ns: u64, running: Option<Launch>) {
    let end_ns = recorder::now();
    if let Some(launch) = running {
        recorder::emit(Launch { end_ns, enqueue_only: launch.asynchronous, ..launch });
    }
    match kind & !TARGET_NOWAIT {
        TARGET_KERNEL => scope::emit_call(CallKind::Launch, &TARGET, start_ns, end_ns),
        _ => scope::emit_call(CallKind::Transfer, &TARGET_DATA, start_ns, end_ns),
    }
}

/// The runtime brings up a device and loads its code inside the first construct that uses it.
pub fn code_loaded() {
    if let Some(Some(start_ns)) = construct::with_current(|construct| construct.entered_ns) {
        scope::emit_call(CallKind::Startup, &LOAD, start_ns, recorder::now());
    }
}

/// For a runtime whose entry points we do not know, such as NVHPC's or Cray's.
#[cold]
fn origin_from_ompt(region: Option<Region>, teams: u32) -> Origin {
    Origin {
        site: construct::site_of_call(region.map_or(0, |region| region.code), Role::Kernel),
        gangs: clause(teams as i32).map(u64::from),
        is_directive: true,
        asynchronous: region.is_some_and(|region| region.kind & TARGET_NOWAIT != 0),
        ..Origin::default()
    }
}
