//! From a trace's event records to the event model.

use std::mem::ManuallyDrop;

use gpucollect_format::shape::{Repeat, Shapes};
use gpucollect_format::{definition, event as wire};

use rustc_hash::FxHashMap;

use super::index::Index;
use super::launch_cache::LaunchCache;
use super::open_regions::OpenRegions;
use super::sites::Sites;
use super::tallies::Tallied;
use crate::trace::*;

pub struct Translator<'a> {
    sites: Sites<'a>,
    shapes: &'a Shapes,
    launch_cache: LaunchCache,
    open_regions: OpenRegions,
    /// Sorted. A device reports work after the fact, so the collector cannot leave all of it out.
    pauses: Vec<Span>,
    device_aliases: Vec<(u32, u32)>,
    /// The node of each stack.
    stacks: FxHashMap<u32, u32>,
    pub last_ns: u64,
    /// Repeats of a shape that the trace has lost.
    pub shapeless: u64,
}

impl<'a> Translator<'a> {
    pub fn new(index: &'a Index, mut pauses: Vec<Span>, stacks: FxHashMap<u32, u32>) -> Self {
        pauses.sort_unstable();
        Self {
            sites: Sites::new(index),
            launch_cache: LaunchCache::default(),
            open_regions: OpenRegions::default(),
            pauses,
            device_aliases: index.device_aliases(),
            stacks,
            last_ns: 0,
            shapes: &index.shapes,
            shapeless: 0,
        }
    }

    #[inline(always)]
    pub fn push_record(&mut self, record: wire::Record, feed: &mut Feed) {
        let Some((end_ns, fields)) = record.end_and_fields() else { return };
        let span = Span { start_ns: record.start_ns, end_ns };

        let key = (record.tag, fields);
        if matches!(record.tag, wire::Launch::TAG | Repeat::TAG)
            && !self.is_paused(span.start_ns)
            && let Some(launch) = self.launch_cache.find(key, Time::At(span))
        {
            self.last_ns = self.last_ns.max(end_ns);
            return feed.push(launch);
        }
        match &self.decode(record) {
            // Apart from the rest, so that the commonest event is built where it is read.
            Some(wire::Event::Launch(launch)) => {
                if let Some(launch) = self.launch(launch, &mut feed.catalog) {
                    self.launch_cache.remember(key, &launch);
                    // A launch owns nothing, and finding that out would take a call.
                    feed.push(&ManuallyDrop::new(Event::Launch(launch)));
                }
            }
            Some(event) => self.push(event, feed),
            None => {}
        }
    }

    #[inline(always)]
    pub fn decode(&mut self, record: wire::Record) -> Option<wire::Event> {
        let event = self.shapes.decode(record);
        self.shapeless += u64::from(event.is_none() && record.tag == Repeat::TAG);
        event
    }

    pub fn push(&mut self, event: &wire::Event, feed: &mut Feed) {
        if let Some(event) = &self.translate(event, &mut feed.catalog) {
            feed.push(event);
        }
    }

    pub fn push_tallied(&mut self, tallied: &Tallied, feed: &mut Feed) {
        if let Some(mut event) = self.translate(&tallied.example, &mut feed.catalog) {
            tallied.spread(&mut event);
            feed.push(&event);
        }
    }

    #[inline(always)]
    fn translate(&mut self, event: &wire::Event, catalog: &mut Catalog) -> Option<Event> {
        match event {
            wire::Event::Launch(launch) => self.launch(launch, catalog).map(Event::Launch),
            wire::Event::Transfer(transfer) => {
                self.transfer(transfer, catalog).map(Event::Transfer)
            }
            wire::Event::Memory(memory) => self.memory(memory, catalog).map(Event::Memory),
            wire::Event::Call(call) => self.call(call, catalog).map(Event::Call),
            wire::Event::Mpi(call) => self.mpi(call, catalog).map(Event::Mpi),
            wire::Event::Region(region) => {
                self.open_regions.note_end(region);
                self.region(region, catalog).map(Event::Region)
            }
            wire::Event::OpenRegion(region) => {
                self.open_regions.note_open(*region);
                None
            }
            &wire::Event::Pause(wire::Pause { start_ns, end_ns }) => {
                Some(Event::Pause(Span { start_ns, end_ns }))
            }
        }
    }

    pub fn push_contexts(&self, feed: &mut Feed) {
        for (kernel, context) in self.sites.contexts(&feed.catalog) {
            feed.push(&Event::Context(kernel, context.into()));
        }
    }

    pub fn end_open_regions(&mut self, lifetime: Span, feed: &mut Feed) {
        for region in std::mem::take(&mut self.open_regions).unended(lifetime) {
            self.push(&wire::Event::Region(region), feed);
        }
    }

    #[inline(always)]
    fn is_paused(&self, at_ns: u64) -> bool {
        let begun = &self.pauses[..self.pauses.partition_point(|pause| pause.start_ns <= at_ns)];
        begun.last().is_some_and(|pause| at_ns < pause.end_ns)
    }

    /// `None` for an event that started while recording was stopped.
    #[inline(always)]
    fn time(&mut self, start_ns: u64, end_ns: u64, untimed: bool) -> Option<Time> {
        self.last_ns = self.last_ns.max(end_ns);
        if self.is_paused(start_ns) {
            return None;
        }
        Some(if untimed { Time::Unknown } else { Time::At(Span { start_ns, end_ns }) })
    }

    #[inline(always)]
    fn launch(&mut self, launch: &wire::Launch, catalog: &mut Catalog) -> Option<Launch> {
        let time = self.time(launch.start_ns, launch.end_ns, launch.untimed)?;
        let kernel = self.sites.kernel(launch.site, launch.origin, catalog)?;
        launch.correlation.inspect(|&correlation| self.sites.note_launch(kernel, correlation));
        Some(Launch {
            time,
            kernel,
            timing: timing(launch.device_timed),
            track: self.track(
                launch.device,
                launch.queue,
                launch.thread,
                launch.correlation,
                launch.stack,
            ),
            placement: match (launch.host_fallback, launch.on_host) {
                (true, _) => Placement::HostFallback,
                (_, true) => Placement::Host,
                _ => Placement::Device,
            },
            geometry: geometry(launch),
            resources: Resources::from(launch),
            trip_count: launch.trip_count,
            asynchronous: launch.asynchronous,
            enqueue_only: launch.enqueue_only,
            replayed: false,
            in_graph: launch.in_graph,
        })
    }

    fn transfer(&mut self, transfer: &wire::Transfer, catalog: &mut Catalog) -> Option<Transfer> {
        Some(Transfer {
            time: self.time(transfer.start_ns, transfer.end_ns, transfer.untimed)?,
            kind: transfer.kind.unwrap_or_default(),
            site: transfer.site.map(|site| self.sites.site(Some(site), catalog)),
            timing: timing(transfer.device_timed),
            track: self.track(
                transfer.device,
                transfer.queue,
                transfer.thread,
                transfer.correlation,
                transfer.stack,
            ),
            source_device: self.device(transfer.source_device),
            bytes: transfer.bytes,
            source_address: transfer.source_address,
            destination_address: transfer.destination_address,
            content_hash: transfer.content_hash,
            enqueue_only: transfer.enqueue_only,
        })
    }

    fn memory(&mut self, memory: &wire::Memory, catalog: &mut Catalog) -> Option<Memory> {
        let time = self.time(memory.start_ns, memory.end_ns, false)?;
        Some(Memory {
            // Some runtimes report an allocation as an instant. Peak memory needs its moment.
            time: if memory.untimed || memory.start_ns == memory.end_ns {
                Time::Moment(memory.start_ns)
            } else {
                time
            },
            release: memory.release,
            kind: memory.kind.unwrap_or_default(),
            site: memory.site.map(|site| self.sites.site(Some(site), catalog)),
            track: self.track(memory.device, None, memory.thread, memory.correlation, None),
            bytes: memory.bytes,
            address: memory.address,
            host_address: memory.host_address,
        })
    }

    fn call(&mut self, call: &wire::Call, catalog: &mut Catalog) -> Option<Call> {
        Some(Call {
            time: self.time(call.start_ns, call.end_ns, false)?,
            kind: call.kind.unwrap_or_default(),
            site: self.sites.site(call.site, catalog),
            track: self.track(call.device, call.queue, call.thread, call.correlation, call.stack),
        })
    }

    #[inline(always)]
    fn mpi(&mut self, call: &wire::Mpi, catalog: &mut Catalog) -> Option<MpiCall> {
        Some(MpiCall {
            time: self.time(call.start_ns, call.end_ns, false)?,
            site: self.sites.site(call.site, catalog),
            thread: call.thread,
            calls: if call.continues { 0 } else { call.calls.unwrap_or(1) },
            sent: Message {
                peer: call.destination,
                bytes: call.sent_bytes,
                address: call.send_address,
            },
            received: Message {
                peer: call.source,
                bytes: call.received_bytes,
                address: call.receive_address,
            },
            request: call.request,
            group: call.group,
            root: call.root,
        })
    }

    #[inline(always)]
    fn track(
        &self,
        device: Option<definition::DeviceId>,
        queue: Option<u64>,
        thread: Option<u32>,
        correlation: Option<u64>,
        stack: Option<u32>,
    ) -> Track {
        let stack = stack.and_then(|id| self.stacks.get(&id).copied());
        Track { device: self.device(device), queue, thread, correlation, stack }
    }

    #[inline(always)]
    fn device(&self, device: Option<definition::DeviceId>) -> Option<DeviceId> {
        let id = device?.0;
        Some(DeviceId(
            self.device_aliases.iter().find(|alias| alias.0 == id).map_or(id, |alias| alias.1),
        ))
    }

    /// A region that began in a pause is kept: it may hold all that was recorded.
    fn region(&mut self, region: &wire::Region, catalog: &mut Catalog) -> Option<Region> {
        let whole = Time::At(Span { start_ns: region.start_ns, end_ns: region.end_ns });
        let time = self.time(region.start_ns, region.end_ns, false).unwrap_or(whole);
        Some(Region { time, site: self.sites.site(region.site, catalog), thread: region.thread })
    }
}

#[inline(always)]
fn geometry(launch: &wire::Launch) -> Geometry {
    let or = |first: Parallelism, second: Parallelism| Parallelism {
        gangs: first.gangs.or(second.gangs),
        workers: first.workers.or(second.workers),
        vector: first.vector.or(second.vector),
    };
    let dimensions = Geometry::from_dimensions(launch.grid, launch.block);
    let stated =
        Parallelism { gangs: launch.gangs, workers: launch.workers, vector: launch.vector };
    let granted = or(stated, dimensions.size);
    let requested = Parallelism {
        gangs: launch.requested_gangs,
        workers: launch.requested_workers,
        vector: launch.requested_vector,
    };
    let size = if launch.device_timed { or(granted, requested) } else { or(requested, granted) };
    Geometry { size, requested, granted, ..dimensions }
}

fn timing(device_timed: bool) -> Timing {
    if device_timed { Timing::Device } else { Timing::Host }
}
