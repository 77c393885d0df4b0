//! Runs one command under the collector, as often as `record` or `bench` asks.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use gpucollect_format::launcher;

use super::output;
use crate::import::native::rings;
use crate::launch::{Ended, Input};
use crate::recovery::{self, Parent};
use crate::sampling::{Sampler, Sampling};
use crate::trace::Recording;

#[derive(clap::Args)]
pub struct SamplingArgs {
    /// Do not sample the host, so that its functions stay unknown
    #[arg(long)]
    no_sampling: bool,
    /// Sample the host every 2 ms throughout, and not every 10 ms once a program has run for a second
    #[arg(long, conflicts_with = "no_sampling")]
    fine_sampling: bool,
}

impl SamplingArgs {
    pub fn sampling(&self) -> Sampling {
        match (self.no_sampling, self.fine_sampling) {
            (true, _) => Sampling::Off,
            (_, true) => Sampling::Fine,
            _ => Sampling::Paced,
        }
    }
}

/// Marks the traces of its runs as repeats of each other.
pub struct Series {
    id: u64,
    runs: u32,
    /// It is given up once the kernel has refused.
    sampling: Sampling,
}

pub struct Recorded {
    pub ended: Ended,
    pub traces: Vec<PathBuf>,
    /// How many the folder held before.
    pub earlier: usize,
}

impl Series {
    pub fn new(sampling: Sampling) -> Self {
        Self { id: rand::random(), runs: 0, sampling }
    }

    /// `command` is set to trace into `folder`. Its traces are finished when this returns.
    pub fn record(
        &mut self,
        command: &mut Command,
        folder: &Path,
        input: &mut Input,
    ) -> Result<Recorded> {
        // Under a launcher, every rank runs one of us into the same folder.
        let id = launcher::rank().is_none().then(|| format!("{:08x}", rand::random::<u32>()));
        command.envs(id.iter().map(|id| (launcher::RECORDING_VARIABLE, id)));
        std::fs::create_dir_all(folder)
            .with_context(|| format!("{}: cannot create the folder", folder.display()))?;
        let earlier = recovery::traces_at(folder);
        let sampler = (self.sampling != Sampling::Off)
            .then(|| Sampler::start(self.sampling))
            .and_then(|started| started.inspect_err(explain_refusal).ok());
        if sampler.is_none() {
            self.sampling = Sampling::Off;
        }
        let ended = input.run_to_end(command);
        let sampled = sampler.and_then(Sampler::stop);
        let ended = ended
            .with_context(|| format!("{}: cannot start it", command.get_program().display()))?;
        self.runs += 1;

        let mut traces = recovery::traces_at(folder);
        traces.retain(|trace| earlier.binary_search(trace).is_err());
        let is_sampled = |trace: &PathBuf| sampled.as_ref().is_some_and(|it| it.may_own(trace));
        if id.is_none() {
            // The others' are theirs to finish, but a wrapper script's dead child is no one's.
            let (own_pid, dead) = (format!("-{}-", ended.pid), rings::abandoned());
            traces.retain(|trace| {
                let name = trace.file_name();
                name.is_some_and(|name| name.to_string_lossy().contains(&own_pid))
                    || is_sampled(trace)
                    || dead.iter().any(|abandoned| abandoned.trace.file_name() == name)
            });
        }
        if let Some(sampled) = sampled.as_ref().filter(|_| traces.is_empty()) {
            match sampled.create_traces(folder, id.as_deref()) {
                Ok(created) => traces = created,
                Err(error) => output::warn(&format!("{}: {error:#}", folder.display())),
            }
        }
        let recording = Recording { series: self.id, repeat: self.runs, exit: ended.exit() };
        let parent = Parent { child_pid: ended.pid, recording, id };
        for trace in &traces {
            let add_samples = |_| {
                sampled.iter().filter(|_| is_sampled(trace)).try_for_each(|it| it.add_to(trace))
            };
            if let Err(error) = recovery::finish(trace, Some(&parent)).and_then(add_samples) {
                output::warn(&format!("{}: {error:#}", trace.display()));
            }
        }
        Ok(Recorded { ended, traces, earlier: earlier.len() })
    }
}

/// Once, though there may be many variants and ranks.
fn explain_refusal(error: &anyhow::Error) {
    static SAID: std::sync::Once = std::sync::Once::new();
    if launcher::rank().is_none_or(|(rank, _)| rank == 0) && !is_quiet() {
        SAID.call_once(|| output::inform(&format!("host functions will be unknown: {error}")));
    }
}

pub fn is_quiet() -> bool {
    std::env::var("GPUCOLLECT_LOG").is_ok_and(|level| level.eq_ignore_ascii_case("off"))
}
