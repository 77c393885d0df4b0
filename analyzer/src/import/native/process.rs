//! What a trace says of its process, and of the events that it lacks.

use super::index::Index;
use super::kept::KeptPart;
use super::pools;
use crate::trace::{Observed, Process, ProcessEnd, Runtime, Span};

pub fn start(index: &Index) -> Process {
    let process = index.process.as_ref();
    let runtimes = index.runtimes.iter();
    let mut runtimes: Vec<_> = runtimes
        .map(|runtime| Runtime { name: runtime.name.clone(), version: runtime.version.clone() })
        .collect();
    runtimes.sort();
    runtimes.dedup();
    Process {
        tool: "gpucollect".into(),
        host: process.and_then(|process| process.host.clone()),
        pid: process.map(|process| process.pid),
        rank: process.and_then(|process| process.rank),
        ranks: process.and_then(|process| process.ranks),
        job: process.and_then(|process| process.job.clone()),
        command: process.map(|process| process.command.clone()).unwrap_or_default(),
        runtimes,
        epoch_unix_ns: index.clock.and_then(|pair| pair.unix_ns.checked_sub(pair.trace_ns)),
        trace_id: Some(index.trace_id),
        forked: process.is_some_and(|process| process.start_ns > 0),
    }
}

pub fn end(index: &Index, part: Option<&KeptPart>, last_event_ns: u64) -> ProcessEnd {
    let start_ns = index.process.as_ref().map_or(0, |process| process.start_ns);
    let start_ns = start_ns.max(part.map_or(0, |part| part.from_ns));
    let end_ns =
        part.and_then(|part| part.until_ns).unwrap_or(index.status.time_ns).max(last_event_ns);
    let discarded = part.map(KeptPart::discarded).unwrap_or_default();
    let transfers = index.runtimes.iter().any(|runtime| runtime.reports_transfers);
    ProcessEnd {
        epoch_unix_ns: None,
        lifetime: (end_ns > start_ns).then_some(Span { start_ns, end_ns }),
        dropped: index.status.dropped.saturating_add(discarded.overwritten + discarded.over_cap),
        discarded,
        incomplete: !index.status.closed || index.damaged_bytes > 0,
        observed: Observed {
            kernels: true,
            host_to_device: transfers,
            device_to_host: transfers,
            device_to_device: transfers,
            allocations: index.runtimes.iter().any(|runtime| runtime.reports_allocations),
        },
    }
}

pub fn losses(index: &Index, part: Option<&KeptPart>) -> Vec<String> {
    let mut losses = Vec::from_iter(part.map(|part| part.explanation(index.status.time_ns)));
    // A segment that was being written as we read it is no damage.
    if index.damaged_bytes > 0 && !index.is_circling() {
        losses.push(format!(
            "{} damaged bytes were skipped, so events may be missing",
            index.damaged_bytes
        ));
    }
    if index.unknown_blocks > 0 {
        losses.push(format!(
            "{} blocks need a later gpucollect and were skipped",
            index.unknown_blocks
        ));
    }
    if !index.status.closed {
        losses.push(
            if index.status.recovered {
                "the process ended without closing its trace; its last events were recovered"
            } else if pools::is_running(index.trace_id) {
                "the process is still running; its last second may be missing"
            } else {
                "the trace has no end: it was cut short, or its process is running or died on \
                 another host (run `gpucollect recover` there); later events may be missing"
            }
            .into(),
        );
    } else if index.trailing_bytes > 0 {
        losses.push(format!(
            "{} bytes after the end of the trace were skipped",
            index.trailing_bytes
        ));
    }
    losses
}
