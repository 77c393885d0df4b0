//! What a run could do better, how much that would save, and how.

mod fixes;
mod idle;
mod imbalance;
mod kernels;
mod launches;
mod small_transfers;
#[cfg(test)]
mod tests;
mod waste;

use std::cmp::Reverse;

use serde::Serialize;

use crate::names;
use crate::summary::{Activity, Subject, Summary, readable_location, saturating_sum, source_line};
use crate::trace::{Kernel, Location, Model, Site};
use crate::units;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    DuplicateTransfer,
    RoundTripTransfer,
    SmallTransfers,
    RepeatedAllocation,
    LaunchBound,
    LowOccupancy,
    TooFewGangs,
    DeviceIdle,
    HostFallback,
    RankImbalance,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Finding {
    pub kind: Kind,
    /// The readable name of the kernel that it is about, or whose directive caused it.
    pub kernel: Option<String>,
    /// Off the run's wall time; `None` where the trace cannot tell.
    pub saving_ns: Option<u64>,
    /// The saving is the most there is to gain, not an estimate.
    pub saving_is_bound: bool,
    /// `what`, `fix` and the saving, as sentences.
    pub message: String,
    /// Without a full stop: "`u` goes to the device 37 times at solver.c:42".
    pub what: String,
    pub evidence: String,
    /// Without a full stop: "Keep it there with `target data`".
    pub fix: String,
    /// It rests on addresses and sizes alone, and content hashes could refute it.
    pub suspected: bool,
    pub variable: Option<String>,
    pub model: Option<Model>,
    #[serde(flatten)]
    pub location: Location,
}

/// The largest saving first.
pub fn of(summary: &Summary) -> Vec<Finding> {
    let run = Run::of(summary);
    let mut findings = waste::find(&run);
    findings.extend(small_transfers::find(&run));
    findings.extend(launches::launch_bound(&run));
    findings.extend(launches::host_fallback(&run));
    findings.extend(kernels::find(&run));
    findings.extend(idle::device_idle(&run));
    findings.extend(imbalance::find(&run));
    for finding in &mut findings {
        let saving = finding.saving().map(|saving| format!(": {saving}")).unwrap_or_default();
        finding.message = format!("{}. {}{saving}.", finding.what, finding.fix);
    }
    findings.sort_by_key(|finding| (Reverse(finding.saving_ns), finding.kind));
    findings
}

impl Finding {
    /// "about 41 ms", "up to 2 s".
    pub fn saving(&self) -> Option<String> {
        let qualifier = match (self.saving_is_bound, self.suspected) {
            (true, _) | (_, true) => "up to",
            _ => "about",
        };
        Some(format!("{qualifier} {}", units::duration(self.saving_ns?)))
    }
}

/// A summary, and what every rule needs to know of it.
struct Run<'a> {
    summary: &'a Summary,
    /// The time spent on offloading, summed over processes: all but host code, start-up and
    /// compilation. Savings are weighed against it, so that a slow start hides none.
    offload_ns: u64,
    /// Of the kernel that took longest.
    model: Option<Model>,
}

impl<'a> Run<'a> {
    fn of(summary: &'a Summary) -> Self {
        let offload_ns = summary.processes.iter().map(|row| match row.partition {
            Some(time) => {
                let apart = [Activity::HostCode, Activity::Startup, Activity::Compilation];
                time.total_ns() - saturating_sum(apart.map(|activity| time[activity]))
            }
            None => row.kernels.total_ns.saturating_add(row.copies.total_ns),
        });
        let longest = summary.kernels.iter().max_by_key(|(_, stats)| stats.durations.sum_ns());
        let model = longest.and_then(|(kernel, _)| kernel.model);
        Self { summary, offload_ns: saturating_sum(offload_ns), model }
    }

    /// Whether `summed_ns` is at least `percent` of the time spent on offloading.
    fn weighs(&self, summed_ns: u64, percent: u64) -> bool {
        summed_ns > 0 && summed_ns >= self.offload_ns / 100 * percent
    }

    /// The host code in a device's short gaps, for each kernel or transfer. Most of it is the
    /// part of the runtime that no callback covers.
    fn short_gap_ns(&self) -> u64 {
        let (mut in_gaps_ns, mut operations) = (0, 0);
        for row in &self.summary.processes {
            let Some(load) = row.busiest_load() else { continue };
            let short_ns = load.idle[Activity::HostCode].saturating_sub(load.long_gaps.total_ns);
            in_gaps_ns = saturating_sum([in_gaps_ns, short_ns]);
            operations = saturating_sum([operations, row.kernels.count, row.copies.count]);
        }
        in_gaps_ns.checked_div(operations).unwrap_or(0)
    }

    /// A finding with no words yet. `summed_ns` is its saving over all processes.
    fn finding_at(&self, kind: Kind, site: &Site, summed_ns: Option<u64>) -> Finding {
        let at_same_line = |kernel: &&Kernel| {
            let (here, there) = (&site.location, &kernel.location);
            here.line.is_some() && (&here.file, here.line) == (&there.file, there.line)
        };
        let model = site.model.or(self.model);
        let wall_ns = self.summary.wall_ns().unwrap_or(u64::MAX);
        Finding {
            kind,
            kernel: self.summary.kernels.keys().find(at_same_line).map(names::readable),
            saving_ns: summed_ns.map(|ns| self.summary.per_run(ns).min(wall_ns)),
            saving_is_bound: false,
            message: String::new(),
            what: String::new(),
            evidence: String::new(),
            fix: String::new(),
            suspected: false,
            variable: site.name.clone(),
            model,
            location: readable_location(&site.location),
        }
    }

    fn finding_about(&self, kind: Kind, kernel: &Kernel, summed_ns: Option<u64>) -> Finding {
        let site = Subject::Kernel(kernel.clone()).site();
        Finding {
            kernel: site.name.clone(),
            variable: None,
            ..self.finding_at(kind, &site, summed_ns)
        }
    }
}

/// " at solver.c:42", or nothing.
fn at(location: &Location) -> String {
    source_line(location).map(|line| format!(" at {line}")).unwrap_or_default()
}

/// User text as code in a sentence, short enough to leave the sentence readable.
fn quoted(name: &str) -> String {
    format!("`{}`", names::shorten(name, 60).replace('`', "'"))
}

/// "`solve:42` (solver.c:42)".
fn mention(kernel: &Kernel) -> String {
    let place = source_line(&kernel.location).map(|line| format!(" ({line})"));
    quoted(&names::readable(kernel)) + &place.unwrap_or_default()
}
