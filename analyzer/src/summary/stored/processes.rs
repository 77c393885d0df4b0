//! The processes of a summary file. There can be thousands, so what repeats in each is an array.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use gpucollect_format::command::{Redacted, redact_stored};
use serde::{Deserialize, Serialize};

use super::mpi::StoredExchanges;
use super::rows::StoredTally;
use super::tables::{Program, Tables};
use crate::summary::{
    Activity, DeviceUse, Gap, HostTime, Lane, Load, Operation, Partition, ProcessRow, Slice,
    Timeline,
};
use crate::trace::{Cores, DeviceProperties, Discarded, Exit, Process, Span};

/// Nanoseconds in the order of `ACTIVITIES`. Those that are left off the end are 0.
#[derive(Serialize, Deserialize)]
struct StoredPartition(Vec<u64>);

const ALWAYS_STORED: usize = 9;
const ACTIVITIES: [Activity; Activity::ALL.len()] = {
    use Activity::*;
    [
        Kernels,
        Transfers,
        Allocations,
        Compilation,
        Startup,
        Waiting,
        LaunchCalls,
        OtherCalls,
        HostCode,
        Mpi,
        Io,
        Collector,
    ]
};

impl From<Partition> for StoredPartition {
    fn from(partition: Partition) -> Self {
        let mut times = Vec::from(ACTIVITIES.map(|activity| partition[activity]));
        while times.len() > ALWAYS_STORED && times.pop_if(|ns| *ns == 0).is_some() {}
        Self(times)
    }
}

impl From<StoredPartition> for Partition {
    fn from(StoredPartition(times): StoredPartition) -> Self {
        let mut partition = Self::default();
        ACTIVITIES.into_iter().zip(times).for_each(|(activity, ns)| partition[activity] = ns);
        partition
    }
}

#[derive(Serialize, Deserialize)]
pub struct StoredProcess {
    program: usize,
    file: String,
    trace_id: Option<u64>,
    rank: Option<u32>,
    host: Option<String>,
    pid: Option<u32>,
    forked: bool,
    epoch_unix_ns: Option<u64>,
    lifetime_ns: Option<(u64, u64)>,
    complete: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    exit: Option<Exit>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    summed_ranks: Option<u32>,
    dropped: u64,
    overwritten: u64,
    over_cap: u64,
    kernels: StoredTally,
    copies: StoredTally,
    longest_kernel: Option<usize>,
    time_ns: Option<StoredPartition>,
    device_busy_ns: Option<u64>,
    devices: Vec<StoredDevice>,
    cores: Option<Cores>,
    host_time: Option<HostTime>,
    #[serde(skip_serializing_if = "Option::is_none")]
    exchanges: Option<StoredExchanges>,
    #[serde(skip_serializing_if = "Option::is_none")]
    timeline: Option<StoredTimeline>,
}

#[derive(Serialize, Deserialize)]
struct StoredDevice {
    device: usize,
    id: Option<u32>,
    ordinal: Option<u32>,
    uuid: Option<String>,
    kernels: StoredTally,
    transfers: StoredTally,
    peak_bytes: Option<u64>,
    load: Option<StoredLoad>,
}

#[derive(Serialize, Deserialize)]
struct StoredLoad {
    busy_ns: u64,
    kernel_ns: u64,
    transfer_ns: u64,
    lead_ns: u64,
    gaps: u64,
    idle_ns: StoredPartition,
    long_gaps: StoredTally,
    largest_gaps: Vec<StoredGap>,
    #[serde(default)]
    gap_functions: Vec<Option<String>>,
}

/// Start, time by activity, the work before and after, the longest call and the region.
#[derive(Serialize, Deserialize)]
struct StoredGap(u64, StoredPartition, usize, usize, Option<usize>, Option<String>);

pub fn pack(row: &ProcessRow, tables: &mut Tables) -> StoredProcess {
    let Process {
        tool,
        host,
        pid,
        rank,
        ranks,
        job,
        command,
        command_id,
        modules,
        recording,
        runtimes,
        epoch_unix_ns,
        trace_id,
        forked,
    } = row.process.clone();
    let program = Program {
        tool,
        job,
        ranks,
        command,
        command_id,
        modules,
        recording,
        runtimes,
        observed: row.observed,
    };
    StoredProcess {
        program: tables.programs.place_of(program),
        file: row.file.clone(),
        trace_id,
        rank,
        host,
        pid,
        forked,
        epoch_unix_ns,
        lifetime_ns: row.lifetime.map(|span| (span.start_ns, span.end_ns)),
        complete: !row.incomplete,
        exit: row.exit,
        summed_ranks: row.summed_ranks,
        dropped: row.dropped,
        overwritten: row.discarded.overwritten,
        over_cap: row.discarded.over_cap,
        kernels: row.kernels.into(),
        copies: row.copies.into(),
        longest_kernel: row.longest_kernel.clone().map(|of| tables.place_of(Operation::Kernel(of))),
        time_ns: row.partition.map(Into::into),
        cores: row.cores.clone(),
        host_time: row.host_time,
        exchanges: row.exchanges.as_ref().map(|it| StoredExchanges::pack(it, tables)),
        device_busy_ns: row.device_busy_ns,
        devices: row.devices.iter().map(|device| StoredDevice::pack(device, tables)).collect(),
        timeline: row.timeline.as_ref().map(|timeline| StoredTimeline::pack(timeline, tables)),
    }
}

impl StoredProcess {
    pub fn unpack(self, tables: &Tables) -> Result<ProcessRow> {
        let Program {
            tool,
            job,
            ranks,
            command,
            command_id,
            modules,
            recording,
            runtimes,
            observed,
        } = tables.programs.at(self.program)?;
        let Redacted { words: command, id: command_id } = match command_id {
            Some(_) => Redacted { words: command, id: command_id },
            None => redact_stored(&command),
        };
        let Self {
            trace_id, rank, host, pid, forked, epoch_unix_ns, overwritten, over_cap, ..
        } = self;
        let timeline = self.timeline.map(|timeline| timeline.unpack(tables, self.devices.len()));
        Ok(ProcessRow {
            process: Process {
                tool,
                host,
                pid,
                rank,
                ranks,
                job,
                command,
                command_id,
                modules,
                recording,
                runtimes,
                epoch_unix_ns,
                trace_id,
                forked,
            },
            file: self.file,
            lifetime: self.lifetime_ns.map(|(start_ns, end_ns)| Span { start_ns, end_ns }),
            dropped: self.dropped,
            discarded: Discarded { overwritten, over_cap },
            incomplete: !self.complete,
            exit: self.exit,
            summed_ranks: self.summed_ranks,
            observed,
            kernels: self.kernels.into(),
            copies: self.copies.into(),
            longest_kernel: self.longest_kernel.map(|place| tables.kernel(place)).transpose()?,
            partition: self.time_ns.map(Into::into),
            cores: self.cores,
            host_time: self.host_time,
            exchanges: self.exchanges.map(|it| it.unpack(tables)).transpose()?,
            device_busy_ns: self.device_busy_ns,
            devices: self.devices.into_iter().map(|of| of.unpack(tables)).collect::<Result<_>>()?,
            timeline: timeline.transpose()?,
        })
    }
}

impl StoredDevice {
    fn pack(of: &DeviceUse, tables: &mut Tables) -> Self {
        Self {
            device: tables.devices.place_of(of.kind()),
            id: of.id,
            ordinal: of.properties.ordinal,
            uuid: of.properties.uuid.clone(),
            kernels: of.kernels.into(),
            transfers: of.transfers.into(),
            peak_bytes: of.peak_bytes,
            load: of.load.as_ref().map(|load| StoredLoad::pack(load, tables)),
        }
    }

    fn unpack(self, tables: &Tables) -> Result<DeviceUse> {
        let Self { id, ordinal, uuid, peak_bytes, .. } = self;
        Ok(DeviceUse {
            id,
            properties: DeviceProperties { ordinal, uuid, ..tables.devices.at(self.device)? },
            kernels: self.kernels.into(),
            transfers: self.transfers.into(),
            load: self.load.map(|load| load.unpack(tables)).transpose()?,
            peak_bytes,
        })
    }
}

impl StoredLoad {
    fn pack(load: &Load, tables: &mut Tables) -> Self {
        let &Load { busy_ns, kernel_ns, transfer_ns, lead_ns, gaps, .. } = load;
        let mut place = |operation: &Operation| tables.place_of(operation.clone());
        let largest_gaps = load.largest_gaps.iter().map(|gap| {
            let (after, before) = (place(&gap.after), place(&gap.before));
            let longest = gap.longest.as_ref().map(&mut place);
            StoredGap(gap.start_ns, gap.during.into(), after, before, longest, gap.region.clone())
        });
        let (idle_ns, long_gaps, largest_gaps) =
            (load.idle.into(), load.long_gaps.into(), largest_gaps.collect());
        let gap_functions = load.largest_gaps.iter().map(|gap| gap.function.clone()).collect();
        Self {
            busy_ns,
            kernel_ns,
            transfer_ns,
            lead_ns,
            gaps,
            idle_ns,
            long_gaps,
            largest_gaps,
            gap_functions,
        }
    }

    fn unpack(self, tables: &Tables) -> Result<Load> {
        let Self { busy_ns, kernel_ns, transfer_ns, lead_ns, gaps, .. } = self;
        ensure!(kernel_ns <= busy_ns, "a device ran kernels for longer than it was busy");
        let mut functions = self.gap_functions.into_iter();
        let gap = |StoredGap(start_ns, during, after, before, longest, region)| {
            Ok(Gap {
                start_ns,
                during: Partition::from(during),
                function: functions.next().flatten(),
                longest: longest.map(|place| tables.operation(place)).transpose()?,
                region,
                after: tables.operation(after)?,
                before: tables.operation(before)?,
            })
        };
        let largest_gaps = self.largest_gaps.into_iter().map(gap).collect::<Result<_>>()?;
        let (idle, long_gaps) = (self.idle_ns.into(), self.long_gaps.into());
        Ok(Load { busy_ns, kernel_ns, transfer_ns, lead_ns, gaps, idle, long_gaps, largest_gaps })
    }
}

/// About one for each pixel. At full detail, a timeline would be as large as a short trace.
const MOST_SLICES: u64 = 1_000;

#[derive(Serialize, Deserialize)]
pub struct StoredTimeline {
    resolution_ns: u64,
    lanes: Vec<StoredLane>,
}

#[derive(Serialize, Deserialize)]
struct StoredLane {
    device: Option<usize>,
    activity: Activity,
    /// Start, length, count, summed time and operation.
    slices: Vec<(u64, u64, u64, u64, usize)>,
}

impl StoredTimeline {
    pub fn pack(timeline: &Timeline, tables: &mut Tables) -> Self {
        let Timeline { resolution_ns, lanes, operations, .. } = timeline.coarsened(MOST_SLICES);
        let mut slice = |Slice { start_ns, end_ns, count, total_ns, operation }| {
            (
                start_ns,
                end_ns - start_ns,
                count,
                total_ns,
                tables.place_of(operations[operation].clone()),
            )
        };
        let lane = |Lane { device, activity, slices, .. }| StoredLane {
            device,
            activity,
            slices: slices.into_iter().map(&mut slice).collect(),
        };
        Self { resolution_ns, lanes: lanes.into_iter().map(lane).collect() }
    }

    pub fn unpack(self, tables: &Tables, devices: usize) -> Result<Timeline> {
        // The file does not say how it was merged, so the worst is assumed.
        let (resolution_ns, is_mixed) = (self.resolution_ns, self.resolution_ns > 0);
        let mut timeline =
            Timeline { resolution_ns, lacks_extremes: is_mixed, ..Timeline::default() };
        let mut places = BTreeMap::new();
        for StoredLane { device, activity, slices } in self.lanes {
            ensure!(
                device.is_none_or(|at| at < devices),
                "a timeline has a device that is not listed"
            );
            ensure!(slices.is_sorted_by_key(|slice| slice.0), "a timeline is out of order");
            let mut lane = Lane { device, activity, is_mixed, slices: Vec::new() };
            for (start_ns, length_ns, count, total_ns, stored) in slices {
                let end_ns = start_ns.checked_add(length_ns).context("a timeline never ends")?;
                let operation = *places.entry(stored).or_insert(timeline.operations.len());
                if operation == timeline.operations.len() {
                    timeline.operations.push(tables.operation(stored)?);
                }
                lane.slices.push(Slice { start_ns, end_ns, count, total_ns, operation });
            }
            timeline.lanes.push(lane);
        }
        Ok(timeline)
    }
}
