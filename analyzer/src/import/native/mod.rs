//! Our own traces. A first pass reads the definitions and a second streams the events.

mod events;
mod index;
mod lines;
mod recovery;
mod sites;

use std::io::Read;
use std::path::Path;

use anyhow::Result;
use gpucollect_format::block::MAGIC;
use gpucollect_format::event::{self as wire, records};
use gpucollect_format::reader::{Block, Reader};
use gpucollect_format::tuning::Tunable;

use crate::trace::{
    Catalog, Device, DeviceId, Event, Feed, Kernel, Observed, Process, ProcessEnd, Runtime, Span,
};
use events::Translator;
use index::Index;
pub use recovery::{Outcome, abandoned_pools, finish, recover_leftovers, traces_at};

/// Whether a file that starts with these bytes is one of our traces.
pub fn recognises(head: &[u8]) -> bool {
    head.starts_with(MAGIC)
}

/// Reads one trace as one process. `open` gives its bytes from the start, for each pass.
pub fn read(path: &Path, open: &dyn Fn() -> Result<Box<dyn Read>>, feed: &mut Feed) -> Result<()> {
    let mut index = Index::read(open()?)?;
    index.apply(lines::resolve(&index));
    // A job that is still running adds blocks between the passes, with names we have not read.
    let indexed = || Ok::<_, anyhow::Error>(open()?.take(index.intact_end));

    feed.push(&Event::Process(Box::new(process(&index))));
    for (id, properties) in &index.devices {
        feed.push(&Event::Device(Box::new(Device {
            id: DeviceId(*id),
            properties: properties.clone(),
        })));
    }
    let mut pauses = Vec::new();
    if index.paused {
        each_event(indexed()?, |event| {
            if let wire::Event::Pause(pause) = event {
                pauses.push(Span { start_ns: pause.start_ns, end_ns: pause.end_ns });
            }
        })?;
    }
    let mut translator = Translator::new(&index, pauses);
    each_event(indexed()?, |event| translator.push(event, feed))?;

    for warning in index.warnings.iter().cloned().chain(losses(&index)) {
        feed.warn(format!("{}: {warning}", path.display()));
    }
    feed.push(&Event::ProcessEnd(process_end(&index, translator.last_ns)));
    Ok(())
}

/// The kernels that the collector could change, from a trace made under `GPUCOLLECT_TUNING`.
pub fn tunables(trace: &Path) -> Result<Vec<(Kernel, Tunable)>> {
    let mut index = Index::read(std::fs::File::open(trace)?)?;
    index.apply(lines::resolve(&index));
    let (mut sites, mut catalog) = (sites::Sites::new(&index), Catalog::default());
    let described = index.tunables.iter().filter_map(|tunable| {
        let kernel = sites.kernel(Some(tunable.site), None, &mut catalog)?;
        Some((catalog[kernel].clone(), tunable.clone()))
    });
    Ok(described.collect())
}

fn each_event(source: impl Read, mut visit: impl FnMut(&wire::Event)) -> Result<()> {
    let mut reader = Reader::open(source)?;
    while let Some(block) = reader.next_block(true)? {
        if let Block::Events(piece, events) = block {
            for record in records(events, piece.previous_ns) {
                if let Some(event) = &wire::Event::decode(record) {
                    visit(event);
                }
            }
        }
    }
    Ok(())
}

fn process(index: &Index) -> Process {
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

fn process_end(index: &Index, last_event_ns: u64) -> ProcessEnd {
    let start_ns = index.process.as_ref().map_or(0, |process| process.start_ns);
    let end_ns = index.status.time_ns.max(last_event_ns);
    let transfers = index.runtimes.iter().any(|runtime| runtime.reports_transfers);
    ProcessEnd {
        lifetime: (end_ns > start_ns).then_some(Span { start_ns, end_ns }),
        dropped: index.status.dropped,
        discarded: Default::default(),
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

fn losses(index: &Index) -> Vec<String> {
    let mut losses = Vec::new();
    if index.damaged_bytes > 0 {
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
            } else if recovery::is_running(index.trace_id) {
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
