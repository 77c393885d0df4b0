//! The table of what differs between a slower kernel and its partner.

use super::kernels::rows_of;
use crate::analysis::compare::{Comparison, Difference};
use crate::render::{Cell, Column, Document, Table};
use crate::stats::SINGLE_RUN_NOISE;
use crate::units::duration;

/// What differs is listed for this many kernels of a variant, if one takes this many times as long.
const EXPLAINED_ROWS: usize = 5;
const EXPLAINED_FACTOR: f64 = 1.05;
const DIFFERENCES_SHOWN: usize = 4;

/// A kernel's gap is explained from this share of all kernel time.
const EXPLAINED_SHARE: f64 = 0.01;

pub fn table(document: &mut Document, comparison: &Comparison) {
    let baseline = &comparison.baseline;
    let than = Column::from("Than").optional();
    let mut table = Table::new([
        "Kernel".into(),
        "Slower".into(),
        than,
        "By".into(),
        "Slower against faster".into(),
    ]);
    let (mut any_unproven, mut any_unexplained) = (false, false);
    for variant in &comparison.variants[1..] {
        let label = &variant.label;
        let all_ns = [variant, &comparison.variants[0]]
            .map(|of| of.totals.kernel_ns.unwrap_or(0) / of.side_by_side);
        let all_ns = all_ns[0].max(all_ns[1]);
        let apart = rows_of(comparison, label).into_iter().filter_map(|row| {
            let [_, own] = row.pair(baseline, label)?;
            let value =
                own.ratio.ratio.filter(|value| value.max(value.recip()) > EXPLAINED_FACTOR)?;
            let within_noise = match own.ratio.interval {
                Some([low, high]) => low < 1.0 && high > 1.0,
                None => value.max(value.recip()) < SINGLE_RUN_NOISE,
            };
            let matters =
                row.lost_ns(baseline, label)?.abs() as f64 > EXPLAINED_SHARE * all_ns as f64;
            (matters && !within_noise).then_some((row, own, value))
        });
        for (row, own, value) in apart.take(EXPLAINED_ROWS) {
            let shown = &own.differences[..own.differences.len().min(DIFFERENCES_SHOWN)];
            any_unproven |= shown.iter().any(|difference| difference.explains_ns.is_none());
            any_unexplained |= shown.is_empty();
            let phrases: Vec<_> =
                shown.iter().map(|difference| phrase(difference, value < 1.0)).collect();
            let [slower, faster] = if value < 1.0 { [baseline, label] } else { [label, baseline] };
            if !phrases.is_empty() {
                table.row([
                    Cell::kernel(&row.name),
                    Cell::text(slower),
                    if comparison.variants.len() > 2 { Cell::text(faster) } else { Cell::Blank },
                    Cell::ratio(value.max(value.recip())),
                    Cell::text(phrases.join("; ")),
                ]);
            }
        }
    }
    let others = if table.is_empty() { "the slower kernels" } else { "the other slower kernels" };
    if !table.is_empty() {
        document.heading("What differs").table(table);
    }
    if any_unproven {
        document.note("The likeliest reason comes first. Only those with a time beside them are shown to be causes.");
    }
    if any_unexplained {
        document.note(format!("Nothing recorded for both variants differs for {others}."));
    }
}

fn phrase(difference: &Difference, baseline_is_slower: bool) -> String {
    let explains =
        difference.explains_ns.map(|ns| format!(" ({} more)", duration(ns.unsigned_abs())));
    format!(
        "{} {}{}",
        difference.label,
        difference.values(baseline_is_slower),
        explains.unwrap_or_default()
    )
}
