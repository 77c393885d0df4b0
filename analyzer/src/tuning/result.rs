//! What `tune` found. Only the confirming runs count, as the best of many trials is partly luck.

use gpucollect_format::tuning::Setting;
use serde::Serialize;

use super::study::{Knob, Study, Trial, typical_ns};
use super::{Confirmation, FEWEST_PAIRS};
use crate::names;
use crate::stats::{self, Ratio, Verdict};
use crate::summary::{KernelStats, Summary};
use crate::trace::{Kernel, Model};

/// The chance of announcing any gain where there is none.
const RISK: f64 = 0.05;

#[derive(Serialize)]
pub struct Tuning {
    pub schema: u32,
    pub runs: u32,
    pub resumed_trials: usize,
    pub interrupted: bool,
    /// Whether a `--check` looked at the results.
    pub checked: bool,
    /// Those that read the data, beside `runs`.
    pub checking_runs: u32,
    pub tuning_file: String,
    /// The `--build` command with the winning sizes.
    pub build: Option<String>,
    pub kernels: Vec<TunedKernel>,
}

#[derive(Serialize)]
pub struct TunedKernel {
    pub name: String,
    pub raw_name: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub verdict: Finding,
    /// Why it, or one of its sizes, was not tuned.
    pub reason: Option<String>,
    pub default: Timed,
    /// The default again, unless there is a gain.
    pub best: Timed,
    pub speedup: Option<f64>,
    pub speedup_interval: Option<[f64; 2]>,
    pub clause: Option<String>,
    pub fixed: Vec<Knob>,
    pub trials: Vec<Trial>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    Gain,
    NoGain,
    /// A trial was faster, and there were no runs left to confirm it.
    Unconfirmed,
    Fixed,
}

#[derive(Clone, Copy, Serialize)]
pub struct Timed {
    pub gangs: Option<u64>,
    pub workers: Option<u32>,
    pub vector: Option<u32>,
    pub block: Option<[u32; 3]>,
    pub median_ns: Option<u64>,
}

pub fn left_alone(kernel: &Kernel, reason: &str, default: &Summary) -> TunedKernel {
    TunedKernel {
        verdict: Finding::Fixed,
        reason: Some(reason.into()),
        ..unchanged(kernel, std::slice::from_ref(default))
    }
}

/// The setting that won, and a row for each of the study's kernels.
pub(super) fn for_study(
    study: &Study,
    leader: Option<Setting>,
    first: &Summary,
    runs: &Confirmation,
) -> (Option<Setting>, Vec<TunedKernel>) {
    let is_confirmed = runs.default.len().min(runs.tuned.len()) >= FEWEST_PAIRS as usize;
    let speedup = |time_ns: &dyn Fn(&Summary) -> Option<u64>| {
        let [default, tuned] = [&runs.default, &runs.tuned]
            .map(|runs| runs.iter().filter_map(time_ns).collect::<Vec<_>>());
        Ratio::estimate(&default, &tuned, RISK / runs.choices.len().max(1) as f64)
    };
    // Launches differ in size, and a better median must not cost the large ones more than it saves.
    let total_ns = |run: &Summary| {
        study.kernels.iter().map(|kernel| Some(run.kernels.get(kernel)?.steady().total_ns)).sum()
    };
    let wins = || {
        speedup(&|run| study.time_ns(run)).verdict == Verdict::Slower
            && speedup(&total_ns).verdict != Verdict::Faster
    };
    let winner = leader.filter(|_| is_confirmed && wins());
    let fixed = study.fixed_knobs();
    let is_stuck = !fixed.is_empty() && study.trials.iter().all(|trial| trial.moved.is_empty());

    let row = |kernel: &Kernel| {
        let default_runs = if is_confirmed { &runs.default } else { std::slice::from_ref(first) };
        let row = TunedKernel {
            fixed: fixed.clone(),
            reason: study.restriction.map(Into::into),
            trials: study.trials.clone(),
            ..unchanged(kernel, default_runs)
        };
        let ratio = speedup(&|run| typical_ns(run.kernels.get(kernel)?));
        match (winner, leader) {
            (Some(setting), _) => TunedKernel {
                verdict: if ratio.verdict == Verdict::Slower {
                    Finding::Gain
                } else {
                    Finding::NoGain
                },
                best: sized(kernel, &runs.tuned),
                speedup: ratio.ratio,
                speedup_interval: ratio.interval,
                clause: (ratio.verdict == Verdict::Slower)
                    .then(|| clause(kernel.model, setting, &fixed)),
                ..row
            },
            (None, Some(_)) if !is_confirmed => {
                TunedKernel { verdict: Finding::Unconfirmed, speedup: None, ..row }
            }
            _ if is_stuck => TunedKernel {
                verdict: Finding::Fixed,
                reason: Some("it ran at the same size whatever was asked".into()),
                ..row
            },
            _ => row,
        }
    };
    (winner, study.kernels.iter().map(row).collect())
}

fn unchanged(kernel: &Kernel, default_runs: &[Summary]) -> TunedKernel {
    let default = sized(kernel, default_runs);
    TunedKernel {
        name: names::readable(kernel),
        raw_name: kernel.raw_name.clone(),
        file: kernel.location.file.clone(),
        line: kernel.location.line,
        verdict: Finding::NoGain,
        reason: None,
        default,
        best: default,
        speedup: Some(1.0),
        speedup_interval: None,
        clause: None,
        fixed: Vec::new(),
        trials: Vec::new(),
    }
}

fn sized(kernel: &Kernel, runs: &[Summary]) -> Timed {
    let stats = || runs.iter().filter_map(|run| run.kernels.get(kernel));
    let geometry =
        stats().find_map(KernelStats::dominant).map(|ran| ran.setup.geometry).unwrap_or_default();
    let median_ns = stats::median(stats().filter_map(typical_ns).map(|ns| ns as f64).collect());
    let size = geometry.size;
    Timed {
        gangs: size.gangs,
        workers: size.workers,
        vector: size.vector,
        block: geometry.block,
        median_ns: median_ns.map(|ns| ns as u64),
    }
}

/// The setting in the words of the kernel's model.
fn clause(model: Option<Model>, setting: Setting, fixed: &[Knob]) -> String {
    let names = match model {
        _ if setting.block.is_some() => {
            let [x, y, z] = setting.block.unwrap_or_default();
            return format!("size_t local_work_size[] = {{{x}, {y}, {z}}};");
        }
        Some(Model::Openmp) => ["num_teams", "", "thread_limit"],
        Some(Model::Openacc) => ["num_gangs", "num_workers", "vector_length"],
        _ => return describe(setting),
    };
    let values = [
        (Knob::Gangs, setting.gangs),
        (Knob::Workers, setting.workers),
        (Knob::Vector, setting.vector),
    ];
    let movable = names
        .iter()
        .zip(values)
        .filter(|(name, (knob, _))| !name.is_empty() && !fixed.contains(knob));
    movable
        .filter_map(|(name, (_, value))| Some(format!("{name}({})", value?)))
        .collect::<Vec<_>>()
        .join(" ")
}

pub fn describe(setting: Setting) -> String {
    let sizes =
        [("gangs", setting.gangs), ("workers", setting.workers), ("vector", setting.vector)];
    let sizes = sizes.into_iter().filter_map(|(name, value)| Some(format!("{name} {}", value?)));
    sizes
        .chain(setting.block.map(|[x, y, z]| format!("local size {x}×{y}×{z}")))
        .collect::<Vec<_>>()
        .join(", ")
}
