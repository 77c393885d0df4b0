//! What a run could do better, how much that would save, and how.

mod fixes;
mod idle;
mod imbalance;
mod kernels;
mod late_rank;
mod launches;
mod offload;
mod placement;
mod small_transfers;
mod staging;
#[cfg(test)]
mod tests;
mod waste;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::mpi::Waits;
use crate::names;
use crate::summary::{
    Activity, Averaging, Operation, Summary, readable_location, saturating_sum, source_line,
};
use crate::trace::{Kernel, Location, Model, Site};
use crate::units;

/// An upper bound of this share of the run or more is useless, so it is left unknown.
const WHOLE_RUN: f64 = 0.9;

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
    LateRank,
    StagedHalo,
    OversubscribedCores,
    SharedDevice,
    OffloadCandidate,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Finding {
    pub kind: Kind,
    /// The readable name of the kernel that it is about, or whose directive caused it.
    pub kernel: Option<String>,
    /// The wall time that the fix would save; `None` where the trace cannot tell.
    pub saving_ns: Option<u64>,
    /// The saving is the most there is to gain, not an estimate.
    pub saving_is_bound: bool,
    /// Beside a bound: what to expect, where the run gives grounds for that.
    pub expected_saving_ns: Option<u64>,
    /// The saving with the other findings at its line that the same fix cures, if there are any.
    pub combined_saving_ns: Option<u64>,
    /// `what`, `fix` and the saving, as sentences.
    pub message: String,
    /// Without a full stop: "`u` goes to the device 37 times at solver.c:42".
    pub what: String,
    pub evidence: String,
    /// Without a full stop: "Keep it there with `target data`".
    pub fix: String,
    /// It rests on addresses and sizes alone, and content hashes could refute it.
    pub suspected: bool,
    /// The first of `variables`.
    pub variable: Option<String>,
    /// The costliest first.
    pub variables: Vec<String>,
    pub model: Option<Model>,
    #[serde(flatten)]
    pub location: Location,
}

/// The largest saving first.
pub fn find(summary: &Summary) -> Vec<Finding> {
    find_with(summary, &Waits::find(summary))
}

pub fn find_with(summary: &Summary, waits: &Waits) -> Vec<Finding> {
    let run = RunFacts::new(summary);
    let mut findings = waste::find(&run);
    findings.extend(small_transfers::find(&run));
    findings.extend(launches::launch_bound(&run));
    findings.extend(launches::host_fallback(&run));
    findings.extend(kernels::find(&run));
    findings.extend(idle::device_idle(&run));
    findings.extend(imbalance::find(&run));
    findings.extend(late_rank::find(&run, waits));
    findings.extend(staging::find(&run));
    findings.extend(placement::find(&run));
    findings.extend(offload::find(&run));
    for finding in &mut findings {
        let is_vague = |ns: u64| {
            let share = ns as f64 / run.wall_ns.unwrap_or(run.offload_ns) as f64;
            // Candidates are ranked by their bounds, however large.
            finding.kind != Kind::OffloadCandidate
                && share >= if finding.saving_is_bound { WHOLE_RUN } else { 1.0 }
        };
        if finding.saving_ns.is_some_and(is_vague) || !summary.has_whole_timeline() {
            (finding.saving_ns, finding.saving_is_bound) = (None, false);
        }
        finding.variable = finding.variables.first().cloned();
        finding.message = format!("{}. {}.", finding.what, finding.remedy());
    }
    findings.sort_by_key(|finding| (Reverse(finding.saving_ns), finding.kind));
    findings
}

impl Finding {
    /// "about 41 ms", "up to 2 s", "about 41 ms if unchanged".
    pub fn saving(&self) -> Option<String> {
        let qualifier = if self.saving_is_bound { "up to" } else { "about" };
        let condition = if self.suspected { " if unchanged" } else { "" };
        Some(format!("{qualifier} {}{condition}", units::duration(self.saving_ns?)))
    }

    /// "Keep it there with `target data`: about 41 ms"
    pub fn remedy(&self) -> String {
        let saving = self.saving().map(|saving| format!(": {saving}")).unwrap_or_default();
        let combined =
            self.combined_saving().map(|saving| format!(", and {saving}")).unwrap_or_default();
        format!("{}{saving}{combined}", self.fix)
    }

    pub fn combined_saving(&self) -> Option<String> {
        Some(format!(
            "{} with the other findings at this line",
            units::duration(self.combined_saving_ns?)
        ))
    }
}

/// A summary, and what every rule needs to know of it.
struct RunFacts<'a> {
    summary: &'a Summary,
    /// The time spent on offloading, summed over processes: all but host code, MPI, start-up and
    /// compilation. Savings are weighed against it, so that a slow start hides none.
    offload_ns: u64,
    /// The model of the kernel that took longest.
    model: Option<Model>,
    wall_ns: Option<u64>,
    averaging: Averaging,
    ranks: u64,
    kernels_by_line: BTreeMap<(&'a Option<String>, u32), &'a Kernel>,
}

impl<'a> RunFacts<'a> {
    fn new(summary: &'a Summary) -> Self {
        let offload_ns = summary.processes.iter().map(|row| match row.partition {
            Some(time) => {
                let apart = [
                    Activity::HostCode,
                    Activity::Io,
                    Activity::Collector,
                    Activity::Mpi,
                    Activity::Startup,
                    Activity::Compilation,
                ];
                time.total_ns() - saturating_sum(apart.map(|activity| time[activity]))
            }
            None => row.kernels.total_ns.saturating_add(row.copies.total_ns),
        });
        let longest = summary.kernels.iter().max_by_key(|(_, stats)| stats.durations.sum_ns());
        let model = longest.and_then(|(kernel, _)| kernel.model);
        let lines = summary.kernels.keys().rev();
        let lines = lines
            .filter_map(|kernel| Some(((&kernel.location.file, kernel.location.line?), kernel)));
        Self {
            summary,
            offload_ns: saturating_sum(offload_ns),
            model,
            wall_ns: summary.wall_ns(),
            averaging: summary.averaging(),
            ranks: summary.side_by_side(),
            kernels_by_line: lines.collect(),
        }
    }

    /// A time that is summed over processes, for people: like the saving, that of one rank.
    fn time(&self, summed_ns: u64) -> String {
        units::duration(self.averaging.apply(summed_ns))
    }

    /// The same for a count.
    fn each(&self, summed: u64) -> u64 {
        summed.div_ceil(self.ranks)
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
            let ours_ns = row.partition.map_or(0, |time| time[Activity::Collector]);
            let short_ns = [load.long_gaps.total_ns, ours_ns]
                .into_iter()
                .fold(load.idle[Activity::HostCode], u64::saturating_sub);
            in_gaps_ns = saturating_sum([in_gaps_ns, short_ns]);
            operations = saturating_sum([operations, row.kernels.count, row.copies.count]);
        }
        in_gaps_ns.checked_div(operations).unwrap_or(0)
    }

    /// A finding with no words yet. `summed_ns` is its saving over all processes.
    fn finding_at(&self, kind: Kind, site: &Site, summed_ns: Option<u64>) -> Finding {
        let Location { file, line, .. } = &site.location;
        let kernel = line.and_then(|line| self.kernels_by_line.get(&(file, line)).copied());
        let model = site.model.or(self.model);
        Finding {
            kind,
            kernel: kernel.map(names::readable),
            saving_ns: summed_ns.map(|ns| self.averaging.apply(ns)),
            combined_saving_ns: None,
            expected_saving_ns: None,
            saving_is_bound: false,
            message: String::new(),
            what: String::new(),
            evidence: String::new(),
            fix: String::new(),
            suspected: false,
            variable: None,
            variables: site.name.iter().cloned().collect(),
            model,
            location: readable_location(&site.location),
        }
    }

    fn finding_about(&self, kind: Kind, kernel: &Kernel, summed_ns: Option<u64>) -> Finding {
        let site = Operation::Kernel(kernel.clone()).site();
        Finding {
            kernel: site.name.clone(),
            variables: Vec::new(),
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

/// "`u`, `v` and 18 other variables", or `None` if none has a name.
fn variable_list(names: &[String]) -> Option<String> {
    Some(match names {
        [] => return None,
        [only] => quoted(only),
        [first, second] => format!("{} and {}", quoted(first), quoted(second)),
        [first, second, others @ ..] => {
            let others = units::counted(others.len() as u64, "other variable", "other variables");
            format!("{}, {} and {others}", quoted(first), quoted(second))
        }
    })
}

/// The names, the one with the largest sum first.
fn by_cost<'a>(costs: impl Iterator<Item = (&'a Option<String>, u64)>) -> Vec<String> {
    let mut sums = BTreeMap::<&String, u64>::new();
    for (name, cost) in costs.filter_map(|(name, cost)| Some((name.as_ref()?, cost))) {
        let sum = sums.entry(name).or_default();
        *sum = sum.saturating_add(cost);
    }
    let mut sums = Vec::from_iter(sums);
    sums.sort_by_key(|&(_, sum)| Reverse(sum));
    sums.into_iter().map(|(name, _)| name.clone()).collect()
}

/// "`solve:42` (solver.c:42)".
fn mention(kernel: &Kernel) -> String {
    let place = source_line(&kernel.location).map(|line| format!(" ({line})"));
    quoted(&names::readable(kernel)) + &place.unwrap_or_default()
}
