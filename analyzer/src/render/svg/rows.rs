//! The frame of charts that have labelled rows above one horizontal axis.

use maud::html;

use super::canvas::{Anchor, Canvas, MARGIN, Stroke, WIDTH, all_fitted, text_width};
use super::scale::Scale;
use crate::render::chart::Axis;
use crate::render::topic_index::TopicIndex;

/// Wide enough for most labels, so that the axes of neighbouring charts line up.
const NARROWEST_LABEL: f64 = 112.0;
const WIDEST_LABEL: f64 = 320.0;
const GAP: f64 = 14.0;

pub struct Rows<'a> {
    labels: Vec<&'a str>,
    label_width: f64,
    row_height: f64,
    /// The rest are drawn hidden, for the page's filter to bring up.
    shown: usize,
    /// For each row, or for none.
    topics: Vec<usize>,
}

impl<'a> Rows<'a> {
    pub fn new(labels: impl IntoIterator<Item = &'a str>, row_height: f64) -> Self {
        let labels: Vec<_> = labels.into_iter().collect();
        let widest = labels.iter().map(|label| text_width(label)).fold(NARROWEST_LABEL, f64::max);
        let (shown, label_width) = (labels.len(), widest.min(WIDEST_LABEL));
        Self { labels, label_width, row_height, shown, topics: Vec::new() }
    }

    /// The labels name kernels, of which so many show at a time.
    pub fn of_kernels(self, shown: Option<usize>, topics: &mut TopicIndex) -> Self {
        let Some(shown) = shown else { return self };
        let topics = self.labels.iter().map(|label| topics.find_or_add(label)).collect();
        Self { shown: shown.min(self.shown), topics, ..self }
    }

    /// The pixels left for the axis beside a column of figures this wide.
    pub fn span(&self, figures_width: f64) -> [f64; 2] {
        [MARGIN + self.label_width + GAP, WIDTH - MARGIN - figures_width - GAP]
    }

    pub fn middle(&self, canvas: &Canvas, row: usize) -> f64 {
        canvas.top + (row as f64 + 0.5) * self.row_height
    }

    pub fn bottom(&self, canvas: &Canvas) -> f64 {
        canvas.top + self.shown as f64 * self.row_height
    }

    pub fn draw_labels(&self, canvas: &mut Canvas) {
        for (row, short) in all_fitted(&self.labels, self.label_width).iter().enumerate() {
            self.draw_label(canvas, row, short);
        }
    }

    fn draw_label(&self, canvas: &mut Canvas, row: usize, short: &str) {
        let at = [MARGIN + self.label_width, self.middle(canvas, row)];
        canvas.with_tip(self.labels[row], |canvas| canvas.text(at, Anchor::End, short));
    }

    /// Draws each row with its label and grid, and below them the axis. Returns where that ends.
    /// Each is a group of its own, which script/charts.js can move.
    pub fn draw(
        &self,
        canvas: &mut Canvas,
        axis: &Axis,
        scale: &Scale,
        mut draw_row: impl FnMut(&mut Canvas, usize),
    ) -> f64 {
        let ticks = scale.ticks();
        for (row, short) in all_fitted(&self.labels, self.label_width).iter().enumerate() {
            let top = canvas.top + row as f64 * self.row_height;
            let inner = canvas.apart(|canvas| {
                let grid = ticks.iter().map(|&(x, _)| [[x, top], [x, top + self.row_height]]);
                canvas.lines(grid.chain([[[MARGIN, top], [WIDTH - MARGIN, top]]]), Stroke::Grid);
                self.draw_label(canvas, row, short);
                draw_row(canvas, row);
            });
            let display = (row >= self.shown).then_some("none");
            canvas.add(
                html! { g.row data-topic=[self.topics.get(row)] display=[display] { (inner) } },
            );
        }
        let ([left, right], bottom, mut end) = (scale.pixels, self.bottom(canvas), 0.0);
        let inner =
            canvas.apart(|it| end = it.x_axis(axis, &ticks, [left, bottom], [right, bottom]));
        canvas.add(
            html! { g.axis data-rows=(self.shown) data-row-height=(self.row_height) { (inner) } },
        );
        end
    }
}

/// A column of exact figures at the right edge, each beside the name of its series.
pub struct Figures {
    series_width: f64,
    value_width: f64,
}

impl Figures {
    pub fn new(series: &[String], values: impl Iterator<Item = String>) -> Self {
        let widest = series.iter().map(|label| text_width(label)).fold(0.0, f64::max);
        Self {
            series_width: if series.len() > 1 { widest.min(130.0) } else { 0.0 },
            value_width: values.map(|value| text_width(&value)).fold(20.0, f64::max),
        }
    }

    pub fn width(&self) -> f64 {
        self.series_width + GAP + self.value_width
    }

    /// Naming the series here means that no reader has to match colours.
    pub fn draw(&self, canvas: &mut Canvas, y: f64, series: &str, value: &str) {
        if self.series_width > 0.0 {
            let at = [WIDTH - MARGIN - self.width(), y];
            canvas.label(at, Anchor::Start, series, self.series_width);
        }
        canvas.text([WIDTH - MARGIN, y], Anchor::End, value);
    }
}

/// The middle of the `index`th of `count` stripes that lie `pitch` apart around `middle`.
pub fn stripe(middle: f64, index: usize, count: usize, pitch: f64) -> f64 {
    middle + (index as f64 - (count as f64 - 1.0) / 2.0) * pitch
}
