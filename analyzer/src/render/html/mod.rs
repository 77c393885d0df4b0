//! One self-contained page: no request leaves it, and all text goes through maud's escaping.
//!
//! The markup is the first view, and reads without scripts. All that a reader can ask for beyond
//! it is in `Data`.

mod data;
mod details;
mod table;
mod text;
mod timeline;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::chart::Chart;
use super::svg::{self, Palette};
use super::topic_index::TopicIndex;
use super::{Block, Document};
use crate::escape::printable;
use data::Data;
use text::prose;

const STYLE: &str = include_str!("page.css");
/// Each after those that it imports.
const MODULES: [&str; 12] = [
    include_str!("script/address.js"),
    include_str!("script/theme.js"),
    include_str!("script/data.js"),
    include_str!("script/elements.js"),
    include_str!("script/filter.js"),
    include_str!("script/slices.js"),
    include_str!("script/details.js"),
    include_str!("script/tables.js"),
    include_str!("script/charts.js"),
    include_str!("script/timeline-drawing.js"),
    include_str!("script/timeline.js"),
    include_str!("script/start.js"),
];
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

pub fn render(document: &Document) -> String {
    let mut page = Page {
        palette: Palette::default(),
        headings: Vec::new(),
        topics: TopicIndex::new(document),
        data: Data::default(),
    };
    let body = page.blocks(&document.blocks);
    let Page { headings, topics, mut data, .. } = page;
    data.topics.extend(topics.mentioned().map(|it| details::data(it, document.details.get(it))));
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
                    button #theme .scripted { "Light / dark" }
                }
                @if headings.len() > 2 {
                    nav {
                        @for (index, heading) in headings.iter().enumerate() {
                            a href={ "#section-" (index) } { (prose(heading)) }
                        }
                    }
                }
                div #filter-bar .scripted role="search" hidden[data.topics.is_empty()] {
                    input #filter type="search" autocomplete="off" spellcheck="false"
                        aria-label="Filter" placeholder="Filter by name, file or function (press /)";
                    span #matches role="status" {}
                }
                noscript { p.note { "Without scripts, this page has no filter or timelines, and only the first rows of its tables." } }
                main { (body) }
                footer { "gpucollect " (env!("CARGO_PKG_VERSION")) }
                script #data type="application/gzip" { (PreEscaped(data.packed())) }
                script type="module" { (PreEscaped(script())) }
            }
        }
    };
    markup.into_string() + "\n"
}

/// Inline modules cannot import each other, so they become one.
fn script() -> String {
    let lines = MODULES.iter().flat_map(|module| module.split_inclusive('\n'));
    lines.filter(|line| !line.starts_with("import ")).collect()
}

struct Page<'a> {
    palette: Palette,
    headings: Vec<String>,
    topics: TopicIndex<'a>,
    data: Data,
}

impl Page<'_> {
    fn blocks(&mut self, blocks: &[Block]) -> Markup {
        html! { @for block in blocks { (self.block(block)) "\n" } }
    }

    fn block(&mut self, block: &Block) -> Markup {
        match block {
            Block::Heading(text) => {
                self.headings.push(text.clone());
                html! { h2 id={ "section-" (self.headings.len() - 1) } tabindex="-1" { (prose(text)) } }
            }
            Block::Table(rows) if !rows.is_empty() => {
                let (markup, data) = table::live(rows, self.data.tables.len(), &mut self.topics);
                self.data.tables.push(data);
                markup
            }
            Block::Chart(chart) => self.figure(chart),
            Block::HtmlOnly(blocks) => self.blocks(blocks),
            other => text::block(other),
        }
    }

    fn figure(&mut self, chart: &Chart) -> Markup {
        let Some(drawing) = svg::draw(chart, &mut self.palette, &mut self.topics) else {
            return html! {};
        };
        let kernel = match chart {
            Chart::Timeline(chart) => {
                self.data.timelines.push(timeline::data(chart, &mut self.topics));
                return timeline::figure(self.data.timelines.len() - 1, drawing);
            }
            Chart::Bars(bars) => bars.kernel.as_ref().map(|name| self.topics.find_or_add(name)),
            _ => None,
        };
        html! {
            figure data-topic=[kernel] {
                div.tools.scripted { button.save { "Save SVG" } }
                div.scroll { (drawing) }
                figcaption {}
            }
        }
    }
}
