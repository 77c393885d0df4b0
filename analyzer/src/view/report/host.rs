//! Host calls, named regions and processes.

use std::cmp::Reverse;

use super::{add_section, optional, place};
use crate::analysis::report::{CallRow, ProcessLine, RegionRow, Report, Times};
use crate::render::{Cell, Column, Document, Table};
use crate::trace::CallKind;
use crate::view::timeline::topics;

pub fn add(document: &mut Document, report: &Report) {
    add_section(document, "Host calls", call_table(&report.calls, report.side_by_side));
    if !report.calls.is_empty() {
        document.note("A call's time includes the kernels, copies and calls that it waits for.");
    }
    add_section(document, "Regions", region_table(&report.regions, report.side_by_side));
    let longest_ns = report.regions.iter().filter_map(|row| row.times.total_ns).max();
    if longest_ns
        .zip(report.totals.wall_ns)
        .is_some_and(|(ns, wall)| ns / report.side_by_side > wall)
    {
        document.note("A region's total adds up its threads, and so can exceed the wall time.");
    }
    if report.processes > report.ranks.as_ref().map_or(1, |ranks| ranks.traced) {
        add_section(document, "Processes", process_table(&report.process_list));
    }
}

fn time_columns() -> [Column; 4] {
    ["Count".into(), "Total".into(), optional("Median"), optional("Max")]
}

fn time_cells(times: &Times, ranks: u64) -> [Cell; 4] {
    let Times { count, total_ns, median_ns, max_ns } = *times;
    [
        Cell::count(count).per(ranks),
        Cell::duration(total_ns).per(ranks),
        Cell::duration(median_ns),
        Cell::duration(max_ns),
    ]
}

fn call_table(calls: &[CallRow], ranks: u64) -> Table {
    let first = ["Call".into(), optional("Source"), optional("For")];
    let mut table = Table::new(first.into_iter().chain(time_columns()));
    for row in calls {
        let purpose = match row.kind {
            CallKind::Other => Cell::Blank,
            CallKind::Launch => Cell::text("launching"),
            CallKind::Wait => Cell::text("waiting"),
            CallKind::Transfer => Cell::text("transfers"),
            CallKind::Allocation => Cell::text("allocations"),
            CallKind::Compile => Cell::text("compilation"),
            CallKind::Startup => Cell::text("start-up"),
            CallKind::Mpi => Cell::text("MPI"),
        };
        let first = [Cell::maybe_text(row.name.as_ref()), place(&row.location), purpose];
        table.row_about(
            topics::call(row.name.as_deref(), &row.location),
            first.into_iter().chain(time_cells(&row.times, ranks)),
        );
    }
    table.limit(8)
}

fn region_table(regions: &[RegionRow], ranks: u64) -> Table {
    let mut table = Table::new(["Region".into()].into_iter().chain(time_columns()));
    for row in regions {
        table.row_about(
            topics::region(&row.name),
            [Cell::text(&row.name)].into_iter().chain(time_cells(&row.times, ranks)),
        );
    }
    table.limit(10)
}

/// The most kernel time first, so that a cut table keeps those that matter.
fn process_table(processes: &[ProcessLine]) -> Table {
    let titles = ["Process", "Host", "Launches", "Kernels", "Transfers", "Wall", "Busy", "Note"];
    let mut table = Table::new(titles.map(optional));
    let (count, mut processes) = (processes.len(), Vec::from_iter(processes));
    processes.sort_by_key(|row| Reverse(row.kernel_ns));
    for row in processes {
        table.row([
            Cell::text(&row.label),
            Cell::maybe_text(row.host.as_ref()),
            Cell::count(row.launches),
            Cell::duration(row.kernel_ns),
            Cell::duration(row.transfer_ns),
            Cell::duration(row.wall_ns),
            Cell::share(row.utilization),
            match (row.exit_status, row.signal) {
                (Some(status @ 1..), _) => Cell::text(format!("exit status {status}")).bad(),
                (_, Some(signal)) => Cell::text(format!("signal {signal}")).bad(),
                _ if row.complete && row.dropped == 0 => Cell::Blank,
                _ => Cell::text("incomplete"),
            },
        ]);
    }
    table.limit(super::rows_shown(count))
}
