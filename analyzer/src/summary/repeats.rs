//! Whether two runs are repeats of each other: the same build, run with the same command.

use std::collections::{BTreeMap, BTreeSet};

use super::Summary;
use crate::trace::{Process, Recording};

/// Why two runs may not be pooled.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mismatch {
    /// Another profiler's files do not say what was run.
    Unknown,
    Copy,
    /// One call of `record` ran both, as steps of one script.
    Steps,
    Build,
    Command,
}

/// What was run, over all the processes of a job.
#[derive(Debug, Default)]
pub struct Provenance {
    /// Each with the time at which its clock started.
    traces: BTreeSet<(u64, Option<u64>)>,
    is_imported: bool,
    recording: Option<Recording>,
    /// Each with the number of ranks.
    commands: BTreeSet<(Option<u64>, Option<u32>)>,
    /// By the checksum of a file's name.
    builds: BTreeMap<u32, BTreeSet<u32>>,
}

impl Provenance {
    pub fn new<'a>(processes: impl IntoIterator<Item = &'a Process>) -> Self {
        let mut all = Self::default();
        for process in processes {
            all.traces.extend(process.trace_id.map(|id| (id, process.epoch_unix_ns)));
            all.is_imported |= process.trace_id.is_none();
            all.recording = all.recording.or(process.recording);
            all.commands.insert((process.command_id, process.ranks));
            for &(name, build) in &process.modules {
                all.builds.entry(name).or_default().insert(build);
            }
        }
        all
    }

    /// The call of `record` or `bench` that made it.
    pub fn series(&self) -> Option<u64> {
        self.recording.map(|recording| recording.series)
    }

    pub fn mismatch(&self, other: &Self) -> Option<Mismatch> {
        let recordings = self.recording.zip(other.recording);
        let repeats = recordings.filter(|(own, other)| own.series == other.series);
        let repeats = repeats.map(|(own, other)| [own.repeat, other.repeat]);
        // A library that only one of them had loaded by its first event says nothing.
        let is_rebuilt =
            |(name, builds)| other.builds.get(name).is_some_and(|other| other != builds);
        Some(if self.is_imported || other.is_imported {
            Mismatch::Unknown
        } else if !self.traces.is_disjoint(&other.traces) {
            Mismatch::Copy
        } else if repeats.is_some_and(|[own, other]| own == other) {
            Mismatch::Steps
        } else if self.builds.iter().any(is_rebuilt) {
            Mismatch::Build
        // One script may give its programs another temporary file in each repeat.
        } else if repeats.is_none() && self.commands != other.commands {
            Mismatch::Command
        } else {
            return None;
        })
    }
}

impl Summary {
    pub fn provenance(&self) -> Provenance {
        Provenance::new(self.processes.iter().map(|row| &row.process))
    }

    /// Whether both hold one measurement, which would pass for two without any noise.
    pub fn is_copy_of(&self, other: &Self) -> bool {
        let traced = |run: &Self| -> BTreeSet<_> {
            let rows = run.processes.iter();
            rows.filter_map(|row| Some((row.process.trace_id?, row.lifetime, row.kernels)))
                .collect()
        };
        let lifetimes = |run: &Self| Vec::from_iter(run.processes.iter().map(|row| row.lifetime));
        !traced(self).is_disjoint(&traced(other))
            || self.processes.iter().all(|row| row.process.trace_id.is_none())
                && lifetimes(self) == lifetimes(other)
                && self.kernels == other.kernels
                && self.transfers == other.transfers
    }
}
