//! Mergeable aggregates of a run: integer sums in ordered maps, of a size that does not grow with
//! the number of events.

mod build;
mod configurations;
mod data;
mod durations;
mod gather;
mod hashed_run;
mod host;
pub mod jobs;
mod kernel;
mod labels;
mod mpi;
mod partition;
mod pipeline;
mod problems;
mod process;
mod repeats;
mod request;
mod shards;
pub mod stored;
#[cfg(test)]
pub mod tests;
mod timeline;
pub mod warnings;
mod window;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::trace::{CallKind, Discarded, Kernel, Observed, Site, TransferKind, Warning};
pub use configurations::*;
pub use data::*;
pub use durations::*;
pub use host::*;
pub use jobs::{Job, JobChoice};
pub use kernel::*;
pub use labels::*;
pub use mpi::*;
pub use partition::*;
pub use problems::process_problems;
pub use process::*;
pub use repeats::{Mismatch, Provenance};
pub use request::Request;
pub use shards::{Shard, Shards};
pub use timeline::*;
pub use window::Window;

/// An aggregate that can take in another of its kind.
pub trait Merge {
    fn merge(&mut self, other: Self);
}

fn merge_maps<K: Ord, V: Merge + Default>(into: &mut BTreeMap<K, V>, other: BTreeMap<K, V>) {
    if into.is_empty() {
        *into = other;
        return;
    }
    for (key, value) in other {
        into.entry(key).or_default().merge(value);
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Summary {
    /// By rank, host and process id.
    pub processes: Vec<ProcessRow>,
    pub kernels: BTreeMap<Kernel, KernelStats>,
    /// The runtimes' own kernels, which count in no total.
    pub helpers: BTreeMap<Kernel, KernelStats>,
    pub transfers: BTreeMap<TransferKey, TransferStats>,
    pub allocations: BTreeMap<AllocationKey, AllocationStats>,
    /// Copies and allocations that the program could do without.
    pub waste: BTreeMap<WasteKey, WasteStats>,
    /// Inclusive times: calls nest, and enclose the kernels and copies they wait for.
    pub calls: BTreeMap<(CallKind, Site), Durations>,
    pub regions: BTreeMap<Site, Durations>,
    pub mpi_calls: BTreeMap<Site, MpiStats>,
    /// By the first ranks of the sender's and the receiver's group.
    pub traffic: BTreeMap<(u32, u32), Traffic>,
    pub host: HostProfile,
    /// What reading its files showed. `problems` has these and all the rest.
    pub warnings: BTreeSet<Warning>,
    /// The names of files of the run that gave nothing.
    pub unread: BTreeSet<String>,
    pub shards: Shards,
    /// Only summaries of the same window merge.
    pub window: Window,
}

impl Merge for Summary {
    fn merge(&mut self, other: Self) {
        self.processes.extend(other.processes);
        self.processes.sort_by(|one, other| one.order().cmp(&other.order()));
        let drawn = self.processes.iter_mut().filter(|row| row.timeline.is_some());
        drawn.skip(Timeline::MOST_PROCESSES).for_each(|row| row.timeline = None);
        merge_maps(&mut self.kernels, other.kernels);
        merge_maps(&mut self.helpers, other.helpers);
        merge_maps(&mut self.transfers, other.transfers);
        merge_maps(&mut self.allocations, other.allocations);
        merge_maps(&mut self.waste, other.waste);
        merge_maps(&mut self.calls, other.calls);
        merge_maps(&mut self.regions, other.regions);
        merge_maps(&mut self.mpi_calls, other.mpi_calls);
        merge_maps(&mut self.traffic, other.traffic);
        self.host.merge(other.host);
        self.warnings.extend(other.warnings);
        self.unread.extend(other.unread);
        self.shards.merge(other.shards);
    }
}

/// The `totals` of every JSON result.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct RunTotals {
    pub launches: Option<u64>,
    pub wall_ns: Option<u64>,
    /// Summed over launches, so concurrent kernels can exceed the wall time.
    pub kernel_ns: Option<u64>,
    /// Summed over copies; fills and maps are not copies.
    pub transfer_ns: Option<u64>,
    /// While any device of a process ran a kernel or a transfer.
    pub device_busy_ns: Option<u64>,
    pub utilization: Option<f64>,
}

impl Summary {
    pub fn dropped(&self) -> u64 {
        saturating_sum(self.processes.iter().map(|row| row.dropped))
    }

    pub fn discarded(&self) -> Discarded {
        let sum = |of: fn(&Discarded) -> u64| {
            saturating_sum(self.processes.iter().map(|row| of(&row.discarded)))
        };
        Discarded { overwritten: sum(|of| of.overwritten), over_cap: sum(|of| of.over_cap) }
    }

    pub fn complete(&self) -> bool {
        self.processes.iter().all(|row| !row.incomplete)
            && self.unread.is_empty()
            && self.shards.missing().is_none()
    }

    /// By start. Their members are indices into `processes`.
    pub fn jobs(&self) -> Vec<Job> {
        jobs::among(&self.processes)
    }

    /// What any process could see.
    pub fn observed(&self) -> Observed {
        let any = |of: fn(&Observed) -> bool| self.processes.iter().any(|row| of(&row.observed));
        Observed {
            kernels: any(|seen| seen.kernels),
            host_to_device: any(|seen| seen.host_to_device),
            device_to_host: any(|seen| seen.device_to_host),
            device_to_device: any(|seen| seen.device_to_device),
            allocations: any(|seen| seen.allocations),
            mpi: any(|seen| seen.mpi),
            host: any(|seen| seen.host),
            collector: any(|seen| seen.collector),
        }
    }

    pub fn totals(&self) -> RunTotals {
        let kernels = Durations::totals_only(self.kernels.values().map(|stats| &stats.durations));
        let kernels = (kernels.count > 0 || self.observed().kernels).then_some(kernels);
        let wall_ns = self.wall_ns();
        let busy: Option<Vec<_>> = self.timed_processes().map(|row| row.device_busy_ns).collect();
        let device_busy_ns =
            wall_ns.and(busy).map(|busy| self.averaging().apply(saturating_sum(busy)));
        RunTotals {
            launches: kernels.as_ref().map(|kernels| kernels.count),
            wall_ns,
            kernel_ns: kernels.and_then(|kernels| kernels.total_ns()),
            transfer_ns: self.copy_ns(),
            device_busy_ns,
            utilization: device_busy_ns.zip(wall_ns).and_then(|(busy, wall)| share(busy, wall)),
        }
    }

    /// The transfers of these kinds together; `None` if there are none and the source is blind
    /// to them.
    pub fn transfers_of(&self, kinds: &[TransferKind]) -> Option<TransferStats> {
        let mut seen = self.observes_any(kinds);
        let mut together = TransferStats::default();
        for (_, stats) in self.transfers.iter().filter(|(key, _)| kinds.contains(&key.kind)) {
            together.merge(stats.clone());
            seen = true;
        }
        seen.then_some(together)
    }

    fn observes_any(&self, kinds: &[TransferKind]) -> bool {
        let observed = self.observed();
        kinds.iter().any(|kind| match kind {
            TransferKind::HostToDevice => observed.host_to_device,
            TransferKind::DeviceToHost => observed.device_to_host,
            TransferKind::DeviceToDevice => observed.device_to_device,
            _ => false,
        })
    }

    /// Every transfer that moves data to, from or between devices.
    pub fn copies(&self) -> Option<TransferStats> {
        self.transfers_of(&COPY_KINDS)
    }

    /// The time of `copies`, without merging their histograms.
    fn copy_ns(&self) -> Option<u64> {
        let copies = self.transfers.iter().filter(|(key, _)| COPY_KINDS.contains(&key.kind));
        let copies = Durations::totals_only(copies.map(|(_, stats)| &stats.durations));
        copies.total_ns().filter(|_| copies.count > 0 || self.observes_any(&COPY_KINDS))
    }

    /// The longest of processes that ran side by side, summed over those that ran in turn.
    pub fn wall_ns(&self) -> Option<u64> {
        elapsed_ns(&self.timed_processes().collect::<Vec<_>>())
    }

    /// Where the wall time went, in the mean rank. The parts add up to `wall_ns` exactly.
    pub fn partition(&self) -> Option<Partition> {
        let wall_ns = self.wall_ns()?;
        let mut sum = Partition::default();
        self.processes.iter().filter_map(|row| row.partition).for_each(|part| sum.merge(part));
        let mut mean = sum.scaled_to(self.averaging().apply(sum.total_ns()));
        // A rank that ends early waits for the others.
        mean[Activity::Waiting] += wall_ns.saturating_sub(mean.total_ns());
        Some(mean)
    }

    /// How many ranks, or else processes with kernels, ran at once. At least 1.
    pub fn side_by_side(&self) -> u64 {
        let timed: Vec<_> = self.timed_processes().collect();
        if !timed.is_empty() {
            return side_by_side(&timed).max(1) as u64;
        }
        // Tables of totals do not say when they ran, but those of one job are its ranks.
        let ranks = |&member: &usize| {
            let row: &ProcessRow = &self.processes[member];
            row.summed_ranks.map_or(row.kernels.count.min(1), u64::from)
        };
        let sizes =
            self.jobs().into_iter().map(|job| saturating_sum(job.members.iter().map(ranks)));
        sizes.max().unwrap_or(0).max(1)
    }

    pub fn averaging(&self) -> Averaging {
        let all_ns = saturating_sum(self.processes.iter().filter_map(ProcessRow::wall_ns));
        let (wall_ns, count) = (self.wall_ns().unwrap_or(0), self.side_by_side());
        // Helpers that ran beside a rank share its wall time with it.
        if all_ns / count > wall_ns { Averaging(wall_ns, all_ns) } else { Averaging(1, count) }
    }

    fn timed_processes(&self) -> impl Iterator<Item = &ProcessRow> {
        self.processes.iter().filter(|row| row.partition.is_some())
    }
}

/// Turns a time that is summed over a run's processes into its part of the run's wall time.
#[derive(Debug, Clone, Copy)]
pub struct Averaging(u64, u64);

impl Averaging {
    pub fn apply(self, summed_ns: u64) -> u64 {
        scale(summed_ns, self.0, self.1)
    }
}

/// `part / whole`, unless the whole is nothing.
pub fn share(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

/// `value × numerator / denominator`, rounded down; 0 if the denominator is.
pub fn scale(value: u64, numerator: u64, denominator: u64) -> u64 {
    let product = u128::from(value) * u128::from(numerator);
    product.checked_div(denominator.into()).map_or(0, |exact| exact.try_into().unwrap_or(u64::MAX))
}

/// Imported files can hold any number, so no sum may wrap.
pub fn saturating_sum(values: impl IntoIterator<Item = u64>) -> u64 {
    values.into_iter().fold(0, u64::saturating_add)
}

#[inline]
fn add(sum: &mut u64, amount: u64) {
    *sum = sum.saturating_add(amount);
}
