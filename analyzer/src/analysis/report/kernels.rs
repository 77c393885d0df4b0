//! One row for each kernel.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::analysis::bandwidth::BandwidthEstimate;
use crate::hardware::occupancy::Limiter;
use crate::names::KernelName;
use crate::summary::{
    Bucket, Configuration, KernelStats, Merge, Setup, Tally, readable_location, saturating_sum,
    share,
};
use crate::trace::{
    Geometry, Kernel, KernelContext, Location, Metric, Model, Parallelism, Placement, Resources,
    Timing,
};

#[derive(Debug, Default, Serialize)]
pub struct KernelRow {
    pub name: String,
    pub raw_name: String,
    pub model: Option<Model>,
    #[serde(flatten)]
    pub location: Location,
    #[serde(flatten)]
    pub context: KernelContext,
    pub timing: Timing,
    /// Where most of its time was spent.
    pub placement: Placement,
    pub launches: u64,
    pub total_ns: Option<u64>,
    /// Its share of all kernel time.
    pub share: Option<f64>,
    pub mean_ns: Option<u64>,
    pub median_ns: Option<u64>,
    pub min_ns: Option<u64>,
    pub p10_ns: Option<u64>,
    pub p90_ns: Option<u64>,
    pub max_ns: Option<u64>,
    /// The first launch; its mean over several processes.
    pub first_ns: Option<u64>,
    /// Its place by first launch, from 0.
    pub order: Option<u32>,
    pub geometries: Vec<GeometryRow>,
    /// The largest of any launch.
    pub trip_count: Option<u64>,
    #[serde(flatten)]
    pub resources: Resources,
    pub occupancy: Option<f64>,
    pub occupancy_limiter: Option<Limiter>,
    pub flops: Option<u64>,
    pub dram_bytes: Option<u64>,
    pub bandwidth_estimate: Option<BandwidthEstimate>,
    pub counters: BTreeMap<String, f64>,
    pub devices: BTreeSet<String>,
    pub host_fallback_launches: u64,
    pub asynchronous_launches: u64,
    pub graph_launches: u64,
    /// Some of its times cover only the enqueueing.
    pub enqueue_only: bool,
    /// Some of its times were taken under counter replay.
    pub replayed: bool,
    /// `None` unless stacks were recorded.
    pub callers: Option<Vec<super::CallerRow>>,
    #[serde(skip)]
    pub kernel: Kernel,
    /// The one that took the most time, which the registers and the occupancy are of.
    #[serde(skip)]
    pub configuration: Configuration,
    #[serde(skip)]
    pub untimed_launches: u64,
    #[serde(skip)]
    pub histogram: Vec<Bucket>,
}

#[derive(Debug, Serialize)]
pub struct GeometryRow {
    #[serde(flatten)]
    pub size: Parallelism,
    pub grid: Option<[u32; 3]>,
    pub block: Option<[u32; 3]>,
    pub launches: u64,
    pub total_ns: Option<u64>,
    pub requested: Parallelism,
    pub granted: Parallelism,
}

/// The longest first.
pub fn kernel_rows(kernels: &BTreeMap<Kernel, KernelStats>) -> Vec<KernelRow> {
    let all_ns = saturating_sum(kernels.values().map(|stats| stats.durations.sum_ns()));
    let mut rows: Vec<_> = kernels.iter().map(|(kernel, of)| row(kernel, of, all_ns)).collect();
    rows.sort_by_key(|row| (Reverse(row.total_ns), Reverse(row.launches)));
    rows
}

fn row(kernel: &Kernel, stats: &KernelStats, all_ns: u64) -> KernelRow {
    let name = KernelName::parse(kernel);
    let durations = &stats.durations;
    let dominant = stats.dominant();
    let setup = dominant.map(|configuration| configuration.setup).unwrap_or_default();
    let occupancy = dominant.and_then(Configuration::occupancy);
    let device = dominant.and_then(|configuration| configuration.device.as_ref());
    let simd_width = setup.resources.simd_width.or(device.and_then(|device| device.simd_width));
    let count = |test: fn(&Setup) -> bool| stats.tally(test).count;
    let devices = stats.configurations.keys().filter_map(|key| key.device.as_ref()?.name.clone());
    KernelRow {
        raw_name: kernel.raw_name.clone(),
        model: kernel.model,
        location: Location { line: name.line, ..readable_location(&kernel.location) },
        name: name.readable,
        context: KernelContext {
            launched_from: stats.context.launched_from.as_ref().map(readable_location),
            ..stats.context.clone()
        },
        timing: stats.timing(),
        placement: setup.placement,
        launches: durations.count,
        total_ns: durations.total_ns(),
        share: durations.total_ns().and_then(|total_ns| share(total_ns, all_ns)),
        mean_ns: durations.mean_ns(),
        median_ns: durations.median_ns(),
        min_ns: durations.min_ns(),
        p10_ns: durations.quantile_ns(0.1),
        p90_ns: durations.quantile_ns(0.9),
        max_ns: durations.max_ns(),
        first_ns: stats.first.total_ns.checked_div(stats.first.count),
        order: stats.order,
        geometries: geometries(stats),
        trip_count: stats.trip_counts.map(|(_, most)| most),
        resources: Resources { simd_width, ..setup.resources },
        occupancy: occupancy.as_ref().map(|occupancy| occupancy.share()),
        occupancy_limiter: occupancy.and_then(|occupancy| occupancy.limiter()),
        flops: stats.flops().map(|flops| flops.round() as u64),
        dram_bytes: stats.metric(&Metric::DramBytes).map(|bytes| bytes.round() as u64),
        bandwidth_estimate: None,
        counters: counters(stats),
        devices: devices.collect(),
        host_fallback_launches: count(|setup| setup.placement == Placement::HostFallback),
        asynchronous_launches: count(|setup| setup.asynchronous),
        graph_launches: count(|setup| setup.in_graph),
        enqueue_only: count(|setup| setup.enqueue_only) > 0,
        replayed: count(|setup| setup.replayed) > 0,
        callers: None,
        kernel: kernel.clone(),
        histogram: durations.histogram().to_vec(),
        configuration: dominant.cloned().unwrap_or_default(),
        untimed_launches: durations.count - durations.timed(),
    }
}

/// The most launched first.
fn geometries(stats: &KernelStats) -> Vec<GeometryRow> {
    let mut tallies = BTreeMap::<Geometry, Tally>::new();
    for (configuration, tally) in stats.configurations.iter() {
        tallies.entry(configuration.setup.geometry).or_default().merge(*tally);
    }
    let row = |(geometry, tally): (Geometry, Tally)| GeometryRow {
        size: geometry.size,
        grid: geometry.grid,
        block: geometry.block,
        launches: tally.count,
        total_ns: stats.durations.total_ns().map(|_| tally.total_ns),
        requested: geometry.requested,
        granted: geometry.granted,
    };
    let mut rows: Vec<_> = tallies.into_iter().map(row).collect();
    rows.sort_by_key(|row| Reverse((row.launches, row.total_ns)));
    rows
}

fn counters(stats: &KernelStats) -> BTreeMap<String, f64> {
    let key = |metric: &Metric| match metric {
        Metric::Stall(reason) => Some(format!("stall_{reason}")),
        _ => crate::units::word(metric),
    };
    stats.counters.keys().filter_map(|metric| key(metric).zip(stats.metric(metric))).collect()
}
