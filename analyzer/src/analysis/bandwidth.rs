//! The bandwidth that a kernel would have if it touched each of its arrays once.

use serde::Serialize;

use super::report::KernelRow;
use crate::hardware::gpus::{Gpu, Gpus};
use crate::summary::Summary;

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
    row: &KernelRow,
    summary: &Summary,
    gpus: &Gpus,
    chosen: Option<&Gpu>,
) -> Option<BandwidthEstimate> {
    let (least, most) = row.context.array_bytes.filter(|&(least, _)| least >= LEAST_BYTES)?;
    let median_ns = row.median_ns.filter(|&ns| ns > 0 && !row.enqueue_only)?;
    // Only the first launch's arrays are known, so the others have to look like it.
    let is_close = |(least, most): (u64, u64)| most.saturating_sub(least) <= least / 10;
    let is_alike = is_close((least, most))
        && summary.kernels.get(&row.kernel)?.trip_counts.is_none_or(is_close)
        && row.p90_ns? / 4 <= row.p10_ns?
        && median_ns / 4 <= row.first_ns?;
    let bytes = least.midpoint(most);
    let bytes_per_second = bytes as f64 / median_ns as f64 * 1e9;
    let gpu = chosen.or_else(|| gpus.of_device(row.configuration.device.as_ref()?));
    let peak = gpu.map(|gpu| gpu.mem_gbs * 1e9);
    (is_alike && row.dram_bytes.is_none()).then(|| BandwidthEstimate {
        bytes,
        bytes_per_second,
        gpu: gpu.map(|gpu| gpu.name.clone()),
        peak_bytes_per_second: peak,
        share_of_peak: peak.map(|peak| bytes_per_second / peak),
    })
}
