//! GitHub-flavoured Markdown, for a pull request or a CI summary.

use super::document::code_spans;
use super::table::Room;
use super::{Block, Cell, Document, Table};
use crate::escape::printable;

pub fn render(document: &Document) -> String {
    let mut parts = vec![format!("# {}", prose(&document.title))];
    parts.extend(document.blocks.iter().map(block).filter(|part| !part.is_empty()));
    parts.join("\n\n") + "\n"
}

fn block(block: &Block) -> String {
    let labelled = |label: &str, text: String| format!("**{}:** {text}", prose(label));
    match block {
        Block::Heading(text) => format!("## {}", prose(text)),
        Block::Subheading(text) => format!("### {}", prose(text)),
        Block::Verdict(text) | Block::Sentence(text) | Block::Note(text) => paragraph(text),
        Block::Warning(text) => format!("> {}", labelled("Warning", prose(text))),
        Block::List(items) => list(items.iter().map(|item| paragraph(item))),
        Block::Code(code) => {
            let fence = fence(code, 3);
            let lines: Vec<_> = code.lines().map(printable).collect();
            format!("{fence}\n{}\n{fence}", lines.join("\n"))
        }
        Block::Advice(advice) => {
            let badge = advice.badge.iter().map(|badge| format!(" ({})", prose(badge)));
            let details = advice.details.iter().map(|(label, text)| labelled(label, prose(text)));
            let title = paragraph(&advice.title) + &badge.collect::<String>();
            format!("{title}\n{}", list(details)).trim_end().into()
        }
        Block::Table(rows) => table(rows),
        Block::Chart(_) | Block::HtmlOnly(_) => String::new(),
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.map(|item| format!("- {item}")).collect::<Vec<_>>().join("\n")
}

fn table(table: &Table) -> String {
    if table.is_empty() {
        return String::new();
    }
    let columns = table.columns_for(Room::Brief);
    let line = |text_of: &dyn Fn(usize) -> String| {
        // A table is split at its pipes before anything else is parsed, even code.
        let texts: Vec<_> = columns.iter().map(|&at| text_of(at).replace('|', "\\|")).collect();
        format!("| {} |", texts.join(" | "))
    };
    let (rows, rest) = table.brief();
    let mut lines = vec![
        line(&|at| prose(&table.columns[at].title)),
        line(&|at| if table.is_numeric(at) { "---:" } else { "---" }.into()),
    ];
    lines.extend(rows.iter().map(|row| line(&|at| cell(&row[at]))));
    lines.extend(rest.map(|rest| format!("\n{}", prose(&rest))));
    lines.join("\n")
}

fn cell(cell: &Cell) -> String {
    match cell.plain() {
        Cell::Kernel(name) if !name.is_empty() => code(&printable(name)),
        Cell::Text(text) => prose(text),
        other => escaped(&other.shown()),
    }
}

/// Prose at the start of a line, where more characters have a meaning.
fn paragraph(text: &str) -> String {
    let mut text = prose(text.trim_start());
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    if text.starts_with(['-', '+', '=']) {
        text.insert(0, '\\');
    } else if digits > 0 && [". ", ") "].iter().any(|mark| text[digits..].starts_with(mark)) {
        text.insert(digits, '\\');
    }
    text
}

fn prose(text: &str) -> String {
    let span = |(piece, is_code)| if is_code { code(piece) } else { escaped(piece) };
    code_spans(&printable(text)).into_iter().map(span).collect()
}

fn code(text: &str) -> String {
    let fence = fence(text, 1);
    let gap = if text.contains('`') { " " } else { "" };
    format!("{fence}{gap}{text}{gap}{fence}")
}

/// More backticks than any run of them in `text`.
fn fence(text: &str, at_least: usize) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}

fn escaped(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if "\\`*_[]<>&~#$".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}
