//! Kernel time by function and by file.

use super::time::change;
use crate::analysis::compare::{Comparison, Total};
use crate::render::{Cell, Column, Document, Table, Topic};

const BRIEF_ROWS: usize = 10;

pub fn add(document: &mut Document, comparison: &Comparison) {
    // Text has the files only where they say more than the functions do.
    let has_functions = add_totals(document, comparison, "Function", &comparison.functions);
    let files = |page: &mut Document| _ = add_totals(page, comparison, "File", &comparison.files);
    match has_functions && comparison.files.len() * 2 > comparison.functions.len() {
        true => _ = document.html_only(files),
        false => files(document),
    }
}

/// Unless they would repeat the kernels' own table, or the sum of all.
fn add_totals(
    document: &mut Document,
    comparison: &Comparison,
    title: &str,
    totals: &[Total],
) -> bool {
    let kernels = |total: &Total| total.members.values().map(|sum| sum.kernels).max().unwrap_or(0);
    if totals.len() < 2 || totals.iter().all(|total| kernels(total) < 2) {
        return false;
    }
    let (baseline, others) = (&comparison.baseline, &comparison.variants[1..]);
    let mut columns = vec![Column::from(title), "Kernels".into(), baseline.as_str().into()];
    for variant in others {
        columns.extend([
            variant.label.as_str().into(),
            "Gap".into(),
            Column::from("Ratio").optional(),
        ]);
    }
    let mut table = Table::new(columns).limit(BRIEF_ROWS);
    for total in totals {
        let time = |label: &str| total.members.get(label).map(|sum| sum.per_rank_ns);
        let cell = |label| time(label).map_or(Cell::Blank, Cell::duration);
        let mut cells =
            vec![Cell::kernel(&total.name), Cell::count(kernels(total) as u64), cell(baseline)];
        for label in others.iter().map(|variant| &variant.label) {
            let [own, other] = [label, baseline].map(|label| time(label).unwrap_or(Some(0)));
            let gap = own.zip(other).and_then(|(own, other)| own.checked_signed_diff(other));
            let ratio = total.members.get(label).and_then(|sum| sum.ratio);
            cells.extend([
                cell(label),
                change(gap, comparison),
                ratio.map_or(Cell::Blank, Cell::ratio),
            ]);
        }
        table.row_about(Topic::new("sum", &total.name), cells);
    }
    document.heading(format!("Kernel time by {}", title.to_lowercase())).table(table);
    true
}
