//! What ran when, for the first few processes.

use std::cmp::Reverse;

use crate::summary::{Activity, Gap, Lane, Operation, ProcessRow, Slice, Summary, Timeline};
use crate::trace::CallKind;

#[derive(Debug)]
pub struct Timelines {
    /// None for a source that does not say when things happened.
    pub drawn: Vec<ProcessTimeline>,
    pub processes: usize,
}

#[derive(Debug)]
pub struct ProcessTimeline {
    /// Its place among the run's processes.
    pub process: usize,
    /// `None` if it is the only one.
    pub label: Option<String>,
    /// The lanes of the devices come first, then the host's.
    pub timeline: Timeline,
    pub lane_labels: Vec<String>,
    /// Each with its device, where there are several.
    pub gaps: Vec<(Option<String>, Gap)>,
}

pub fn timelines(summary: &Summary) -> Timelines {
    let are_several = summary.processes.len() > 1;
    let of_process = |(index, process): (usize, &ProcessRow)| {
        let mut timeline = process.timeline.clone()?;
        timeline.lanes.sort_by_key(|lane| (lane.device.unwrap_or(usize::MAX), lane.activity));
        let label = |lane| label(lane, &timeline.operations, process, are_several);
        let gaps = process.devices.iter().enumerate().flat_map(|(at, device)| {
            let owner =
                Some(owner(process, Some(at), are_several).join(" · ")).filter(|it| !it.is_empty());
            let gaps = device.load.iter().flat_map(|load| &load.largest_gaps);
            gaps.map(move |gap| (owner.clone(), gap.clone()))
        });
        Some(ProcessTimeline {
            process: index,
            label: are_several.then(|| process.label()),
            lane_labels: timeline.lanes.iter().map(label).collect(),
            gaps: gaps.collect(),
            timeline,
        })
    };
    Timelines {
        drawn: summary.processes.iter().enumerate().filter_map(of_process).collect(),
        processes: summary.processes.len(),
    }
}

impl Timelines {
    /// The single calls in which the host waited longest, for a device or in MPI.
    pub fn longest_waits(&self, count: usize) -> Vec<(&ProcessTimeline, &Slice)> {
        let mut waits = Vec::new();
        for process in &self.drawn {
            let Timeline { lanes, operations, .. } = &process.timeline;
            let lanes =
                lanes.iter().filter(|it| [Activity::Waiting, Activity::Mpi].contains(&it.activity));
            let own = lanes.flat_map(|lane| &lane.slices).filter(|slice| {
                let call = &operations[slice.operation];
                slice.count == 1
                    && matches!(call, Operation::Call(CallKind::Wait | CallKind::Mpi, _))
            });
            waits.extend(own.map(|slice| (process, slice)));
        }
        waits.sort_by_key(|(_, slice)| Reverse(slice.total_ns));
        waits.truncate(count);
        waits
    }
}

/// The process and the device, as far as they need naming.
fn owner(process: &ProcessRow, device: Option<usize>, name_process: bool) -> Vec<String> {
    let several_devices = process.devices.iter().filter(|device| device.is_used()).count() > 1;
    let device = device.filter(|_| several_devices).map(|at| process.devices[at].label());
    name_process.then(|| process.label()).into_iter().chain(device).collect()
}

fn label(
    lane: &Lane,
    operations: &[Operation],
    process: &ProcessRow,
    name_process: bool,
) -> String {
    let are_calls =
        lane.slices.iter().all(|slice| matches!(operations[slice.operation], Operation::Call(..)));
    let what = match lane.activity {
        Activity::HostCode => "regions",
        Activity::Transfers if are_calls => "copy calls",
        activity => activity.label(),
    };
    [owner(process, lane.device, name_process), vec![what.into()]].concat().join(" · ")
}
