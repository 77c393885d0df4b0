//! The longest idle gaps of devices and waits of the host, each a link to its timeline.

use std::cmp::Reverse;

use crate::analysis::timelines::Timelines;
use crate::names::shorten;
use crate::render::{Cell, Column, Table, TimelineSpan};
use crate::summary::{Activity, Load, Operation, Partition, share, source_line};
use crate::units;

const WAITS_SHOWN: usize = 5;
/// Goes below these tables if a timeline lacks extremes.
pub const ONLY_DRAWN: &str =
    "Longer ones may lie in merged slices, or in processes that are not drawn.";

fn optional(title: &str) -> Column {
    Column::from(title).optional()
}

/// `runs` are the page's timelines in order, each with its label if there are several.
pub fn gap_table(runs: &[(Option<&str>, &Timelines)]) -> Table {
    let first = [optional("Variant"), optional("Device"), "Idle".into(), "From".into()];
    let last = ["Meanwhile".into(), optional("In region"), "After".into(), "Before".into()];
    let mut table = Table::new(first.into_iter().chain(last)).searchable();
    for (timeline, &(label, run)) in runs.iter().enumerate() {
        let mut gaps = Vec::from_iter(run.drawn.iter().flat_map(|process| &process.gaps));
        gaps.sort_by_key(|(_, gap)| Reverse(gap.during.total_ns()));
        for (device, gap) in gaps.into_iter().take(Load::GAPS_KEPT) {
            let (start_ns, idle_ns) = (gap.start_ns, gap.during.total_ns());
            let span =
                TimelineSpan { timeline, start_ns, end_ns: start_ns.saturating_add(idle_ns) };
            let longest = gap.longest.as_ref().map(Operation::label);
            table.row([
                Cell::maybe_text(label),
                Cell::maybe_text(device.as_ref()),
                Cell::duration(idle_ns).leading_to(span),
                Cell::duration(start_ns),
                Cell::text(meanwhile(gap.during, longest.as_deref(), gap.function.as_deref())),
                Cell::maybe_text(gap.region.as_ref()),
                Cell::kernel(gap.after.label()),
                Cell::kernel(gap.before.label()),
            ]);
        }
    }
    table
}

/// "93% allocations: cudaMalloc"
pub fn meanwhile(during: Partition, longest_call: Option<&str>, function: Option<&str>) -> String {
    let chief = during.parts().max_by_key(|(_, ns)| *ns);
    let (activity, ns) = chief.unwrap_or((Activity::HostCode, 0));
    let of_gap = units::share(share(ns, during.total_ns()).unwrap_or(0.0));
    let name = longest_call.filter(|_| activity != Activity::HostCode).or(function);
    let name = name.map(|name| format!(": {}", shorten(name, 28)));
    format!("{of_gap} {}{}", activity.label(), name.unwrap_or_default())
}

/// `runs` are as for `gap_table`.
pub fn wait_table(runs: &[(Option<&str>, &Timelines)]) -> Table {
    let first = [optional("Variant"), optional("Process"), "Wait".into(), "From".into()];
    let mut table =
        Table::new(first.into_iter().chain(["In".into(), optional("Source")])).searchable();
    for (timeline, &(label, run)) in runs.iter().enumerate() {
        for (process, slice) in run.longest_waits(WAITS_SHOWN) {
            let call = &process.timeline.operations[slice.operation];
            let span = TimelineSpan { timeline, start_ns: slice.start_ns, end_ns: slice.end_ns };
            table.row([
                Cell::maybe_text(label),
                Cell::maybe_text(process.label.as_ref()),
                Cell::duration(slice.total_ns).leading_to(span),
                Cell::duration(slice.start_ns),
                Cell::kernel(call.label()),
                Cell::maybe_text(source_line(&call.site().location)),
            ]);
        }
    }
    table
}
