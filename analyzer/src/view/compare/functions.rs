//! Host functions side by side, what became of them on a device, and differential flame graphs.

use super::time::change;
use crate::analysis::compare::{Comparison, FunctionRow, Overview};
use crate::analysis::flame::ON_DEVICE;
use crate::render::chart::Flame;
use crate::render::{Cell, Column, Document, Table};
use crate::summary::source_line;
use crate::view::timeline::topics;

const BRIEF_ROWS: usize = 6;
/// Less is a handful of samples.
const SHORTEST_NS: u64 = 10_000_000;
const MOST_FLAMES: usize = 4;

pub fn add(document: &mut Document, comparison: &Comparison) {
    let Some(functions) = &comparison.host_functions else { return };
    for (heading, table) in [
        ("From the host to a device", ports(comparison)),
        ("Host functions", times(comparison, functions)),
    ] {
        if !table.is_empty() {
            document.heading(heading).table(table);
        }
    }
    let per_rank = |of: &Overview| {
        of.flame.iter().map(|(stack, ns)| (stack.clone(), ns / of.side_by_side)).collect()
    };
    for variant in comparison.variants[1..].iter().take(MOST_FLAMES) {
        document.chart(Flame {
            title: format!("Flame graph of {}, against {}", variant.label, comparison.baseline),
            stacks: per_rank(variant),
            baseline: Some(per_rank(&comparison.variants[0])),
            marked: ON_DEVICE,
        });
    }
}

fn ports(comparison: &Comparison) -> Table {
    let optional = |title| Column::from(title).optional();
    let mut table = Table::new([
        "Function".into(),
        "On the host".into(),
        optional("Port"),
        "As a kernel".into(),
        optional("Its copies"),
    ]);
    for port in &comparison.ports {
        table.row([
            Cell::kernel(&port.name),
            Cell::duration(port.host_ns),
            Cell::maybe_text((comparison.variants.len() > 2).then_some(&port.device_variant)),
            Cell::duration(port.kernel_ns),
            Cell::duration(port.transfer_ns),
        ]);
    }
    table.limit(BRIEF_ROWS)
}

fn times(comparison: &Comparison, functions: &[FunctionRow]) -> Table {
    let (baseline, others) = (&comparison.baseline, &comparison.variants[1..]);
    let mut columns = vec![
        Column::from("Function"),
        Column::from("Hottest line").optional(),
        baseline.as_str().into(),
    ];
    for variant in others {
        columns.extend([
            variant.label.as_str().into(),
            "Gap".into(),
            Column::from("Ratio").optional(),
        ]);
    }
    let is_sampled =
        |at: usize| comparison.variants[at].breakdown.get(crate::summary::Activity::Io).is_some();
    let mut table = Table::new(columns).limit(BRIEF_ROWS);
    for row in
        functions.iter().filter(|row| row.members.values().any(|it| it.per_rank_ns >= SHORTEST_NS))
    {
        let cell = |at: usize| match row.members.get(&comparison.variants[at].label) {
            None if is_sampled(at) => Cell::Blank,
            member => Cell::duration(member.map(|it| it.per_rank_ns)),
        };
        let line = row.members.values().rev().find_map(|it| source_line(&it.location));
        let mut cells = vec![Cell::kernel(&row.name), Cell::maybe_text(line), cell(0)];
        for (at, Overview { label, .. }) in (1..).zip(others) {
            let ratio = row.members.get(label).and_then(|it| {
                it.ratio.ratio.map(|value| Cell::ratio_within(value, it.ratio.interval))
            });
            let gap = (is_sampled(0) && is_sampled(at)).then(|| row.lost_ns(baseline, label));
            cells.extend([cell(at), change(gap, comparison), ratio.unwrap_or(Cell::Blank)]);
        }
        table.row_about(topics::function(&row.name), cells);
    }
    table
}
