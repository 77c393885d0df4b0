//! `parallel_for`, `parallel_reduce`, `parallel_scan` and fences.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use gpucollect_format::definition::{Definition, Role, SiteId};
use gpucollect_format::event::{Call, Launch};
use gpucollect_format::vocabulary::{CallKind, Model};

use super::chain;
use crate::definitions::{self, NamedCall};
use crate::local::per_thread;
use crate::open_stack::OpenStack;
use crate::scope::{self, Origin};
use crate::{journal, recorder};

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
    id: u64,
    site: SiteId,
    start_ns: u64,
    on_host: bool,
    /// Whether a device's back end has the launch; `None` while the kernel's scope is open.
    is_claimed: Option<bool>,
}

#[derive(Clone, Copy)]
struct Fence {
    id: u64,
    site: SiteId,
    start_ns: u64,
}

/// Kokkos reports no end after an exception, so these can also hold work that is long over.
struct Running {
    kernels: OpenStack<Kernel, 32>,
    fences: OpenStack<Fence, 8>,
}

per_thread! {
    static RUNNING: Running = const { Running { kernels: OpenStack::new(), fences: OpenStack::new() } };
}

impl Running {
    /// Only the innermost kernel has a scope. So one in the body of a host kernel keeps its own
    /// row, and so does one that follows an exception.
    #[inline(always)]
    fn close_scope(&self) {
        self.kernels.change_innermost(|kernel| {
            let is_claimed = kernel.is_claimed.unwrap_or_else(|| scope::close_kernel().is_none());
            Kernel { is_claimed: Some(is_claimed), ..kernel }
        });
    }

    fn note_any_unfinished(&self) {
        if self.kernels.depth() > 0 {
            note_unfinished();
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.note_any_unfinished();
    }
}

pub fn at_exit() {
    RUNNING.if_used().inspect(|running| running.note_any_unfinished());
}

/// Warns only in the trace, not on standard error, since catching an exception is no fault.
#[cold]
fn note_unfinished() {
    static NOTED: AtomicBool = AtomicBool::new(false);
    if !NOTED.swap(true, Relaxed) {
        let warning = "Kokkos kernels that never ended, as after an exception, are left out";
        journal::add(Definition::Warning(warning.into()));
    }
}

/// The id that Kokkos will give back at the end. It is left to the user's own tool, if there is one.
#[inline(always)]
fn identify(id: Option<&mut u64>, level: usize) -> u64 {
    let Some(id) = id else { return 0 };
    if !chain::has_tool() {
        *id = level as u64 + 1;
    }
    *id
}

static HAS_RUN: AtomicBool = AtomicBool::new(false);

/// Whether any kernel of the program's own has begun.
pub fn has_run() -> bool {
    HAS_RUN.load(Relaxed)
}

pub fn set_fenced(fenced: bool) {
    FENCED.store(fenced, Relaxed);
}

#[inline(always)]
pub fn begin(label: &[u8], execution_space: u32, id: Option<&mut u64>) {
    super::announce();
    let is_helper = HELPER_PREFIXES.iter().any(|prefix| label.starts_with(prefix));
    if !is_helper && !has_run() {
        HAS_RUN.store(true, Relaxed);
    }
    let role = if is_helper { Role::HelperKernel } else { Role::Kernel };
    let site = definitions::named(role, Some(Model::Kokkos), label);
    let on_host = is_host(execution_space);
    let running = RUNNING.here();
    let id = identify(id, running.kernels.depth());
    running.close_scope();
    scope::enter_kernel(Origin { site, ..Origin::default() });
    let start_ns = recorder::now();
    running.kernels.begin(Kernel { id, site, start_ns, on_host, is_claimed: None });
}

#[inline(always)]
pub fn end(pattern: Pattern, id: u64) {
    let end_ns = recorder::now();
    let running = RUNNING.here();
    let depth = running.kernels.depth();
    running.close_scope();
    let ended = running.kernels.end_with_inner(|kernel| kernel.id == id);
    let Some(Kernel { site, start_ns, on_host, is_claimed, .. }) = ended else { return };
    if running.kernels.depth() + 1 < depth {
        note_unfinished();
    }
    if is_claimed == Some(true) {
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

pub fn begin_fence(label: &[u8], id: Option<&mut u64>) {
    // A label says why Kokkos waits, and often not that it does.
    let reason = label.strip_prefix(FENCE_PREFIX).unwrap_or(label);
    let mut name = [0; 256];
    let length = name.len().min(FENCE_PREFIX.len() + reason.len());
    let (prefix, rest) = name[..length].split_at_mut(FENCE_PREFIX.len());
    prefix.copy_from_slice(FENCE_PREFIX);
    rest.copy_from_slice(&reason[..rest.len()]);
    let site = definitions::named(Role::Call, Some(Model::Kokkos), &name[..length]);
    let fences = &RUNNING.here().fences;
    fences.begin(Fence { id: identify(id, fences.depth()), site, start_ns: recorder::now() });
}

pub fn end_fence(id: u64) {
    let ended = RUNNING.here().fences.end_with_inner(|fence| fence.id == id);
    if let Some(Fence { site, start_ns, .. }) = ended {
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
