//! A picture of a process over time, of bounded size.

mod merger;

pub(super) use merger::{LaneMerger, Room};

use super::{Activity, AllocationKey, TransferKey};
use crate::trace::{CallKind, Kernel, Site};

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timeline {
    /// Operations that start this close together may share a slice; 0 if each has its own.
    pub resolution_ns: u64,
    /// The first or the slowest instance of some operation may lie in a merged slice.
    pub lacks_extremes: bool,
    pub lanes: Vec<Lane>,
    pub operations: Vec<Operation>,
}

impl Timeline {
    pub const MOST_PROCESSES: usize = 4;
    /// The first and the slowest instance of each operation may come on top.
    pub const MOST_SLICES: u64 = 100_000;

    pub fn slice_count(&self) -> u64 {
        self.lanes.iter().map(|lane| lane.slices.len() as u64).sum()
    }

    /// With at most `most` slices, or one for each lane. It stays as it is if it has no more.
    pub fn coarsened(&self, most: u64) -> Self {
        let mut coarse = self.clone();
        let counts = Vec::from_iter(self.lanes.iter().map(|lane| lane.slices.len() as u64));
        let quota = fair_share(&counts, most).max(1) as usize;
        for lane in coarse.lanes.iter_mut().filter(|lane| lane.slices.len() > quota) {
            let mut operations = Vec::from_iter(lane.slices.iter().map(|slice| slice.operation));
            operations.sort_unstable();
            operations.dedup();
            let mut merger = LaneMerger::new(
                [0, lane.slices.len() - 1].map(|at| lane.slices[at].start_ns),
                Room { slices: quota, may_exceed: false },
                (!lane.is_mixed).then_some(operations.len()),
            );
            std::mem::take(&mut lane.slices).into_iter().for_each(|slice| merger.add(slice));
            coarse.resolution_ns = coarse.resolution_ns.max(merger.resolution_ns());
            coarse.lacks_extremes |= !merger.finish(lane);
        }
        coarse
    }
}

/// The most that each may have of `room`, so that those who need less leave the rest to the others.
pub fn fair_share(needs: &[u64], mut room: u64) -> u64 {
    let mut needs = needs.to_vec();
    needs.sort_unstable();
    for (done, &need) in needs.iter().enumerate() {
        let share = room / (needs.len() - done) as u64;
        if need > share {
            return share;
        }
        room -= need;
    }
    u64::MAX
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lane {
    /// An index into the process's `devices`; `None` for the host.
    pub device: Option<usize>,
    /// `Activity::HostCode` stands for the named regions.
    pub activity: Activity,
    /// A merged slice may hold several different operations.
    pub is_mixed: bool,
    /// By start. They can overlap.
    pub slices: Vec<Slice>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slice {
    /// From the start of the process.
    pub start_ns: u64,
    pub end_ns: u64,
    /// How many operations it stands for, and their summed time. If they nest or overlap, that can
    /// exceed its length.
    pub count: u64,
    pub total_ns: u64,
    /// The longest of them, as an index into `operations`.
    pub operation: usize,
}

/// What an interval of time was spent on.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Operation {
    Kernel(Kernel),
    Transfer(TransferKey),
    Allocation(AllocationKey),
    Call(CallKind, Site),
    Region(Site),
}
