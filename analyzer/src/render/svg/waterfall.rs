//! One total, the steps that change it, and the total they lead to.

use maud::Markup;

use super::canvas::{Canvas, Stroke};
use super::palette::{BLUE, GREY, VERMILION};
use super::rows::{Figures, Rows};
use super::scale::Scale;
use crate::render::chart::{Axis, Waterfall};

const ROW_HEIGHT: f64 = 26.0;
const HALF_BAR: f64 = 9.0;

struct Step<'a> {
    label: &'a str,
    from: f64,
    to: f64,
    colour: &'static str,
    figure: String,
}

pub fn draw(chart: &Waterfall) -> Option<Markup> {
    let steps = steps(chart);
    let rows = Rows::new(steps.iter().map(|step| step.label), ROW_HEIGHT);
    let figures = Figures::new(&[], steps.iter().map(|step| step.figure.clone()));
    let axis = Axis::linear("", chart.unit);
    let values = steps.iter().flat_map(|step| [step.from, step.to]);
    let scale = Scale::fit(&axis, values, 0.01, rows.span(figures.width()))?;

    let mut canvas = Canvas::new(&chart.title);
    let end = rows.draw(&mut canvas, &axis, &scale, |canvas, row| {
        let step = &steps[row];
        let (y, to) = (rows.middle(canvas, row), scale.at(step.to));
        if step.from != step.to {
            canvas.with_tip(&format!("{}: {}", step.label, step.figure), |canvas| {
                canvas.rectangle(
                    [scale.at(step.from), y - HALF_BAR],
                    [to, y + HALF_BAR],
                    step.colour,
                );
            });
        }
        if row + 1 < steps.len() {
            canvas.line([to, y - HALF_BAR], [to, y + ROW_HEIGHT + HALF_BAR], Stroke::Thin);
        }
        figures.draw(canvas, y, "", &step.figure);
    });
    Some(canvas.finish(end))
}

fn steps(chart: &Waterfall) -> Vec<Step<'_>> {
    let total =
        |label, to| Step { label, from: 0.0, to, colour: GREY, figure: chart.unit.format(to) };
    let mut level = chart.start.1;
    let mut steps = vec![total(&chart.start.0, level)];
    for (label, change) in &chart.steps {
        let colour = if *change > 0.0 { VERMILION } else { BLUE };
        let figure = chart.unit.format_change(*change);
        steps.push(Step { label, from: level, to: level + change, colour, figure });
        level += change;
    }
    steps.push(total(&chart.end, level));
    steps
}
