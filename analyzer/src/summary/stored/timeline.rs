//! The timeline of a process in a summary file.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::tables::Tables;
use crate::summary::{Activity, Lane, Slice, Timeline};

/// About one for each pixel. At full detail, a timeline would be as large as a short trace.
const MOST_SLICES: usize = 1_000;

#[derive(Serialize, Deserialize)]
pub struct StoredTimeline {
    resolution_ns: u64,
    lanes: Vec<StoredLane>,
}

#[derive(Serialize, Deserialize)]
struct StoredLane {
    device: Option<usize>,
    activity: Activity,
    /// Start, length, count, summed time and subject.
    slices: Vec<(u64, u64, u64, u64, usize)>,
}

impl StoredTimeline {
    pub fn pack(timeline: &Timeline, tables: &mut Tables) -> Self {
        let Timeline { resolution_ns, lanes, subjects } = timeline.coarsened(MOST_SLICES);
        let mut slice = |Slice { start_ns, end_ns, count, total_ns, subject }| {
            (
                start_ns,
                end_ns - start_ns,
                count,
                total_ns,
                tables.place_of(subjects[subject].clone()),
            )
        };
        let lane = |Lane { device, activity, slices }| StoredLane {
            device,
            activity,
            slices: slices.into_iter().map(&mut slice).collect(),
        };
        Self { resolution_ns, lanes: lanes.into_iter().map(lane).collect() }
    }

    pub fn unpack(self, tables: &Tables, devices: usize) -> Result<Timeline> {
        let mut timeline = Timeline { resolution_ns: self.resolution_ns, ..Timeline::default() };
        let mut places = BTreeMap::new();
        for StoredLane { device, activity, slices } in self.lanes {
            ensure!(
                device.is_none_or(|at| at < devices),
                "a timeline has a device that is not listed"
            );
            ensure!(slices.is_sorted_by_key(|slice| slice.0), "a timeline is out of order");
            let mut lane = Lane { device, activity, slices: Vec::new() };
            for (start_ns, length_ns, count, total_ns, stored) in slices {
                let end_ns = start_ns.checked_add(length_ns).context("a timeline never ends")?;
                let subject = *places.entry(stored).or_insert(timeline.subjects.len());
                if subject == timeline.subjects.len() {
                    timeline.subjects.push(tables.subject(stored)?);
                }
                lane.slices.push(Slice { start_ns, end_ns, count, total_ns, subject });
            }
            timeline.lanes.push(lane);
        }
        Ok(timeline)
    }
}
