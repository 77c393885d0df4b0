//! Everything in a trace but its events.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use anyhow::Result;
use gpucollect_format::block::Piece;
use gpucollect_format::definition::*;
use gpucollect_format::reader::{Block, Reader};
use gpucollect_format::shape::Shapes;
use rustc_hash::FxHashMap;

use crate::trace::{DeviceProperties, Problem, Span, Vendor};

type Visit<'a> = &'a mut dyn FnMut(Piece, &[u8], &Shapes);

#[derive(Default)]
pub struct Index {
    pub trace_id: u64,
    pub version: u32,
    pub process: Option<Process>,
    pub runtimes: Vec<Runtime>,
    pub devices: BTreeMap<u32, DeviceProperties>,
    pub sites: BTreeMap<u32, Site>,
    pub resolved: BTreeMap<u32, Resolved>,
    pub stacks: FxHashMap<Launched, Stack>,
    pub callers: FxHashMap<Launched, Vec<Frame>>,
    pub variables: FxHashMap<SiteId, Vec<String>>,
    /// The least and the most bytes.
    pub footprints: FxHashMap<SiteId, (u64, u64)>,
    pub clock: Option<ClockPair>,
    pub last_clock: ClockPair,
    pub mpi: Option<Mpi>,
    pub cores: Option<Cores>,
    pub places: Vec<Place>,
    pub nodes: Vec<Node>,
    pub samples: Vec<Samples>,
    pub status: Status,
    /// Only a trace that met a size limit, or a flight recording, has it.
    pub kept: Option<Kept>,
    pub warnings: BTreeSet<Problem>,
    pub invocation: Option<Invocation>,
    pub recording: Option<Recording>,
    pub exit: Option<Exit>,
    pub overhead: Option<Span>,
    pub first_pause_ns: Option<u64>,
    pub tunables: Vec<Tunable>,
    pub tallies: BTreeMap<u32, Tally>,
    pub shapes: Shapes,
    pub intact_end: u64,
    pub damaged_bytes: u64,
    pub first_damage: Option<u64>,
    pub trailing_bytes: u64,
    pub unknown_blocks: u64,
}

impl Index {
    pub fn read(source: impl Read) -> Result<Self> {
        Self::read_beside(source, None)
    }

    /// Shows `visit` each block of events on the way, with the shapes that came before it.
    pub fn read_beside(source: impl Read, mut visit: Option<Visit>) -> Result<Self> {
        let mut reader = Reader::open(source)?;
        let mut index = Self::default();
        let mut previous_end = reader.intact_end;
        while let Some(block) = reader.next_block(visit.is_some())? {
            match (block, &mut visit) {
                (Block::Definitions(records), _) => index.apply(definitions(records)),
                (Block::Events(piece, events), Some(visit)) => visit(piece, events, &index.shapes),
                _ => {}
            }
            if reader.damaged_bytes > 0 {
                index.first_damage.get_or_insert(previous_end);
            }
            previous_end = reader.intact_end;
        }
        Ok(Self {
            trace_id: reader.trace_id,
            version: reader.version,
            intact_end: reader.intact_end,
            damaged_bytes: reader.damaged_bytes,
            trailing_bytes: reader.trailing_bytes(),
            unknown_blocks: reader.unknown_blocks,
            ..index
        })
    }

    /// By how many parts in a billion the Unix clock runs faster than its own.
    pub fn drift_ppb(&self) -> Option<i64> {
        /// More than this is a step of the Unix clock, and no drift.
        const MOST_PPB: u64 = 200_000;
        let (first, last) = (self.clock?, self.last_clock);
        let own_ns = last.trace_ns.checked_sub(first.trace_ns).filter(|&ns| ns > 0)?;
        let ahead_ns =
            last.unix_ns.checked_signed_diff(first.unix_ns)?.checked_sub_unsigned(own_ns)?;
        Some((ahead_ns as f64 * 1e9 / own_ns as f64) as i64)
            .filter(|ppb| ppb.unsigned_abs() < MOST_PPB)
    }

    /// Nothing more will be written to it.
    pub fn has_ended(&self) -> bool {
        self.status.closed || self.status.recovered
    }

    /// Its writer may be replacing old events with new ones.
    pub fn is_overwriting(&self) -> bool {
        !self.has_ended() && self.kept.is_some_and(|kept| kept.segment_end.is_some())
    }

    /// A directive's runtime knows a GPU by its number alone, and a vendor's back end by name too.
    /// For each such nameless device, the one that it really is.
    pub fn device_aliases(&self) -> Vec<(u32, u32)> {
        let same_as = |nameless: &DeviceProperties| {
            let mut named = self.devices.iter().filter(|(_, device)| {
                device.name.is_some()
                    && device.ordinal == nameless.ordinal
                    && device.vendor != Some(Vendor::Cpu)
                    && nameless.vendor.is_none_or(|vendor| device.vendor == Some(vendor))
            });
            named.next().filter(|_| named.next().is_none()).map(|(&id, _)| id)
        };
        let nameless = self
            .devices
            .iter()
            .filter(|(_, device)| device.name.is_none() && device.ordinal.is_some());
        nameless.filter_map(|(&id, device)| Some((id, same_as(device)?))).collect()
    }

    /// Recovery writes definitions again, so each may come more than once.
    pub fn apply(&mut self, definitions: impl IntoIterator<Item = Definition>) {
        for definition in definitions {
            match definition {
                Definition::Process(process) => self.process = Some(process),
                Definition::Runtime(runtime) => self.runtimes.push(runtime),
                Definition::Device(device) => {
                    _ = self.devices.insert(device.id.0, device.properties)
                }
                Definition::Site(site) => _ = self.sites.insert(site.id.0, site),
                Definition::Resolved(new) => {
                    let known = self.resolved.entry(new.site.0).or_default();
                    known.symbol = known.symbol.take().or(new.symbol);
                    known.file = known.file.take().or(new.file);
                    known.line = known.line.or(new.line);
                }
                Definition::Stack(stack) => _ = self.stacks.insert(stack.kernel, stack),
                Definition::Callers(found) => _ = self.callers.insert(found.kernel, found.frames),
                Definition::Variables(found) => _ = self.variables.insert(found.site, found.names),
                Definition::Footprint(found) => {
                    let (least, most) =
                        self.footprints.entry(found.site).or_insert((found.bytes, found.bytes));
                    (*least, *most) = (found.bytes.min(*least), found.bytes.max(*most));
                }
                Definition::ClockPair(pair) => {
                    self.clock.get_or_insert(pair);
                    if pair.trace_ns > self.last_clock.trace_ns {
                        self.last_clock = pair;
                    }
                }
                Definition::Mpi(state) => self.mpi = self.mpi.max(Some(state)),
                Definition::Cores(cores) => {
                    self.cores =
                        self.cores.take().into_iter().chain([cores]).max_by_key(Cores::threads);
                }
                Definition::Places(places) => self.places.extend(places),
                Definition::Nodes(nodes) => self.nodes.extend(nodes),
                Definition::Samples(samples) => self.samples.push(samples),
                Definition::Status(status) => self.status = status,
                Definition::Kept(kept) => self.kept = self.kept.max(Some(kept)),
                Definition::Warning(text) => _ = self.warnings.insert(Problem::NotRecorded(text)),
                Definition::Notice(text) => {
                    _ = self.warnings.insert(Problem::CollectorNotice(text))
                }
                Definition::Invocation(invocation) => self.invocation = Some(invocation),
                Definition::Recording(recording) => self.recording = Some(recording),
                Definition::Exit(exit) => self.exit = Some(exit),
                // A forked child has its parent's too, which is earlier.
                Definition::Overhead((start_ns, end_ns)) => {
                    self.overhead = self.overhead.max(Some(Span { start_ns, end_ns }))
                }
                Definition::FirstPause(at_ns) => self.first_pause_ns = Some(at_ns),
                Definition::Tally(tally) => {
                    if self.tallies.get(&tally.id).is_none_or(|known| known.count < tally.count) {
                        self.tallies.insert(tally.id, tally);
                    }
                }
                Definition::Shape(shape) => self.shapes.define(&shape),
                Definition::Tunable(tunable) => self.tunables.push(tunable),
            }
        }
    }
}
