//! One self-contained page: no request leaves it, and all text goes through maud's escaping.

mod table;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::chart::Chart;
use super::document::code_spans;
use super::svg::{self, Palette};
use super::{Advice, Block, Document};
use crate::escape::printable;

const STYLE: &str = include_str!("page.css");
const SCRIPTS: [&str; 2] = [include_str!("page.js"), include_str!("timeline.js")];
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

pub fn render(document: &Document) -> String {
    let mut page = Page::default();
    let body = page.blocks(&document.blocks);
    let markup = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { (printable(&document.title)) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                header {
                    h1 { (prose(&document.title)) }
                    button #theme { "Light / dark" }
                }
                @if page.headings.len() > 2 {
                    nav {
                        @for (index, heading) in page.headings.iter().enumerate() {
                            a href={ "#section-" (index) } { (prose(heading)) }
                        }
                    }
                }
                main { (body) }
                footer { "gpucollect " (env!("CARGO_PKG_VERSION")) }
                @for script in SCRIPTS { script type="module" { (PreEscaped(script)) } }
            }
        }
    };
    markup.into_string() + "\n"
}

#[derive(Default)]
struct Page {
    palette: Palette,
    headings: Vec<String>,
}

impl Page {
    fn blocks(&mut self, blocks: &[Block]) -> Markup {
        html! { @for block in blocks { (self.block(block)) "\n" } }
    }

    fn block(&mut self, block: &Block) -> Markup {
        match block {
            Block::Heading(text) => {
                self.headings.push(text.clone());
                html! { h2 id={ "section-" (self.headings.len() - 1) } { (prose(text)) } }
            }
            Block::Subheading(text) => html! { h3 { (prose(text)) } },
            Block::Verdict(text) => html! { p.verdict { (prose(text)) } },
            Block::Sentence(text) => html! { p { (prose(text)) } },
            Block::Note(text) => html! { p.note { (prose(text)) } },
            Block::Warning(text) => html! { p.warning { b { "Warning: " } (prose(text)) } },
            Block::List(items) => html! { ul { @for item in items { li { (prose(item)) } } } },
            Block::Code(code) => {
                html! { pre { @for line in code.lines() { (printable(line)) "\n" } } }
            }
            Block::Advice(advice) => card(advice),
            Block::Table(rows) => table::render(rows),
            Block::Chart(chart) => self.figure(chart),
            Block::HtmlOnly(blocks) => self.blocks(blocks),
        }
    }

    fn figure(&mut self, chart: &Chart) -> Markup {
        let zoomable = matches!(chart, Chart::Timeline(_));
        html! {
            @if let Some(drawing) = svg::draw(chart, &mut self.palette) {
                figure {
                    div.tools {
                        @if zoomable {
                            button data-zoom="0.5" aria-label="Zoom in" { "+" }
                            button data-zoom="2" aria-label="Zoom out" { "−" }
                            button data-zoom="Infinity" { "All" }
                        }
                        button.save { "Save SVG" }
                    }
                    div.scroll { (drawing) }
                    @if zoomable {
                        figcaption { "Drag over a range or Ctrl+scroll to zoom; Shift+drag to pan. Point at a slice for details." }
                    }
                }
            }
        }
    }
}

fn card(advice: &Advice) -> Markup {
    html! {
        section.advice {
            p {
                @if let Some(badge) = &advice.badge { span.badge { (prose(badge)) } }
                (prose(&advice.title))
            }
            dl { @for (label, text) in &advice.details { dt { (prose(label)) } dd { (prose(text)) } } }
        }
    }
}

fn prose(text: &str) -> Markup {
    html! {
        @for (piece, is_code) in code_spans(&printable(text)) {
            @if is_code { code { (piece) } } @else { (piece) }
        }
    }
}
