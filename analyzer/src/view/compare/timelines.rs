//! Each variant's timeline, and their longest idle gaps and waits.

use std::collections::BTreeMap;

use crate::analysis::compare::Comparison;
use crate::render::{Document, Topic};
use crate::view::timeline;

pub fn add(page: &mut Document, comparison: &Comparison) {
    let room = timeline::room_among(comparison.variants.iter().map(|variant| &variant.timelines));
    let (mut drawn, mut caveat) = (Vec::new(), "");
    for variant in &comparison.variants {
        let mut rows = BTreeMap::new();
        for row in &comparison.kernels {
            let Some(member) = row.members.get(&variant.label) else { continue };
            rows.extend(
                member.kernels.iter().zip(&member.names).map(|(it, name)| (it, (name, row))),
            );
        }
        let title = match variant.repeats {
            1 => variant.label.clone(),
            runs => format!("{}: the median of {runs} runs", variant.label),
        };
        let Some(mut chart) = timeline::chart(&title, &variant.timelines, room, |kernel| {
            rows.get(kernel).map(|&(name, row)| (name.clone(), Topic::kernel(&row.label)))
        }) else {
            continue;
        };
        if drawn.is_empty() {
            page.heading("Timelines");
        }
        if chart.lacks_extremes {
            caveat = timeline::ONLY_DRAWN;
        }
        chart.label.clone_from(&variant.label);
        let note = timeline::merging_note(&chart);
        page.chart(chart).note(note);
        drawn.push((Some(variant.label.as_str()), &variant.timelines));
    }
    for (heading, table) in [
        ("Largest idle gaps", timeline::gap_table(&drawn)),
        ("Longest waits", timeline::wait_table(&drawn)),
    ] {
        if !table.is_empty() {
            page.heading(heading).table(table).note(caveat);
        }
    }
}
