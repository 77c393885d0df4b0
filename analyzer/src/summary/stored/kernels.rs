//! The kernels of a summary file, helpers included.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::tables::Tables;
use super::times::{StoredDurations, StoredTally};
use crate::summary::{Configuration, Counter, KernelStats, Merge, Setup, Subject, Summary, Tally};
use crate::trace::{Geometry, Metric, Placement, Resources, Timing};

#[derive(Serialize, Deserialize)]
pub struct StoredKernel {
    subject: usize,
    durations: StoredDurations,
    first: StoredTally,
    order: Option<u32>,
    trips: u64,
    trip_extremes: Option<(u64, u64)>,
    heaviest: Option<Heaviest>,
    counters: Vec<StoredCounter>,
    configurations: Vec<StoredConfiguration>,
}

#[derive(Serialize, Deserialize)]
struct Heaviest {
    rank: u32,
    total_ns: u64,
}

#[derive(Serialize, Deserialize)]
struct StoredCounter {
    metric: Metric,
    launches: u64,
    sum: u128,
}

#[derive(Serialize, Deserialize)]
struct StoredConfiguration {
    launches: StoredTally,
    device: Option<usize>,
    geometry: Geometry,
    resources: Resources,
    timing: Timing,
    placement: Placement,
    asynchronous: bool,
    enqueue_only: bool,
    replayed: bool,
    in_graph: bool,
}

pub fn pack(summary: &Summary, tables: &mut Tables) -> Vec<StoredKernel> {
    let counter = |(metric, of): (&Metric, &Counter)| StoredCounter {
        metric: metric.clone(),
        launches: of.launches,
        sum: of.units,
    };
    let kernels =
        summary.kernels.iter().chain(&summary.helpers).map(|(kernel, stats)| StoredKernel {
            subject: tables.place_of(Subject::Kernel(kernel.clone())),
            durations: (&stats.durations).into(),
            first: stats.first.into(),
            order: stats.order,
            trips: stats.trips,
            trip_extremes: stats.trip_counts,
            heaviest: stats.heaviest.map(|(total_ns, rank)| Heaviest { rank, total_ns }),
            counters: stats.counters.iter().map(counter).collect(),
            configurations: (stats.configurations.iter())
                .map(|(configuration, &tally)| {
                    StoredConfiguration::pack(configuration, tally, tables)
                })
                .collect(),
        });
    kernels.collect()
}

impl StoredKernel {
    pub fn unpack(self, tables: &Tables, into: &mut Summary) -> Result<()> {
        let counter =
            |StoredCounter { metric, launches, sum }| (metric, Counter { launches, units: sum });
        let configurations = self.configurations.into_iter().map(|of| of.unpack(tables));
        let stats = KernelStats {
            durations: self.durations.unpack()?,
            first: self.first.into(),
            order: self.order,
            configurations: configurations.collect::<Result<_>>()?,
            trip_counts: self.trip_extremes,
            trips: self.trips,
            counters: self.counters.into_iter().map(counter).collect(),
            heaviest: self.heaviest.map(|of| (of.total_ns, of.rank)),
        };
        let kernel = tables.kernel(self.subject)?;
        let table = if kernel.helper { &mut into.helpers } else { &mut into.kernels };
        table.entry(kernel).or_default().merge(stats);
        Ok(())
    }
}

impl StoredConfiguration {
    fn pack(
        Configuration { setup, device }: &Configuration,
        tally: Tally,
        tables: &mut Tables,
    ) -> Self {
        Self {
            launches: tally.into(),
            device: device.as_ref().map(|device| tables.devices.place_of(device.clone())),
            geometry: setup.geometry,
            resources: setup.resources,
            timing: setup.timing,
            placement: setup.placement,
            asynchronous: setup.asynchronous,
            enqueue_only: setup.enqueue_only,
            replayed: setup.replayed,
            in_graph: setup.in_graph,
        }
    }

    fn unpack(self, tables: &Tables) -> Result<(Configuration, Tally)> {
        let tally = Tally::from(self.launches);
        ensure!(tally.count > 0, "a configuration has no launches");
        let setup = Setup {
            geometry: self.geometry,
            resources: self.resources,
            timing: self.timing,
            placement: self.placement,
            asynchronous: self.asynchronous,
            enqueue_only: self.enqueue_only,
            replayed: self.replayed,
            in_graph: self.in_graph,
        };
        let device = self.device.map(|place| tables.devices.at(place)).transpose()?;
        Ok((Configuration { setup, device }, tally))
    }
}
