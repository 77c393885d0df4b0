//! Runs' timelines as charts, with the pauses that are worth a look.

mod pauses;
pub mod topics;

pub use pauses::{ONLY_DRAWN, gap_table, meanwhile, wait_table};

use crate::analysis::timelines::Timelines;
use crate::render::Topic;
use crate::render::chart::{self, Activity, Lane, Slice, Timeline};
use crate::summary::{Operation, fair_share};
use crate::trace::{CallKind, Kernel, TransferKind};
use crate::units::counted;

/// Deeper slices share the last row of their lane.
const MOST_ROWS: usize = 4;
/// For a whole page, which is then two full processes and their outliers. A slice takes up to 18 bytes.
const MOST_SLICES: u64 = 220_000;
/// An operation's rows and details take as much of the page as so many slices.
const SLICES_FOR_AN_OPERATION: u64 = 10;
const FEWEST_SLICES: u64 = 60_000;

/// How many slices each process may have on a page with these runs.
pub fn room_among<'a>(runs: impl IntoIterator<Item = &'a Timelines>) -> u64 {
    let (mut needs, mut room) = (Vec::new(), MOST_SLICES);
    for run in runs {
        needs.extend(run.drawn.iter().map(|it| it.timeline.slice_count()));
        let operations = run.drawn.iter().map(|it| it.timeline.operations.len() as u64).max();
        room = room.saturating_sub(SLICES_FOR_AN_OPERATION * operations.unwrap_or(0));
    }
    fair_share(&needs, room.max(FEWEST_SLICES))
}

/// `None` where the source does not say when things happened. `kernel` gives the name and the
/// topic of those that have a row.
pub fn chart(
    title: &str,
    timelines: &Timelines,
    room: u64,
    kernel: impl Fn(&Kernel) -> Option<(String, Topic)>,
) -> Option<Timeline> {
    let lacks_extremes = timelines.drawn.len() < timelines.processes;
    let mut chart = Timeline { title: title.into(), lacks_extremes, ..Timeline::default() };
    for process in &timelines.drawn {
        let (timeline, first) = (process.timeline.coarsened(room), chart.operations.len());
        chart.lacks_extremes |= timeline.lacks_extremes;
        chart.operations.extend(timeline.operations.iter().map(|operation| {
            let known = if let Operation::Kernel(it) = operation { kernel(it) } else { None };
            let (name, topic) =
                known.unwrap_or_else(|| (operation.label(), topics::operation(operation)));
            chart::Operation { name, topic, activity: activity(operation) }
        }));
        for (label, lane) in process.lane_labels.iter().zip(&timeline.lanes) {
            let slices = lane.slices.iter().map(|slice| Slice {
                start_ns: slice.start_ns,
                end_ns: slice.end_ns,
                total_ns: slice.total_ns,
                count: slice.count,
                operation: (first + slice.operation) as u32,
            });
            let (mut label, is_mixed) = (label.clone(), lane.is_mixed);
            let row = |slices| Lane { label: std::mem::take(&mut label), is_mixed, slices };
            chart.lanes.extend(rows(slices.collect()).into_iter().map(row));
        }
    }
    let slices = || chart.lanes.iter().flat_map(|lane| &lane.slices);
    chart.duration_ns = slices().map(|slice| slice.end_ns).max()?;
    if timelines.drawn.len() < timelines.processes {
        chart.title +=
            &format!(" ({} of {} processes)", timelines.drawn.len(), timelines.processes);
    }
    Some(chart)
}

/// Empty if every event has a slice of its own.
pub fn merging_note(chart: &Timeline) -> String {
    let counts = || chart.lanes.iter().flat_map(|lane| &lane.slices).map(|slice| slice.count);
    let merged = counts().filter(|&count| count > 1).fold(0, u64::saturating_add);
    if merged == 0 {
        return String::new();
    }
    let kept = match chart.lacks_extremes {
        true => "",
        false => " The first and the slowest of each kernel, copy and call are drawn singly.",
    };
    let is_mixed =
        chart.lanes.iter().any(|it| it.is_mixed && it.slices.iter().any(|it| it.count > 1));
    let mixed =
        if is_mixed { " The filter cannot look into slices that mix several names." } else { "" };
    format!(
        "{} are merged with their neighbours.{kept}{mixed} For more detail, narrow the traces with `--since` and `--until`.",
        counted(merged, "event", "events")
    )
}

fn activity(operation: &Operation) -> Activity {
    match operation {
        Operation::Kernel(_) => Activity::Kernel,
        Operation::Transfer(key) => match key.kind {
            TransferKind::HostToDevice | TransferKind::MigrationToDevice => Activity::ToDevice,
            TransferKind::DeviceToHost | TransferKind::MigrationToHost => Activity::ToHost,
            _ => Activity::OtherTransfer,
        },
        Operation::Allocation(_) => Activity::Allocation,
        Operation::Call(CallKind::Mpi, _) => Activity::Mpi,
        Operation::Call(..) => Activity::Call,
        Operation::Region(_) => Activity::Region,
    }
}

/// Stacks overlapping events, an enclosing one above those inside it. Merged slices have gaps
/// within them, so they share the first row.
fn rows(mut slices: Vec<Slice>) -> Vec<Vec<Slice>> {
    slices.sort_by_key(|slice| (slice.start_ns, std::cmp::Reverse(slice.end_ns)));
    let (mut rows, mut ends_ns) = (vec![Vec::new(); MOST_ROWS], [0; MOST_ROWS]);
    for slice in slices {
        let mut row = 0;
        if slice.count == 1 {
            row = ends_ns.iter().position(|&ns| ns <= slice.start_ns).unwrap_or(MOST_ROWS - 1);
            ends_ns[row] = slice.end_ns;
        }
        rows[row].push(slice);
    }
    rows.retain(|row| !row.is_empty());
    rows
}
