//! What recording cost a process, from its events and the figures in docs/reference/performance.md.

use crate::summary::{Activity, Partition, scale};
use crate::trace::{Launch, Model, Placement, Timing};

/// For any event but those below.
const EVENT_NS: u64 = 65;
const OPENMP_LAUNCH_NS: u64 = 125;
/// A copy, an allocation or a release, as the host times it.
const OPENMP_DATA_NS: u64 = 185;
// The call of these two is an event too.
const OPENCL_LAUNCH_NS: u64 = 400;
const LEVEL_ZERO_LAUNCH_NS: u64 = 550;

#[derive(Default)]
pub struct CollectorCost {
    /// Of launches that the host waits for, so that no device works meanwhile.
    exposed_ns: u64,
    others_ns: u64,
}

impl CollectorCost {
    #[inline]
    pub fn launch(&mut self, launch: &Launch, model: Option<Model>) {
        match (launch.timing, model) {
            (Timing::Host, Some(Model::Openmp)) if launch.placement != Placement::Host => {
                self.exposed_ns += OPENMP_LAUNCH_NS
            }
            (Timing::Host, _) => self.exposed_ns += EVENT_NS,
            (_, Some(Model::Opencl)) => self.add(OPENCL_LAUNCH_NS),
            (_, Some(Model::LevelZero)) => self.add(LEVEL_ZERO_LAUNCH_NS),
            _ => self.events(1),
        }
    }

    #[inline]
    pub fn data(&mut self, is_host_timed: bool, model: Option<Model>) {
        let is_openmp = is_host_timed && model == Some(Model::Openmp);
        self.add(if is_openmp { OPENMP_DATA_NS } else { EVENT_NS });
    }

    #[inline]
    pub fn events(&mut self, count: u64) {
        self.add(count.saturating_mul(EVENT_NS));
    }

    #[inline]
    fn add(&mut self, ns: u64) {
        self.others_ns = self.others_ns.saturating_add(ns);
    }

    /// Takes it out of the parts that it was counted in. What a busy device hid costs no wall time.
    pub fn book(&self, partition: &mut Partition, device_busy_ns: u64) {
        let wall_ns = partition.total_ns();
        let unhidden_ns = scale(self.others_ns, wall_ns.saturating_sub(device_busy_ns), wall_ns);
        let mut left_ns = self.exposed_ns.saturating_add(unhidden_ns);
        for activity in [Activity::HostCode, Activity::LaunchCalls] {
            let taken = left_ns.min(partition[activity]);
            partition[activity] -= taken;
            partition[Activity::Collector] += taken;
            left_ns -= taken;
        }
    }
}
