//! Grouped horizontal bars with intervals, growing from a baseline.

use maud::Markup;

use super::canvas::{Anchor, Canvas, Stroke};
use super::palette::Palette;
use super::rows::{Figures, Rows, stripe};
use super::scale::Scale;
use crate::render::chart::{Bar, Bars};
use crate::render::topic_index::TopicIndex;
use crate::units::{self, UNKNOWN, Unit};

const PITCH: f64 = 16.0;
const HALF_BAR: f64 = 6.5;

pub fn draw(chart: &Bars, palette: &mut Palette, topics: &mut TopicIndex) -> Option<Markup> {
    let bars = || chart.groups.iter().flat_map(|group| group.bars.iter().flatten());
    bars().next()?;
    let least = if chart.axis.log && chart.axis.unit == Unit::Count { 1.0 } else { 0.0 };
    let origin = chart.baseline.as_ref().map_or(least, |(_, value)| *value);
    let row_height = chart.series.len() as f64 * PITCH + 12.0;
    let rows = Rows::new(chart.groups.iter().map(|group| group.label.as_str()), row_height)
        .of_kernels(chart.kernels_shown, topics);
    let figures = Figures::new(&chart.series, bars().map(|bar| figure(bar, chart.axis.unit)));
    let values = bars().flat_map(|bar| bar.interval.into_iter().flatten().chain([bar.value]));
    let values = values.chain(least_extent(chart, origin));
    let scale = Scale::fit(&chart.axis, values, 0.04, rows.span(figures.width()))?;

    let mut canvas = Canvas::new(&chart.title);
    let series = palette.swatches(&chart.series);
    if series.len() > 1 || chart.baseline.is_some() {
        canvas.legend(&series);
    }
    if let Some((label, _)) = &chart.baseline {
        canvas.label([scale.at(origin), canvas.top], Anchor::Middle, label, 160.0);
        canvas.top += 12.0;
    }
    let end = rows.draw(&mut canvas, &chart.axis, &scale, |canvas, row| {
        let middle = rows.middle(canvas, row);
        for (index, (bar, (label, look))) in chart.groups[row].bars.iter().zip(&series).enumerate()
        {
            let y = stripe(middle, index, series.len(), PITCH);
            let shown = bar.map_or(UNKNOWN.into(), |bar| figure(&bar, chart.axis.unit));
            figures.draw(canvas, y, label, &shown);
            let Some(bar) = bar.filter(|bar| scale.shows(bar.value)) else { continue };
            canvas.with_tip(&format!("{label}: {shown}"), |canvas| {
                let (mut from, mut to) = (scale.at(origin), scale.at(bar.value));
                // A value on the baseline must not look like a missing one.
                if chart.baseline.is_some() && (to - from).abs() < 2.5 {
                    (from, to) = (from - 2.5, from + 2.5);
                }
                canvas.rectangle([from, y - HALF_BAR], [to, y + HALF_BAR], look.colour);
                if let Some(interval) = bar.interval {
                    whisker(canvas, interval.map(|end| scale.at(end)), y);
                }
            });
        }
        if chart.baseline.is_some() {
            let (x, half) = (scale.at(origin), row_height / 2.0);
            canvas.line([x, middle - half], [x, middle + half], Stroke::Strong);
        }
    });
    Some(canvas.finish(end))
}

/// Keeps a difference of one percent from filling the chart.
fn least_extent(chart: &Bars, origin: f64) -> [f64; 2] {
    if chart.baseline.is_some() { [origin / 1.25, origin * 1.25] } else { [origin; 2] }
}

fn figure(bar: &Bar, unit: Unit) -> String {
    match (bar.interval, unit) {
        (None, _) => unit.format(bar.value),
        (Some(interval), Unit::Ratio) => units::ratio_within(bar.value, interval),
        (Some([low, high]), _) => {
            format!("{} ({} – {})", unit.format(bar.value), unit.format(low), unit.format(high))
        }
    }
}

fn whisker(canvas: &mut Canvas, [low, high]: [f64; 2], y: f64) {
    canvas.line([low, y], [high, y], Stroke::Strong);
    for x in [low, high] {
        canvas.line([x, y - 3.5], [x, y + 3.5], Stroke::Strong);
    }
}
