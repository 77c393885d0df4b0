//! Spreads slices over lanes so that none overlap, except by nesting.
//!
//! Viewers load slices that partly overlap on one lane with wrong durations, and no error.

use crate::trace::Span;

#[derive(Debug, Default)]
pub struct Lanes {
    lanes: Vec<Lane>,
    /// Where the search goes on among the lanes past the first `SEARCHED`.
    turn: usize,
}

#[derive(Debug, Default)]
struct Lane {
    last_start_ns: u64,
    /// The ends of the slices that are open at `last_start_ns`, innermost last.
    open: Vec<u64>,
}

/// Viewers stop stacking slices not far beyond this.
const DEEPEST: usize = 64;
/// Trying every lane would take quadratic time when thousands of slices overlap.
const SEARCHED: usize = 64;

impl Lanes {
    /// A lane that can take `span`. Any order is correct; order by start needs the fewest.
    pub fn place(&mut self, span: Span, may_nest: bool) -> usize {
        let deepest = if may_nest { DEEPEST } else { 0 };
        let has_room = |lane: &Lane| {
            let depth = lane.depth_at(span.start_ns);
            span.start_ns >= lane.last_start_ns
                && depth <= deepest
                && lane.open[..depth].last().is_none_or(|&end_ns| span.end_ns <= end_ns)
        };
        let count = self.lanes.len();
        let others = count.saturating_sub(SEARCHED);
        let in_turn = (0..others.min(SEARCHED)).map(|_| {
            self.turn = (self.turn + 1) % others;
            SEARCHED + self.turn
        });
        let mut tried = (0..count.min(SEARCHED)).chain(in_turn);
        let index = tried.find(|&index| has_room(&self.lanes[index])).unwrap_or(count);
        if index == count {
            self.lanes.push(Lane::default());
        }
        let lane = &mut self.lanes[index];
        lane.open.truncate(lane.depth_at(span.start_ns));
        lane.open.push(span.end_ns);
        lane.last_start_ns = span.start_ns;
        index
    }
}

impl Lane {
    fn depth_at(&self, time_ns: u64) -> usize {
        self.open.partition_point(|&end_ns| end_ns > time_ns)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn place(spans: &[(u64, u64)], may_nest: bool) -> Vec<usize> {
        let mut lanes = Lanes::default();
        spans
            .iter()
            .map(|&(start_ns, end_ns)| lanes.place(Span { start_ns, end_ns }, may_nest))
            .collect()
    }

    #[test]
    fn only_overlap_needs_another_lane() {
        let spans = [(0, 10), (2, 5), (5, 12), (12, 14)];
        assert_eq!(place(&spans, true), [0, 0, 1, 0]);
        assert_eq!(place(&spans, false), [0, 1, 1, 0]);
    }

    #[test]
    fn a_thousand_slices_at_a_time_need_about_a_thousand_lanes() {
        let spans: Vec<_> = (0..20_000).map(|start| (start, start + 1000)).collect();
        let lanes = place(&spans, false).into_iter().max().unwrap() + 1;
        assert!((1000..1200).contains(&lanes), "{lanes}");
    }

    proptest! {
        #[test]
        fn a_later_slice_of_a_lane_is_after_or_inside_each_earlier_one(
            drawn in prop::collection::vec((0..40u64, 0..15u64), 0..30),
            may_nest: bool,
        ) {
            let spans: Vec<_> = drawn.iter().map(|&(start, length)| (start, start + length)).collect();
            let lanes = place(&spans, may_nest);
            for (later, &(start, end)) in spans.iter().enumerate() {
                for earlier in (0..later).filter(|&earlier| lanes[earlier] == lanes[later]) {
                    let (outer_start, outer_end) = spans[earlier];
                    let inside = outer_start <= start && end <= outer_end;
                    prop_assert!(start >= outer_end || may_nest && inside);
                }
            }
        }
    }
}
