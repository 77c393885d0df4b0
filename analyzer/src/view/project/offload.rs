//! The gain from moving regions off the CPU.

use super::{SHOWN_KERNELS, per_rank, range, speedup};
use crate::analysis::offload_gain::Verdict;
use crate::analysis::projection::{Projection, Target};
use crate::render::{Cell, Column, Document, Table};
use crate::units;
use crate::view::roofline::bound_name;

pub fn verdict(target: &Target) -> Option<String> {
    let offload = target.offload.as_ref()?;
    let (low, high) = (units::ratio(offload.speedup_low), units::ratio(offload.speedup_high));
    let gain = match offload.speedup {
        _ if offload.speedup_high <= 1.0 => {
            "gains nothing: launches and transfers cost more".into()
        }
        Some(speedup) => {
            format!("would speed the run up by {} ({low} to {high})", units::ratio(speedup))
        }
        None => format!("would speed the run up by between {low} and {high}; these are bounds"),
    };
    Some(format!(
        "Regions on the CPU take {} of {}. Offloading to {} {gain}.",
        units::share(offload.share),
        units::duration(offload.source_ns),
        target.gpu,
    ))
}

pub fn section(document: &mut Document, projection: &Projection, target: &Target) {
    let Some(offload) = &target.offload else { return };
    let mean = |ns: u64| projection.averaging.apply(ns);
    let mut table = Table::new([
        Column::from("Region"),
        Column::from("CPU"),
        Column::from("GPU").optional(),
        Column::from("Range or bounds"),
        Column::from("Execution").optional().detail(),
        Column::from("Transfers").optional().detail(),
        Column::from("Launches").detail(),
        Column::from("Limit").optional(),
        Column::from("Worth it"),
    ])
    .limit(SHOWN_KERNELS);
    for kernel in &target.kernels {
        let Some(gain) = &kernel.offload else { continue };
        let at_most = speedup(kernel, kernel.times.low_ns).map(units::ratio).unwrap_or_default();
        let times = kernel.times.averaged(projection.averaging);
        table.row([
            Cell::kernel(&kernel.name),
            Cell::duration(mean(gain.cpu_ns)),
            Cell::duration(times.total_ns),
            Cell::maybe_text(range(&times)),
            Cell::duration(gain.execution_ns.map(mean)),
            Cell::duration(gain.transfer_ns.map(mean)),
            Cell::duration(mean(gain.launch_ns)),
            Cell::maybe_text(kernel.bound.map(bound_name)),
            match gain.verdict {
                Verdict::WorthIt => Cell::text("yes").good(),
                Verdict::Uncertain => Cell::text(format!("at most {at_most}")),
                Verdict::NotWorthIt => Cell::text("no").bad(),
            },
        ]);
    }
    document
        .heading(format!("From the CPU to {}{}", target.gpu, per_rank(projection)))
        .table(table);
    if let Some(ns) = offload.shared_transfer_ns.map(mean) {
        document.sentence(format!("Copies between regions add {}.", units::duration(ns)));
    }
    document.note(
        "The total follows Amdahl's law, and leaves on the CPU each region that is faster there.",
    );
}
