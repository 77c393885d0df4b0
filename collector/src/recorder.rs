//! What back ends call for each event: no lock, no allocation, no system call.

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use gpucollect_format::event::{self, Event, EventBuffer, Shaped};
use gpucollect_format::shape::Repeat;
use gpucollect_format::vocabulary::CallKind;

use crate::local::{Here, Local};
use crate::ring::Lease;
use crate::session::{self, Session};
use crate::shapes::{Key, Moment};
use crate::{callers, clock, guard, identity, shapes};

/// When the program stopped recording, or `u64::MAX`.
pub static PAUSED_SINCE: AtomicU64 = AtomicU64::new(u64::MAX);

/// It has no destructor, so it can be used from `atexit` handlers and thread-exit code.
struct Thread {
    /// What the fields below belong to. After a fork it is the parent's, and they are stale.
    session: Cell<*const Session>,
    lease: Cell<Option<Lease>>,
    /// Otherwise it borrows a chunk for each event.
    holds_lease: Cell<bool>,
    id: Cell<u32>,

    offloads: Cell<u32>,
}

thread_local! {
    static THREAD: Thread = const {
        Thread { session: Cell::new(std::ptr::null()), lease: Cell::new(None), holds_lease: Cell::new(false), id: Cell::new(0), offloads: Cell::new(0) }
    };
}

/// The trace clock. The first call starts the trace, so that no event's time includes doing so.
#[inline(always)]
pub fn now() -> u64 {
    session::get();
    clock::now()
}

/// The calling thread's id, as the operating system and vendor tools count.
#[inline(always)]
pub fn thread() -> Option<u32> {
    joined().map(|(_, thread)| thread.id.get())
}

/// It changes whenever the calling thread hands work to a device or to MPI.
pub fn offloads() -> u32 {
    THREAD.here().offloads.get()
}

pub trait Recorded: Shaped {
    const MAY_REPEAT: bool = true;

    /// Where its stack goes, if the thread that records it is in the call that caused it.
    #[inline(always)]
    fn stack(&mut self) -> Option<&mut Option<u32>> {
        None
    }

    #[inline(always)]
    fn is_offload(&self) -> bool {
        false
    }
}

impl Recorded for event::Launch {
    #[inline(always)]
    fn stack(&mut self) -> Option<&mut Option<u32>> {
        (self.thread.is_some() && self.correlation.is_none()).then_some(&mut self.stack)
    }

    #[inline(always)]
    fn is_offload(&self) -> bool {
        !self.on_host
    }
}

impl Recorded for event::Transfer {
    #[inline(always)]
    fn stack(&mut self) -> Option<&mut Option<u32>> {
        (self.thread.is_some() && self.correlation.is_none()).then_some(&mut self.stack)
    }

    #[inline(always)]
    fn is_offload(&self) -> bool {
        true
    }
}

impl Recorded for event::Call {
    #[inline(always)]
    fn stack(&mut self) -> Option<&mut Option<u32>> {
        (self.is_offload() || self.kind == Some(CallKind::Wait)).then_some(&mut self.stack)
    }

    #[inline(always)]
    fn is_offload(&self) -> bool {
        matches!(self.kind, Some(CallKind::Launch | CallKind::Transfer))
    }
}

impl Recorded for event::Mpi {
    #[inline(always)]
    fn is_offload(&self) -> bool {
        true
    }
}

impl Recorded for event::Memory {}

/// Those who count events know it by its tag.
impl Recorded for event::OpenRegion {
    const MAY_REPEAT: bool = false;
}

impl Recorded for event::Pause {}
impl Recorded for event::Region {}

/// Records an event, unless it started while the program had recording stopped.
#[inline(always)]
pub fn emit(mut event: impl Recorded) {
    if event.start_ns() < PAUSED_SINCE.load(Relaxed)
        && let Some((session, thread)) = joined()
    {
        thread.offloads.set(thread.offloads.get().wrapping_add(event.is_offload().into()));
        if let Some(stack) = event.stack().filter(|_| session.takes_stacks) {
            *stack = callers::current();
        }
        let hash = event.shape_hash();
        let moment = (event.start_ns(), event.end_ns(), event.correlation());
        if !repeat(session, &thread, hash, moment) {
            // A closure, so that only this branch needs the event in memory.
            emit_whole(session, &thread, hash, move || event);
        }
    }
}

/// Records the launch or its call that `describe` gives. Once its shape is known, that is not called.
///
/// So `key` must settle all that the event says, but for the moment and the calling thread's id.
/// It needs no shield.
#[inline(always)]
pub fn emit_keyed<E: Recorded>(key: Key, moment: Moment, describe: impl FnOnce() -> E) {
    #[cfg(debug_assertions)]
    let Some(describe) = guard::shielded(|| {
        shapes::checked(key.in_thread(thread().unwrap_or(0)), moment, describe())
    }) else {
        return;
    };
    let thread = THREAD.here();
    if let Some(session) = session::running()
        && std::ptr::eq(thread.session.get(), session)
        && moment.0 < PAUSED_SINCE.load(Relaxed)
        && repeat(session, &thread, key.in_thread(thread.id.get()), moment)
    {
        return thread.offloads.set(thread.offloads.get().wrapping_add(1));
    }
    emit_described(key, describe);
}

#[cold]
#[inline(never)]
fn emit_described<E: Recorded>(key: Key, describe: impl FnOnce() -> E) {
    guard::shielded(|| {
        let event = describe();
        match joined().filter(|_| event.start_ns() < PAUSED_SINCE.load(Relaxed)) {
            // A key does not settle the stack, so then it never gets a shape.
            Some((session, _)) if session.takes_stacks => emit_with_stack(&event),
            Some((session, thread)) => {
                thread.offloads.set(thread.offloads.get().wrapping_add(1));
                write_whole(session, &thread, key.in_thread(thread.id.get()), &event);
            }
            None => {}
        }
    });
}

#[inline(never)]
fn emit_with_stack(event: &impl Recorded) {
    emit(*event);
}

/// Whether the shape is known, and so has been recorded.
#[inline(always)]
fn repeat(session: &Session, thread: &Thread, hash: u64, moment: Moment) -> bool {
    let (start_ns, end_ns, correlation) = moment;
    let Some(shape) = shapes::find(hash) else { return false };
    let Some(lease) = thread.lease.take() else { return false };
    thread.lease.set(session.ring.append(lease, &Repeat { start_ns, end_ns, shape, correlation }));
    true
}

#[cold]
#[inline(never)]
fn emit_whole<E: Recorded>(
    session: &Session,
    thread: &Thread,
    hash: u64,
    event: impl FnOnce() -> E,
) {
    write_whole(session, thread, hash, &event());
}

#[inline(never)]
fn write_whole<E: Recorded>(session: &Session, thread: &Thread, hash: u64, event: &E) {
    if E::MAY_REPEAT && shapes::find(hash).is_none() {
        shapes::note(event, hash, session.memory);
    }
    let Some(lease) = thread.lease.take().or_else(|| session.ring.lease()) else {
        let mut record: EventBuffer = [0; _];
        let length = Event::encode(&(*event).into(), 0, &mut record);
        return session.memory.tallies.add(&record[..length]);
    };
    match session.ring.append(lease, event) {
        Some(lease) if !thread.holds_lease.get() => session.ring.give_back(lease),
        lease => thread.lease.set(lease),
    }
}

/// Counts events that a runtime or back end lost before they reached the ring.
pub fn count_dropped(events: u64) {
    if events > 0
        && let Some(session) = session::get()
    {
        session.ring.count_dropped(events);
    }
}

#[inline(always)]
fn joined() -> Option<(&'static Session, Local<Thread>)> {
    let (session, thread) = (session::get()?, THREAD.here());
    if !std::ptr::eq(thread.session.get(), session) {
        join(session, &thread);
    }
    Some((session, thread))
}

#[cold]
fn join(session: &Session, thread: &Thread) {
    static EXIT_KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();
    thread.session.set(session);
    thread.lease.set(None);
    thread.holds_lease.set(session.ring.admit_holder());
    thread.id.set(identity::thread_id());
    let key = EXIT_KEY.get_or_init(|| {
        let mut key = 0;
        // SAFETY: `key` outlives the call, and this library is never unloaded.
        (unsafe { libc::pthread_key_create(&mut key, Some(leave)) } == 0).then_some(key)
    });
    if let Some(key) = *key {
        // SAFETY: the key exists; the value only has to be non-null for `leave` to run.
        unsafe { libc::pthread_setspecific(key, std::ptr::dangling()) };
    }
}

static THREAD_EXIT_HOOK: OnceLock<fn(u32)> = OnceLock::new();

/// Runs `hook` with the id of each thread that has recorded, on that thread as it ends.
pub fn on_thread_exit(hook: fn(u32)) {
    THREAD_EXIT_HOOK.get_or_init(|| hook);
}

/// An event from a later thread-exit handler joins again, which runs this again.
extern "C" fn leave(_: *mut c_void) {
    THREAD.with(|thread| {
        let is_current =
            session::running().is_some_and(|it| std::ptr::eq(it, thread.session.get()));
        if let Some(hook) = THREAD_EXIT_HOOK.get().filter(|_| is_current) {
            guard::shielded(|| hook(thread.id.get()));
        }
        let joined = thread.session.replace(std::ptr::null());
        let session = session::running().filter(|&session| std::ptr::eq(session, joined));
        let lease = thread.lease.take();
        if let Some(Session { ring, .. }) = session {
            lease.into_iter().for_each(|lease| ring.give_back(lease));
            if thread.holds_lease.get() {
                ring.release_holder();
            }
        }
    });
}
