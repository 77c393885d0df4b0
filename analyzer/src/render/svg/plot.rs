//! Lines and points on two axes, with labels placed where they cover nothing.

use std::collections::HashSet;

use maud::{Markup, html};

use super::canvas::{
    Anchor, Canvas, MARGIN, Position, Stroke, WIDTH, all_fitted, axis_title, fitted, path,
    text_width,
};
use super::palette::{GREY, Look, Palette};
use super::scale::Scale;
use crate::render::chart::{Axis, Plot, Point, Series, Style};
use crate::render::topic_index::TopicIndex;

const HEIGHT: f64 = 380.0;
const LEFT: f64 = 116.0;
const RIGHT: f64 = WIDTH - MARGIN - 28.0;
const WIDEST_LABEL: f64 = 240.0;

pub fn draw(plot: &Plot, palette: &mut Palette, topics: &mut TopicIndex) -> Option<Markup> {
    let mut canvas = Canvas::new(&plot.title);
    let mut look = |series: &Series| match series.style {
        Style::Guide => Look::swatch(GREY),
        _ => palette.look(&series.label),
    };
    let series: Vec<_> = plot.series.iter().map(|series| (series, look(series))).collect();
    let marked =
        || series.iter().filter(|(series, _)| matches!(series.style, Style::Points | Style::Line));
    let legend: Vec<_> = marked().map(|(series, look)| (series.label.as_str(), *look)).collect();
    let named_in_place = marked().all(|(series, _)| {
        series.points.iter().all(|point| point.label.as_ref() == Some(&series.label))
    });
    if !named_in_place || legend.len() > 1 {
        canvas.legend(&legend);
    }

    let (top, bottom) = (canvas.top + 16.0, canvas.top + 16.0 + HEIGHT);
    let points = || plot.series.iter().flat_map(|series| &series.points);
    let x = Scale::fit(
        &with_category_range(&plot.x),
        points().map(|point| point.x),
        0.05,
        [LEFT, RIGHT],
    )?;
    let y = Scale::fit(&plot.y, points().map(|point| point.y), 0.07, [bottom, top])?;
    let mut area = Area { x, y, taken: Vec::new() };
    let end = area.draw_axes(&mut canvas, plot);
    for (series, look) in &series {
        area.draw_line(&mut canvas, series, look.colour);
    }
    for (series, look) in marked() {
        for (point, at) in area.placed(series) {
            canvas.about(topic(point, topics), |canvas| {
                canvas.with_tip(&tip(plot, series, point), |canvas| canvas.mark(at, *look));
            });
            area.taken.push([at[0] - 5.0, at[1] - 5.0, at[0] + 5.0, at[1] + 5.0]);
        }
    }
    let marks: Vec<_> = marked().flat_map(|(series, _)| area.placed(series)).collect();
    area.draw_labels(&mut canvas, &marks, topics);
    Some(canvas.finish(end))
}

fn topic(point: &Point, topics: &mut TopicIndex) -> Option<usize> {
    topics.find(point.label.as_ref()?)
}

fn with_category_range(axis: &Axis) -> Axis {
    let count = axis.categories.len() as f64;
    Axis { range: axis.range.or((count > 0.0).then_some([-0.5, count - 0.5])), ..axis.clone() }
}

fn tip(plot: &Plot, series: &Series, point: &Point) -> String {
    let category = plot.x.categories.get(point.x as usize).cloned();
    let x = category.unwrap_or_else(|| plot.x.unit.format(point.x));
    let label = point.label.iter().filter(|&label| *label != series.label);
    let label: String = label.map(|label| format!(", {label}")).collect();
    format!("{}{label}: {} at {x}", series.label, plot.y.unit.format(point.y))
}

struct Area {
    x: Scale,
    y: Scale,
    /// The left, top, right and bottom of every mark, label and piece of a line so far.
    taken: Vec<[f64; 4]>,
}

impl Area {
    fn placed<'a>(&self, series: &'a Series) -> Vec<(&'a Point, Position)> {
        let shown =
            series.points.iter().filter(|point| self.x.shows(point.x) && self.y.shows(point.y));
        shown.map(|point| (point, [self.x.at(point.x), self.y.at(point.y)])).collect()
    }

    fn draw_axes(&self, canvas: &mut Canvas, plot: &Plot) -> f64 {
        let [bottom, top] = self.y.pixels;
        for (y, label) in self.y.ticks() {
            canvas.line([LEFT, y], [RIGHT, y], Stroke::Grid);
            canvas.text([LEFT - 8.0, y], Anchor::End, &label);
        }
        canvas.line([LEFT, top], [LEFT, bottom], Stroke::Thin);
        canvas.turned([MARGIN + 6.0, (top + bottom) / 2.0], -90.0, |canvas| {
            canvas.text([0.0, 0.0], Anchor::Middle, &axis_title(&plot.y));
        });
        let room = (RIGHT - LEFT) / plot.x.categories.len() as f64 - 4.0;
        let named = |(index, name): (usize, &String)| (self.x.at(index as f64), fitted(name, room));
        let ticks = match &plot.x.categories[..] {
            [] => self.x.ticks(),
            names => names.iter().enumerate().map(named).collect(),
        };
        canvas.x_axis(&plot.x, &ticks, [LEFT, top], [RIGHT, bottom])
    }

    fn draw_line(&mut self, canvas: &mut Canvas, series: &Series, colour: &str) {
        let points: Vec<_> = self.placed(series).into_iter().map(|(_, at)| at).collect();
        if series.style == Style::Points || points.len() < 2 {
            return;
        }
        let dashes = (series.style == Style::Dashed).then_some("6 4");
        canvas.with_tip(&series.label, |canvas| {
            canvas.add(html! {
                path d=(path(&points)) fill="none" stroke=(colour) stroke-width="1.8" stroke-dasharray=[dashes] {}
            });
        });
        if series.style == Style::Guide {
            self.draw_guide_label(canvas, &series.label, points[0], points[1]);
        }
        points.windows(2).for_each(|ends| self.take_along(ends[0], ends[1], 0.0));
    }

    /// Keeps labels `margin` away from a line.
    fn take_along(&mut self, [x0, y0]: Position, [x1, y1]: Position, margin: f64) {
        let steps = ((x1 - x0).hypot(y1 - y0) / 6.0).ceil().max(1.0);
        for share in (0..=steps as u32).map(|step| f64::from(step) / steps) {
            let [x, y] = [x0 + share * (x1 - x0), y0 + share * (y1 - y0)];
            self.taken.push([x - margin, y - margin, x + margin, y + margin]);
        }
    }

    /// Along the line: a level one at its right end, a slope a little way up.
    fn draw_guide_label(&mut self, canvas: &mut Canvas, label: &str, from: Position, to: Position) {
        let ([x0, y0], [x1, y1]) = if from[0] <= to[0] { (from, to) } else { (to, from) };
        let width = text_width(label).min(2.0 * WIDEST_LABEL);
        let (length, angle) = ((x1 - x0).hypot(y1 - y0), (y1 - y0).atan2(x1 - x0));
        let level = (y1 - y0).abs() < 1.0;
        let along = if level { length - width - 4.0 } else { (length - width).clamp(0.0, 24.0) };
        let at = |distance: f64| [x0 + distance * angle.cos(), y0 + distance * angle.sin()];
        // A level label that would cover another slides to the left.
        let boxed = |along: f64| [at(along)[0], y0 - 16.0, at(along)[0] + width, y0 - 2.0];
        let mut tries = (0..12).map(|step| along - f64::from(step) * 40.0);
        let along = tries.find(|&along| level && self.is_free(boxed(along))).unwrap_or(along);
        let above = |[x, y]: Position| [x + 9.0 * angle.sin(), y - 9.0 * angle.cos()];
        self.take_along(above(at(along)), above(at(along + width)), 6.0);
        canvas.turned(at(along), angle.to_degrees(), |canvas| {
            canvas.label([0.0, -9.0], Anchor::Start, label, width);
        });
    }

    fn draw_labels(
        &mut self,
        canvas: &mut Canvas,
        marks: &[(&Point, Position)],
        topics: &mut TopicIndex,
    ) {
        let labels: Vec<_> =
            marks.iter().map(|(point, _)| point.label.as_deref().unwrap_or_default()).collect();
        // A roofline has a kernel at one height for each level of memory; one label serves all.
        let mut named = HashSet::new();
        for ((point, at), text) in marks.iter().zip(all_fitted(&labels, WIDEST_LABEL)) {
            // Nobody could tell which of two marks on one spot a label names.
            let is_confusable = |(other, [x, y]): &(&Point, Position)| {
                other.label != point.label && (x - at[0]).hypot(y - at[1]) < 7.0
            };
            let row = (&point.label, point.y.to_bits());
            let is_wanted =
                !text.is_empty() && !named.contains(&row) && !marks.iter().any(is_confusable);
            if is_wanted && let Some((anchor, spot)) = self.take_spot(*at, text_width(&text)) {
                canvas.about(topic(point, topics), |canvas| canvas.text(spot, anchor, &text));
                named.insert(row);
            }
        }
    }

    /// A free place beside a mark for a label this wide.
    fn take_spot(&mut self, [x, y]: Position, width: f64) -> Option<(Anchor, Position)> {
        let spots = [
            (Anchor::Start, [x + 9.0, y], 0.0),
            (Anchor::End, [x - 9.0, y], width),
            (Anchor::Middle, [x, y - 14.0], width / 2.0),
            (Anchor::Middle, [x, y + 14.0], width / 2.0),
            (Anchor::Start, [x + 6.0, y - 13.0], 0.0),
            (Anchor::Start, [x + 6.0, y + 13.0], 0.0),
            (Anchor::End, [x - 6.0, y + 13.0], width),
            (Anchor::End, [x - 6.0, y - 13.0], width),
        ];
        for (anchor, [x, y], overhang) in spots {
            let wanted = [x - overhang, y - 7.0, x - overhang + width, y + 7.0];
            if self.is_free(wanted) {
                self.taken.push(wanted);
                return Some((anchor, [x, y]));
            }
        }
        None
    }

    fn is_free(&self, [left, top, right, bottom]: [f64; 4]) -> bool {
        let apart = |other: &[f64; 4]| {
            right < other[0] || left > other[2] || bottom < other[1] || top > other[3]
        };
        left > LEFT && right < WIDTH && bottom < self.y.pixels[0] && self.taken.iter().all(apart)
    }
}
