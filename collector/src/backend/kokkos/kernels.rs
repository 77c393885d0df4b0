//! `parallel_for`, `parallel_reduce`, `parallel_scan` and fences.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use gpucollect_format::definition::{Role, SiteId};
use gpucollect_format::event::{Call, Launch};
use gpucollect_format::vocabulary::{CallKind, Model};

use crate::definitions::{self, NamedCall};
use crate::local::Here;
use crate::open::Open;
use crate::recorder;
use crate::scope::{self, Origin};

/// The kernels with which Kokkos sets up, fills and copies views.
const HELPER_PREFIXES: [&[u8]; 4] = [
    b"Kokkos::View::",
    b"Kokkos::ViewFill",
    b"Kokkos::ViewCopy",
    b"Kokkos::Impl::host_space_deepcopy",
];

const FENCE_PREFIX: &[u8] = b"Kokkos::fence: ";

/// Kokkos fences around every kernel unless its tool says otherwise.
static FENCED: AtomicBool = AtomicBool::new(true);

#[derive(Clone, Copy)]
pub enum Pattern {
    For,
    Reduce,
    Scan,
}

static CALLS: [NamedCall; 3] = [
    NamedCall::new(Model::Kokkos, "Kokkos::parallel_for"),
    NamedCall::new(Model::Kokkos, "Kokkos::parallel_reduce"),
    NamedCall::new(Model::Kokkos, "Kokkos::parallel_scan"),
];

#[derive(Clone, Copy)]
struct Kernel {
    site: SiteId,
    start_ns: u64,
    on_host: bool,
    /// A kernel that the body of a host kernel starts keeps its own row, so it opens no scope.
    has_scope: bool,
}

// Stacks, because the ids that Kokkos offers are left to the user's own tool.
thread_local! {
    static KERNELS: Open<Kernel> = const { Open::new() };
    static FENCES: Open<(SiteId, u64)> = const { Open::new() };
}

pub fn set_fenced(fenced: bool) {
    FENCED.store(fenced, Relaxed);
}

#[inline(always)]
pub fn begin(label: &[u8], execution_space: u32) {
    super::announce();
    let is_helper = HELPER_PREFIXES.iter().any(|prefix| label.starts_with(prefix));
    let role = if is_helper { Role::HelperKernel } else { Role::Kernel };
    let site = definitions::named(role, Some(Model::Kokkos), label);
    let on_host = is_host(execution_space);
    KERNELS.here().begin(
        #[inline(always)]
        |has_scope| {
            if has_scope {
                scope::enter_kernel(Origin { site, ..Origin::default() });
            }
            Some(Kernel { site, on_host, has_scope, start_ns: recorder::now() })
        },
    );
}

#[inline(always)]
pub fn end(pattern: Pattern) {
    let end_ns = recorder::now();
    let Some(Kernel { site, start_ns, on_host, has_scope }) = KERNELS.here().end() else { return };
    if has_scope && scope::close_kernel().is_none() {
        return record_claimed(pattern, start_ns, end_ns);
    }
    recorder::emit(Launch {
        start_ns,
        end_ns,
        site: Some(site),
        thread: recorder::thread(),
        on_host,
        enqueue_only: !on_host && !FENCED.load(Relaxed),
        ..Launch::default()
    });
}

/// The back end below has the launch, under our label.
#[inline(never)]
fn record_claimed(pattern: Pattern, start_ns: u64, end_ns: u64) {
    scope::emit_call(CallKind::Launch, &CALLS[pattern as usize], start_ns, end_ns);
}

/// The top byte is Kokkos's `DeviceType`: here `Serial`, `OpenMP`, `HPX` and `Threads`.
fn is_host(execution_space: u32) -> bool {
    matches!(execution_space >> 24, 0 | 1 | 5 | 6)
}

pub fn begin_fence(label: &[u8]) {
    // A label says why Kokkos waits, and often not that it does.
    let reason = label.strip_prefix(FENCE_PREFIX).unwrap_or(label);
    let mut name = [0; 256];
    let length = name.len().min(FENCE_PREFIX.len() + reason.len());
    let (prefix, rest) = name[..length].split_at_mut(FENCE_PREFIX.len());
    prefix.copy_from_slice(FENCE_PREFIX);
    rest.copy_from_slice(&reason[..rest.len()]);
    let site = definitions::named(Role::Call, Some(Model::Kokkos), &name[..length]);
    FENCES.with(|open| open.begin(|_| Some((site, recorder::now()))));
}

pub fn end_fence() {
    if let Some((site, start_ns)) = FENCES.with(Open::end) {
        recorder::emit(Call {
            start_ns,
            end_ns: recorder::now(),
            kind: Some(CallKind::Wait),
            site: Some(site),
            thread: recorder::thread(),
            ..Call::default()
        });
    }
}
