//! MPI: its calls, who waits for whom, who sends to whom, and the efficiencies.

use std::collections::BTreeSet;

use super::{add_table, optional, place};
use crate::analysis::mpi::{Efficiency, Mpi, WaitKind};
use crate::analysis::report::Report;
use crate::render::chart::HeatMap;
use crate::render::{Cell, Document, Table};
use crate::trace::Location;
use crate::units::{self, Unit, duration};
use crate::view::timeline::topics;

const ROWS_SHOWN: usize = 8;
/// A wait gets a line from this part of all waiting.
const LEAST_WAIT_DIVISOR: u64 = 100;

pub fn add(document: &mut Document, report: &Report) {
    let Some(mpi) = report.mpi.as_ref().filter(|mpi| !mpi.calls.is_empty()) else { return };
    let ranks = report.side_by_side;
    document.heading("MPI");
    if let Some((waiting_ns, moving_ns)) = mpi.waiting_ns.zip(mpi.moving_ns) {
        let about = if mpi.waits_are_estimated { "about " } else { "" };
        document.sentence(format!(
            "In messages and collectives, the mean rank spends {about}{} waiting for others and {} moving data.",
            duration(waiting_ns / ranks),
            duration(moving_ns / ranks)
        ));
    }
    if report.ranks.as_ref().is_some_and(|ranks| !ranks.missing.is_empty()) {
        document.note("Waits for ranks that have no trace are not counted as waits.");
    }
    document.table(site_table(mpi, ranks));
    add_table(document, wait_table(mpi));
    add_traffic(document, mpi);
    add_table(document, efficiency_table(&report.efficiency));
}

fn source(location: &Location) -> Cell {
    match location.file {
        Some(_) => place(location),
        None => location.function.as_ref().map_or(Cell::Unknown, Cell::kernel),
    }
}

fn site_table(mpi: &Mpi, ranks: u64) -> Table {
    let first =
        ["Call".into(), optional("Source"), "Count".into(), optional("Sent"), "Total".into()];
    let mut table =
        Table::new(first.into_iter().chain([optional("Waiting"), optional("On device")]));
    for row in &mpi.sites {
        let if_any = |sum: Option<u64>, cell: fn(Option<u64>) -> Cell| match sum {
            Some(0) => Cell::Blank,
            _ => cell(sum).per(ranks),
        };
        table.row_about(
            topics::call(Some(&row.call.name), &row.location),
            [
                Cell::text(&row.call.name),
                source(&row.location),
                Cell::count(row.call.count).per(ranks),
                if_any(row.call.bytes_sent, Cell::bytes),
                Cell::duration(row.call.total_ns).per(ranks),
                row.waiting_ns.map_or(Cell::Blank, |ns| Cell::duration(ns).per(ranks)),
                if_any(Some(row.call.device_buffers), Cell::count),
            ],
        );
    }
    table.limit(ROWS_SHOWN)
}

fn wait_table(mpi: &Mpi) -> Table {
    let mut table = Table::new([
        "Who waits".into(),
        "For".into(),
        "In".into(),
        optional("Source"),
        "Longest".into(),
        "In all".into(),
    ])
    .searchable();
    let least_ns = mpi.waiting_ns.unwrap_or(0) / LEAST_WAIT_DIVISOR;
    for row in mpi.waits.iter().filter(|row| row.total_ns > least_ns) {
        let others = (row.waiting_ranks > 1)
            .then(|| format!(" and {} more", units::count(row.waiting_ranks as u64 - 1)));
        let late = match row.kind {
            WaitKind::LateSender => "to send",
            WaitKind::LateReceiver => "to receive",
            WaitKind::LateCollective => "to join",
        };
        let cause = row.caused_by_rank.map_or("others".into(), |rank| format!("rank {rank}"));
        table.row([
            Cell::text(format!("rank {}{}", row.longest_rank, others.unwrap_or_default())),
            Cell::text(format!("{cause} {late}")),
            Cell::text(row.call.as_deref().unwrap_or("other calls")),
            source(&row.location),
            Cell::duration(row.longest_ns),
            Cell::duration(row.total_ns),
        ]);
    }
    table.limit(ROWS_SHOWN)
}

fn add_traffic(document: &mut Document, mpi: &Mpi) {
    let name = |first: u32| match mpi.ranks_per_group {
        1 => format!("rank {first}"),
        size => format!("ranks {first}–{}", first.saturating_add(size - 1)),
    };
    let mut table = Table::new(["From", "To", "Messages", "Size"]);
    for row in &mpi.traffic {
        let [from, to] =
            [row.from_rank, row.to_rank].map(|first| Cell::Figure(name(first), first.into()));
        table.row([from, to, Cell::count(row.traffic.messages), Cell::bytes(row.traffic.bytes)]);
    }
    add_table(document, table.limit(ROWS_SHOWN / 2));
    let groups =
        BTreeSet::from_iter(mpi.traffic.iter().flat_map(|row| [row.from_rank, row.to_rank]));
    // Another profiler's files may not say how many ranks there are, and so are not grouped.
    let groups = Vec::from_iter(groups.into_iter().take(64));
    let mut values = vec![vec![Some(0.0); groups.len()]; groups.len()];
    for row in &mpi.traffic {
        if let [Ok(from), Ok(to)] = [row.from_rank, row.to_rank].map(|it| groups.binary_search(&it))
        {
            values[from][to] = Some(row.traffic.bytes as f64);
        }
    }
    if !groups.is_empty() {
        document.chart(HeatMap {
            title: "Who sends how much to whom, collectives aside".into(),
            unit: Unit::Bytes,
            range: None,
            rows: groups.iter().map(|&first| format!("from {}", name(first))).collect(),
            columns: groups.iter().map(|&first| format!("to {first}")).collect(),
            values,
        });
    }
}

fn efficiency_table(efficiency: &Efficiency) -> Table {
    let meanings = [
        "the mean rank's time outside MPI: the next two multiplied",
        "that time, against the busiest rank's",
        "the busiest rank's time outside MPI",
        "the time outside MPI in which the host does not wait for a device",
        "the mean device's kernel time, against the busiest one's",
        "kernels, against kernels and copies",
        "the time in which the busiest device has work",
    ];
    let mut table = Table::new(["Efficiency", "Share", "Of"]);
    for ((name, value), meaning) in efficiency.named().into_iter().zip(meanings) {
        if value.is_some() {
            table.row([Cell::text(name), Cell::share(value), Cell::text(meaning)]);
        }
    }
    table
}
