//! The shapes, text, title, legend and axes that all charts are made of.

use maud::{Markup, PreEscaped, html};
use unicode_width::UnicodeWidthChar;

use super::palette::Look;
use crate::escape::printable;
use crate::names::shorten;
use crate::render::chart::Axis;
use crate::render::labels::told_apart;

pub const WIDTH: f64 = 1000.0;
pub const MARGIN: f64 = 12.0;
/// Leaves the top right corner to the page's buttons.
const TITLE_WIDTH: f64 = 590.0;
const INK: &str = "#1c2128";
const LINE_HEIGHT: f64 = 20.0;

pub type Position = [f64; 2];

#[derive(Debug, Clone, Copy)]
pub enum Anchor {
    Start,
    Middle,
    End,
}

#[derive(Debug, Clone, Copy)]
pub enum Stroke {
    Grid,
    Thin,
    Strong,
}

pub struct Canvas {
    title: String,
    body: String,
    /// The first free line below the title and the legend.
    pub top: f64,
}

impl Canvas {
    pub fn new(title: &str) -> Self {
        let mut canvas = Self { title: printable(title).into(), body: String::new(), top: 44.0 };
        canvas.add(html! {
            text x=(MARGIN) y="22" font-size="15" font-weight="bold" { (fitted(title, TITLE_WIDTH)) }
        });
        canvas
    }

    pub fn add(&mut self, markup: Markup) {
        self.body.push_str(&markup.0);
    }

    /// What `draw` adds shows `tip` under the pointer.
    pub fn with_tip(&mut self, tip: &str, draw: impl FnOnce(&mut Self)) {
        let inner = self.apart(draw);
        self.add(html! { g { title { (abridged(tip)) } (inner) } });
    }

    /// What `draw` adds fades when the page's filter leaves `topic` out.
    pub fn about(&mut self, topic: Option<usize>, draw: impl FnOnce(&mut Self)) {
        let Some(topic) = topic else { return draw(self) };
        let inner = self.apart(draw);
        self.add(html! { g.mark data-topic=(topic) { (inner) } });
    }

    /// What `draw` would add.
    pub fn apart(&mut self, draw: impl FnOnce(&mut Self)) -> Markup {
        let outer = std::mem::take(&mut self.body);
        draw(self);
        PreEscaped(std::mem::replace(&mut self.body, outer))
    }

    /// `y` is the middle of the line.
    pub fn text(&mut self, [x, y]: Position, anchor: Anchor, text: &str) {
        let anchor = match anchor {
            Anchor::Start => None,
            Anchor::Middle => Some("middle"),
            Anchor::End => Some("end"),
        };
        self.add(
            html! { text x=(px(x)) y=(px(y + 4.0)) text-anchor=[anchor] { (printable(text)) } },
        );
    }

    /// Text that is shortened to `width` and whole in its tooltip.
    pub fn label(&mut self, at: Position, anchor: Anchor, text: &str, width: f64) {
        self.with_tip(text, |canvas| canvas.text(at, anchor, &fitted(text, width)));
    }

    /// What `draw` adds around the origin is turned clockwise and moved to `at`.
    pub fn turned(&mut self, [x, y]: Position, degrees: f64, draw: impl FnOnce(&mut Self)) {
        self.body +=
            &format!(r#"<g transform="translate({} {})rotate({})">"#, px(x), px(y), px(degrees));
        draw(self);
        self.body += "</g>";
    }

    /// Between two opposite corners, and at least a pixel wide.
    pub fn rectangle(&mut self, [x0, y0]: Position, [x1, y1]: Position, fill: &str) {
        let (width, height) = ((x1 - x0).abs().max(1.0), (y1 - y0).abs());
        self.add(html! {
            rect x=(px(x0.min(x1))) y=(px(y0.min(y1))) width=(px(width)) height=(px(height)) fill=(fill) {}
        });
    }

    pub fn line(&mut self, from: Position, to: Position, stroke: Stroke) {
        self.lines([[from, to]], stroke);
    }

    pub fn lines(&mut self, lines: impl IntoIterator<Item = [Position; 2]>, stroke: Stroke) {
        let outline = String::from_iter(lines.into_iter().map(|ends| path(&ends)));
        let (opacity, width) = match stroke {
            Stroke::Grid => (0.12, 1.0),
            Stroke::Thin => (0.5, 1.0),
            Stroke::Strong => (1.0, 1.4),
        };
        self.add(html! {
            path d=(outline) stroke="currentColor" stroke-opacity=(opacity) stroke-width=(width) {}
        });
    }

    pub fn mark(&mut self, [x, y]: Position, look: Look) {
        self.add(html! {
            path d=(look.shape) fill=(look.colour) transform={ "translate(" (px(x)) " " (px(y)) ")" } {}
        });
    }

    pub fn legend(&mut self, entries: &[(&str, Look)]) {
        let mut x = MARGIN;
        for &(label, look) in entries {
            let width = text_width(&fitted(label, WIDTH / 3.0)) + 38.0;
            if x + width > WIDTH {
                (x, self.top) = (MARGIN, self.top + LINE_HEIGHT);
            }
            self.mark([x + 6.0, self.top], look);
            self.label([x + 17.0, self.top], Anchor::Start, label, WIDTH / 3.0);
            x += width;
        }
        self.top += LINE_HEIGHT;
    }

    /// Grid lines from `top` to `bottom`, and below them the labels. Returns where it ends.
    pub fn x_axis(
        &mut self,
        axis: &Axis,
        ticks: &[(f64, String)],
        [left, top]: Position,
        [right, bottom]: Position,
    ) -> f64 {
        self.lines(ticks.iter().map(|&(x, _)| [[x, top], [x, bottom]]), Stroke::Grid);
        for (x, label) in ticks {
            self.text([*x, bottom + 13.0], Anchor::Middle, label);
        }
        self.line([left, bottom], [right, bottom], Stroke::Thin);
        if axis.label.is_empty() {
            return bottom + 22.0;
        }
        self.text([(left + right) / 2.0, bottom + 33.0], Anchor::Middle, &axis_title(axis));
        bottom + 42.0
    }

    pub fn finish(self, bottom: f64) -> Markup {
        let height = px(bottom + 8.0);
        html! {
            svg xmlns="http://www.w3.org/2000/svg" viewBox={ "0 0 " (WIDTH) " " (height) }
                width=(WIDTH) height=(height) role="img" aria-label=(self.title)
                font-family="Helvetica, Arial, sans-serif" font-size="12"
                color=(INK) fill="currentColor" { (PreEscaped(self.body)) }
        }
    }
}

pub fn axis_title(axis: &Axis) -> String {
    format!("{}{}", axis.label, if axis.log { " (log scale)" } else { "" })
}

/// A tenth of a pixel is as fine as anyone sees, and keeps the page small.
pub fn px(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}

pub fn path(points: &[Position]) -> String {
    let steps: Vec<_> = points.iter().map(|&[x, y]| format!("{} {}", px(x), px(y))).collect();
    format!("M{}", steps.join("L"))
}

/// About what Helvetica needs at 12 pixels, erring on the wide side.
pub fn text_width(text: &str) -> f64 {
    let width = |character: char| match character {
        'i' | 'j' | 'l' | 'f' | 't' | 'r' | ' ' | '.' | ',' | ':' | '(' | ')' | '/' => 3.9,
        'm' | 'w' | 'M' | 'W' | '%' | '…' | '@' => 11.0,
        'A'..='Z' => 8.7,
        _ => 6.9 * character.width().unwrap_or(4) as f64,
    };
    text.chars().map(width).sum()
}

pub fn fitted(text: &str, width: f64) -> String {
    all_fitted(&[text], width).concat()
}

/// Each text within `width` pixels, and unlike the others where it was.
pub fn all_fitted(texts: &[&str], width: f64) -> Vec<String> {
    let texts: Vec<_> = texts.iter().map(|text| printable(text)).collect();
    let fits = |texts: &Vec<String>| texts.iter().all(|text| text_width(text) <= width);
    let mut tries =
        (4..=(width / 4.0) as usize).rev().step_by(2).map(|columns| told_apart(&texts, columns));
    tries.find(fits).unwrap_or_else(|| vec!["…".into(); texts.len()])
}

/// Template names run to many kilobytes, and a chart repeats them for every mark.
fn abridged(tip: &str) -> String {
    shorten(&printable(tip), 300)
}
