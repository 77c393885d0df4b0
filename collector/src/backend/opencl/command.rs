//! Follows an enqueued command to its end, and records it with the device's times.
//!
//! A command that has finished when its call returns is recorded at once. Any other is recorded by
//! a callback of its event, or by a thread that sees it finish before that.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use gpucollect_format::event::{Call, Launch, Transfer};

use gpucollect_format::vocabulary::CallKind;

use super::api::*;
use super::backlog;
use super::device_clock::Span;
use super::dispatch::Dispatch;
use super::hooks::Entry;
use super::in_flight::{self, InFlight};
use super::kernel::Shape;
use super::queue::{Profiling, Queue};
use crate::definitions::NamedCall;
use crate::guard::shielded;
use crate::recorder;
use crate::scope::Origin;
use crate::shapes::key;

/// Starts far above the numbers that vendors' tools give to their calls.
static CORRELATION: AtomicU64 = AtomicU64::new(1 << 34);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Clock {
    Device,
    /// The queue has no profiling, so the time is that of the call.
    Host,
    Missing,
}

#[derive(Clone, Copy)]
pub struct Submission {
    next: &'static Dispatch,
    queue: &'static Queue,
    call: Span,
    thread: Option<u32>,
    correlation: Option<u64>,
}

/// What is known of a launch or a transfer before it has run.
pub trait Recordable: Copy + Send + Sync + 'static {
    const CALL: CallKind;
    fn record(&self, submission: &Submission, span: Span, clock: Clock);
}

/// `$event`, a `Launch` or a `Transfer`, with where and when it ran.
macro_rules! placed {
    ($name:ident, $event:expr, $submission:ident, $span:ident, $clock:ident) => {
        $name {
            start_ns: $span.start_ns,
            end_ns: $span.end_ns,
            thread: $submission.thread,
            device: Some($submission.queue.device.id),
            queue: Some($submission.queue.number),
            correlation: $submission.correlation,
            device_timed: $clock != Clock::Host,
            enqueue_only: $clock == Clock::Host,
            untimed: $clock == Clock::Missing,
            ..$event
        }
    };
}

impl Recordable for Transfer {
    const CALL: CallKind = CallKind::Transfer;

    #[inline(never)]
    fn record(&self, submission: &Submission, span: Span, clock: Clock) {
        recorder::emit(placed!(Transfer, *self, submission, span, clock));
    }
}

impl Recordable for (Shape, Option<Origin>) {
    const CALL: CallKind = CallKind::Launch;

    #[inline(always)]
    fn record(&self, submission: &Submission, span: Span, clock: Clock) {
        let (shape, origin) = self;
        let launch = || placed!(Launch, shape.launch(), submission, span, clock);
        // A callback runs on another thread than the one that enqueued.
        let key = key!(submission.queue.number, submission.thread.unwrap_or(0), clock);
        let moment = (span.start_ns, span.end_ns, submission.correlation);
        match origin {
            None => recorder::emit_keyed(key.and(shape.key), moment, launch),
            Some(origin) => record_labelled(origin, &launch),
        }
    }
}

#[inline(never)]
fn record_labelled(origin: &Origin, launch: &dyn Fn() -> Launch) {
    recorder::emit(origin.stamp(launch()));
}

/// Forwards a command with an event, the program's or ours. `describe` runs only once the runtime
/// has accepted the command, so it can rely on the arguments.
#[inline(always)]
pub fn enqueue<W: Recordable, R: Outcome>(
    entry: Entry,
    queue: Handle,
    program_event: *mut Handle,
    forward: impl FnOnce(*mut Handle) -> R,
    describe: impl FnOnce(&'static Queue, R) -> W,
) -> R {
    let Entry { next, call } = entry;
    let begin = || Some((Queue::look_up(next, queue)?, recorder::now()));
    let Some((queue, start_ns)) = shielded(begin).flatten() else {
        return forward(program_event);
    };
    let profiled = !matches!(queue.profiling, Profiling::Off);
    let mut own_event = Handle::NULL;
    let event =
        if program_event.is_null() && profiled { &raw mut own_event } else { program_event };
    let result = forward(event);
    if !result.succeeded() {
        return result;
    }
    shielded(
        #[inline(always)]
        || {
            // SAFETY: the runtime has just written the event there.
            let event = profiled.then(|| unsafe { *event });
            // Before the clock is read, so that a finished command lies within the span.
            let ran = event.and_then(|event| ran(next, event));
            let span = Span { start_ns, end_ns: recorder::now() };
            let submission = Submission {
                next,
                queue,
                call: span,
                thread: recorder::thread(),
                correlation: None,
            };
            let work = describe(queue, result);
            match ran {
                Some(ran) => {
                    let span = queue.device.clock.place_within(span, ran);
                    submission.record_call(W::CALL, call);
                    work.record(&submission, span, Clock::Device);
                    if own_event.succeeded() {
                        // SAFETY: the program never saw this event.
                        unsafe { next.release_event(own_event) };
                    }
                    // A blocking command is also a wait for those before it.
                    if in_flight::any() {
                        queue.backlog.settle();
                    }
                }
                None => {
                    if let Some(event) = event.filter(|&event| event != own_event) {
                        next.retain_event(event);
                    }
                    submission.follow(call, work, event);
                }
            }
        },
    );
    result
}

/// On the device's clock; `None` until the command has finished.
#[inline(always)]
fn ran(next: &Dispatch, event: Handle) -> Option<Span> {
    let end_ns = next.get(event, PROFILING_COMMAND_END)?;
    let start_ns = next.get(event, PROFILING_COMMAND_START)?;
    // A driver may leave the stamps of a command that had nothing to do at 0.
    (start_ns > 0 && end_ns >= start_ns).then_some(Span { start_ns, end_ns })
}

impl Submission {
    #[inline(always)]
    fn record_call(&self, kind: CallKind, name: &NamedCall) {
        let Self { call: Span { start_ns, end_ns }, thread, correlation, .. } = *self;
        let (kind, site) = (Some(kind), Some(name.site()));
        recorder::emit(Call {
            start_ns,
            end_ns,
            kind,
            site,
            thread,
            correlation,
            ..Call::default()
        });
    }

    /// For work that outlasts its call, and so needs a number to tie the two together.
    /// It takes over one reference to `event`.
    #[inline(never)]
    fn follow<W: Recordable>(mut self, call: &NamedCall, work: W, event: Option<Handle>) {
        self.correlation = Some(CORRELATION.fetch_add(1, Relaxed));
        self.record_call(W::CALL, call);
        let Some(event) = event else { return work.record(&self, self.call, Clock::Host) };
        let pending =
            Arc::new(Pending { submission: self, work, event, in_flight_count: InFlight::new() });
        self.queue.backlog.add(&pending);
        let pending = Arc::into_raw(pending).cast_mut().cast();
        // SAFETY: the pointer is what `completed` takes, and a refused callback is never called.
        unsafe {
            if !self.next.on_completion(event, completed::<W>, pending).succeeded() {
                completed::<W>(event, SUCCESS, pending);
            }
        }
    }
}

/// Recorded by its callback or by a thread that saw it finish, whichever claims it first.
struct Pending<W> {
    submission: Submission,
    work: W,
    /// With a reference of ours, as a waiting thread may ask about it after the callback.
    event: Handle,
    in_flight_count: InFlight,
}

impl<W: Recordable> Pending<W> {
    fn record(&self, ran: Option<Span>) {
        let Submission { next, queue, call, .. } = self.submission;
        let queued_ns = next.get(self.event, PROFILING_COMMAND_QUEUED).filter(|&stamp| stamp > 0);
        let timed = queued_ns.zip(ran).map(|(queued_ns, ran)| {
            (queue.device.clock.place_after(call, queued_ns, ran), Clock::Device)
        });
        let (span, clock) = timed.unwrap_or((call, Clock::Missing));
        self.in_flight_count.end_once(|| self.work.record(&self.submission, span, clock));
    }
}

impl<W: Recordable> backlog::Command for Pending<W> {
    fn settle(&self) -> bool {
        if self.in_flight_count.is_unclaimed() {
            let Some(ran) = ran(self.submission.next, self.event) else { return false };
            self.record(Some(ran));
        }
        self.in_flight_count.await_end();
        true
    }
}

impl<W> Drop for Pending<W> {
    fn drop(&mut self) {
        // SAFETY: `follow` was given this reference.
        unsafe { self.submission.next.release_event(self.event) };
    }
}

/// # Safety
/// `pending` is from `Arc::into_raw` of a `Pending<W>`, and is given here once.
unsafe extern "C" fn completed<W: Recordable>(event: Handle, status: Status, pending: *mut c_void) {
    shielded(|| {
        // SAFETY: the caller's promise.
        let pending = unsafe { Arc::from_raw(pending.cast::<Pending<W>>()) };
        if status < SUCCESS {
            pending.in_flight_count.end_once(in_flight::count_failure);
        } else if pending.in_flight_count.is_unclaimed() {
            pending.record(ran(pending.submission.next, event));
        }
    });
}
