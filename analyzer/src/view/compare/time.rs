//! Tables about whole runs: where the time goes, and what is transferred.

use crate::analysis::compare::{Basis, Breakdown, Comparison, Gap, Overview, Traffic, listed};
use crate::render::{Cell, Column, Document, Table};
use crate::summary::{Activity, source_line, transfer_label};
use crate::view::timeline::topics;

/// The page shows this many of each variant's transfers by variable and line.
pub const MOST_SITES: usize = 50;
/// An activity below this share of every variant's time gets no line.
const NEGLIGIBLE_SHARE: f64 = 0.0005;
/// A gap is coloured from this share of the baseline's time.
const COLOURED_SHARE: f64 = 0.02;

/// One table for each measure of time on which some variant is set against the baseline.
pub fn breakdown(document: &mut Document, comparison: &Comparison) {
    let all = || comparison.variants[1..].iter().zip(comparison.gaps.values());
    let tables = [Basis::Wall, Basis::KernelsAndTransfers].into_iter().filter_map(|basis| {
        let others: Vec<_> = all().filter(|(_, gap)| gap.basis == Some(basis)).collect();
        (!others.is_empty()).then(|| activities(comparison, basis, &others))
    });
    for (index, table) in tables.enumerate() {
        if index == 0 {
            document.heading("Where the time goes");
        }
        document.table(table);
    }
    let untimed = comparison.variants.iter().filter(|variant| variant.totals.wall_ns.is_none());
    let untimed: Vec<_> = untimed.map(|variant| variant.label.clone()).collect();
    if !untimed.is_empty() {
        document.note(format!(
            "There is no wall time for {}, so time on the host is left out.",
            listed(&untimed)
        ));
    }
}

fn activities(comparison: &Comparison, basis: Basis, others: &[(&Overview, &Gap)]) -> Table {
    let (baseline, before) = (&comparison.variants[0], others[0].1.sides[0]);
    let mut columns = vec![Column::from(""), baseline.label.as_str().into()];
    for (variant, _) in others {
        columns.extend([variant.label.as_str().into(), Column::from("Gap").optional()]);
    }
    let mut table = Table::new(columns);
    let time = |ns: Option<i64>| Cell::duration(ns.map(i64::unsigned_abs));
    for activity in Activity::ALL {
        let is_negligible = |side: &Breakdown| {
            let [part, whole] =
                [side.get(activity), side.total_ns()].map(|ns| ns.unwrap_or(0) as f64);
            part <= NEGLIGIBLE_SHARE * whole
        };
        if others.iter().flat_map(|(_, gap)| &gap.sides).all(is_negligible) {
            continue;
        }
        let unseen = |variant: &Overview, side: &Breakdown| {
            let count = match activity {
                Activity::Transfers => variant.copies.count,
                Activity::Allocations => variant.allocations,
                _ => return false,
            };
            count.is_none() && side.get(activity) == Some(0)
        };
        let cell = |variant, side: &Breakdown| match unseen(variant, side) {
            true => Cell::text("not observed"),
            false => time(side.get(activity)),
        };
        let mut cells = vec![Cell::text(activity.label()), cell(baseline, &before)];
        for (variant, Gap { sides: [_, after], breakdown, .. }) in others {
            let known = !(unseen(baseline, &before) && unseen(variant, after));
            cells.extend([
                cell(variant, after),
                change(breakdown.get(activity).filter(|_| known), comparison),
            ]);
        }
        table.row(cells);
    }
    let total = Cell::text(if basis == Basis::Wall { "wall time" } else { "together" });
    let gaps = others
        .iter()
        .flat_map(|(_, gap)| [time(gap.sides[1].total_ns()), change(gap.total_ns, comparison)]);
    table.row([total, time(before.total_ns())].into_iter().chain(gaps));
    table
}

pub fn change(ns: Option<i64>, comparison: &Comparison) -> Cell {
    let whole_ns = comparison.variants[0].breakdown.total_ns().unwrap_or(0);
    match ns.filter(|ns| ns.abs() as f64 > COLOURED_SHARE * whole_ns as f64) {
        Some(1..) => Cell::duration_change(ns).bad(),
        Some(_) => Cell::duration_change(ns).good(),
        None => Cell::duration_change(ns),
    }
}

pub fn directions(variant: &Overview) -> [(&'static str, Traffic); 3] {
    let transfers = &variant.transfers;
    [("to device", transfers.h2d), ("to host", transfers.d2h), ("device to device", transfers.d2d)]
}

pub fn transfers(document: &mut Document, comparison: &Comparison) {
    let (observed, unobserved): (Vec<_>, Vec<_>) =
        comparison.variants.iter().partition(|of| of.copies.count.is_some());
    let mut table = Table::new(["Direction", "Variant", "Copies", "Size", "Time"]);
    for direction in 0..3 {
        let all = || observed.iter().map(|variant| (variant, directions(variant)[direction]));
        if all().all(|(_, (_, traffic))| traffic.count.unwrap_or(0) == 0) {
            continue;
        }
        for (variant, (name, traffic)) in all() {
            let figures = match traffic.count {
                Some(_) => figures(&traffic, variant.side_by_side),
                None => [Cell::text("not observed"), Cell::Blank, Cell::Blank],
            };
            table.row([Cell::text(name), Cell::text(&variant.label)].into_iter().chain(figures));
        }
    }
    if !table.is_empty() {
        document.heading("Transfers").table(table);
        if !unobserved.is_empty() {
            let labels: Vec<_> = unobserved.iter().map(|variant| variant.label.clone()).collect();
            document.note(format!("Transfers of {} were not observed.", listed(&labels)));
        }
    }
}

fn figures(traffic: &Traffic, ranks: u64) -> [Cell; 3] {
    [Cell::count(traffic.count), Cell::bytes(traffic.bytes), Cell::duration(traffic.total_ns)]
        .map(|sum| sum.per(ranks))
}

pub fn transfer_sites(page: &mut Document, comparison: &Comparison) {
    let mut table = Table::new(["Variant", "Variable", "Line", "Kind", "Count", "Size", "Time"]);
    for variant in &comparison.variants {
        let named = variant
            .transfer_sites
            .iter()
            .filter(|site| site.variable.is_some() || site.location.file.is_some());
        for site in named.take(MOST_SITES) {
            let names = [
                Cell::text(&variant.label),
                Cell::maybe_text(site.variable.as_ref()),
                Cell::maybe_text(source_line(&site.location)),
                Cell::text(transfer_label(site.kind)),
            ];
            let topic = topics::transfer(site.kind, site.variable.as_deref(), &site.location);
            table.row_about(
                topic,
                names.into_iter().chain(figures(&site.traffic, variant.side_by_side)),
            );
        }
    }
    if !table.is_empty() {
        page.subheading("By variable").table(table);
    }
}
