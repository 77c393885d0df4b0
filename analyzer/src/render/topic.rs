//! What ties a table's row, a chart's bar and a timeline's slice together on the page.

/// A kernel, function, call or the like. Equal topics are filtered together and link to each other.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Topic {
    /// For people: "kernel", "call". Empty for a name of which nothing more is known.
    pub kind: &'static str,
    /// In full.
    pub name: String,
    /// `solver.c:42`, where things of one name are kept apart by it.
    pub place: Option<String>,
}

impl Topic {
    pub const KERNEL: &str = "kernel";

    pub fn new(kind: &'static str, name: impl Into<String>) -> Self {
        Self { kind, name: name.into(), place: None }
    }

    /// No other kernel of the page may have this name.
    pub fn kernel(name: impl Into<String>) -> Self {
        Self::new(Self::KERNEL, name)
    }
}

/// A stretch of time on one of the page's timelines, which are numbered from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TimelineSpan {
    pub timeline: usize,
    pub start_ns: u64,
    pub end_ns: u64,
}
