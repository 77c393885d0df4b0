//! Takes in the events of one process.

use std::io::Result;
use std::sync::LazyLock;

use super::callers::CallerLog;
use super::collector_cost::CollectorCost;
use super::data_flow::DataOpLog;
use super::host::{Detours, HostLog};
use super::interval::{Interval, Layer};
use super::launches::{Launches, SETUPS_PER_PROCESS};
use super::mpi::MpiLog;
use super::regions::RegionTimes;
use super::rows::{Operations, RowId, Rows};
use super::selection::Selection;
use super::sorter::Sorter;
use super::sweep::Sweep;
use super::timeline::{LaneCounts, TimelineBuilder};
use crate::hardware::gpus::Gpus;
use crate::summary::{
    Activity, AllocationKey, AllocationStats, BucketCache, COPY_KINDS, DeviceUse, Durations,
    HostProfile, Merge, Operation, Partition, ProcessRow, Summary, Tally, TransferKey,
    TransferStats, WasteKey, add, scale,
};
use crate::trace::{
    CallKind, Catalog, DeviceId, DeviceProperties, Event, Kernel, KernelId, Launch, Memory,
    MemoryKind, Placement, Process, ProcessEnd, Site, SiteId, Span, Time, Timing, Transfer,
    TransferKind, Vendor,
};

/// More than any node has; a file that claims more has the rest counted with the last.
const MOST_DEVICES: usize = 256;

#[derive(Default)]
pub struct ProcessBuilder {
    pub process: Process,
    pub selection: Option<Selection>,
    pub operations: Operations,
    pub bucket_cache: BucketCache,
    pub kernels: Rows<KernelId, Launches>,
    pub setup_allowance: usize,
    pub transfers: Rows<(TransferKind, Option<SiteId>), TransferStats>,
    pub allocations: Rows<(MemoryKind, Option<SiteId>), AllocationStats>,
    pub calls: Rows<(CallKind, SiteId), Durations>,
    /// Only regions without timestamps. The others wait in `region_times`.
    pub regions: Rows<SiteId, Durations>,
    pub region_times: RegionTimes,
    pub devices: Vec<DeviceUse>,
    /// By device: it ran work at times that the source does not give.
    pub unplaced_devices: Vec<bool>,
    /// The time of events that have no place on the timeline.
    pub unplaced: Partition,
    pub placed: Placed,
    pub data_ops: DataOpLog,
    pub mpi: MpiLog,
    pub host: HostLog,
    pub callers: CallerLog,
    pub has_paused: bool,
    pub collector_cost: CollectorCost,
}

/// The intervals on the timeline.
#[derive(Default)]
pub struct Placed {
    pub extent: Option<Span>,
    pub lane_counts: LaneCounts,
    pub intervals: Sorter<3>,
}

impl Placed {
    #[inline(always)]
    fn push(&mut self, interval: Interval) {
        self.extent = Span::hull(self.extent, Some(interval.span));
        self.lane_counts.count(&interval);
        self.intervals.push(interval.pack());
    }
}

impl ProcessBuilder {
    pub fn new(process: Process, selection: Option<Selection>) -> Self {
        Self { process, selection, setup_allowance: SETUPS_PER_PROCESS, ..Self::default() }
    }

    #[inline]
    pub fn accept(&mut self, event: &Event, catalog: &Catalog) {
        match event {
            Event::Launch(launch) => self.launch(launch, catalog),
            Event::Transfer(transfer) => self.transfer(transfer, catalog),
            Event::Memory(memory) => self.memory(memory, catalog),
            Event::Call(call) => {
                let held = self.holds(&call.time, None);
                let (row, durations) =
                    self.calls.entry((call.kind, call.site), &mut self.operations, || {
                        Operation::Call(call.kind, catalog[call.site].clone())
                    });
                if held {
                    self.collector_cost.events(1);
                    durations.record(&call.time, &mut self.bucket_cache, !row.0);
                }
                if self.host.tree.has_event_stacks {
                    self.callers.call(&call.track);
                    if held && call.kind == CallKind::Wait && call.track.stack.is_some() {
                        self.callers.work(row, &call.time, &call.track);
                    }
                }
                // Totals of calls include the kernels and copies they waited for.
                if call.time.span().is_some() {
                    self.place(&call.time, None, Layer::of_call(call.kind), None, row, true);
                }
            }
            Event::Mpi(call) => {
                let held = self.holds(&call.time, None);
                self.collector_cost.events(if held { call.calls } else { 0 });
                let (row, activity) = self.mpi.add(call, held, &mut self.operations, catalog);
                if call.calls > 0 {
                    self.place(&call.time, None, Layer::for_activity(activity), None, row, false);
                }
            }
            Event::Region(region) => {
                let held = self.holds(&region.time, None);
                let (row, durations) =
                    self.regions.entry(region.site, &mut self.operations, || {
                        Operation::Region(catalog[region.site].clone())
                    });
                self.collector_cost.events(held.into());
                match region.time {
                    _ if !held => {}
                    Time::At(span) => self.region_times.enter(row, region.thread, span),
                    _ => durations.record(&region.time, &mut self.bucket_cache, !row.0),
                }
                self.place(&region.time, None, Layer::REGION, None, row, false);
            }
            Event::Pause(span) => self.pause(*span),
            Event::CallTree(tree) => self.host.tree = (**tree).clone(),
            Event::Sample(sample) => {
                let (span, row) = (
                    Span { start_ns: sample.time_ns, end_ns: sample.time_ns },
                    RowId(self.host.samples.len() as u32),
                );
                self.placed.intervals.push(
                    Interval { span, layer: Layer::SAMPLE, device: None, row, holds_host: false }
                        .pack(),
                );
                self.host.samples.push(*sample);
            }
            Event::Device(device) => {
                let slot = self.slot(Some(device.id));
                self.devices[usize::from(slot)].properties = completed(device.properties.clone());
            }
            Event::Counters(counters) => {
                let operation = || Operation::Kernel(catalog[counters.kernel].clone());
                self.kernels
                    .entry(counters.kernel, &mut self.operations, operation)
                    .1
                    .count(counters);
            }
            Event::Context(kernel, context) => {
                let operation = || Operation::Kernel(catalog[*kernel].clone());
                let (_, launches) = self.kernels.entry(*kernel, &mut self.operations, operation);
                launches.add_context(context);
            }
            Event::Process(_) | Event::ProcessEnd(_) | Event::Warning(_) => {}
        }
    }

    fn pause(&mut self, span: Span) {
        self.region_times.pause(span);
        self.place(&Time::At(span), None, Layer::PAUSE, None, RowId::default(), false);
        self.has_paused = true;
    }

    #[inline]
    fn launch(&mut self, launch: &Launch, catalog: &Catalog) {
        let kernel = &catalog[launch.kernel];
        let held = self.holds(&launch.time, launch.track.correlation);
        let slot = (launch.placement == Placement::Device).then(|| self.slot(launch.track.device));
        let (row, launches) = self
            .kernels
            .entry(launch.kernel, &mut self.operations, || Operation::Kernel(kernel.clone()));
        if held {
            self.collector_cost.launch(launch, kernel.model);
            launches.record(launch, slot, &mut self.bucket_cache, &mut self.setup_allowance);
            if self.host.tree.has_event_stacks && !kernel.helper {
                self.callers.work(row, &launch.time, &launch.track);
            }
            if let (Placement::Host, Time::At(span)) = (launch.placement, launch.time) {
                self.host.note_region(span, row);
            }
        }
        let slot = slot.filter(|_| !kernel.helper);
        if let Some(slot) = slot.map(usize::from).filter(|_| held) {
            self.devices[slot].kernels.merge(Tally::from_time(&launch.time));
            self.unplaced_devices[slot] |= launch.enqueue_only || launch.time.span().is_none();
        }
        let (activity, busy) = match (kernel.helper, launch.enqueue_only) {
            (true, _) => (Activity::OtherCalls, None),
            (_, true) => (Activity::LaunchCalls, None),
            _ => (Activity::Kernels, slot),
        };
        self.place(
            &launch.time,
            launch.track.correlation,
            Layer::for_activity(activity),
            busy,
            row,
            launch.timing == Timing::Host && launch.placement != Placement::Host,
        );
    }

    fn transfer(&mut self, transfer: &Transfer, catalog: &Catalog) {
        let &Transfer { kind, site, time, track, .. } = transfer;
        let held = self.holds(&time, track.correlation);
        let (row, stats) = self.transfers.entry((kind, site), &mut self.operations, || {
            Operation::Transfer(TransferKey { kind, site: site_or_none(site, catalog) })
        });
        if held {
            self.collector_cost
                .data(transfer.timing == Timing::Host, site.and_then(|it| catalog[it].model));
            stats.record(transfer, &mut self.bucket_cache, !row.0);
            if self.host.tree.has_event_stacks {
                self.callers.work(row, &time, &track);
            }
        }
        let fills_host =
            kind == TransferKind::Fill && track.device.is_none() && transfer.timing == Timing::Host;
        let slot =
            (kind != TransferKind::HostToHost && !fills_host).then(|| self.slot(track.device));
        if let Some(slot) = slot {
            self.data_ops.transfer(transfer, slot, row, held);
            if held {
                self.devices[usize::from(slot)].transfers.merge(Tally::from_time(&time));
            }
        }
        let busy = slot.filter(|_| !transfer.enqueue_only);
        self.place(
            &time,
            track.correlation,
            Layer::for_activity(Activity::Transfers),
            busy,
            row,
            transfer.timing == Timing::Host && slot.is_some(),
        );
    }

    fn memory(&mut self, memory: &Memory, catalog: &Catalog) {
        let &Memory { kind, site, time, track, .. } = memory;
        let held = self.holds(&time, None);
        let (row, stats) = self.allocations.entry((kind, site), &mut self.operations, || {
            Operation::Allocation(AllocationKey { kind, site: site_or_none(site, catalog) })
        });
        if held {
            self.collector_cost.data(true, site.and_then(|it| catalog[it].model));
            stats.record(memory);
        }
        // A release is paired by address, and need not say whose memory it was.
        let slot = (kind != MemoryKind::Host && !memory.release).then(|| self.slot(track.device));
        self.data_ops.memory(memory, slot, row, held);
        self.place(
            &time,
            None,
            Layer::for_activity(Activity::Allocations),
            None,
            row,
            kind != MemoryKind::Host,
        );
    }

    #[inline]
    fn holds(&self, time: &Time, correlation: Option<u64>) -> bool {
        self.selection.as_ref().is_none_or(|selection| selection.holds(time, correlation))
    }

    /// The index of a device in `devices`. Work whose device is not given has a row of its own.
    #[inline]
    fn slot(&mut self, id: Option<DeviceId>) -> u16 {
        let id = id.map(|id| id.0);
        let known = self.devices.iter().position(|device| device.id == id);
        known.unwrap_or_else(|| self.add_device(id)) as u16
    }

    #[cold]
    fn add_device(&mut self, id: Option<u32>) -> usize {
        if self.devices.len() < MOST_DEVICES {
            self.devices.push(DeviceUse { id, ..DeviceUse::default() });
            self.unplaced_devices.push(false);
        }
        self.devices.len() - 1
    }

    /// Puts the selected part of an event on the timeline.
    #[inline(always)]
    fn place(
        &mut self,
        time: &Time,
        correlation: Option<u64>,
        layer: Layer,
        device: Option<u16>,
        row: RowId,
        holds_host: bool,
    ) {
        let Some(span) = time.span() else {
            if self.selection.is_none() && layer != Layer::REGION {
                add(&mut self.unplaced[layer.activity()], time.total_ns().unwrap_or(0));
            }
            return;
        };
        let interval = Interval { span, layer, device, row, holds_host };
        match &self.selection {
            Some(selection) if !selection.follows(correlation) => {
                selection
                    .clip(span)
                    .for_each(|span| self.placed.push(Interval { span, ..interval }));
            }
            _ => self.placed.push(interval),
        }
    }
}

fn longest_kernels(summary: &Summary) -> Vec<(Kernel, u64)> {
    const KEPT: usize = 8;
    let mut all =
        Vec::from_iter(summary.kernels.iter().map(|(it, stats)| (it, stats.durations.sum_ns())));
    all.sort_by_key(|&(_, ns)| std::cmp::Reverse(ns));
    all.into_iter().take(KEPT).map(|(kernel, ns)| (kernel.clone(), ns)).collect()
}

fn site_or_none(site: Option<SiteId>, catalog: &Catalog) -> Site {
    site.map(|site| catalog[site].clone()).unwrap_or_default()
}

/// Some sources give only a GPU's name, and occupancy needs more.
fn completed(mut properties: DeviceProperties) -> DeviceProperties {
    static GPUS: LazyLock<Gpus> = LazyLock::new(Gpus::shipped);
    if (properties.architecture.is_none() || properties.compute_units.is_none())
        && let Some(gpu) = GPUS.of_device(&properties)
    {
        properties.architecture = properties.architecture.or_else(|| gpu.arch.clone());
        properties.compute_units = properties.compute_units.or(gpu.sms.map(|units| units as u32));
    }
    properties
}

impl ProcessBuilder {
    pub fn finish(mut self, end: &ProcessEnd) -> Result<Summary> {
        let mut row = ProcessRow::ended(std::mem::take(&mut self.process), end);
        let mut summary = Summary::default();
        let exposed_ns = self.sweep(&mut row, end.own_lifetime(), &mut summary.host)?;
        if end.tallied > 0 {
            self.forget_order(&mut row, end.tallied);
        }
        let mut region_times =
            std::mem::take(&mut self.region_times).finish(&mut self.bucket_cache)?;
        for (id, durations) in &mut self.regions.values {
            durations.merge(region_times.remove(id).unwrap_or_default());
        }
        for ((id, node), tally) in std::mem::take(&mut self.callers).finish()? {
            let stack = self.host.tree.stack(Some(node)).map(|it| it.location.clone()).collect();
            summary
                .host
                .callers
                .entry((self.operations[id].clone(), stack))
                .or_default()
                .merge(tally);
        }
        self.name_kernels(&mut summary);
        row.exchanges = std::mem::take(&mut self.mpi).finish(
            &row.process,
            end.drift_ppb,
            &self.operations,
            &mut self.data_ops,
            &mut summary,
        )?;
        if let Some(exchanges) = &mut row.exchanges {
            exchanges.is_whole = end.dropped == 0 && end.tallied == 0 && !self.has_paused;
            exchanges.kernels = longest_kernels(&summary);
        }
        self.name_data(&mut summary, &exposed_ns)?;
        for (id, durations) in self.calls.values.into_iter().chain(self.regions.values) {
            match self.operations[id].clone() {
                _ if durations.count == 0 => None,
                Operation::Call(kind, site) => summary.calls.insert((kind, site), durations),
                Operation::Region(site) => summary.regions.insert(site, durations),
                _ => None,
            };
        }
        summary.kernels.values().for_each(|stats| row.kernels.merge(stats.durations.tally()));
        for stats in summary.kernels.values_mut() {
            stats.heaviest = row.process.rank.map(|rank| (stats.durations.sum_ns(), rank));
        }
        let copies = summary.transfers.iter().filter(|(key, _)| COPY_KINDS.contains(&key.kind));
        copies.for_each(|(_, stats)| row.copies.merge(stats.durations.tally()));
        let longest = summary.kernels.iter().max_by_key(|(_, stats)| stats.durations.sum_ns());
        row.longest_kernel = longest.map(|(kernel, _)| kernel.clone());
        row.devices = self.devices;
        summary.processes.push(row);
        Ok(summary)
    }

    /// Some events came only as totals, so what needs all of them in order is unknown.
    fn forget_order(&mut self, row: &mut ProcessRow, tallied: u64) {
        self.data_ops = Default::default();
        self.devices.iter_mut().for_each(|device| device.load = None);
        row.device_busy_ns = None;
        row.host_time = None;
        // Nobody can say which of them lie inside a window.
        if self.selection.is_some() {
            add(&mut row.dropped, tallied);
        }
    }

    /// Fills in all that depends on the timeline, and gives each row's exposed time.
    fn sweep(
        &mut self,
        row: &mut ProcessRow,
        lifetime: Option<Span>,
        profile: &mut HostProfile,
    ) -> Result<Option<Vec<u64>>> {
        let whole = Span::hull(self.placed.extent, lifetime);
        let (origin_ns, scopes): (_, Vec<Span>) = match (&self.selection, whole) {
            (Some(selection), _) => (selection.origin_ns, selection.spans().collect()),
            (None, Some(whole)) => (whole.start_ns, vec![whole]),
            (None, None) => return Ok(None),
        };
        let has_events = self.placed.extent.is_some();
        for span in scopes {
            let scope = Interval {
                span,
                layer: Layer::SCOPE,
                device: None,
                row: RowId::default(),
                holds_host: false,
            };
            self.placed.intervals.push(scope.pack());
        }
        let mut timeline_builder = TimelineBuilder::new(&self.placed.lane_counts, origin_ns);
        let is_cpu = self.devices.iter().map(|it| it.properties.vendor == Some(Vendor::Cpu));
        let mut sweep =
            Sweep::new(&self.operations, is_cpu.collect(), origin_ns, self.mpi.parallel_part());
        std::mem::take(&mut self.placed.intervals).drain(|record| {
            let interval = Interval::unpack(record);
            if interval.layer != Layer::SAMPLE {
                timeline_builder.draw(&interval);
            }
            sweep.take(interval);
        })?;
        let (busy_ns, mut loads) = sweep.finish();
        self.host.moments = std::mem::take(&mut sweep.moments);
        let io_ns = self.host.profile(row.process.pid, profile);
        for gap in loads.iter_mut().flat_map(|load| &mut load.largest_gaps) {
            let start_ns = origin_ns.saturating_add(gap.start_ns);
            gap.function = self.host.chief_function(Span {
                start_ns,
                end_ns: start_ns.saturating_add(gap.during.total_ns()),
            });
        }
        row.host_time = (self.unplaced.total_ns() == 0).then(|| sweep.host_time());
        let placed = self.unplaced_devices.iter().map(|unplaced| !unplaced);
        for ((device, load), placed) in self.devices.iter_mut().zip(loads).zip(placed.clone()) {
            device.load = placed.then_some(load);
        }
        let kernels_seen = row.observed.kernels || !self.kernels.values.is_empty();
        row.device_busy_ns = (kernels_seen && placed.clone().all(|all| all)).then_some(busy_ns);
        row.timeline = has_events.then(|| timeline_builder.finish(&self.operations));

        // Totals with no timeline are taken to have run one after another.
        let mut partition = sweep.partition;
        for (activity, ns) in self.unplaced.parts().chain([(Activity::Io, io_ns)]) {
            let taken = ns.min(partition[Activity::HostCode]);
            partition[Activity::HostCode] -= taken;
            partition[activity] += taken;
        }
        if row.observed.collector {
            self.collector_cost.book(&mut partition, busy_ns);
        }
        row.partition = Some(partition);
        let all_placed = self.unplaced[Activity::Transfers] == 0;
        Ok(all_placed.then_some(sweep.exposed_ns))
    }

    fn name_kernels(&mut self, summary: &mut Summary) {
        let mut kernels = std::mem::take(&mut self.kernels.values);
        kernels.sort_by_key(|(_, launches)| launches.first_start_ns);
        for (id, launches) in kernels {
            let Operation::Kernel(kernel) = &self.operations[id] else { continue };
            let mut stats = launches.finish(&self.devices, &mut self.setup_allowance);
            if stats.launches() == 0 && (self.selection.is_some() || stats.counters.is_empty()) {
                continue;
            }
            let table = if kernel.helper { &mut summary.helpers } else { &mut summary.kernels };
            // The rows of a summary table are sorted by time, which says nothing of their order.
            stats.order = (stats.first.count > 0).then_some(table.len() as u32);
            table.insert(kernel.clone(), stats);
        }
    }

    fn name_data(&mut self, summary: &mut Summary, exposed_ns: &Option<Vec<u64>>) -> Result<()> {
        // By row: its exposed time and its whole time.
        let mut exposure = vec![(1, 1); self.operations.len()];
        let mut expose = |id: RowId, total_ns: u64| {
            let index = id.0 as usize;
            let own_ns = exposed_ns.as_ref().map_or(total_ns, |all| all[index].min(total_ns));
            exposure[index] = (own_ns, total_ns);
            total_ns - own_ns
        };
        for (id, mut stats) in std::mem::take(&mut self.transfers.values) {
            stats.hidden_ns = expose(id, stats.durations.sum_ns());
            if let (Operation::Transfer(key), 1..) = (&self.operations[id], stats.durations.count) {
                summary.transfers.entry(key.clone()).or_default().merge(stats);
            }
        }
        for (id, stats) in std::mem::take(&mut self.allocations.values) {
            if let (Operation::Allocation(key), 1..) =
                (&self.operations[id], stats.allocations.count | stats.releases.count)
            {
                summary.allocations.entry(key.clone()).or_default().merge(stats);
            }
        }
        let exposed = |id: RowId, ns| {
            let (own_ns, total_ns) = exposure[id.0 as usize];
            scale(ns, own_ns, total_ns)
        };
        let mut detours = Detours::new(&self.host);
        let audit = std::mem::take(&mut self.data_ops).audit(&exposed, &mut detours)?;
        detours.finish(&self.operations, &mut summary.host);
        for (slot, peak_bytes) in audit.peaks {
            self.devices[usize::from(slot)].peak_bytes = Some(peak_bytes);
        }
        for (id, count) in audit.device_buffers {
            summary
                .mpi_calls
                .get_mut(&self.operations[id].site())
                .into_iter()
                .for_each(|it| it.device_buffers = count);
        }
        for ((waste, id), stats) in audit.waste {
            let site = match &self.operations[id] {
                Operation::Transfer(key) => key.site.clone(),
                Operation::Allocation(key) => key.site.clone(),
                _ => continue,
            };
            summary.waste.entry(WasteKey { waste, site }).or_default().merge(stats);
        }
        Ok(())
    }
}
