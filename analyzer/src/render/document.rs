//! What a command says, in reading order and in no particular format.
//!
//! All text is plain: each format escapes it. In prose, a pair of `backticks` marks code.

use rustc_hash::FxHashMap;

use super::chart::Chart;
use super::{Table, Topic};

#[derive(Debug, Clone, Default)]
pub struct Document {
    /// Heads a page. The terminal leaves it out, so that the answer comes first.
    pub title: String,
    pub blocks: Vec<Block>,
    data: Option<Table>,
    pub(super) details: FxHashMap<Topic, Details>,
}

/// What a topic's rows open to on the page. The filter searches all but the blocks.
#[derive(Debug, Clone, Default)]
pub struct Details {
    /// The name to copy, if the topic's has had something added to tell it from another's.
    pub name: Option<String>,
    pub facts: Vec<Fact>,
    /// Other names by which tables and charts may mean it.
    pub aliases: Vec<String>,
    pub keywords: Vec<String>,
    /// Words and tables, but no charts.
    pub blocks: Vec<Block>,
}

#[derive(Debug, Clone)]
pub enum Block {
    Heading(String),
    Subheading(String),
    /// The answer, set off from its evidence.
    Verdict(String),
    Sentence(String),
    /// Small print, such as a method.
    Note(String),
    /// A reason to distrust the result.
    Warning(String),
    List(Vec<String>),
    /// Lines to copy, never wrapped.
    Code(String),
    Advice(Advice),
    Table(Table),
    /// Only HTML draws charts.
    Chart(Chart),
    /// Blocks that only HTML has room for.
    HtmlOnly(Vec<Block>),
}

/// A finding or a failed check: what is wrong, then labelled lines such as "Evidence" and "Fix".
#[derive(Debug, Clone, Default)]
pub struct Advice {
    pub title: String,
    /// A few words beside the title, such as "saves about 41 ms".
    pub badge: Option<String>,
    pub details: Vec<(String, String)>,
}

/// A labelled line, such as "Source" and `solver.c:42`.
#[derive(Debug, Clone)]
pub struct Fact {
    pub label: String,
    pub text: String,
    /// It gets a button that copies it.
    pub is_name: bool,
}

impl Document {
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    pub fn push(&mut self, block: Block) -> &mut Self {
        if !matches!(&block, Block::Sentence(text) | Block::Note(text) if text.is_empty()) {
            self.blocks.push(block);
        }
        self
    }

    pub fn heading(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Heading(text.into()))
    }

    pub fn subheading(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Subheading(text.into()))
    }

    pub fn verdict(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Verdict(text.into()))
    }

    pub fn sentence(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Sentence(text.into()))
    }

    pub fn note(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Note(text.into()))
    }

    pub fn warning(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Warning(text.into()))
    }

    pub fn list(&mut self, items: impl IntoIterator<Item = impl Into<String>>) -> &mut Self {
        self.push(Block::List(items.into_iter().map(Into::into).collect()))
    }

    pub fn code(&mut self, text: impl Into<String>) -> &mut Self {
        self.push(Block::Code(text.into()))
    }

    pub fn advice(&mut self, advice: Advice) -> &mut Self {
        self.push(Block::Advice(advice))
    }

    pub fn table(&mut self, table: Table) -> &mut Self {
        self.push(Block::Table(table))
    }

    pub fn chart(&mut self, chart: impl Into<Chart>) -> &mut Self {
        self.push(Block::Chart(chart.into()))
    }

    pub fn html_only(&mut self, fill: impl FnOnce(&mut Document)) -> &mut Self {
        let mut part = Document::default();
        fill(&mut part);
        self.push(Block::HtmlOnly(part.blocks))
    }

    pub fn describe(&mut self, topic: Topic, details: Details) -> &mut Self {
        self.details.insert(topic, details);
        self
    }

    /// Shows `table` and makes it what `--format csv` writes.
    pub fn main_table(&mut self, table: Table) -> &mut Self {
        self.csv_table(table.clone()).table(table)
    }

    /// Sets what `--format csv` writes, without showing it in the other formats.
    pub fn csv_table(&mut self, table: Table) -> &mut Self {
        self.data = Some(table);
        self
    }

    pub(super) fn data(&self) -> Option<&Table> {
        self.data.as_ref()
    }
}

/// Splits prose at its backticks into pieces, each with whether it is code.
pub(super) fn code_spans(prose: &str) -> Vec<(&str, bool)> {
    if prose.matches('`').count() % 2 == 1 {
        return vec![(prose, false)];
    }
    let pieces = prose.split('`').enumerate().map(|(index, piece)| (piece, index % 2 == 1));
    pieces.filter(|(piece, _)| !piece.is_empty()).collect()
}
