//! The frame of a timeline, which the page's script fills.

use maud::{Markup, html};

use super::canvas::{Canvas, px};
use super::palette::{BLUE, GREEN, GREY, Look, OLIVE, ORANGE, PURPLE, SKY, VERMILION};
use super::rows::Rows;
use crate::render::chart::{Activity, Timeline};

const LANE_HEIGHT: f64 = 22.0;
const AXIS_HEIGHT: f64 = 22.0;

/// In the order of `Activity`.
const ACTIVITIES: [(&str, &str); 8] = [
    ("kernel", BLUE),
    ("copy to device", ORANGE),
    ("copy to host", VERMILION),
    ("other transfer", SKY),
    ("allocation", PURPLE),
    ("runtime call", GREY),
    ("region", GREEN),
    ("MPI", OLIVE),
];

pub fn activity_colour(activity: Activity) -> &'static str {
    ACTIVITIES[activity as usize].1
}

pub fn draw(timeline: &Timeline) -> Option<Markup> {
    timeline.lanes.iter().flat_map(|lane| &lane.slices).next()?;
    let mut canvas = Canvas::new(&timeline.title);
    let occurs = |at: usize| timeline.operations.iter().any(|it| it.activity as usize == at);
    let present = ACTIVITIES.iter().enumerate().filter(|&(at, _)| occurs(at));
    canvas
        .legend(&Vec::from_iter(present.map(|(_, &(name, colour))| (name, Look::swatch(colour)))));
    let rows = Rows::new(timeline.lanes.iter().map(|lane| lane.label.as_str()), LANE_HEIGHT);
    rows.draw_labels(&mut canvas);
    let [left, right] = rows.span(30.0);
    let top = canvas.top;
    canvas.add(html! {
        g.slices data-left=(px(left)) data-right=(px(right)) data-top=(px(top)) data-lane-height=(LANE_HEIGHT) {}
    });
    let bottom = rows.bottom(&canvas) + AXIS_HEIGHT;
    Some(canvas.finish(bottom))
}
