//! The kernels' bandwidths, where no counters measured them.

use super::optional;
use crate::analysis::report::KernelRow;
use crate::render::{Cell, Document, Table};
use crate::units::Unit;

pub fn add(document: &mut Document, rows: &[KernelRow], names: &[String], rows_shown: usize) {
    let estimates = rows
        .iter()
        .zip(names)
        .filter_map(|(row, name)| Some((name, row.bandwidth_estimate.as_ref()?)));
    let estimates = Vec::from_iter(estimates);
    if estimates.is_empty() {
        return;
    }
    let mut table = Table::new([
        "Kernel".into(),
        "Arrays".into(),
        "Estimate".into(),
        optional("Peak"),
        optional("Of peak"),
    ]);
    let rate = |rate: Option<f64>| {
        rate.map_or(Cell::Unknown, |rate| Cell::Figure(Unit::BytesPerSecond.format(rate), rate))
    };
    for (name, estimate) in estimates.iter().copied() {
        table.row([
            Cell::kernel(name),
            Cell::bytes(estimate.bytes),
            rate(Some(estimate.bytes_per_second)),
            rate(estimate.peak_bytes_per_second),
            Cell::share(estimate.share_of_peak),
        ]);
    }
    let mut note = "This is the bandwidth if the median launch read or wrote each of its arrays once. It is too high for a kernel that touches only part of them.".to_owned();
    if estimates.iter().any(|(_, it)| it.share_of_peak > Some(1.0)) {
        note += " One above the peak does that, or finds its data in a cache.";
    }
    if estimates.iter().all(|(_, it)| it.gpu.is_none()) {
        note += " To see the device's peak, name it with `--gpu`; `gpucollect ceilings` measures a new one.";
    }
    document.heading("Estimated bandwidth").table(table.limit(rows_shown));
    document.note(note);
}
