//! What a trace says of its process, and of the events that it lacks.

use gpucollect_format::command::{Redacted, redact_stored};
use gpucollect_format::definition::Mpi;

use super::index::Index;
use super::retained::RetainedRange;
use super::rings;
use crate::trace::{Observed, Problem, Process, ProcessEnd, Runtime, Span};

use crate::units::count;

pub fn start(index: &Index) -> Process {
    let process = index.process.as_ref();
    let runtimes = index.runtimes.iter();
    let mut runtimes: Vec<_> = runtimes
        .map(|runtime| Runtime { name: runtime.name.clone(), version: runtime.version.clone() })
        .collect();
    runtimes.sort();
    runtimes.dedup();
    let words = process.map(|process| process.command.clone()).unwrap_or_default();
    let Redacted { words: command, id: command_id } = match &index.invocation {
        Some(invocation) => Redacted { words, id: invocation.command_id },
        None => redact_stored(&words),
    };
    // MPI knows best, unless the program ran alone or as one of several that a launcher started.
    let (rank, ranks) = match index.mpi {
        Some(Mpi::Started { rank, ranks: ranks @ 2.. }) => (Some(rank), Some(ranks)),
        _ => (process.and_then(|it| it.rank), process.and_then(|it| it.ranks)),
    };
    Process {
        tool: "gpucollect".into(),
        host: process.and_then(|process| process.host.clone()),
        pid: process.map(|process| process.pid),
        rank,
        ranks,
        job: process.and_then(|process| process.job.clone()),
        command,
        command_id,
        modules: index.invocation.as_ref().map(|it| it.modules.clone()).unwrap_or_default(),
        recording: index.recording,
        runtimes,
        epoch_unix_ns: index.clock.and_then(|pair| pair.unix_ns.checked_sub(pair.trace_ns)),
        trace_id: Some(index.trace_id),
        forked: process.is_some_and(|process| process.start_ns > 0),
    }
}

pub fn end(
    index: &Index,
    part: Option<&RetainedRange>,
    tallied: u64,
    last_event_ns: u64,
) -> ProcessEnd {
    let start_ns = index.process.as_ref().map_or(0, |process| process.start_ns);
    let start_ns = start_ns.max(part.map_or(0, |part| part.from_ns));
    let end_ns =
        part.and_then(|part| part.until_ns).unwrap_or(index.status.time_ns).max(last_event_ns);
    // While recording was stopped, it is left out already.
    let overhead = index.overhead.filter(|span| {
        span.start_ns >= start_ns
            && index.first_pause_ns.is_none_or(|pause_ns| pause_ns >= span.end_ns)
    });
    let discarded = part.map(RetainedRange::discarded).unwrap_or_default();
    let transfers = index.runtimes.iter().any(|runtime| runtime.reports_transfers);
    ProcessEnd {
        summed_ranks: None,
        epoch_unix_ns: None,
        file: String::new(),
        exit: index.exit,
        overhead_ns: overhead.map_or(0, Span::duration_ns),
        lifetime: (end_ns > start_ns).then_some(Span { start_ns, end_ns }),
        tallied,
        dropped: index
            .status
            .dropped
            .saturating_sub(tallied)
            .saturating_add(discarded.overwritten + discarded.over_cap),
        discarded,
        incomplete: !index.status.closed || index.damaged_bytes > 0,
        observed: Observed {
            kernels: !index.warnings.iter().any(|it| matches!(it, Problem::NotRecorded(_))),
            host_to_device: transfers,
            device_to_host: transfers,
            device_to_device: transfers,
            allocations: index.runtimes.iter().any(|runtime| runtime.reports_allocations),
            host: !index.samples.is_empty(),
            // Earlier collectors cost more.
            collector: index.version >= 3,
            mpi: match index.mpi {
                // A rank that never started MPI may have it linked in.
                Some(Mpi::Watched) => index.process.as_ref().is_none_or(|it| it.rank.is_none()),
                Some(Mpi::Started { .. }) => true,
                Some(Mpi::Unknown) | None => false,
            },
        },
        cores: index.cores.clone(),
        drift_ppb: index.drift_ppb().unwrap_or(0),
    }
}

pub fn problems(index: &Index, part: Option<&RetainedRange>, tallied: u64) -> Vec<Problem> {
    let mut problems = Vec::from_iter(index.warnings.iter().cloned());
    problems.extend(part.map(|part| part.problem(index.status.time_ns)));
    if index.mpi == Some(Mpi::Unknown) {
        let notice =
            "its MPI is neither Open MPI nor of MPICH's kin, so that time counts as host code";
        problems.push(Problem::CollectorNotice(notice.into()));
    }
    if let Some(lost) = index.samples.first().map(|it| it.lost).filter(|&lost| lost > 0) {
        let notice = format!(
            "the kernel had no room for {} of the sampler's records, so the times of host functions are too short",
            count(lost)
        );
        problems.push(Problem::CollectorNotice(notice));
    }
    // A segment that was being written as we read it is no damage.
    if index.damaged_bytes > 0 && !index.is_overwriting() {
        problems.push(Problem::DamagedBytes(index.damaged_bytes));
    }
    if index.unknown_blocks > 0 {
        problems.push(Problem::UnknownBlocks(index.unknown_blocks));
    }
    problems.extend((tallied > 0).then_some(Problem::Tallied(tallied)));
    if index.first_pause_ns.is_some() && index.status.dropped > tallied {
        problems.push(Problem::PausesMayBeDropped);
    }
    if !index.status.closed {
        problems.push(if index.status.recovered {
            Problem::Recovered
        } else if rings::is_running(index.trace_id) {
            Problem::StillRunning
        } else {
            Problem::NoEnd
        });
    } else if index.trailing_bytes > 0 {
        problems.push(Problem::TrailingBytes(index.trailing_bytes));
    }
    problems
}
