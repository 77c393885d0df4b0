//! What a window selects of one process.

use std::collections::BTreeMap;

use crate::trace::{Span, Time};

/// Ranges `start..end` that neither touch nor overlap.
#[derive(Debug, Default)]
pub struct Ranges(pub BTreeMap<u64, u64>);

impl Ranges {
    pub fn insert(&mut self, mut start: u64, mut end: u64) {
        while let Some((&from, &to)) = self.0.range(..=end).next_back().filter(|at| *at.1 >= start)
        {
            self.0.remove(&from);
            (start, end) = (start.min(from), end.max(to));
        }
        self.0.insert(start, end);
    }

    /// The end of the range that holds `point`.
    fn end_around(&self, point: u64) -> Option<u64> {
        self.0.range(..=point).next_back().map(|(_, &end)| end).filter(|&end| point < end)
    }
}

#[derive(Debug, Default)]
pub struct Selection {
    /// The start of the process.
    pub origin_ns: u64,
    spans: Ranges,
    /// The correlation ids of host calls within and outside the region.
    started_inside: Ranges,
    started_outside: Ranges,
}

impl Selection {
    pub fn new(origin_ns: u64, spans: Ranges) -> Self {
        Self { origin_ns, spans, ..Self::default() }
    }

    /// Notes where a host call was made, so that its device work follows it.
    pub fn note_call(&mut self, correlation: u64, start_ns: u64) {
        let ids = match self.spans.end_around(start_ns) {
            Some(_) => &mut self.started_inside,
            None => &mut self.started_outside,
        };
        ids.insert(correlation, correlation.saturating_add(1));
    }

    pub fn spans(&self) -> impl Iterator<Item = Span> {
        self.spans.0.iter().map(|(&start_ns, &end_ns)| Span { start_ns, end_ns })
    }

    /// Device work belongs where its host call was, however late it ran; all else where it began.
    pub fn holds(&self, time: &Time, correlation: Option<u64>) -> bool {
        let among = |ids: &Ranges| correlation.is_some_and(|id| ids.end_around(id).is_some());
        among(&self.started_inside)
            || !among(&self.started_outside)
                && time.span().is_some_and(|span| self.spans.end_around(span.start_ns).is_some())
    }

    /// The pieces of `span` that lie inside.
    pub fn clip(&self, span: Span) -> impl Iterator<Item = Span> {
        let before = self.spans.0.range(..span.end_ns).rev();
        before.take_while(move |(_, end)| **end > span.start_ns).map(move |(&start, &end)| Span {
            start_ns: start.max(span.start_ns),
            end_ns: end.min(span.end_ns),
        })
    }

    /// Whether work that is held counts in full even where it runs past the spans.
    pub fn follows(&self, correlation: Option<u64>) -> bool {
        correlation.is_some_and(|id| self.started_inside.end_around(id).is_some())
    }
}
