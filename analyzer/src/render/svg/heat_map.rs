//! A matrix of values, each written on a blue that darkens with it.

use maud::{Markup, html};

use super::canvas::{Anchor, Canvas, px, text_width};
use super::rows::Rows;
use crate::render::chart::HeatMap;
use crate::units::UNKNOWN;

const ROW_HEIGHT: f64 = 28.0;
const WIDEST_CELL: f64 = 130.0;
const LONGEST_SLANTED_LABEL: f64 = 150.0;
const PALEST: [f64; 3] = [226.0, 238.0, 248.0];
const DARKEST: [f64; 3] = [8.0, 72.0, 140.0];

pub fn draw(chart: &HeatMap) -> Option<Markup> {
    let known =
        || chart.values.iter().flatten().flatten().copied().filter(|value| value.is_finite());
    let [low, high] = chart.range.unwrap_or([known().reduce(f64::min)?, known().reduce(f64::max)?]);
    let rows = Rows::new(chart.rows.iter().map(String::as_str), ROW_HEIGHT);
    let [left, right] = rows.span(70.0);
    let width = ((right - left) / chart.columns.len() as f64).min(WIDEST_CELL);
    let middle = |column: usize| left + (column as f64 + 0.5) * width;

    let mut canvas = Canvas::new(&chart.title);
    let widest = chart.columns.iter().map(|label| text_width(label)).fold(0.0, f64::max);
    let slanted = widest > width - 4.0;
    canvas.top += if slanted { widest.min(LONGEST_SLANTED_LABEL) * 0.71 + 8.0 } else { 14.0 };
    for (column, label) in chart.columns.iter().enumerate() {
        let (degrees, anchor) =
            if slanted { (-45.0, Anchor::Start) } else { (0.0, Anchor::Middle) };
        canvas.turned([middle(column), canvas.top - 10.0], degrees, |canvas| {
            canvas.label([0.0, 0.0], anchor, label, LONGEST_SLANTED_LABEL);
        });
    }
    rows.draw_labels(&mut canvas);
    for (row, (row_label, values)) in chart.rows.iter().zip(&chart.values).enumerate() {
        for (column, (column_label, value)) in chart.columns.iter().zip(values).enumerate() {
            let [x, y] = [middle(column), rows.middle(&canvas, row)];
            let Some(value) = value.filter(|value| value.is_finite()) else {
                canvas.text([x, y], Anchor::Middle, UNKNOWN);
                continue;
            };
            let depth =
                if high > low { ((value - low) / (high - low)).clamp(0.0, 1.0) } else { 0.5 };
            let figure = chart.unit.format(value);
            canvas.with_tip(&format!("{row_label}, {column_label}: {figure}"), |canvas| {
                let [across, down] = [width / 2.0 - 1.0, ROW_HEIGHT / 2.0 - 1.0];
                canvas.rectangle([x - across, y - down], [x + across, y + down], &blue(depth));
                if text_width(&figure) < width {
                    let ink = if depth > 0.62 { "#fff" } else { "#000" };
                    canvas.add(html! {
                        text x=(px(x)) y=(px(y + 4.0)) text-anchor="middle" fill=(ink) { (figure) }
                    });
                }
            });
        }
    }
    let bottom = rows.bottom(&canvas);
    Some(canvas.finish(bottom))
}

fn blue(depth: f64) -> String {
    let [red, green, blue] =
        [0, 1, 2].map(|at| (PALEST[at] + depth * (DARKEST[at] - PALEST[at])) as u8);
    format!("#{red:02x}{green:02x}{blue:02x}")
}
