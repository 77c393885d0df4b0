//! The run's timeline, and its longest waits.

use std::collections::BTreeMap;

use crate::analysis::report::Report;
use crate::render::{Document, Topic};
use crate::view::timeline;

pub fn add(page: &mut Document, report: &Report) {
    let kernels = report.kernels.iter().map(|row| &row.kernel);
    let names = BTreeMap::from_iter(kernels.zip(super::kernels::distinct_names(report)));
    let room = timeline::room_among([&report.timelines]);
    let Some(chart) = timeline::chart("What ran when", &report.timelines, room, |kernel| {
        names.get(kernel).map(|name| (name.clone(), Topic::kernel(name)))
    }) else {
        return;
    };
    let waits = timeline::wait_table(&[(None, &report.timelines)]);
    if !waits.is_empty() {
        page.heading("Longest waits").table(waits).note(if chart.lacks_extremes {
            timeline::ONLY_DRAWN
        } else {
            ""
        });
    }
    let note = timeline::merging_note(&chart);
    page.heading("Timeline").chart(chart).note(note);
}
