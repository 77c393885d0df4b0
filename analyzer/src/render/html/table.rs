//! Tables: the first rows as markup, and all of them as data to filter and sort.

use maud::{Markup, PreEscaped, html};
use serde::Serialize;
use serde_json::Value;

use super::text::prose;
use crate::names::shorten;
use crate::render::table::Room;
use crate::render::topic_index::TopicIndex;
use crate::render::{Cell, Table, TimelineSpan};
use crate::units;

/// These limits keep a page to a few megabytes, however many or long the names are.
const MOST_ROWS: usize = 10_000;
const LONGEST_TOOLTIP: usize = 500;
const NAME_WIDTHS: [usize; 2] = [28, 56];
/// In characters, for a window of 1,024 pixels. Names share what the other columns leave.
const TABLE_WIDTH: usize = 114;
const OTHER_COLUMN_WIDTH: usize = 8;
/// The rest come on request.
const FIRST_ROWS: usize = 25;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TableData {
    first_rows: usize,
    rows: Vec<RowData>,
}

#[derive(Serialize)]
struct RowData {
    html: String,
    keys: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    topic: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    words: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    mentions: Vec<usize>,
}

struct ShownColumn {
    index: usize,
    is_text: bool,
    /// For each row.
    short_names: Vec<String>,
}

impl ShownColumn {
    fn class(&self) -> Option<&str> {
        self.is_text.then_some("text")
    }
}

fn columns(table: &Table, rows: &[Vec<Cell>]) -> Vec<ShownColumn> {
    let shown = table.columns_for(Room::Page);
    let has_names = |&&at: &&usize| rows.iter().any(|row| matches!(row[at], Cell::Kernel(_)));
    let named = shown.iter().filter(has_names).count();
    let room = TABLE_WIDTH.saturating_sub(OTHER_COLUMN_WIDTH * (shown.len() - named));
    let width = (room / named.max(1)).clamp(NAME_WIDTHS[0], NAME_WIDTHS[1]);
    let describe = |index| ShownColumn {
        index,
        is_text: !table.is_numeric(index),
        short_names: Table::short_names(rows, index, width),
    };
    shown.into_iter().map(describe).collect()
}

/// The page's `number`th table.
pub fn live(table: &Table, number: usize, topics: &mut TopicIndex) -> (Markup, TableData) {
    let (rows, rest) = table.first_rows(MOST_ROWS);
    let columns = columns(table, rows);
    let row_data = |(at, row): (usize, &Vec<Cell>)| {
        let topic = match (&table.topics[at], row.first()) {
            (Some(topic), _) => Some(topics.number(topic)),
            (None, Some(Cell::Kernel(name))) if table.names_topics => {
                Some(topics.find_or_add(name))
            }
            _ => None,
        };
        let texts = row.iter().filter(|cell| cell.value().is_none()).map(Cell::shown);
        let key = |column: &ShownColumn| sort_key(&row[column.index], &column.short_names[at]);
        let mention = |cell: &Cell| match cell {
            Cell::Kernel(name) if table.is_searchable => topics.find(name),
            _ => None,
        };
        RowData {
            mentions: row.iter().filter_map(mention).collect(),
            html: cells(row, at, &columns, topic.is_some()).into_string(),
            keys: columns.iter().map(key).collect(),
            topic,
            words: table.is_searchable.then(|| Vec::from_iter(texts).join("\n")),
        }
    };
    let rows = Vec::from_iter(rows.iter().enumerate().map(row_data));
    let opens = rows.iter().any(|row| row.topic.is_some());
    let markup = html! {
        div.table id={ "table-" (number) } tabindex="-1" {
            div.scroll {
                table.opens[opens] {
                    thead { tr { @for column in &columns {
                        th class=[column.class()] scope="col" {
                            button { (prose(&table.columns[column.index].title)) }
                        }
                    } } }
                    tbody { @for row in rows.iter().take(FIRST_ROWS) { tr { (PreEscaped(&row.html)) } } }
                }
            }
            p.note.count {
                span { @if rows.len() > FIRST_ROWS {
                    (FIRST_ROWS) " of " (units::count(rows.len() as u64)) " rows."
                } }
                button.more hidden { "Show more" }
            }
            @if let Some(rest) = rest { p.note { (prose(&rest)) } }
        }
    };
    (markup, TableData { first_rows: FIRST_ROWS, rows })
}

/// A few rows within a row's details.
pub fn still(table: &Table) -> Markup {
    let (rows, rest) = table.brief();
    let columns = columns(table, rows);
    html! {
        div.scroll { table {
            thead { tr { @for column in &columns {
                th class=[column.class()] scope="col" { (prose(&table.columns[column.index].title)) }
            } } }
            tbody { @for (at, row) in rows.iter().enumerate() { tr { (cells(row, at, &columns, false)) } } }
        } }
        @if let Some(rest) = rest { p.note { (prose(&rest)) } }
    }
}

fn cells(row: &[Cell], at: usize, columns: &[ShownColumn], opens: bool) -> Markup {
    html! {
        @for (place, column) in columns.iter().enumerate() {
            @let content = content(&row[column.index], &column.short_names[at]);
            td class=[column.class()] {
                @if opens && place == 0 { button.open { (content) } } @else { (content) }
            }
        }
    }
}

/// A kernel is shown by its `short` name.
fn content(cell: &Cell, short: &str) -> Markup {
    match cell {
        Cell::Good(cell) => html! { span.good { (content(cell, short)) } },
        Cell::Bad(cell) => html! { span.bad { (content(cell, short)) } },
        Cell::Link(cell, TimelineSpan { timeline, start_ns, end_ns }) => {
            let address = format!(
                "#span={timeline}-{start_ns}-{end_ns}&event=&zoom-{timeline}=&to=timeline-{timeline}"
            );
            html! { a href=(address) title="Show it on the timeline" { (content(cell, short)) } }
        }
        Cell::Text(text) => prose(text),
        Cell::Kernel(_) => {
            let name = cell.shown();
            let whole = (short != name).then(|| shorten(&name, LONGEST_TOOLTIP));
            html! { span.name title=[whole] { (short) } }
        }
        _ => html! { (cell.shown()) },
    }
}

/// Null for an unknown value.
fn sort_key(cell: &Cell, short: &str) -> Value {
    match cell.plain() {
        Cell::Kernel(_) => short.into(),
        Cell::Text(_) => cell.shown().into(),
        _ => cell.value().into(),
    }
}
