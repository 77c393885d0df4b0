//! Tables about kernels: times and geometry.

use super::time::change;
use crate::analysis::compare::{Comparison, Measure, Member, Row, STEADY_FACTOR};
use crate::analysis::matching::MatchBasis;
use crate::render::{Cell, Column, Document, Table, Topic};
use crate::stats::Verdict;
use crate::trace::{Resource, Timing};

/// Text and Markdown show this many kernels in a table.
const BRIEF_ROWS: usize = 12;

/// The rows in which the baseline or `label` has a kernel, by the size of the gap.
pub fn rows_of<'a>(comparison: &'a Comparison, label: &str) -> Vec<&'a Row> {
    let baseline = &comparison.baseline;
    let mut rows: Vec<_> = comparison.kernels.iter().collect();
    rows.retain(|row| row.members.get(baseline).or(row.members.get(label)).is_some());
    rows.sort_by_key(|row| std::cmp::Reverse(row.lost_ns(baseline, label).map(i64::abs)));
    rows
}

pub fn times(document: &mut Document, comparison: &Comparison) {
    let baseline = &comparison.baseline;
    for variant in &comparison.variants[1..] {
        let label = &variant.label;
        let rows = rows_of(comparison, label);
        let columns = [
            "Kernel".into(),
            baseline.as_str().into(),
            label.as_str().into(),
            "Gap".into(),
            "Ratio".into(),
            Column::from("Verdict").optional(),
            Column::from("Steady").optional(),
            Column::from("Matched by"),
        ];
        let mut table = Table::new(columns).limit(BRIEF_ROWS);
        let mut any_steady = false;
        for row in &rows {
            let time = |label| {
                row.members.get(label).map_or(Cell::Blank, |of| Cell::duration(of.per_rank_ns))
            };
            let own = row.pair(baseline, label).map(|[_, own]| own);
            let steady = own.and_then(steady_ratio);
            any_steady |= steady.is_some();
            table.row([
                Cell::kernel(&row.label),
                time(baseline),
                time(label),
                change(row.lost_ns(baseline, label), comparison),
                own.map_or(Cell::Blank, |own| {
                    Cell::ratio_within(own.ratio.ratio, own.ratio.interval)
                }),
                own.filter(|own| own.ratio.interval.is_some())
                    .map_or(Cell::Blank, |own| verdict(own.ratio.verdict)),
                steady.map_or(Cell::Blank, Cell::ratio),
                Cell::text(match own.map(|own| &own.basis) {
                    Some(MatchBasis { matched_by: Some(clues), doubtful: true }) => {
                        format!("{clues} (?)")
                    }
                    Some(MatchBasis { matched_by: Some(clues), .. }) => clues.clone(),
                    _ => "no partner".into(),
                }),
            ]);
        }
        if table.is_empty() {
            continue;
        }
        document.heading(format!("Kernels: {label} against {baseline}")).table(table);
        if any_steady {
            document.note("Steady is the ratio without warm-up, where that changes it.");
        }
    }
    if comparison.kernels.iter().any(|row| row.basis.doubtful) {
        document.note("(?) marks a doubtful match. To change one, use `--write-map FILE`, edit, then `--map FILE`.");
    }
}

fn steady_ratio(member: &Member) -> Option<f64> {
    let whole = member.ratio.ratio?;
    member.steady_ratio.filter(|steady| (steady / whole).max(whole / steady) > STEADY_FACTOR)
}

fn verdict(verdict: Verdict) -> Cell {
    let cell = Cell::text(verdict.word());
    match verdict {
        Verdict::Slower => cell.bad(),
        Verdict::Faster => cell.good(),
        Verdict::Same | Verdict::Unknown => cell,
    }
}

pub fn geometry(document: &mut Document, comparison: &Comparison) {
    let optional = |title| Column::from(title).optional();
    let mut table = Table::new([
        "Kernel".into(),
        "Variant".into(),
        "Launches".into(),
        optional("Median"),
        optional("Gangs"),
        optional("Workers"),
        optional("Vector"),
        optional("Granted"),
        optional("Registers"),
        optional("Occupancy"),
        optional("Shared").detail(),
        optional("Stack and spills").detail(),
        optional("Clock").detail(),
    ]);
    let mut rows: Vec<_> = comparison.kernels.iter().collect();
    rows.sort_by_key(|row| {
        std::cmp::Reverse(row.members.values().map(|member| member.total_ns).max())
    });
    let any_by_host =
        rows.iter().flat_map(|row| row.members.values()).any(|it| it.timing == Timing::Host);
    for (row, (label, member)) in
        rows.iter().flat_map(|row| row.members.iter().map(move |it| (row, it)))
    {
        let geometry = member.setup.geometry;
        let measure =
            |measure: Measure| Cell::real(member.measures.get(&measure).copied(), measure.unit());
        table.row_about(
            Topic::kernel(&row.label),
            [
                Cell::kernel(member.label()),
                Cell::text(label),
                Cell::count(member.launches).per(member.ranks),
                Cell::duration(member.median_ns),
                Cell::count(geometry.size.gangs),
                Cell::count(geometry.size.workers.map(u64::from)),
                Cell::count(geometry.size.vector.map(u64::from)),
                crate::view::report::granted(geometry),
                measure(Measure::Resource(Resource::Registers)),
                measure(Measure::Occupancy),
                measure(Measure::Resource(Resource::SharedBytes)),
                measure(Measure::Resource(Resource::PrivateBytes)),
                match member.timing {
                    Timing::Host => Cell::text("host"),
                    _ if any_by_host => Cell::text("device"),
                    _ => Cell::Blank,
                },
            ],
        );
    }
    let brief = rows
        .iter()
        .take(BRIEF_ROWS * 2 / comparison.variants.len() + 1)
        .map(|row| row.members.len());
    if !table.is_empty() {
        document.heading("Launches and geometry").table(table.limit(brief.sum()));
    }
    if rows.iter().flat_map(|row| row.members.values()).any(|member| member.names.len() > 1) {
        document.note("+1 means that one more kernel counts in that line, such as a reduction's second stage.");
    }
}

/// For CSV: a line for each variant of each row.
pub fn long_form(comparison: &Comparison) -> Table {
    let mut table = Table::new([
        "kernel",
        "variant",
        "raw_names",
        "matched_by",
        "doubtful",
        "launches",
        "total_ns",
        "median_ns",
        "warmup_ns",
        "ratio",
        "ratio_low",
        "ratio_high",
        "steady_ratio",
        "verdict",
        "gangs",
        "workers",
        "vector",
        "per_rank_ns",
    ]);
    for row in &comparison.kernels {
        for (label, member) in &row.members {
            let size = member.setup.geometry.size;
            let [low, high] =
                [0, 1].map(|end| Cell::ratio(member.ratio.interval.map(|ends| ends[end])));
            table.row([
                Cell::kernel(&row.name),
                Cell::text(label),
                Cell::text(member.raw_names.join(" | ")),
                Cell::maybe_text(member.basis.matched_by.as_ref()),
                Cell::text(member.basis.doubtful.to_string()),
                Cell::count(member.launches),
                Cell::duration(member.total_ns),
                Cell::duration(member.median_ns),
                Cell::duration(member.warmup_ns),
                Cell::ratio(member.ratio.ratio),
                low,
                high,
                Cell::ratio(member.steady_ratio),
                Cell::text(member.ratio.verdict.word()),
                Cell::count(size.gangs),
                Cell::count(size.workers.map(u64::from)),
                Cell::count(size.vector.map(u64::from)),
                Cell::duration(member.per_rank_ns),
            ]);
        }
    }
    table
}
