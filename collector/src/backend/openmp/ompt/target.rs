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
use crate::local::per_thread;
use crate::recorder;
use crate::scope::{self, Origin};
use crate::shapes::key;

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
    submitting: Cell<Submitting>,
    submitted_ns: Cell<u64>,
    /// A GPU launch that only the end of its region can time.
    running: Cell<Option<Launch>>,
}

#[derive(Clone, Copy)]
enum Submitting {
    Nothing,
    /// A CPU device runs the current construct's kernel itself.
    OnCpu,
    InScope(SiteId),
}

per_thread! {
    static THREAD: Thread = const {
        Thread {
            region: Cell::new(None),
            region_start_ns: Cell::new(None),
            submitting: Cell::new(Submitting::Nothing),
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

#[inline(always)]
pub fn begin(kind: c_int, device: c_int, code: usize) {
    let (thread, device) = (THREAD.here(), devices::get(device));
    thread.region.set(Some(Region { kind, device, code }));
    if !device.is_cpu {
        thread.region_start_ns.set(Some(recorder::now()));
    }
}

#[inline(always)]
pub fn submit(teams: u32) {
    if !reports_launches() {
        REPORTS_LAUNCHES.store(true, Relaxed);
    }
    let thread = THREAD.here();
    let is_repeat = construct::with_current(|construct| {
        construct.submitted.set(true);
        construct.launching().is_some() && construct.entered_ns.is_none()
    });
    let is_on_cpu = thread.region.get().is_some_and(|region| region.device.is_cpu);
    thread.submitting.set(
        match is_on_cpu && is_repeat == Some(true) && !CPU_DELEGATES.load(Relaxed) {
            true => Submitting::OnCpu,
            false => Submitting::InScope(enter_scope(thread.region.get(), teams)),
        },
    );
    parallel::take_granted();
    thread.submitted_ns.set(recorder::now());
}

#[inline(never)]
fn enter_scope(region: Option<Region>, teams: u32) -> SiteId {
    let launching = construct::with_current(Construct::launching).flatten();
    let origin = launching.map_or_else(|| origin_from_ompt(region, teams), Launching::origin);
    scope::enter_kernel(origin);
    origin.site
}

#[inline(always)]
pub fn submitted(operation: Option<u64>) {
    let end_ns = recorder::now();
    let thread = THREAD.here();
    let span = (thread.submitted_ns.get(), end_ns);
    match thread.submitting.replace(Submitting::Nothing) {
        Submitting::Nothing => {}
        Submitting::OnCpu => {
            let launching = construct::with_current(Construct::launching).flatten();
            let (Some(launching), Some(region)) = (launching, thread.region.get()) else { return };
            let (device, (gangs, vector)) = (region.device, parallel::take_granted());
            let granted = key!(std::ptr::from_ref(device), gangs.unwrap_or(0), vector.unwrap_or(0));
            scope::record_kernel(launching.key().and(granted), span, move || {
                (
                    launching.origin(),
                    Launch { device: device.id, gangs, vector, ..Launch::default() },
                )
            });
        }
        Submitting::InScope(site) => leave_scope(&thread, site, span, operation),
    }
}

#[inline(never)]
fn leave_scope(
    thread: &Thread,
    site: SiteId,
    (start_ns, end_ns): (u64, u64),
    operation: Option<u64>,
) {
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

#[inline(always)]
pub fn end() {
    let thread = THREAD.here();
    if !matches!(thread.submitting.get(), Submitting::Nothing) {
        submitted_without_end();
    }
    if let (Some(region), Some(start_ns)) = (thread.region.take(), thread.region_start_ns.take()) {
        end_on_gpu(region.kind, start_ns, thread.running.take());
    }
}

#[cold]
#[inline(never)]
fn submitted_without_end() {
    submitted(None);
}

#[inline(never)]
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
