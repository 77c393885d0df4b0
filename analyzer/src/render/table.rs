//! Tables of typed cells: people get units, scripts and sorting get the raw values.

use super::{TimelineSpan, Topic};
use crate::escape::printable;
use crate::units::{self, UNKNOWN, Unit};

#[derive(Debug, Clone, Default)]
pub struct Table {
    pub(super) columns: Vec<Column>,
    pub(super) rows: Vec<Vec<Cell>>,
    /// For each row.
    pub(super) topics: Vec<Option<Topic>>,
    /// A row without a topic is about the `Cell::Kernel` that it starts with.
    pub(super) names_topics: bool,
    pub(super) is_searchable: bool,
    brief_rows: Option<usize>,
}

impl Table {
    pub fn new(columns: impl IntoIterator<Item = impl Into<Column>>) -> Self {
        let columns = columns.into_iter().map(Into::into).collect();
        Self { columns, names_topics: true, ..Self::default() }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) -> &mut Self {
        self.row_about(None, cells)
    }

    /// On the page, the row opens to the topic's details and is filtered with it.
    pub fn row_about(
        &mut self,
        topic: impl Into<Option<Topic>>,
        cells: impl IntoIterator<Item = Cell>,
    ) -> &mut Self {
        self.topics.push(topic.into());
        let mut cells: Vec<_> = cells.into_iter().collect();
        debug_assert_eq!(cells.len(), self.columns.len(), "one cell for each column");
        cells.resize(self.columns.len(), Cell::Blank);
        self.rows.push(cells);
        self
    }

    /// Text and Markdown show this many rows and count the rest.
    pub fn limit(mut self, rows: usize) -> Self {
        self.brief_rows = Some(rows);
        self
    }

    /// The page's filter also searches the text of each row.
    pub fn searchable(self) -> Self {
        Self { is_searchable: true, ..self }
    }

    /// The names that its rows start with are not those of kernels.
    pub fn without_topics(self) -> Self {
        Self { names_topics: false, ..self }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The rows for text and Markdown, and a line about those left out.
    pub(super) fn brief(&self) -> (&[Vec<Cell>], Option<String>) {
        self.first_rows(self.brief_rows.unwrap_or(usize::MAX))
    }

    pub(super) fn first_rows(&self, count: usize) -> (&[Vec<Cell>], Option<String>) {
        let (shown, rest) = self.rows.split_at(count.min(self.rows.len()));
        let more = units::counted(rest.len() as u64, "more row", "more rows");
        (shown, (!rest.is_empty()).then(|| format!("… and {more}; `--format json` has all.")))
    }

    /// The indices of the columns that a format with this much room shows.
    pub(super) fn columns_for(&self, room: Room) -> Vec<usize> {
        let says_something = |index: usize| {
            self.rows.iter().any(|row| !matches!(row[index], Cell::Unknown | Cell::Blank))
        };
        let shown = |&index: &usize| {
            let column = &self.columns[index];
            column.needs <= room && (!column.optional || says_something(index))
        };
        (0..self.columns.len()).filter(shown).collect()
    }

    /// For each of `rows`, its kernel name in `column` within `width`; empty for other cells.
    pub(super) fn short_names(rows: &[Vec<Cell>], column: usize, width: usize) -> Vec<String> {
        let name = |row: &Vec<Cell>| match row[column].plain() {
            name @ Cell::Kernel(_) => name.shown(),
            _ => String::new(),
        };
        super::labels::told_apart(&rows.iter().map(name).collect::<Vec<_>>(), width)
    }

    pub(super) fn is_numeric(&self, column: usize) -> bool {
        self.rows.iter().any(|row| row[column].value().is_some())
            || self.rows.iter().all(|row| matches!(row[column], Cell::Unknown | Cell::Blank))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Room {
    Brief,
    Page,
    Data,
}

#[derive(Debug, Clone)]
pub struct Column {
    pub(super) title: String,
    pub(super) key: String,
    pub(super) optional: bool,
    needs: Room,
}

impl Column {
    /// `key` heads the column in CSV, where scripts rely on it: `total_ns`, `dram_bytes`.
    pub fn new(title: impl Into<String>, key: impl Into<String>) -> Self {
        Self { title: title.into(), key: key.into(), optional: false, needs: Room::Brief }
    }

    /// Left out, except from CSV, when no row knows its value; the first to go in a tight terminal.
    pub fn optional(self) -> Self {
        Self { optional: true, ..self }
    }

    /// Only in HTML and CSV.
    pub fn detail(self) -> Self {
        Self { needs: Room::Page, ..self }
    }

    pub fn csv_only(self) -> Self {
        Self { needs: Room::Data, ..self }
    }
}

impl From<&str> for Column {
    fn from(title: &str) -> Self {
        Self::new(title, title)
    }
}

impl From<String> for Column {
    fn from(title: String) -> Self {
        title.as_str().into()
    }
}

/// The constructors take a value or an `Option` of it; `None` is `Unknown`.
#[derive(Debug, Clone, PartialEq)]
pub enum Cell {
    /// Shown as `–`.
    Unknown,
    /// Nothing belongs here.
    Blank,
    /// Wrapped when it does not fit.
    Text(String),
    /// Shortened when it does not fit.
    Kernel(String),
    Integer(i128, Unit),
    Real(f64, Unit),
    /// A difference, shown with its sign.
    Change(i128, Unit),
    /// A ratio and its interval. CSV gets the ratio alone.
    Estimate(f64, [f64; 2]),
    /// Text that aligns and sorts like this number, such as a range like its upper end.
    Figure(String, f64),
    /// Coloured in HTML. The words must say the same without the colour.
    Good(Box<Cell>),
    Bad(Box<Cell>),
    /// In HTML, it leads there.
    Link(Box<Cell>, TimelineSpan),
}

impl Cell {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    pub fn maybe_text(text: Option<impl Into<String>>) -> Self {
        text.map_or(Self::Unknown, Self::text)
    }

    pub fn kernel(name: impl Into<String>) -> Self {
        Self::Kernel(name.into())
    }

    pub fn duration(ns: impl Into<Option<u64>>) -> Self {
        Self::integer(ns.into(), Unit::Duration)
    }

    pub fn duration_change(ns: impl Into<Option<i64>>) -> Self {
        ns.into().map_or(Self::Unknown, |ns| Self::Change(ns.into(), Unit::Duration))
    }

    pub fn bytes(bytes: impl Into<Option<u64>>) -> Self {
        Self::integer(bytes.into(), Unit::Bytes)
    }

    pub fn count(count: impl Into<Option<u64>>) -> Self {
        Self::integer(count.into(), Unit::Count)
    }

    /// From 0 to 1, shown as a percentage.
    pub fn share(share: impl Into<Option<f64>>) -> Self {
        Self::real(share, Unit::Share)
    }

    pub fn ratio(ratio: impl Into<Option<f64>>) -> Self {
        Self::real(ratio, Unit::Ratio)
    }

    pub fn ratio_within(ratio: impl Into<Option<f64>>, interval: Option<[f64; 2]>) -> Self {
        match (Self::ratio(ratio), interval) {
            (Self::Real(ratio, _), Some(interval)) => Self::Estimate(ratio, interval),
            (cell, _) => cell,
        }
    }

    pub fn real(value: impl Into<Option<f64>>, unit: Unit) -> Self {
        let known = value.into().filter(|value| value.is_finite());
        known.map_or(Self::Unknown, |value| Self::Real(value, unit))
    }

    fn integer(value: Option<u64>, unit: Unit) -> Self {
        value.map_or(Self::Unknown, |value| Self::Integer(value.into(), unit))
    }

    /// A sum over `parts`, as their mean.
    pub fn per(self, parts: u64) -> Self {
        let parts = i128::from(parts);
        match self {
            Self::Integer(sum, Unit::Count) if sum % parts != 0 && sum < 100 * parts => {
                Self::Real(sum as f64 / parts as f64, Unit::Number)
            }
            Self::Integer(sum, unit) => Self::Integer((sum + parts / 2) / parts, unit),
            Self::Real(sum, unit) => Self::Real(sum / parts as f64, unit),
            other => other,
        }
    }

    pub fn good(self) -> Self {
        Self::Good(Box::new(self))
    }

    pub fn bad(self) -> Self {
        Self::Bad(Box::new(self))
    }

    pub fn leading_to(self, span: impl Into<Option<TimelineSpan>>) -> Self {
        match span.into() {
            Some(span) => Self::Link(Box::new(self), span),
            None => self,
        }
    }

    /// The cell without its colour or link.
    pub(super) fn plain(&self) -> &Self {
        match self {
            Self::Good(cell) | Self::Bad(cell) | Self::Link(cell, _) => cell.plain(),
            cell => cell,
        }
    }

    pub(super) fn value(&self) -> Option<f64> {
        match *self.plain() {
            Self::Integer(value, _) | Self::Change(value, _) => Some(value as f64),
            Self::Real(value, _) | Self::Estimate(value, _) | Self::Figure(_, value) => Some(value),
            _ => None,
        }
    }

    /// For people, and free of control characters.
    pub(super) fn shown(&self) -> String {
        match self {
            Self::Unknown => UNKNOWN.into(),
            Self::Blank => String::new(),
            Self::Text(text) | Self::Kernel(text) | Self::Figure(text, _) => {
                printable(text).into_owned()
            }
            Self::Integer(value, unit) => unit.format(*value as f64),
            Self::Real(value, unit) => unit.format(*value),
            Self::Change(value, unit) => unit.format_change(*value as f64),
            Self::Estimate(ratio, interval) => units::ratio_within(*ratio, *interval),
            Self::Good(cell) | Self::Bad(cell) | Self::Link(cell, _) => cell.shown(),
        }
    }
}
