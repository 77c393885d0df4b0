//! The bandwidth that a kernel would have if it touched each of its arrays once.

use serde::Serialize;

use crate::hardware::gpus::{Gpu, Gpus};
use crate::summary::KernelStats;
use crate::trace::Metric;

/// With less, a launch's own cost outweighs the traffic, or the arrays are behind a structure.
const LEAST_BYTES: u64 = 64 << 10;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct BandwidthEstimate {
    /// For each launch.
    pub bytes: u64,
    pub bytes_per_second: f64,
    pub gpu: Option<String>,
    pub peak_bytes_per_second: Option<f64>,
    pub share_of_peak: Option<f64>,
}

/// The ceiling is that of `chosen`, or else of the kernel's own device.
pub fn estimate(
    stats: &KernelStats,
    gpus: &Gpus,
    chosen: Option<&Gpu>,
) -> Option<BandwidthEstimate> {
    let (least, most) = stats.context.array_bytes.filter(|&(least, _)| least >= LEAST_BYTES)?;
    let is_timed = stats.tally(|setup| setup.enqueue_only).count == 0;
    let median_ns = stats.durations.median_ns().filter(|&ns| ns > 0 && is_timed)?;
    // Only the first launch's arrays are known, so the others have to look like it.
    let is_close = |(least, most): (u64, u64)| most.saturating_sub(least) <= least / 10;
    let is_alike = is_close((least, most))
        && match stats.trip_counts {
            Some(trip_counts) => is_close(trip_counts),
            None => {
                stats.durations.quantile_ns(0.9)? / 4 <= stats.durations.quantile_ns(0.1)?
                    && median_ns / 4 <= stats.first.total_ns.checked_div(stats.first.count)?
            }
        };
    let bytes = least.midpoint(most);
    let bytes_per_second = bytes as f64 / median_ns as f64 * 1e9;
    let gpu = chosen.or_else(|| gpus.of_device(stats.dominant()?.device.as_ref()?));
    let peak = gpu.map(|gpu| gpu.mem_gbs * 1e9);
    (is_alike && stats.metric(&Metric::DramBytes).is_none()).then(|| BandwidthEstimate {
        bytes,
        bytes_per_second,
        gpu: gpu.map(|gpu| gpu.name.clone()),
        peak_bytes_per_second: peak,
        share_of_peak: peak.map(|peak| bytes_per_second / peak),
    })
}
