//! Compute constructs and the launches inside them.

use std::cell::Cell;

use gpucollect_format::definition::{Role, SiteId};
use gpucollect_format::event::Launch;
use gpucollect_format::vocabulary::{CallKind, Model};

use super::abi::{HOST, Info};
use super::places;
use crate::definitions::NamedCall;
use crate::local::per_thread;
use crate::recorder;
use crate::scope::{self, Origin};
use crate::shapes::key;

static COMPUTE: NamedCall = NamedCall::new(Model::Openacc, "acc compute construct");

/// What GCC's entry point knows and its events do not.
#[derive(Clone, Copy)]
pub struct Clauses {
    pub site: SiteId,
    /// Gangs, workers and vector length; 0 where the runtime chooses.
    pub sizes: [u32; 3],
    pub queue: Option<i64>,
}

struct Thread {
    clauses: Cell<Option<Clauses>>,
    /// The start of the construct that this thread is in.
    start_ns: Cell<Option<u64>>,
    has_launched: Cell<bool>,
    /// A launch on a device, whose end the host has not seen yet.
    running: Cell<Option<Launch>>,
}

per_thread! {
    static THREAD: Thread = const {
        Thread { clauses: Cell::new(None), start_ns: Cell::new(None), has_launched: Cell::new(false), running: Cell::new(None) }
    };
}

#[inline(always)]
pub fn announce(clauses: Clauses) {
    THREAD.here().clauses.set(Some(clauses));
}

/// The site of GCC's construct that this thread is in.
pub fn announced_site() -> Option<SiteId> {
    THREAD.here().clauses.get().map(|clauses| clauses.site)
}

pub fn is_inside() -> bool {
    THREAD.here().start_ns.get().is_some()
}

#[inline(always)]
pub fn begin() {
    THREAD.here().start_ns.set(Some(recorder::now()));
}

#[inline(always)]
pub fn end(info: &Info) {
    let end_ns = recorder::now();
    let thread = THREAD.here();
    let (clauses, has_launched) = (thread.clauses.take(), thread.has_launched.take());
    let Some(start_ns) = thread.start_ns.take() else { return };
    if has_launched || info.device_type() != Some(HOST) {
        completed();
        return scope::emit_call(CallKind::Launch, &COMPUTE, start_ns, end_ns);
    }
    let clauses = clauses.unwrap_or_else(|| from_event(info, None));
    let Clauses { site, sizes: [gangs, workers, vector], queue } = clauses;
    let key = key!(site.0, gangs, workers, vector, queue.is_some(), queue.unwrap_or(0));
    scope::record_kernel(key, (start_ns, end_ns), move || {
        let (origin, queue) = origin(clauses);
        (origin, Launch { queue, host_fallback: true, ..Launch::default() })
    });
}

pub fn launching(info: &Info) {
    let thread = THREAD.here();
    // No wait came in between, so the end of the previous launch was never seen.
    thread
        .running
        .take()
        .into_iter()
        .for_each(|launch| recorder::emit(Launch { enqueue_only: true, ..launch }));
    thread.has_launched.set(thread.start_ns.get().is_some());
    let (mut origin, queue) =
        origin(thread.clauses.get().unwrap_or_else(|| from_event(info, info.name())));
    let [gangs, workers, vector] = info.values();
    let [workers, vector] =
        [workers, vector].map(|size| size.and_then(|size| size.try_into().ok()));
    // A device's back end sees only a grid and a block, which do not tell workers from lanes.
    origin.granted = [workers, vector];
    let device = places::device(info);
    let (site, on_host) = (Some(origin.site), device.is_none());
    scope::enter_kernel(origin);
    let launch = Launch {
        site,
        device,
        on_host,
        queue,
        gangs,
        thread: recorder::thread(),
        ..Launch::default()
    };
    thread.running.set(Some(Launch { start_ns: recorder::now(), ..launch }));
}

pub fn launched() {
    let end_ns = recorder::now();
    let thread = THREAD.here();
    let launch = thread.running.take().zip(scope::close_kernel());
    match launch.map(|(launch, origin)| origin.stamp(Launch { end_ns, ..launch })) {
        Some(launch) if launch.on_host => recorder::emit(launch),
        Some(launch) if launch.asynchronous || !is_inside() => {
            recorder::emit(Launch { enqueue_only: true, ..launch })
        }
        running => thread.running.set(running),
    }
}

/// The host has waited for this thread's synchronous launch.
#[inline(never)]
pub fn completed() {
    if let Some(launch) = THREAD.here().running.take() {
        recorder::emit(Launch { end_ns: recorder::now(), ..launch });
    }
}

#[inline(always)]
fn origin(clauses: Clauses) -> (Origin, Option<u64>) {
    let Clauses { site, sizes: [gangs, workers, vector], queue } = clauses;
    let known = |size: u32| (size > 0).then_some(size);
    let (gangs, workers, vector) = (known(gangs), known(workers), known(vector));
    let origin = Origin {
        site,
        gangs: gangs.map(u64::from),
        workers,
        vector,
        asynchronous: queue.is_some(),
        ..Origin::default()
    };
    (origin, queue.and_then(|queue| queue.try_into().ok()))
}

#[inline(never)]
fn from_event(info: &Info, name: Option<&[u8]>) -> Clauses {
    Clauses { site: places::site(info, Role::Kernel, name), sizes: [0; 3], queue: info.queue() }
}
