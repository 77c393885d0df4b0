//! Follows an enqueued command to its end, and records it with the device's times.
//!
//! A command that has finished when its call returns is recorded at once. Any other is left to a
//! callback of its event, so nothing is kept of a command for longer than the runtime keeps it.

use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::*};
use std::time::{Duration, Instant};

use gpucollect_format::definition::Definition;
use gpucollect_format::event::{Call, Launch, Transfer};
use gpucollect_format::template::Repeat;
use gpucollect_format::vocabulary::CallKind;

use super::api::*;
use super::device_clock::Span;
use super::dispatch::Dispatch;
use super::hooks::Entry;
use super::kernel::Shape;
use super::queue::{Profiling, Queue};
use super::recent;
use crate::definitions::NamedCall;
use crate::guard::shielded;
use crate::journal;
use crate::scope::Origin;
use crate::{lifecycle, recorder};

/// Callbacks may trail the `clFinish` before an exit. Work that still runs is not waited for.
const EXIT_WAIT: Duration = Duration::from_millis(100);

/// Starts far above the numbers that vendors' tools give to their calls.
static CORRELATION: AtomicU64 = AtomicU64::new(1 << 34);
static IN_FLIGHT: AtomicU64 = AtomicU64::new(0);
/// Ended with an error, which is also how some runtimes cancel what is left at exit.
static FAILED: AtomicU64 = AtomicU64::new(0);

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
pub trait Work: Copy {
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

impl Work for Transfer {
    const CALL: CallKind = CallKind::Transfer;

    #[inline(never)]
    fn record(&self, submission: &Submission, span: Span, clock: Clock) {
        recorder::emit(placed!(Transfer, *self, submission, span, clock));
    }
}

impl Work for (Shape, Option<Origin>) {
    const CALL: CallKind = CallKind::Launch;

    #[inline(always)]
    fn record(&self, submission: &Submission, span: Span, clock: Clock) {
        let (shape, origin) = self;
        let launch = || placed!(Launch, shape.launch(), submission, span, clock);
        let recurs = origin.is_none() && submission.correlation.is_none();
        let key = (shape.serial, submission.queue.number, submission.thread);
        match recurs.then(|| recent::template(key, launch)).flatten() {
            Some(template) => recorder::emit(Repeat {
                template: &template,
                start_ns: span.start_ns,
                end_ns: span.end_ns,
                correlation: 0,
            }),
            None => record_launch(launch, *origin),
        }
    }
}

#[inline(never)]
fn record_launch(launch: impl Fn() -> Launch, origin: Option<Origin>) {
    recorder::emit(origin.map_or_else(&launch, |origin| origin.stamp(launch())));
}

/// Forwards a command with an event, the program's or ours. `describe` runs only once the runtime
/// has accepted the command, so it can rely on the arguments.
#[inline(always)]
pub fn enqueue<W: Work, R: Outcome>(
    entry: Entry,
    queue: Handle,
    program_event: *mut Handle,
    forward: impl FnOnce(*mut Handle) -> R,
    describe: impl FnOnce(&'static Queue, R) -> W,
) -> R {
    let Entry { next, call } = entry;
    let begin = || Some((Queue::of(next, queue)?, recorder::now()));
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
                }
                None => submission.follow(call, work, event),
            }
            if own_event.succeeded() {
                // SAFETY: the program never saw this event. The runtime keeps it for its callback.
                unsafe { next.release_event(own_event) };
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
    #[inline(never)]
    fn follow<W: Work>(mut self, call: &NamedCall, work: W, event: Option<Handle>) {
        self.correlation = Some(CORRELATION.fetch_add(1, Relaxed));
        self.record_call(W::CALL, call);
        let Some(event) = event else { return work.record(&self, self.call, Clock::Host) };
        let next = self.next;
        let pending = Box::into_raw(Box::new((self, work))).cast();
        IN_FLIGHT.fetch_add(1, Relaxed);
        // SAFETY: the box is what `completed` takes, and a refused callback is never called.
        unsafe {
            if !next.on_completion(event, completed::<W>, pending).succeeded() {
                completed::<W>(event, SUCCESS, pending);
            }
        }
    }
}

/// # Safety
/// `pending` is a boxed `(Submission, W)` that nothing else uses.
unsafe extern "C" fn completed<W: Work>(event: Handle, status: Status, pending: *mut c_void) {
    shielded(|| {
        // SAFETY: the caller's promise.
        let (submission, work) = *unsafe { Box::from_raw(pending.cast::<(Submission, W)>()) };
        if status < SUCCESS {
            FAILED.fetch_add(1, Relaxed);
            return;
        }
        let Submission { next, queue, call, .. } = submission;
        let queued_ns = next.get(event, PROFILING_COMMAND_QUEUED).filter(|&stamp| stamp > 0);
        let timed = queued_ns.zip(ran(next, event)).map(|(queued_ns, ran)| {
            (queue.device.clock.place_after(call, queued_ns, ran), Clock::Device)
        });
        let (span, clock) = timed.unwrap_or((call, Clock::Missing));
        work.record(&submission, span, clock);
    });
    IN_FLIGHT.fetch_sub(1, Release);
}

/// Called once a runtime is up, so that our exit handler runs before its own.
pub fn watch_exit() {
    static WATCHER: OnceLock<u32> = OnceLock::new();
    extern "C" fn await_callbacks() {
        shielded(|| {
            let began = Instant::now();
            // A forked child has its parent's count, and none of its runtime's threads.
            let is_ours = WATCHER.get() == Some(&std::process::id());
            while is_ours && IN_FLIGHT.load(Acquire) > 0 && began.elapsed() < EXIT_WAIT {
                std::thread::sleep(Duration::from_micros(200));
            }
        });
    }
    WATCHER.get_or_init(|| {
        lifecycle::on_close(note_unfinished);
        // SAFETY: the handler is a function of this library, which is never unloaded.
        unsafe { libc::atexit(await_callbacks) };
        std::process::id()
    });
}

/// Only the trace's reader is told: to exit with work in flight is the program's right.
fn note_unfinished() {
    if let unfinished @ 1.. = IN_FLIGHT.load(Acquire) + FAILED.load(Relaxed) {
        journal::add(Definition::Warning(format!(
            "OpenCL commands that failed or had not finished at exit are left out: {unfinished}"
        )));
    }
}
