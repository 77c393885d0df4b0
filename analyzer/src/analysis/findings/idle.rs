//! Devices that wait for the host.

use super::{Finding, Kind, Run, fixes, mention, quoted};
use crate::summary::{Activity, Gap, Merge, ProcessRow, Subject, Tally, saturating_sum};
use crate::units::{counted, duration, share};

/// A scheduler's hiccups add up to less than this.
const SHORTEST_NS: u64 = 5_000_000;

pub fn device_idle(run: &Run) -> Option<Finding> {
    let (mut gaps, mut active_ns, mut largest) = (Tally::default(), 0u64, None::<&Gap>);
    let host_code_ns = |gap: &Gap| gap.during[Activity::HostCode];
    // Where events are missing, so is the work that filled the gaps.
    let whole =
        run.summary.processes.iter().filter(|row| row.dropped == 0 && row.kernels.count > 0);
    for load in whole.filter_map(ProcessRow::busiest_load) {
        gaps.merge(load.long_gaps);
        active_ns = saturating_sum([active_ns, load.busy_ns, load.idle.total_ns()]);
        largest = largest.into_iter().chain(&load.largest_gaps).max_by_key(|gap| host_code_ns(gap));
    }
    let (largest, wall_ns) = (largest?, run.summary.wall_ns()?);
    let idle_ns = run.summary.per_run(gaps.total_ns);
    if gaps.total_ns < active_ns / 3 || idle_ns < SHORTEST_NS.max(wall_ns / 10) {
        return None;
    }
    let finding = match &largest.after {
        Subject::Kernel(kernel) => run.finding_about(Kind::DeviceIdle, kernel, Some(gaps.total_ns)),
        other => run.finding_at(Kind::DeviceIdle, &other.site(), Some(gaps.total_ns)),
    };
    let named = |subject: &Subject| match subject {
        Subject::Kernel(kernel) => mention(kernel),
        other => quoted(&other.label()) + &super::at(&other.site().location),
    };
    let region = largest.region.as_deref().map(|name| format!(" in region {}", quoted(name)));
    Some(Finding {
        what: format!(
            "The device waits for host code during {} of the run, longest after {}",
            share(idle_ns as f64 / wall_ns as f64),
            named(&largest.after)
        ),
        evidence: format!(
            "{} between its operations {} {} of host code; the longest is {}{}, before {}",
            counted(gaps.count, "long gap", "long gaps"),
            if gaps.count == 1 { "holds" } else { "hold" },
            duration(gaps.total_ns),
            duration(host_code_ns(largest)),
            region.unwrap_or_default(),
            named(&largest.before)
        ),
        fix: fixes::overlap_host_work(finding.model),
        saving_is_bound: true,
        ..finding
    })
}
