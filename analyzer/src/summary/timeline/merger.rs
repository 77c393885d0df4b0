//! Fits a lane that has too many events into its room: the outliers stay single, and the rest are
//! summed over equal stretches of time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::{Lane, Slice};
use crate::summary::{Merge, Tally, add};

/// So many of each operation's longest instances may stay single.
const LONGEST_KEPT: usize = 32;
/// About one for each pixel. Operations are summed apart only if each can have so many.
const FEWEST_BUCKETS: usize = 1_000;

#[derive(Clone, Copy)]
pub struct Room {
    pub slices: usize,
    /// For the sake of each operation's first and slowest instance.
    pub may_exceed: bool,
}

pub struct LaneMerger {
    buckets: Buckets,
    is_mixed: bool,
    room: Room,
    operations: FxHashMap<usize, Instances>,
    /// Events that are longer than a bucket, and would hide what they enclose.
    long: Vec<Slice>,
}

/// What is held back of one operation.
#[derive(Default)]
struct Instances {
    /// Which row of the buckets takes the others.
    row: usize,
    all: Tally,
    first: Option<Slice>,
    /// With the shortest on top, and of equal ones the latest.
    longest: BinaryHeap<(Reverse<u64>, Slice)>,
}

struct Buckets {
    first_ns: u64,
    resolution_ns: u64,
    per_row: usize,
    /// Each with the time of its longest part.
    sums: Vec<(Slice, u64)>,
}

impl Buckets {
    #[inline]
    fn add(&mut self, row: usize, slice: Slice) {
        let column = slice.start_ns.saturating_sub(self.first_ns) / self.resolution_ns;
        let column = (column as usize).min(self.per_row - 1);
        let (sum, longest_ns) = &mut self.sums[row * self.per_row + column];
        if sum.count == 0 {
            (*sum, *longest_ns) = (slice, slice.total_ns);
            return;
        }
        sum.start_ns = sum.start_ns.min(slice.start_ns);
        sum.end_ns = sum.end_ns.max(slice.end_ns);
        add(&mut sum.count, slice.count);
        add(&mut sum.total_ns, slice.total_ns);
        if slice.total_ns > *longest_ns {
            (sum.operation, *longest_ns) = (slice.operation, slice.total_ns);
        }
    }
}

impl LaneMerger {
    /// A lane with more is always mixed, so nobody needs to count further.
    pub const MOST_APART: usize = 64;

    /// The slices will start within `span`, and be of at most so many `operations`.
    pub fn new([first_ns, last_ns]: [u64; 2], room: Room, operations: Option<usize>) -> Self {
        let buckets = (room.slices - room.slices / 4).max(1);
        let most_apart = Self::MOST_APART.min(buckets / FEWEST_BUCKETS).max(1);
        let rows = operations.filter(|&count| count <= most_apart);
        let per_row = buckets / rows.unwrap_or(1);
        Self {
            buckets: Buckets {
                first_ns,
                resolution_ns: ((last_ns - first_ns) / per_row as u64).saturating_add(1),
                per_row,
                sums: vec![Default::default(); per_row * rows.unwrap_or(1)],
            },
            is_mixed: rows.is_none(),
            room,
            operations: FxHashMap::default(),
            long: Vec::new(),
        }
    }

    pub fn resolution_ns(&self) -> u64 {
        self.buckets.resolution_ns
    }

    /// In order of start.
    #[inline]
    pub fn add(&mut self, slice: Slice) {
        let row = if self.is_mixed { 0 } else { self.operations.len() };
        let instances = (self.operations.entry(slice.operation))
            .or_insert_with(|| Instances { row, ..Instances::default() });
        instances.all.merge(Tally { count: slice.count, total_ns: slice.total_ns });
        let entry = (Reverse(slice.total_ns), slice);
        let ordinary = if slice.count != 1 {
            slice
        } else if instances.first.is_none() {
            return instances.first = Some(slice);
        } else if instances.longest.len() < LONGEST_KEPT {
            return instances.longest.push(entry);
        } else {
            match instances.longest.peek_mut() {
                Some(mut shortest) if entry.0 < shortest.0 => {
                    std::mem::replace(&mut *shortest, entry).1
                }
                _ => slice,
            }
        };
        let is_long = ordinary.count == 1 && ordinary.total_ns > self.buckets.resolution_ns;
        if is_long && self.long.len() < self.room.slices {
            self.long.push(ordinary);
        } else {
            self.buckets.add(instances.row, ordinary);
        }
    }

    /// Fills `lane`, and tells whether each operation's first and slowest instance stayed single.
    pub fn finish(mut self, lane: &mut Lane) -> bool {
        // Each with its claim to stay single.
        let (mut extremes, mut others) = (Vec::new(), Vec::new());
        for instances in self.operations.values_mut() {
            let mean_ns = instances.all.total_ns / instances.all.count.max(1);
            let longest = std::mem::take(&mut instances.longest).into_sorted_vec();
            let mut longest = longest.into_iter().map(|(_, slice)| slice);
            let own = instances.first.into_iter().chain(longest.next());
            extremes.extend(own.map(|slice| (instances.all.total_ns, slice)));
            others.extend(longest.map(|slice| match slice.total_ns > self.buckets.resolution_ns {
                true => (slice.total_ns, slice),
                false => (slice.total_ns.saturating_sub(mean_ns), slice),
            }));
        }
        others.extend(self.long.iter().map(|&slice| (slice.total_ns, slice)));
        for claims in [&mut extremes, &mut others] {
            claims.sort_unstable_by_key(|&(claim, slice)| (Reverse(claim), slice));
        }
        let spare = self.room.slices.saturating_sub(self.buckets.sums.len());
        let singles = spare + if self.room.may_exceed { extremes.len() } else { 0 };
        let has_extremes = extremes.len() <= singles;
        let mut ranked = extremes.into_iter().chain(others).map(|(_, slice)| slice);
        lane.slices = ranked.by_ref().take(singles).collect();
        ranked.for_each(|slice| self.buckets.add(self.operations[&slice.operation].row, slice));
        lane.slices.extend(self.buckets.sums.iter().map(|it| it.0).filter(|sum| sum.count > 0));
        lane.slices.sort_unstable();
        lane.is_mixed = self.is_mixed;
        has_extremes
    }
}
