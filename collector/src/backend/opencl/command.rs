//! Enqueues a command with an event, by which it is followed to its end.
//!
//! A command that has finished when its call returns is recorded at once. Any other is recorded by
//! a callback of its event, or by a thread that sees it finish before that.

use super::api::*;
use super::device_clock::Span;
use super::hooks::Entry;
use super::in_flight;
use super::queue::{Profiling, Queue};
use super::submission::{Clock, Recordable, Submission, ran};
use crate::guard::shielded;
use crate::recorder;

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
                queue: queue.number,
                device: queue.device,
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
                    submission.follow(call, work, event, &queue.backlog);
                }
            }
        },
    );
    result
}
