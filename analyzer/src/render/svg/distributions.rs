//! Small histograms above one shared axis, each with its median.

use maud::{Markup, html};

use super::canvas::{Canvas, Stroke, px};
use super::palette::Palette;
use super::rows::{Figures, Rows, stripe};
use super::scale::Scale;
use crate::render::chart::{Distribution, Distributions};
use crate::render::topic_index::TopicIndex;
use crate::units::{self, UNKNOWN};

const PITCH: f64 = 26.0;
const TALLEST: f64 = 21.0;
/// One slow launch among a million must still show.
const SHORTEST: f64 = 2.5;
const BIN_WIDTH: f64 = 5.0;

pub fn draw(
    chart: &Distributions,
    palette: &mut Palette,
    topics: &mut TopicIndex,
) -> Option<Markup> {
    let all = || chart.groups.iter().flat_map(|group| group.distributions.iter().flatten());
    let median = |of: &Distribution| {
        of.median
            .map_or(String::new(), |median| format!("median {}", chart.axis.unit.format(median)))
    };
    let row_height = chart.series.len() as f64 * PITCH + 8.0;
    let rows = Rows::new(chart.groups.iter().map(|group| group.label.as_str()), row_height)
        .of_kernels(Some(chart.kernels_shown), topics);
    let figures = Figures::new(&chart.series, all().map(median));
    let values = all().flat_map(|distribution| occurring(distribution).map(|(value, _)| value));
    let scale = Scale::fit(&chart.axis, values, 0.04, rows.span(figures.width()))?;

    let mut canvas = Canvas::new(&chart.title);
    let series = palette.swatches(&chart.series);
    if series.len() > 1 {
        canvas.legend(&series);
    }
    let end = rows.draw(&mut canvas, &chart.axis, &scale, |canvas, row| {
        let group = &chart.groups[row];
        for (index, (known, (label, look))) in group.distributions.iter().zip(&series).enumerate() {
            let y = stripe(rows.middle(canvas, row), index, series.len(), PITCH);
            figures.draw(canvas, y, label, &known.as_ref().map_or(UNKNOWN.into(), median));
            let Some(distribution) = known else { continue };
            let count =
                occurring(distribution).map(|(_, count)| count).fold(0, u64::saturating_add);
            let floor = y + TALLEST / 2.0;
            let tip = format!("{label}: {}", units::counted(count, "value", "values"));
            canvas.with_tip(&tip, |canvas| {
                canvas.add(
                    html! { path d=(outline(distribution, &scale, floor)) fill=(look.colour) {} },
                );
                if let Some(x) = distribution.median.map(|median| scale.at(median)) {
                    canvas.line([x, floor - 5.0], [x, floor + 3.0], Stroke::Strong);
                }
            });
        }
    });
    Some(canvas.finish(end))
}

fn occurring(distribution: &Distribution) -> impl Iterator<Item = (f64, u64)> {
    distribution.counts.iter().copied().filter(|&(_, count)| count > 0)
}

fn outline(distribution: &Distribution, scale: &Scale, floor: f64) -> String {
    let [left, right] = scale.pixels;
    let mut bins = vec![0.0; ((right - left) / BIN_WIDTH) as usize + 2];
    for (value, count) in occurring(distribution) {
        bins[((scale.at(value) - left) / BIN_WIDTH) as usize] += count as f64;
    }
    let fullest = bins.iter().copied().fold(0.0, f64::max);
    let bar = |(index, count): (usize, &f64)| {
        let height = px((count / fullest * TALLEST).max(SHORTEST));
        let x = px(left + index as f64 * BIN_WIDTH);
        format!("M{x} {}v-{height}h{BIN_WIDTH}v{height}z", px(floor))
    };
    bins.iter().enumerate().filter(|(_, count)| **count > 0.0).map(bar).collect()
}
