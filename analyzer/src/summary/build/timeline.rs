//! Draws the timeline from intervals that come in order of start.

use super::interval::{Interval, Layer};
use super::rows::{Operations, RowId};
use crate::summary::timeline::{LaneMerger, Room};
use crate::summary::{Lane, Slice, Timeline, fair_share};

const LAYERS: usize = Layer::COMPETING + 1;

/// Counts a process's intervals by lane, to tell which lanes must be merged.
#[derive(Default)]
pub struct LaneCounts(Vec<LaneCount>);

#[derive(Clone)]
struct LaneCount {
    intervals: u64,
    /// The earliest and the latest.
    starts_ns: [u64; 2],
    /// The different ones, until there are too many to keep apart.
    rows: Vec<RowId>,
}

#[inline]
fn lane_of(interval: &Interval) -> usize {
    interval.device.map_or(0, |slot| usize::from(slot) + 1) * LAYERS + interval.layer.index()
}

impl LaneCounts {
    #[inline]
    pub fn count(&mut self, interval: &Interval) {
        let lane = lane_of(interval);
        if lane >= self.0.len() {
            self.0.resize(
                lane + 1,
                LaneCount { intervals: 0, starts_ns: [u64::MAX, 0], rows: Vec::new() },
            );
        }
        let LaneCount { intervals, starts_ns: [first_ns, last_ns], rows } = &mut self.0[lane];
        *intervals += 1;
        *first_ns = interval.span.start_ns.min(*first_ns);
        *last_ns = interval.span.start_ns.max(*last_ns);
        if rows.len() <= LaneMerger::MOST_APART && !rows.contains(&interval.row) {
            rows.push(interval.row);
        }
    }
}

pub struct TimelineBuilder {
    origin_ns: u64,
    lanes: Vec<OpenLane>,
}

struct OpenLane {
    lane: Option<Lane>,
    /// `None` for a lane with room for all its intervals.
    merger: Option<LaneMerger>,
}

impl TimelineBuilder {
    pub fn new(LaneCounts(counts): &LaneCounts, origin_ns: u64) -> Self {
        let needs = Vec::from_iter(counts.iter().map(|lane| lane.intervals));
        let quota = fair_share(&needs, Timeline::MOST_SLICES);
        let room = Room { slices: quota as usize, may_exceed: true };
        let lanes = counts.iter().map(|lane| OpenLane {
            lane: None,
            merger: (lane.intervals > quota).then(|| {
                let span = lane.starts_ns.map(|ns| ns.saturating_sub(origin_ns));
                LaneMerger::new(span, room, Some(lane.rows.len()))
            }),
        });
        Self { origin_ns, lanes: lanes.collect() }
    }

    #[inline]
    pub fn draw(&mut self, interval: &Interval) {
        if interval.layer == Layer::SCOPE || interval.layer == Layer::PAUSE {
            return;
        }
        let open = &mut self.lanes[lane_of(interval)];
        let lane = open.lane.get_or_insert_with(|| Lane {
            device: interval.device.map(usize::from),
            activity: interval.layer.activity(),
            is_mixed: false,
            slices: Vec::new(),
        });
        let start_ns = interval.span.start_ns.saturating_sub(self.origin_ns);
        let total_ns = interval.span.duration_ns();
        let (end_ns, operation) = (start_ns + total_ns, interval.row.0 as usize);
        let slice = Slice { start_ns, end_ns, count: 1, total_ns, operation };
        match &mut open.merger {
            Some(merger) => merger.add(slice),
            None => lane.slices.push(slice),
        }
    }

    pub fn finish(self, operations: &Operations) -> Timeline {
        let mut timeline = Timeline::default();
        for OpenLane { lane, merger } in self.lanes {
            let Some(mut lane) = lane else { continue };
            if let Some(merger) = merger {
                timeline.resolution_ns = timeline.resolution_ns.max(merger.resolution_ns());
                timeline.lacks_extremes |= !merger.finish(&mut lane);
            }
            timeline.lanes.push(lane);
        }
        let mut places = vec![None; operations.len()];
        for slice in timeline.lanes.iter_mut().flat_map(|lane| &mut lane.slices) {
            let row = RowId(slice.operation as u32);
            slice.operation = *places[slice.operation].get_or_insert_with(|| {
                timeline.operations.push(operations[row].clone());
                timeline.operations.len() - 1
            });
        }
        timeline
    }
}
