//! The calls from which a program learns that its work has finished.

use gpucollect_format::vocabulary::CallKind;

use super::api::*;
use super::dispatch::Dispatch;
use super::host::timed_then;
use super::in_flight;
use super::queue::Queue;
use crate::guard::shielded;

hooks! { |entry, forward|
    41 clWaitForEvents(count: u32, events: *const Handle) -> Status {
        timed_then(entry, CallKind::Wait, forward, |status, _| {
            if status.succeeded() {
                // SAFETY: the runtime has accepted the array.
                settle_queues_of(entry.next, (0..count as usize).map(|at| unsafe { *events.add(at) }));
            }
        })
    }
    42 clGetEventInfo(event: Handle, name: u32, room: usize, value: *mut i32, size: usize) -> Status {
        let status = forward();
        let is_answered =
            name == EVENT_COMMAND_EXECUTION_STATUS.name && status.succeeded() && !value.is_null();
        // SAFETY: the runtime has just written the execution status there.
        if is_answered && unsafe { value.read_unaligned() } == COMPLETE {
            shielded(|| settle_queues_of(entry.next, [event].into_iter()));
        }
        status
    }
    47 clFinish(queue: Handle) -> Status {
        timed_then(entry, CallKind::Wait, forward, |_, _| settle(queue))
    }
}

fn settle_queues_of(next: &Dispatch, events: impl Iterator<Item = Handle>) {
    let mut settled = Handle::NULL;
    for event in events.take_while(|_| in_flight::any()) {
        if let Some(queue) = next.get(event, EVENT_COMMAND_QUEUE).filter(|&queue| queue != settled)
        {
            settle(queue);
            settled = queue;
        }
    }
}

fn settle(queue: Handle) {
    if in_flight::any()
        && let Some(queue) = Queue::known(queue)
    {
        queue.backlog.settle();
    }
}
