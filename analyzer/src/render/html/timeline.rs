//! A timeline's controls, and its slices as data for the script to draw at any zoom.

use maud::{Markup, html};
use serde::Serialize;

use crate::escape::printable;
use crate::render::chart::{Lane, Slice, Timeline};
use crate::render::labels::told_apart;
use crate::render::svg::activity_colour;
use crate::render::topic_index::TopicIndex;

const LONGEST_LABEL: usize = 64;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TimelineData {
    label: String,
    duration: u64,
    lacks_extremes: bool,
    operations: Vec<OperationData>,
    lanes: Vec<LaneData>,
}

#[derive(Serialize)]
struct OperationData {
    label: String,
    topic: usize,
    colour: &'static str,
}

/// A list for each field, of small numbers that repeat, which is what gzip packs best.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct LaneData {
    is_mixed: bool,
    steps: Vec<u64>,
    lengths: Vec<u64>,
    counts: Vec<u64>,
    totals: Vec<u64>,
    operations: Vec<u64>,
}

pub fn data(timeline: &Timeline, topics: &mut TopicIndex) -> TimelineData {
    let names = Vec::from_iter(timeline.operations.iter().map(|it| printable(&it.name)));
    let labelled = timeline.operations.iter().zip(told_apart(&names, LONGEST_LABEL));
    let operations = labelled.map(|(operation, label)| OperationData {
        label,
        topic: topics.number(&operation.topic),
        colour: activity_colour(operation.activity),
    });
    TimelineData {
        label: printable(&timeline.label).into(),
        duration: timeline.duration_ns.max(1),
        lacks_extremes: timeline.lacks_extremes,
        operations: operations.collect(),
        lanes: timeline.lanes.iter().map(lane).collect(),
    }
}

fn lane(lane: &Lane) -> LaneData {
    let list = |field: fn(&Slice) -> u64| Vec::from_iter(lane.slices.iter().map(field));
    let mut previous_ns = 0;
    let step = |it: &Slice| it.start_ns - std::mem::replace(&mut previous_ns, it.start_ns);
    LaneData {
        is_mixed: lane.is_mixed,
        steps: lane.slices.iter().map(step).collect(),
        lengths: list(|slice| slice.end_ns.saturating_sub(slice.start_ns)),
        counts: list(|slice| slice.count),
        totals: list(|slice| if slice.count > 1 { slice.total_ns } else { 0 }),
        operations: list(|slice| slice.operation.into()),
    }
}

pub fn figure(number: usize, drawing: Markup) -> Markup {
    html! {
        figure.timeline id={ "timeline-" (number) } tabindex="0" {
            div.tools.scripted {
                button data-key="+" aria-label="Zoom in" { "+" }
                button data-key="-" aria-label="Zoom out" { "−" }
                button data-key="0" { "All" }
                button.save { "Save SVG" }
            }
            div.scroll { (drawing) }
            div.selection hidden {
                p role="status" {}
                button data-key="f" { "First" }
                button data-key="p" { "Previous" }
                button data-key="n" { "Next" }
                button data-key="s" { "Slowest" }
                button data-key="Enter" { "Show row" }
            }
            figcaption {
                "Click a slice, or step with the arrow keys. Drag, Ctrl+scroll or press + and − to zoom; Shift+drag or Shift+arrows to pan."
            }
        }
    }
}
