//! One variant's share of a row.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::measures::{Measure, measures};
use super::variant::{Variant, mean, warm_up_ns};
use crate::analysis::matching::{Group, MatchBasis, Routine};
use crate::analysis::report::{CallerRow, caller_rows};
use crate::names::KernelName;
use crate::stats::Ratio;
use crate::summary::{Durations, KernelStats, Operation, Setup, readable_location, saturating_sum};
use crate::trace::{Kernel, Location, Model, Placement, Timing};
use crate::units::Unit;

/// A variant's kernels in one row. Counts and times are means over its repeats.
#[derive(Debug, Default, Serialize)]
pub struct Member {
    /// Like `raw_names`, heaviest first. What describes a single kernel describes that one.
    pub names: Vec<String>,
    pub raw_names: Vec<String>,
    #[serde(flatten)]
    pub basis: MatchBasis,
    pub model: Option<Model>,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The one that holds or launches it.
    pub function: Option<String>,
    pub launched_from: Option<Location>,
    pub timing: Timing,
    pub placement: Placement,
    /// `None` for a host function, which is known from samples.
    pub launches: Option<u64>,
    /// Summed over the ranks, like `launches` and `warmup_ns`.
    pub total_ns: Option<u64>,
    /// The mean of a rank, which the ratio is of.
    pub per_rank_ns: Option<u64>,
    pub median_ns: Option<u64>,
    /// The part of `total_ns` that first launches took beyond a usual one.
    pub warmup_ns: Option<u64>,
    #[serde(flatten)]
    pub ratio: Ratio,
    /// The ratio without warm-up on either side.
    pub steady_ratio: Option<f64>,
    #[serde(rename = "metrics", serialize_with = "by_key")]
    pub measures: BTreeMap<Measure, f64>,
    /// From the baseline's member, the likeliest reason for a gap first.
    pub differences: Vec<Difference>,
    /// How often the whole set of kernels ran in a rank: a reduction's second stage adds nothing.
    #[serde(skip)]
    pub rounds: u64,
    #[serde(skip)]
    pub ranks: u64,

    pub operators: BTreeSet<String>,
    /// In the order of `names`. A host function has none.
    #[serde(skip)]
    pub kernels: Vec<Kernel>,
    /// In the typical run.
    #[serde(skip)]
    pub callers: Vec<CallerRow>,
    /// The file of `function`.
    #[serde(skip)]
    pub(super) routine_file: Option<String>,
    #[serde(skip)]
    pub setup: Setup,
    /// Of the heaviest kernel, over all repeats.
    #[serde(skip)]
    pub durations: Durations,
    /// The time of the mean rank, in each run.
    #[serde(skip)]
    pub(super) times_ns: Option<Vec<u64>>,
    #[serde(skip)]
    pub(super) name: KernelName,
}

fn by_key<S: serde::Serializer>(
    measures: &BTreeMap<Measure, f64>,
    to: S,
) -> Result<S::Ok, S::Error> {
    to.collect_map(measures.iter().map(|(measure, value)| (measure.key(), value)))
}

impl Member {
    /// Kernels that `take_turns` each do some of the row's launches, where others are stages of each.
    pub(super) fn new(
        variant: &Variant,
        index: usize,
        group: &Group,
        take_turns: bool,
    ) -> Option<Self> {
        let mut parts: Vec<&(Kernel, KernelStats)> =
            group.kernels_in(index).map(|at| &variant.kernels[at]).collect();
        parts.sort_by_key(|(_, stats)| std::cmp::Reverse(stats.durations.sum_ns()));
        let (kernel, heaviest) = *parts.first()?;
        let names: Vec<_> = parts.iter().map(|(kernel, _)| KernelName::parse(kernel)).collect();
        let stats: Vec<_> = parts.iter().map(|(_, stats)| stats).collect();
        let each_run = |value: fn(&KernelStats) -> Option<u64>| {
            variant.each(|run| {
                let present = parts.iter().filter_map(|(kernel, _)| run.kernels.get(kernel));
                present.map(value).try_fold(0u64, |sum, part| Some(sum.saturating_add(part?)))
            })
        };
        let per_run = |count: u64| {
            count.saturating_add(variant.runs.len() as u64 / 2) / variant.runs.len() as u64
        };
        let counts = stats.iter().map(|stats| stats.launches());
        let rounds = if take_turns { saturating_sum(counts) } else { counts.max()? };
        let sums_ns = each_run(|stats| stats.durations.total_ns());
        let times_ns = sums_ns.as_deref().map(|sums| variant.per_rank(sums));
        let ranks = variant.typical_ranks();
        let routine = Routine::new(kernel, &names[0], &heaviest.context);
        Some(Self {
            raw_names: parts.iter().map(|(kernel, _)| kernel.raw_name.clone()).collect(),
            kernels: parts.iter().map(|(kernel, _)| kernel.clone()).collect(),
            callers: parts
                .iter()
                .flat_map(|(kernel, _)| {
                    caller_rows(variant.typical_run(), Operation::Kernel(kernel.clone()))
                })
                .collect(),
            basis: group.basis(Some(index)),
            model: kernel.model,
            file: kernel.location.file.clone(),
            line: names[0].line,
            operators: stats.iter().flat_map(|it| &it.context.operators).cloned().collect(),
            launched_from: heaviest.context.launched_from.as_ref().map(readable_location),
            routine_file: routine
                .as_ref()
                .and_then(|it| it.file)
                .or(kernel.location.file.as_deref())
                .map(Into::into),
            function: routine.map(|it| it.name.function),
            timing: stats.iter().map(|stats| stats.timing()).max()?,
            placement: heaviest.dominant().map(|of| of.setup.placement).unwrap_or_default(),
            launches: Some(per_run(saturating_sum(stats.iter().map(|stats| stats.launches())))),
            total_ns: sums_ns.as_deref().map(mean),
            per_rank_ns: times_ns.as_deref().map(mean),
            median_ns: heaviest.durations.median_ns(),
            warmup_ns: each_run(warm_up_ns).as_deref().map(mean),
            ratio: Ratio::default(),
            steady_ratio: None,
            measures: measures(&stats, rounds),
            differences: Vec::new(),
            rounds: per_run(rounds).div_ceil(ranks),
            ranks,
            setup: heaviest.dominant().map(|of| of.setup).unwrap_or_default(),
            durations: heaviest.durations.clone(),
            times_ns,
            name: names[0].clone(),
            names: names.into_iter().map(|name| name.readable).collect(),
        })
    }

    /// `sums_ns` has its time with that of its callees, for each run.
    pub(super) fn of_function(
        variant: &Variant,
        name: &str,
        at: Location,
        sums_ns: &[u64],
    ) -> Self {
        let times_ns = variant.per_rank(sums_ns);
        Self {
            names: vec![name.into()],
            raw_names: vec![name.into()],
            basis: MatchBasis { matched_by: Some("name".into()), doubtful: false },
            routine_file: at.file.clone(),
            file: at.file,
            line: at.line,
            function: Some(name.into()),
            timing: Timing::Host,
            placement: Placement::Host,
            total_ns: Some(mean(sums_ns)),
            per_rank_ns: Some(mean(&times_ns)),
            ranks: variant.typical_ranks(),
            setup: Setup { placement: Placement::Host, timing: Timing::Host, ..Setup::default() },
            times_ns: Some(times_ns),
            name: KernelName {
                readable: name.into(),
                function: name.into(),
                ..KernelName::default()
            },
            ..Self::default()
        }
    }

    /// Its name says where it is but not what it does: `main:42`.
    pub(super) fn is_anonymous(&self) -> bool {
        self.name.enclosed && ["", "main"].contains(&self.name.base())
    }

    /// `dot:31 +1` where a second kernel counts with it.
    pub fn label(&self) -> String {
        match self.names.len() {
            1 => self.names[0].clone(),
            parts => format!("{} +{}", self.names[0], parts - 1),
        }
    }

    pub fn on_host(&self) -> bool {
        self.setup.placement != Placement::Device
    }

    pub fn warmup_per_rank_ns(&self) -> Option<u64> {
        Some(self.warmup_ns? / self.ranks)
    }

    /// The time of the mean rank, without warm-up.
    pub fn steady_ns(&self) -> Option<u64> {
        Some(self.per_rank_ns?.saturating_sub(self.warmup_per_rank_ns().unwrap_or(0)))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Difference {
    pub metric: String,
    pub baseline: f64,
    pub value: f64,
    /// How much of the variant's time less the baseline's this accounts for, if it can be shown.
    pub explains_ns: Option<i64>,
    #[serde(skip)]
    pub label: String,
    #[serde(skip)]
    pub unit: Unit,
}

impl Difference {
    /// `128 against 32`: the variant's value first, or else the baseline's.
    pub fn values(&self, baseline_first: bool) -> String {
        let [before, after] = [self.baseline, self.value].map(|value| self.unit.format(value));
        if baseline_first {
            format!("{before} against {after}")
        } else {
            format!("{after} against {before}")
        }
    }
}
