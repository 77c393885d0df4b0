//! One launch is one row.
//!
//! A directive or label that runs on a GPU is seen by two back ends. The outer one opens a scope
//! around its enqueueing; the device's back end claims it from the same thread, and writes the only
//! launch or transfer, with the scope's name. What is left of a claimed scope is a host call.

use std::cell::Cell;

use gpucollect_format::definition::SiteId;
use gpucollect_format::event::{Call, Launch, Transfer};
use gpucollect_format::vocabulary::{CallKind, TransferKind};

use crate::definitions::NamedCall;
use crate::local::per_thread;
use crate::recorder;
use crate::shapes::{self, Key};

/// What the directive or label knows and the device does not.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Origin {
    pub site: SiteId,
    pub gangs: Option<u64>,
    pub workers: Option<u32>,
    pub vector: Option<u32>,
    pub trip_count: Option<u64>,
    /// A directive's threads each take many iterations, or none, so the device cannot count them.
    pub is_directive: bool,
    pub asynchronous: bool,
    /// The workers and vector length that OpenACC's runtime settled on.
    pub granted: [Option<u32>; 2],
}

impl Origin {
    /// `launch`, as the row of this origin.
    #[inline(always)]
    pub fn stamp(self, launch: Launch) -> Launch {
        Launch {
            origin: Some(self.site).filter(|&site| Some(site) != launch.site),
            workers: self.granted[0].or(launch.workers),
            vector: self.granted[1].or(launch.vector),
            requested_gangs: self.gangs,
            requested_workers: self.workers,
            requested_vector: self.vector,
            trip_count: self.trip_count.or(launch.trip_count.filter(|_| !self.is_directive)),
            asynchronous: self.asynchronous || launch.asynchronous,
            ..launch
        }
    }
}

/// What a directive knows of a copy.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct TransferOrigin {
    /// The variable and line.
    pub site: Option<SiteId>,
    /// For a device whose records cannot tell.
    pub direction: Option<TransferKind>,
    pub host_address: Option<u64>,
    /// The hash of an upload, under `GPUCOLLECT_HASH`.
    pub content_hash: Option<u64>,
}

/// Scopes nest, as a Kokkos label over an OpenMP target does; an inner one claims those around it.
struct ScopeStack<T> {
    origin: Cell<Option<T>>,
    depth: Cell<u32>,
    claimed_depth: Cell<u32>,
    /// The scopes up to this depth may never be left, so they give their origin to no one else.
    abandoned_depth: Cell<u32>,
    /// How far the thread's stack had grown when the last scope was entered.
    stack_address: Cell<usize>,
}

impl<T: Copy> ScopeStack<T> {
    const fn new() -> Self {
        Self {
            origin: Cell::new(None),
            depth: Cell::new(0),
            claimed_depth: Cell::new(0),
            abandoned_depth: Cell::new(0),
            stack_address: Cell::new(0),
        }
    }

    #[inline(always)]
    fn enter(&self, origin: impl FnOnce(Option<T>) -> T) {
        self.origin.set(Some(origin(self.claim())));
        self.depth.set(self.depth.get() + 1);
        let on_stack = 0u8;
        self.stack_address.set(&raw const on_stack as usize);
    }

    #[inline(always)]
    fn claim(&self) -> Option<T> {
        self.claimed_depth.set(self.depth.get());
        if self.is_open() { self.origin.get() } else { None }
    }

    #[inline(always)]
    fn is_open(&self) -> bool {
        self.depth.get() > self.abandoned_depth.get()
    }

    /// The origin, unless the scope was claimed.
    #[inline(always)]
    fn leave(&self) -> Option<T> {
        let depth = self.depth.get();
        let claimed = self.claimed_depth.get() >= depth;
        self.depth.set(depth.saturating_sub(1));
        self.claimed_depth.set(self.depth.get());
        self.abandoned_depth.set(self.abandoned_depth.get().min(self.depth.get()));
        if claimed { None } else { self.origin.get() }
    }

    fn abandon_below(&self, stack_address: usize) {
        if self.stack_address.get() < stack_address {
            self.abandoned_depth.set(self.depth.get());
        }
    }
}

per_thread! {
    static KERNEL: ScopeStack<Origin> = const { ScopeStack::new() };
    static TRANSFER: ScopeStack<TransferOrigin> = const { ScopeStack::new() };
}

thread_local! {
    static ALLOCATING: Cell<bool> = const { Cell::new(false) };
}

/// The outermost scope names the row; the innermost knows the geometry.
#[inline(always)]
pub fn enter_kernel(inner: Origin) {
    KERNEL
        .here()
        .enter(|outer| Origin { site: outer.map_or(inner.site, |outer| outer.site), ..inner });
}

/// For a device's back end, on the thread that enqueues a kernel.
#[inline(always)]
pub fn claim_launch() -> Option<Origin> {
    KERNEL.if_used()?.claim()
}

/// Closes the scope and records nothing. Gives its origin if no one has claimed it.
#[inline(always)]
pub fn close_kernel() -> Option<Origin> {
    KERNEL.here().leave()
}

/// Records a launch of this thread that no device's back end can have seen, under any label around
/// it. `key` stands for what `describe` gives, as in `recorder::emit_keyed`.
#[inline(always)]
pub fn record_kernel(
    key: Key,
    (start_ns, end_ns): (u64, u64),
    describe: impl FnOnce() -> (Origin, Launch),
) {
    let label = claim_launch().map(|outer| outer.site);
    let key = label.map_or(key, |label| key.and(shapes::key!(label.0)));
    recorder::emit_keyed(key, (start_ns, end_ns, None), move || {
        let (origin, launch) = describe();
        let (site, thread) = (Some(origin.site), recorder::thread());
        Origin { site: label.unwrap_or(origin.site), ..origin }.stamp(Launch {
            start_ns,
            end_ns,
            site,
            thread,
            ..launch
        })
    });
}

/// Records `launch` as the host saw it, or only `call` if a device's back end has the launch.
/// Says whether one has.
#[inline(always)]
pub fn leave_kernel(launch: Launch, call: &NamedCall) -> bool {
    let unclaimed = close_kernel();
    match unclaimed {
        Some(origin) => recorder::emit(origin.stamp(launch)),
        None => emit_call(CallKind::Launch, call, launch.start_ns, launch.end_ns),
    }
    unclaimed.is_none()
}

#[inline]
pub fn enter_transfer(inner: TransferOrigin) {
    TRANSFER.with(|nest| {
        nest.enter(|outer| TransferOrigin {
            site: outer.and_then(|outer| outer.site).or(inner.site),
            ..inner
        });
    });
}

/// For a device's back end, on the thread that enqueues a copy.
#[inline]
pub fn claim_transfer() -> Option<TransferOrigin> {
    TRANSFER.if_used()?.claim()
}

/// Closes the scope and records nothing. Gives its origin if no one has claimed it.
#[inline]
pub fn close_transfer() -> Option<TransferOrigin> {
    TRANSFER.with(ScopeStack::leave)
}

/// Records `transfer` as the host saw it, or only `call` if a device's back end has the copy.
#[inline]
pub fn leave_transfer(transfer: Transfer, call: &NamedCall) {
    match close_transfer() {
        Some(origin) => recorder::emit(Transfer { site: origin.site, ..transfer }),
        None => emit_call(CallKind::Transfer, call, transfer.start_ns, transfer.end_ns),
    }
}

pub fn is_any_open() -> bool {
    KERNEL.if_used().is_some_and(|nest| nest.is_open())
        || TRANSFER.if_used().is_some_and(|nest| nest.is_open())
}

/// The thread has jumped out of its calls below `stack_address`, so the scopes that those entered
/// must not name later work. One that is left after all is still recorded.
pub fn abandon_below(stack_address: usize) {
    KERNEL.if_used().inspect(|nest| nest.abandon_below(stack_address));
    TRANSFER.if_used().inspect(|nest| nest.abandon_below(stack_address));
}

/// Around an allocation or release that a directive's back end records itself.
pub fn set_allocating(allocating: bool) {
    ALLOCATING.set(allocating);
}

/// Whether a device's back end should leave this thread's allocation or release to the directive.
pub fn is_allocating() -> bool {
    ALLOCATING.get()
}

/// Records a host call of the calling thread.
pub fn emit_call(kind: CallKind, call: &NamedCall, start_ns: u64, end_ns: u64) {
    let call = call.event(kind, start_ns, end_ns);
    recorder::emit(Call { thread: recorder::thread(), ..call });
}

#[cfg(test)]
mod tests {
    use super::*;

    fn origin(site: u32, gangs: Option<u64>) -> Origin {
        Origin { site: SiteId(site), gangs, ..Origin::default() }
    }

    #[test]
    fn a_device_claims_every_open_scope_under_the_outermost_name() {
        assert_eq!(claim_launch(), None);
        enter_kernel(origin(1, None));
        enter_kernel(origin(2, Some(8)));
        assert_eq!(claim_launch(), Some(origin(1, Some(8))));
        assert_eq!((close_kernel(), close_kernel()), (None, None));
        enter_kernel(origin(3, None));
        assert_eq!(close_kernel(), Some(origin(3, None)));
    }

    #[test]
    fn an_abandoned_scope_names_nothing_else_and_can_still_be_left() {
        enter_kernel(origin(1, None));
        abandon_below(0);
        assert_eq!(claim_launch(), Some(origin(1, None)));
        abandon_below(usize::MAX);
        assert_eq!(claim_launch(), None);
        enter_kernel(origin(2, None));
        abandon_below(usize::MAX);
        assert_eq!(close_kernel(), Some(origin(2, None)));
        enter_kernel(origin(3, None));
        assert_eq!(claim_launch(), Some(origin(3, None)));
    }

    #[test]
    fn an_unclaimed_inner_scope_is_the_launch_of_the_outer_one() {
        enter_kernel(origin(1, None));
        enter_kernel(origin(2, Some(8)));
        assert_eq!((close_kernel(), close_kernel()), (Some(origin(1, Some(8))), None));
    }
}
