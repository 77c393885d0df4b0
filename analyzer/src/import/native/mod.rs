//! Our own traces. A first pass reads the definitions and a second streams the events.

pub mod call_tree;
mod callers;
mod events;
pub mod index;
mod launch_cache;
pub mod lines;
mod open_regions;
mod process;
mod retained;
pub mod rings;
mod sites;
mod tallies;

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use gpucollect_format::block::MAGIC;
use gpucollect_format::definition::{Code, Launched, Role, Tunable};
use gpucollect_format::event::{self as wire, records};
use gpucollect_format::reader::{Block, Reader};

use crate::trace::{CallTree, Catalog, Device, DeviceId, Event, Feed, Kernel, Process, Span};
use events::Translator;
use index::Index;
use retained::RetainedRange;

type Open<'a> = &'a dyn Fn() -> Result<Box<dyn Read>>;

/// Whether a file that starts with these bytes is one of our traces.
pub fn recognises(head: &[u8]) -> bool {
    head.starts_with(MAGIC)
}

/// Reads one trace as one process. `open` gives its bytes from the start, for each pass.
pub fn read(path: &Path, open: Open, feed: &mut Feed) -> Result<()> {
    const SECOND_LOOKS: usize = 2;
    let mut index = Index::read(open()?)?;
    // A running job writes over its last block, which looks like damage to a pass that is just there.
    for _ in 0..SECOND_LOOKS {
        if !index.has_ended() && !index.is_overwriting() && index.damaged_bytes > 0 {
            index = Index::read(open()?)?;
        }
    }
    if !index.is_overwriting() {
        return read_indexed(path, index, open, feed);
    }
    // Copying outruns the writer, which reading may not.
    let mut copy = tempfile::NamedTempFile::new().context("cannot make a temporary copy of it")?;
    std::io::copy(&mut open()?, &mut copy).context("cannot make a temporary copy of it")?;
    read_indexed(path, Index::read(copy.reopen()?)?, &|| Ok(Box::new(copy.reopen()?)), feed)
}

fn read_indexed(path: &Path, mut index: Index, open: Open, feed: &mut Feed) -> Result<()> {
    index.apply(lines::resolve(&index));
    // A job that is still running adds blocks between the passes, with names we have not read.
    let indexed = || Ok::<_, anyhow::Error>(open()?.take(index.intact_end));

    feed.push(&Event::Process(Box::new(process::start(&index))));
    for (id, properties) in &index.devices {
        feed.push(&Event::Device(Box::new(Device {
            id: DeviceId(*id),
            properties: properties.clone(),
        })));
    }
    let mut part = index.kept.and_then(RetainedRange::from_record);
    // A tally cannot be cut to the part of the run that a size limit has left.
    let tallied = if part.is_none() { tallies::usable(&index) } else { Vec::new() };
    let mut pauses = Vec::new();
    if index.first_pause_ns.is_some() {
        let mut note = |event: &wire::Event| {
            if let wire::Event::Pause(pause) = event {
                pauses.push(Span { start_ns: pause.start_ns, end_ns: pause.end_ns });
            }
        };
        tallied.iter().for_each(|tallied| note(&tallied.example));
        each_record(indexed()?, |record| index.shapes.decode(record).iter().for_each(&mut note))?;
    }
    let (tree, stacks) = call_tree::build(&index);
    if tree != CallTree::default() {
        feed.push(&Event::CallTree(Box::new(tree)));
    }
    let mut translator = Translator::new(&index, pauses, stacks);
    match &mut part {
        None => each_record(indexed()?, |record| translator.push_record(record, feed)),
        Some(part) => each_record(indexed()?, |record| {
            let admitted = translator.decode(record).and_then(|event| part.admit(event));
            admitted.inspect(|event| translator.push(event, feed));
        }),
    }?;

    tallied.iter().for_each(|tallied| translator.push_tallied(tallied, feed));
    translator.push_contexts(feed);
    let tallied = tallied.iter().fold(0u64, |sum, it| sum.saturating_add(it.tally.count));

    for problem in process::problems(&index, part.as_ref(), tallied) {
        feed.warn(problem.in_file(path));
    }
    let mut end = process::end(&index, part.as_ref(), tallied, translator.last_ns);
    end.dropped = end.dropped.saturating_add(translator.shapeless);
    translator.end_open_regions(end.lifetime.unwrap_or_default(), feed);
    call_tree::samples(&index, end.own_lifetime().unwrap_or_default())
        .for_each(|sample| feed.push(&Event::Sample(sample)));
    feed.push(&Event::ProcessEnd(end));
    Ok(())
}

/// The kernels that the collector could change, from a trace made under `GPUCOLLECT_TUNING`.
pub fn tunables(trace: &Path) -> Result<Vec<(Kernel, Tunable, Option<String>)>> {
    let mut index = Index::read(std::fs::File::open(trace)?)?;
    index.apply(lines::resolve(&index));
    let (mut sites, mut catalog) = (sites::Sites::new(&index), Catalog::default());
    let described = index.tunables.iter().filter_map(|tunable| {
        let kernel = sites.kernel(Some(tunable.site), None, &mut catalog)?;
        let code = index.sites.get(&tunable.site.0).and_then(|site| site.code.clone());
        Some((catalog[kernel].clone(), tunable.clone(), code.map(|code| code.module)))
    });
    Ok(described.collect())
}

/// What a trace says of its process, and the kernel and code of each site that has one.
pub fn kernel_sites(trace: &Path) -> Result<KernelSites> {
    let mut index = Index::read(std::fs::File::open(trace)?)?;
    index.apply(lines::resolve(&index));
    let (mut sites, mut catalog) = (sites::Sites::new(&index), Catalog::default());
    let described =
        index.sites.values().filter(|site| site.role == Some(Role::Kernel)).filter_map(|site| {
            let kernel = sites.kernel(Some(site.id), None, &mut catalog)?;
            let launcher = || index.stacks.get(&Launched::Site(site.id))?.codes().next();
            Some((site.id.0, (catalog[kernel].clone(), site.code.clone().or_else(launcher))))
        });
    Ok((process::start(&index), described.collect()))
}

pub type KernelSites = (Process, BTreeMap<u32, (Kernel, Option<Code>)>);

fn each_record(source: impl Read, mut visit: impl FnMut(wire::Record)) -> Result<()> {
    let mut reader = Reader::open(source)?;
    while let Some(block) = reader.next_block(true)? {
        if let Block::Events(piece, events) = block {
            for record in records(events, piece.previous_ns) {
                visit(record);
            }
        }
    }
    Ok(())
}
