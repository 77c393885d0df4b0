//! The blocks that are only words.

use maud::{Markup, html};

use crate::escape::printable;
use crate::render::document::code_spans;
use crate::render::{Advice, Block};

/// Nothing for a table or a chart.
pub fn block(block: &Block) -> Markup {
    match block {
        Block::Heading(text) | Block::Subheading(text) => html! { h3 { (prose(text)) } },
        Block::Verdict(text) => html! { p.verdict { (prose(text)) } },
        Block::Sentence(text) => html! { p { (prose(text)) } },
        Block::Note(text) => html! { p.note { (prose(text)) } },
        Block::Warning(text) => html! { p.warning { b { "Warning: " } (prose(text)) } },
        Block::List(items) => html! { ul { @for item in items { li { (prose(item)) } } } },
        Block::Code(code) => html! { pre { @for line in code.lines() { (printable(line)) "\n" } } },
        Block::Advice(advice) => card(advice),
        Block::Table(_) | Block::Chart(_) | Block::HtmlOnly(_) => html! {},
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

pub fn prose(text: &str) -> Markup {
    html! {
        @for (piece, is_code) in code_spans(&printable(text)) {
            @if is_code { code { (piece) } } @else { (piece) }
        }
    }
}
