//! Stacks as boxes below their callers, each as wide as its time.

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::canvas::{Canvas, MARGIN, WIDTH, fitted, px};
use super::palette::Look;
use crate::render::chart::Flame;
use crate::render::topic_index::TopicIndex;
use crate::units::{Unit, duration};

const ROW_HEIGHT: f64 = 19.0;
const NARROWEST: f64 = 1.5;
const NARROWEST_LABELLED: f64 = 34.0;
const DEEPEST: usize = 40;
const MOST_BOXES: usize = 1500;
/// All are pale, for black text in either theme.
const HOST: &str = "#f5cf80";
const DEVICE: &str = "#9fd2f2";
const SLOWER: &str = "#ef9a6a";
const FASTER: &str = "#7fcfb9";
const UNCHANGED: &str = "#d9d9d9";

#[derive(Default)]
struct Frame<'a> {
    /// With its callees: its time, and that in the baseline.
    times: [u64; 2],
    /// The larger of the two, so that what has gone still shows, and no less than its callees need.
    width: u64,
    callees: BTreeMap<&'a str, Frame<'a>>,
}

impl<'a> Frame<'a> {
    fn add(&mut self, side: usize, stack: &'a [String], ns: u64) {
        self.times[side] = self.times[side].saturating_add(ns);
        if let [callee, rest @ ..] = stack {
            self.callees.entry(callee).or_default().add(side, rest, ns);
        }
    }

    fn measure(&mut self) -> u64 {
        let callees = self.callees.values_mut().map(Self::measure).fold(0, u64::saturating_add);
        self.width = callees.max(self.times[0]).max(self.times[1]);
        self.width
    }
}

pub fn draw(chart: &Flame, topics: &mut TopicIndex) -> Option<Markup> {
    let mut root = Frame::default();
    for (side, stacks) in
        [Some(&chart.stacks), chart.baseline.as_ref()].into_iter().flatten().enumerate()
    {
        stacks
            .iter()
            .for_each(|(stack, ns)| root.add(side, &stack[..stack.len().min(DEEPEST)], *ns));
    }
    let per_ns = (WIDTH - 2.0 * MARGIN) / Some(root.measure()).filter(|&ns| ns > 0)? as f64;
    let mut canvas = Canvas::new(&chart.title);
    let legend: &[_] = match chart.baseline {
        Some(_) => {
            &[("takes longer", SLOWER), ("takes less", FASTER), ("within a tenth", UNCHANGED)]
        }
        None => &[("host", HOST), ("device", DEVICE)],
    };
    canvas.legend(&Vec::from_iter(
        legend.iter().map(|&(label, colour)| (label, Look::swatch(colour))),
    ));
    let (mut row, mut top, mut boxes) = (vec![(MARGIN, "all", &root)], canvas.top, 0);
    while !row.is_empty() && boxes < MOST_BOXES {
        let mut below = Vec::new();
        for (mut left, name, frame) in row {
            let topic =
                (boxes > 0).then(|| topics.find_or_add(name.trim_end_matches(chart.marked)));
            let width = frame.width as f64 * per_ns;
            canvas.about(topic, |it| draw_box(it, chart, [left, top], width, name, frame.times));
            boxes += 1;
            for (&name, callee) in &frame.callees {
                let width = callee.width as f64 * per_ns;
                below.extend((width >= NARROWEST).then_some((left, name, callee)));
                left += width;
            }
        }
        (row, top) = (below, top + ROW_HEIGHT);
    }
    Some(canvas.finish(top))
}

fn draw_box(
    canvas: &mut Canvas,
    chart: &Flame,
    [left, top]: [f64; 2],
    width: f64,
    name: &str,
    [own, other]: [u64; 2],
) {
    let change = own as f64 - other as f64;
    let (colour, figures) = match chart.baseline {
        None => (if name.ends_with(chart.marked) { DEVICE } else { HOST }, duration(own)),
        Some(_) => {
            let colour = if change > 0.0 { SLOWER } else { FASTER };
            let figures = format!(
                "{} against {} ({})",
                duration(own),
                duration(other),
                Unit::Duration.format_change(change)
            );
            (if change.abs() * 10.0 < own.max(other) as f64 { UNCHANGED } else { colour }, figures)
        }
    };
    canvas.with_tip(&format!("{name}: {figures}"), |canvas| {
        canvas.rectangle([left, top], [left + width - 1.0, top + ROW_HEIGHT - 1.0], colour);
        if width >= NARROWEST_LABELLED {
            canvas.add(html! { text x=(px(left + 3.0)) y=(px(top + 13.0)) fill="#000" { (fitted(name.trim_end_matches(chart.marked), width - 6.0)) } });
        }
    });
}
