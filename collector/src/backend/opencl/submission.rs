//! A command that the runtime has accepted, until it is recorded with the device's times.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicU32, AtomicU64};

use gpucollect_format::event::{Call, Launch, Transfer};
use gpucollect_format::vocabulary::CallKind;

use super::api::*;
use super::backlog::{self, Backlog};
use super::device::Device;
use super::device_clock::Span;
use super::dispatch::Dispatch;
use super::in_flight::{self, InFlight};
use super::kernel::Shape;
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
    pub next: &'static Dispatch,
    pub queue: u64,
    pub device: &'static Device,
    pub call: Span,
    pub thread: Option<u32>,
    pub correlation: Option<u64>,
}

/// What is known of a launch or a transfer before it has run.
pub trait Recordable: Copy {
    const CALL: CallKind;
    fn into_work(self) -> Work;
    fn record(&self, submission: &Submission, span: Span, clock: Clock);
}

pub enum Work {
    Launch((Shape, Option<Origin>)),
    Transfer(Transfer),
}

/// `$event`, a `Launch` or a `Transfer`, with where and when it ran.
macro_rules! placed {
    ($name:ident, $event:expr, $submission:ident, $span:ident, $clock:ident) => {
        $name {
            start_ns: $span.start_ns,
            end_ns: $span.end_ns,
            thread: $submission.thread,
            device: Some($submission.device.id),
            queue: Some($submission.queue),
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

    fn into_work(self) -> Work {
        Work::Transfer(self)
    }

    #[inline(never)]
    fn record(&self, submission: &Submission, span: Span, clock: Clock) {
        recorder::emit(placed!(Transfer, *self, submission, span, clock));
    }
}

impl Recordable for (Shape, Option<Origin>) {
    const CALL: CallKind = CallKind::Launch;

    fn into_work(self) -> Work {
        Work::Launch(self)
    }

    #[inline(always)]
    fn record(&self, submission: &Submission, span: Span, clock: Clock) {
        let (shape, origin) = self;
        let launch = || placed!(Launch, shape.launch(), submission, span, clock);
        // A callback runs on another thread than the one that enqueued.
        let key = key!(submission.queue, submission.thread.unwrap_or(0), clock);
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

/// On the device's clock; `None` until the command has finished.
#[inline(always)]
pub fn ran(next: &Dispatch, event: Handle) -> Option<Span> {
    let end_ns = next.get(event, PROFILING_COMMAND_END)?;
    let start_ns = next.get(event, PROFILING_COMMAND_START)?;
    // A driver may leave the stamps of a command that had nothing to do at 0.
    (start_ns > 0 && end_ns >= start_ns).then_some(Span { start_ns, end_ns })
}

impl Submission {
    #[inline(always)]
    pub fn record_call(&self, kind: CallKind, name: &NamedCall) {
        let Self { call: Span { start_ns, end_ns }, thread, correlation, .. } = *self;
        recorder::emit(Call { thread, correlation, ..name.event(kind, start_ns, end_ns) });
    }

    /// For work that outlasts its call, and so needs a number to tie the two together.
    /// It takes over one reference to `event`.
    #[inline(never)]
    pub fn follow<W: Recordable>(
        mut self,
        call: &NamedCall,
        work: W,
        event: Option<Handle>,
        backlog: &Backlog<Pending>,
    ) {
        self.correlation = Some(CORRELATION.fetch_add(1, Relaxed));
        self.record_call(W::CALL, call);
        let Some(event) = event else { return work.record(&self, self.call, Clock::Host) };
        let pending = backlog.add(Pending {
            submission: self,
            work: work.into_work(),
            event,
            event_users: AtomicU32::new(1),
            in_flight_count: InFlight::new(),
        });
        let pending = Arc::into_raw(pending).cast_mut().cast();
        // SAFETY: the pointer is what `completed` takes, and a refused callback is never called.
        unsafe {
            if !self.next.on_completion(event, completed, pending).succeeded() {
                completed(event, SUCCESS, pending);
            }
        }
    }
}

/// Recorded by its callback or by a thread that saw it finish, whichever claims it first.
pub struct Pending {
    submission: Submission,
    work: Work,
    /// With a reference of ours, as a waiting thread may ask about it after the callback.
    event: Handle,
    /// The callback until it has run, and the threads that are asking. The last one releases it.
    event_users: AtomicU32,
    in_flight_count: InFlight,
}

impl Pending {
    fn record(&self, ran: Option<Span>) {
        let Submission { next, device, call, .. } = self.submission;
        let queued_ns = next.get(self.event, PROFILING_COMMAND_QUEUED).filter(|&stamp| stamp > 0);
        let timed = queued_ns.zip(ran).map(|(queued_ns, ran)| {
            (device.clock.place_after(call, queued_ns, ran), Clock::Device)
        });
        let (span, clock) = timed.unwrap_or((call, Clock::Missing));
        self.in_flight_count.end_once(|| match &self.work {
            Work::Launch(launch) => launch.record(&self.submission, span, clock),
            Work::Transfer(transfer) => transfer.record(&self.submission, span, clock),
        });
    }

    fn stop_using_event(&self) {
        if self.event_users.fetch_sub(1, AcqRel) == 1 {
            // SAFETY: `follow` was given this reference, and no one can begin to use it now.
            unsafe { self.submission.next.release_event(self.event) };
        }
    }
}

impl backlog::Command for Pending {
    fn settle(&self) -> bool {
        let one_more = |users| (users > 0).then_some(users + 1);
        if self.in_flight_count.is_unclaimed()
            && self.event_users.fetch_update(Acquire, Acquire, one_more).is_ok()
        {
            let ran = ran(self.submission.next, self.event).inspect(|&ran| self.record(Some(ran)));
            self.stop_using_event();
            if ran.is_none() {
                return false;
            }
        }
        self.in_flight_count.await_end();
        true
    }
}

/// # Safety
/// `pending` is from `Arc::into_raw` of a `Pending`, and is given here once.
unsafe extern "C" fn completed(event: Handle, status: Status, pending: *mut c_void) {
    shielded(|| {
        // SAFETY: the caller's promise.
        let pending = unsafe { Arc::from_raw(pending.cast::<Pending>()) };
        if status < SUCCESS {
            pending.in_flight_count.end_once(in_flight::count_failure);
        } else if pending.in_flight_count.is_unclaimed() {
            pending.record(ran(pending.submission.next, event));
        }
        pending.stop_using_event();
    });
}
