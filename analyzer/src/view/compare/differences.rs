//! What differs between the partners that are furthest apart.

use super::kernels::rows_of;
use crate::analysis::compare::{Comparison, Difference, Member, listed};
use crate::render::{Cell, Column, Document, Table};
use crate::stats::SINGLE_RUN_NOISE;
use crate::units::{Unit, duration};

/// What differs is listed for this many kernels of a variant, if one takes this many times as long.
const EXPLAINED_ROWS: usize = 5;
const EXPLAINED_FACTOR: f64 = 1.05;
const DIFFERENCES_SHOWN: usize = 4;

/// A kernel's gap is explained from this share of all kernel time.
const EXPLAINED_SHARE: f64 = 0.01;

pub fn add(document: &mut Document, comparison: &Comparison) {
    let baseline = &comparison.baseline;
    let than = Column::from("Than").optional();
    let mut table = Table::new([
        "Kernel".into(),
        "Slower".into(),
        than,
        "By".into(),
        "Slower against faster".into(),
    ]);
    let mut any_unproven = false;
    for variant in &comparison.variants[1..] {
        let label = &variant.label;
        let all_ns = [variant, &comparison.variants[0]]
            .map(|of| of.totals.kernel_ns.unwrap_or(0) / of.side_by_side);
        let all_ns = all_ns[0].max(all_ns[1]);
        let apart = rows_of(comparison, label).into_iter().filter_map(|row| {
            let [before, own] = row.pair(baseline, label)?;
            let value =
                own.ratio.ratio.filter(|value| value.max(value.recip()) > EXPLAINED_FACTOR)?;
            let within_noise = match own.ratio.interval {
                Some([low, high]) => low < 1.0 && high > 1.0,
                None => value.max(value.recip()) < SINGLE_RUN_NOISE,
            };
            let matters =
                row.lost_ns(baseline, label)?.abs() as f64 > EXPLAINED_SHARE * all_ns as f64;
            (matters && !within_noise).then_some((row, [before, own], value))
        });
        for (row, [before, own], value) in apart.take(EXPLAINED_ROWS) {
            let shown = &own.differences[..own.differences.len().min(DIFFERENCES_SHOWN)];
            any_unproven |= shown.iter().any(|difference| difference.explains_ns.is_none());
            let mut phrases =
                Vec::from_iter(shown.iter().map(|difference| phrase(difference, value < 1.0)));
            match own.differences.len() - shown.len() {
                0 if shown.is_empty() => phrases.push(small_differences(if value < 1.0 {
                    [before, own]
                } else {
                    [own, before]
                })),
                0 => {}
                more => phrases.push(format!("{more} more")),
            }
            let [slower, faster] = if value < 1.0 { [baseline, label] } else { [label, baseline] };
            table.row([
                Cell::kernel(&row.label),
                Cell::text(slower),
                if comparison.variants.len() > 2 { Cell::text(faster) } else { Cell::Blank },
                Cell::ratio(value.max(value.recip())),
                Cell::text(phrases.join("; ")),
            ]);
        }
    }
    if !table.is_empty() {
        document.heading("What differs").table(table);
    }
    if any_unproven {
        document.note("The likeliest reason comes first. Only those with a time beside them are shown to be causes.");
    }
}

/// For a pair with no difference large enough to be a suspect. It claims only what was compared.
fn small_differences([slower, faster]: [&Member; 2]) -> String {
    if slower.launches.and(faster.launches).is_none() {
        return "one is a host function, of which only the time is known".into();
    }
    let launches = |it: &Member| it.launches.unwrap_or(0) as f64 / it.ranks as f64;
    let mut figures = vec![("launches".to_owned(), Unit::Count, [slower, faster].map(launches))];
    figures.extend(slower.measures.iter().filter_map(|(measure, &own)| {
        Some((measure.label(), measure.unit(), [own, *faster.measures.get(measure)?]))
    }));
    let unequal = figures.iter().filter(|(.., [own, other])| own != other);
    let unequal = Vec::from_iter(unequal.map(|(label, unit, values)| {
        match values.map(|value| unit.format(value)) {
            [own, other] if own == other => format!("{label} about {own} in both"),
            [own, other] => format!("{label} {own} against {other}"),
        }
    }));
    let labels = Vec::from_iter(figures.into_iter().map(|(label, ..)| label));
    match (&unequal[..], &labels[..]) {
        ([], [_]) => "the same launches; no other metric is known for both".into(),
        ([], _) => format!("the same {}", listed(&labels)),
        _ => format!("no likely reason: {}", unequal.join("; ")),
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
