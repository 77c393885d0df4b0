//! Parallel regions on the host: as kernels of their own, as the time of a fallback,
//! and as the teams and threads that a CPU device grants.

use std::cell::Cell;
use std::sync::Once;

use gpucollect_format::definition::Role;
use gpucollect_format::event::Launch;

use crate::backend::openmp::construct::{self, Fork, Granted};
use crate::local::per_thread;
use crate::{recorder, scope};

struct Thread {
    /// Only regions that start at 0 count. A worker is always inside one.
    depth: Cell<u32>,
    /// The launch that the outermost region is, or that the next one will be.
    launch: Cell<Option<Launch>>,
    offloads: Cell<u32>,
    /// Outside of any construct of LLVM's.
    granted: Granted,
}

per_thread! {
    static THREAD: Thread = const {
        Thread { depth: Cell::new(0), launch: Cell::new(None), offloads: Cell::new(0), granted: Granted::new() }
    };
}

pub fn mark_worker() {
    THREAD.here().depth.set(1);
}

/// Runs a region that its caller records.
pub fn unreported<T>(region: impl FnOnce() -> T) -> T {
    let thread = THREAD.here();
    thread.depth.set(thread.depth.get() + 1);
    let result = region();
    thread.depth.set(thread.depth.get() - 1);
    result
}

/// Records a target region that the program is about to run on the host itself.
///
/// One with a trip count is a teams loop, so the next region to start is certain to be it. Nothing
/// tells when any other ends.
pub fn time_fallback(launch: Launch) {
    let thread = THREAD.here();
    if launch.trip_count.is_some() && super::is_attached() && thread.depth.get() == 0 {
        emit_untimed(thread.launch.replace(Some(launch)));
    } else {
        emit_untimed(Some(launch));
    }
}

fn emit_untimed(launch: Option<Launch>) {
    launch.into_iter().for_each(|launch| recorder::emit(Launch { untimed: true, ..launch }));
}

pub fn begin(return_address: usize) {
    static RUNTIME: Once = Once::new();
    let fork = construct::take_fork();
    let thread = THREAD.here();
    if thread.depth.replace(thread.depth.get() + 1) > 0 {
        return;
    }
    let host_region = || {
        let site = fork.map_or_else(
            || construct::site_of_call(return_address, Role::HostParallel),
            Fork::site,
        );
        Launch { site: Some(site), thread: recorder::thread(), on_host: true, ..Launch::default() }
    };
    let is_in_kernel = || scope::is_any_open() || construct::with_current(|_| ()).is_some();
    if let Some(launch) = thread.launch.take().or_else(|| (!is_in_kernel()).then(host_region)) {
        thread.offloads.set(recorder::offloads());
        RUNTIME.call_once(|| super::define_runtime(false, false));
        take_granted();
        thread.launch.set(Some(Launch { start_ns: recorder::now(), ..launch }));
    }
}

pub fn end() {
    let thread = THREAD.here();
    thread.depth.set(thread.depth.get().saturating_sub(1));
    if thread.depth.get() == 0
        && let Some(launch) = thread.launch.take()
    {
        let (gangs, vector) = take_granted();
        // A region whose threads drive devices or MPI is no loop of the host.
        if !launch.on_host || recorder::offloads() == thread.offloads.get() {
            recorder::emit(Launch { end_ns: recorder::now(), gangs, vector, ..launch });
        }
    }
}

/// The first task of a league or a team has begun on this thread.
pub fn granted(is_league: bool, size: u32) {
    with_granted(|granted| granted.note(is_league, size));
}

/// The teams, and the threads of the largest team, since the last call.
pub fn take_granted() -> (Option<u64>, Option<u32>) {
    with_granted(Granted::take)
}

#[inline(always)]
fn with_granted<T>(work: impl Fn(&Granted) -> T) -> T {
    construct::with_current(|it| work(&it.granted)).unwrap_or_else(|| work(&THREAD.here().granted))
}
