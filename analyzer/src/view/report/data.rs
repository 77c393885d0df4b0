//! Transfers by direction, size and variable, and device memory.

use super::{add_table, optional, place, rate};
use crate::analysis::report::{Allocations, Flow, Report, SizeRow, Transfers, VariableRow};
use crate::render::{Cell, Column, Document, Table};
use crate::summary::{saturating_sum, share, transfer_label};
use crate::trace::{Location, TransferKind};
use crate::units::{bytes, counted, duration};
use crate::view::timeline::topics;

/// Sizes are shown in these classes; JSON has one for each power of two.
const SIZE_CLASSES: [(&str, u64); 6] = [
    ("< 1 KiB", 1 << 10),
    ("< 16 KiB", 1 << 14),
    ("< 256 KiB", 1 << 18),
    ("< 4 MiB", 1 << 22),
    ("< 64 MiB", 1 << 26),
    ("larger", u64::MAX),
];

pub fn add(document: &mut Document, report: &Report) {
    let has_copies = report.transfers.0.iter().any(|(_, of)| of.flow.count.is_some());
    if report.kernels.is_empty() && !has_copies && report.allocations.count.is_none() {
        return;
    }
    let ranks = report.side_by_side;
    document.heading("Transfers and memory");
    add_table(document, direction_table(report));
    add_absences(document, &report.transfers);
    add_table(document, size_table(&report.transfers, ranks));
    add_table(document, variable_table(&report.variables, ranks));
    add_allocations(document, &report.allocations, ranks);
}

fn flow_columns() -> [Column; 4] {
    ["Count".into(), "Bytes".into(), "Time".into(), optional("Bandwidth")]
}

fn flow_cells(flow: &Flow, ranks: u64) -> [Cell; 4] {
    let Flow { count, bytes, total_ns, bytes_per_second } = *flow;
    [
        Cell::count(count).per(ranks),
        Cell::bytes(bytes).per(ranks),
        Cell::duration(total_ns).per(ranks),
        rate(bytes_per_second),
    ]
}

fn direction_table(report: &Report) -> Table {
    let (transfers, ranks) = (&report.transfers, report.side_by_side);
    let last = [optional("Overlapped"), optional("Note")];
    let mut table = Table::new(["Direction".into()].into_iter().chain(flow_columns()).chain(last));
    for (kind, direction) in transfers.0.iter().filter(|(_, of)| of.flow.count > Some(0)) {
        let hidden = direction.hidden_ns.filter(|ns| *ns > 0).zip(direction.flow.total_ns);
        let note = match kind {
            _ if direction.enqueue_only == Some(true) => Cell::text("enqueue only"),
            TransferKind::Map | TransferKind::Unmap => Cell::text("need not move"),
            TransferKind::Peer => Cell::text("part of device to device"),
            _ => Cell::Blank,
        };
        let last = [Cell::share(hidden.and_then(|(hidden, all)| share(hidden, all))), note];
        let label = [Cell::text(transfer_label(*kind))];
        // A direction is one topic only if no variable has a part of it.
        let topic = report
            .variables
            .is_empty()
            .then(|| topics::transfer(*kind, None, &Location::default()));
        table.row_about(
            topic,
            label.into_iter().chain(flow_cells(&direction.flow, ranks)).chain(last),
        );
    }
    table
}

fn add_absences(document: &mut Document, transfers: &Transfers) {
    let directions = |count| {
        let matching = transfers.0.iter().filter(|(_, direction)| direction.flow.count == count);
        matching.map(|(kind, _)| transfer_label(*kind)).collect::<Vec<_>>().join(", ")
    };
    let (none, blind) = (directions(Some(0)), directions(None));
    let mut sentences = Vec::new();
    if !none.is_empty() {
        sentences.push(format!("No copies: {none}."));
    }
    if !blind.is_empty() {
        sentences.push(format!("Copies not observed by this source: {blind}."));
    }
    if !sentences.is_empty() {
        document.note(sentences.join(" "));
    }
}

/// Empty unless some direction has transfers of several classes.
fn size_table(transfers: &Transfers, ranks: u64) -> Table {
    let titles = SIZE_CLASSES.map(|(title, _)| optional(title));
    let empty = Table::new(["Count by size".into()].into_iter().chain(titles));
    let (mut table, mut is_mixed) = (empty.clone(), false);
    let class_of = |row: &SizeRow| SIZE_CLASSES.iter().position(|(_, end)| row.min_bytes < *end);
    for (kind, direction) in &transfers.0 {
        let Some(sizes) = direction.sizes.as_ref().filter(|sizes| !sizes.is_empty()) else {
            continue;
        };
        is_mixed |= sizes.first().map(class_of) != sizes.last().map(class_of);
        let counts = (0..SIZE_CLASSES.len()).map(|class| {
            let within = sizes.iter().filter(|row| class_of(row) == Some(class));
            match saturating_sum(within.filter_map(|row| row.flow.count)) {
                0 => Cell::Blank,
                count => Cell::count(count).per(ranks),
            }
        });
        table.row([Cell::text(transfer_label(*kind))].into_iter().chain(counts));
    }
    if is_mixed { table } else { empty }
}

fn variable_table(variables: &[VariableRow], ranks: u64) -> Table {
    let first = [optional("Variable"), optional("Source"), "Direction".into()];
    let mut table = Table::new(first.into_iter().chain(flow_columns()));
    for row in variables {
        let name = row.name.as_ref().map_or(Cell::Unknown, Cell::kernel);
        let first = [name, place(&row.location), Cell::text(transfer_label(row.kind))];
        let topic = topics::transfer(row.kind, row.name.as_deref(), &row.location);
        table.row_about(topic, first.into_iter().chain(flow_cells(&row.flow, ranks)));
    }
    table.limit(10)
}

fn add_allocations(document: &mut Document, allocations: &Allocations, ranks: u64) {
    let Some(count) = allocations.count.filter(|count| *count > 0) else { return };
    let peak = allocations.peak_bytes.map(|peak| format!("Peak device memory: {}. ", bytes(peak)));
    let size = allocations.bytes.map(|sum| format!(" of {} in all", bytes(sum / ranks)));
    let time = allocations.total_ns.filter(|ns| *ns > 0);
    let time = time.map(|ns| format!("; allocating and releasing took {}", duration(ns / ranks)));
    document.sentence(format!(
        "{}{}{}{}.",
        peak.unwrap_or_default(),
        counted(count.div_ceil(ranks), "allocation", "allocations"),
        size.unwrap_or_default(),
        time.unwrap_or_default()
    ));
    let mut table =
        Table::new([optional("Allocation"), optional("Source"), "Count".into(), "Bytes".into()]);
    let named =
        allocations.sites.iter().filter(|row| row.name.is_some() || row.location.file.is_some());
    for row in named.filter(|row| row.count > 0) {
        let name = Cell::maybe_text(row.name.as_ref());
        table.row_about(
            topics::allocation(row.name.as_deref(), &row.location),
            [
                name,
                place(&row.location),
                Cell::count(row.count).per(ranks),
                Cell::bytes(row.bytes).per(ranks),
            ],
        );
    }
    document.html_only(|page| add_table(page, table));
}
