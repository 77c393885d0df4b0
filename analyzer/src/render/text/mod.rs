//! Plain text for a terminal or a log.

mod table;

use unicode_width::UnicodeWidthStr;

use super::labels::first_columns;
use super::{Advice, Block, Document};
use crate::escape::printable;
use crate::names::shorten;

const WIDTH: usize = 100;

pub fn render(document: &Document) -> String {
    let mut text = String::new();
    let mut previous = None;
    for block in &document.blocks {
        let lines = lines(block);
        if lines.is_empty() {
            continue;
        }
        if previous.is_some_and(|previous| !belong_together(previous, block)) {
            text.push('\n');
        }
        for line in lines {
            text.push_str(line.trim_end());
            text.push('\n');
        }
        previous = Some(block);
    }
    text
}

fn belong_together(first: &Block, second: &Block) -> bool {
    matches!(
        (first, second),
        (Block::Heading(_) | Block::Subheading(_), _)
            | (Block::Note(_), Block::Note(_))
            | (Block::Warning(_), Block::Warning(_))
            | (Block::Sentence(_) | Block::Verdict(_), Block::List(_) | Block::Code(_))
    )
}

fn lines(block: &Block) -> Vec<String> {
    match block {
        Block::Heading(text) => {
            let mut lines = hanging("", text);
            lines.push("=".repeat(lines.iter().map(|line| line.width()).max().unwrap_or(0)));
            lines
        }
        Block::Subheading(text) => hanging("", &format!("{text}:")),
        Block::Verdict(text) | Block::Sentence(text) | Block::Note(text) => hanging("", text),
        Block::Warning(text) => hanging("Warning: ", text),
        Block::List(items) => items.iter().flat_map(|item| hanging("- ", item)).collect(),
        Block::Code(code) => code.lines().map(|line| format!("    {}", printable(line))).collect(),
        Block::Advice(advice) => advice_lines(advice),
        Block::Table(table) => table::lines(table),
        Block::Chart(_) | Block::HtmlOnly(_) => Vec::new(),
    }
}

fn advice_lines(advice: &Advice) -> Vec<String> {
    let badge = advice.badge.as_ref().map(|badge| format!(" ({badge})")).unwrap_or_default();
    let mut lines = hanging("* ", &format!("{}{badge}", advice.title));
    let details = advice.details.iter().map(|(label, text)| (label.as_str(), text.clone()));
    lines.extend(labelled("  ", details));
    lines
}

fn labelled<'a>(indent: &str, pairs: impl Iterator<Item = (&'a str, String)>) -> Vec<String> {
    let pairs: Vec<_> =
        pairs.map(|(label, text)| (shorten(&printable(label), WIDTH / 2), text)).collect();
    let width = pairs.iter().map(|(label, _)| label.width()).max().unwrap_or(0);
    let lines = |(label, text): &(String, String)| {
        hanging(&format!("{indent}{label}{}  ", " ".repeat(width - label.width())), text)
    };
    pairs.iter().flat_map(lines).collect()
}

/// Wraps `text` so that every line starts where the first one's `prefix` ends.
fn hanging(prefix: &str, text: &str) -> Vec<String> {
    let indent = " ".repeat(prefix.width());
    let lines = wrapped(&printable(text), WIDTH - indent.len()).into_iter().enumerate();
    lines.map(|(at, line)| format!("{}{line}", if at == 0 { prefix } else { &indent })).collect()
}

/// Breaks at spaces, and inside a word only when it is wider than a line.
fn wrapped(text: &str, width: usize) -> Vec<String> {
    let mut lines = Vec::new();
    let mut rest = text;
    loop {
        let limit = first_columns(rest, width).len();
        let Some(next) = rest[limit..].chars().next().filter(|_| limit > 0) else { break };
        let spaces = rest[..limit + next.len_utf8()].rmatch_indices(' ').map(|(at, _)| at);
        let space = spaces.clone().find(|&at| !is_before_unit(rest, at)).or(spaces.max());
        let (line, after) = rest.split_at(space.filter(|&at| at > 0).unwrap_or(limit));
        lines.push(line.to_owned());
        rest = after.trim_start();
    }
    lines.push(rest.to_owned());
    lines
}

/// Whether the space at `at` lies between a number and its unit.
fn is_before_unit(text: &str, at: usize) -> bool {
    let word = text[at + 1..].split(|character: char| !character.is_alphabetic()).next();
    let is_unit = |word: &str| matches!(word, "ns" | "µs" | "ms" | "s") || word.ends_with('B');
    text[..at].ends_with(|character: char| character.is_ascii_digit()) && word.is_some_and(is_unit)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::render::Cell;
    use crate::render::Table;

    #[test]
    fn a_number_stays_with_its_unit() {
        assert_eq!(wrapped("saves about 41.2 ms here", 17), ["saves about", "41.2 ms here"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(64))]

        #[test]
        fn any_table_fits_and_keeps_every_number(
            titles in prop::collection::vec("[a-z 界]{0,40}", 1..14),
            name in "[a-z<>:, 界\u{1b}\n]{0,200}",
        ) {
            let number = |column: usize| 1_000_000 + column as u64;
            let columns = ["Kernel".into(), "Note".into()].into_iter().chain(titles.clone());
            let mut table = Table::new(columns.collect::<Vec<String>>());
            let numbers = (0..titles.len()).map(|column| Cell::count(number(column)));
            table.row([Cell::kernel(&name), Cell::text(&name)].into_iter().chain(numbers));
            let text = render(Document::new("").sentence(&name).table(table));
            for line in text.split('\n') {
                prop_assert!(line.width() <= WIDTH && !line.contains(char::is_control), "{line:?}");
            }
            for column in 0..titles.len() {
                prop_assert!(text.contains(&crate::units::count(number(column))));
            }
        }
    }
}
