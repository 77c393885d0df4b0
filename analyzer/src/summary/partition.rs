//! Wall time split by what was going on, every nanosecond counted once.

use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};

use super::{Merge, add, saturating_sum, scale};
use crate::trace::Observed;

/// In order of priority: time during which several went on belongs to the first of them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    /// On a device or on the host.
    Kernels,
    /// Copies, fills and maps, and the host calls around them.
    Transfers,
    Allocations,
    Compilation,
    Startup,
    /// Between `MPI_Init`, which is start-up, and `MPI_Finalize`, which is waiting.
    Mpi,
    Waiting,
    LaunchCalls,
    /// Any other call into a runtime, and the runtime's own kernels.
    OtherCalls,
    /// Reading, writing and sleeping in the program's own code. Samples take it out of host code.
    Io,
    /// Our own recording, as estimated from the number of events.
    Collector,
    /// None of the above.
    HostCode,
}

impl Activity {
    pub const ALL: [Self; 12] = [
        Self::Kernels,
        Self::Transfers,
        Self::Allocations,
        Self::Compilation,
        Self::Startup,
        Self::Mpi,
        Self::Waiting,
        Self::LaunchCalls,
        Self::OtherCalls,
        Self::Io,
        Self::Collector,
        Self::HostCode,
    ];

    /// Where it is not, its time is part of host code.
    pub fn is_known(self, observed: Observed) -> bool {
        match self {
            Self::Mpi => observed.mpi,
            Self::Io => observed.host,
            Self::Collector => observed.collector,
            _ => true,
        }
    }

    /// The JSON key of its time.
    pub fn key(self) -> &'static str {
        match self {
            Self::Kernels => "kernels_ns",
            Self::Transfers => "transfers_ns",
            Self::Allocations => "allocations_ns",
            Self::Compilation => "compilation_ns",
            Self::Startup => "startup_ns",
            Self::Mpi => "mpi_ns",
            Self::Waiting => "waiting_ns",
            Self::LaunchCalls => "launch_calls_ns",
            Self::OtherCalls => "other_calls_ns",
            Self::Io => "io_ns",
            Self::Collector => "collector_ns",
            Self::HostCode => "host_code_ns",
        }
    }

    /// For people.
    pub fn label(self) -> &'static str {
        match self {
            Self::Kernels => "kernels",
            Self::Transfers => "transfers",
            Self::Allocations => "allocations",
            Self::Compilation => "compilation",
            Self::Startup => "start-up",
            Self::Mpi => "MPI",
            Self::Waiting => "waiting",
            Self::LaunchCalls => "launch calls",
            Self::OtherCalls => "other runtime calls",
            Self::Io => "I/O and sleep",
            Self::Collector => "the collector (estimated)",
            Self::HostCode => "host code",
        }
    }
}

/// Nanoseconds by activity: `partition[Activity::Kernels]`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Partition(pub(super) [u64; Activity::ALL.len()]);

impl Partition {
    pub fn total_ns(&self) -> u64 {
        saturating_sum(self.0)
    }

    pub fn parts(&self) -> impl Iterator<Item = (Activity, u64)> + use<> {
        Activity::ALL.into_iter().zip(self.0)
    }

    /// The same proportions, adding up to `total_ns`; host code takes what rounding leaves.
    pub fn scaled_to(&self, total_ns: u64) -> Self {
        let mut scaled = Self(self.0.map(|part| scale(part, total_ns, self.total_ns())));
        scaled[Activity::HostCode] += total_ns.saturating_sub(scaled.total_ns());
        scaled
    }
}

impl Index<Activity> for Partition {
    type Output = u64;

    #[inline]
    fn index(&self, activity: Activity) -> &u64 {
        &self.0[activity as usize]
    }
}

impl IndexMut<Activity> for Partition {
    #[inline]
    fn index_mut(&mut self, activity: Activity) -> &mut u64 {
        &mut self.0[activity as usize]
    }
}

impl Merge for Partition {
    #[inline]
    fn merge(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, part)| add(sum, part));
    }
}
