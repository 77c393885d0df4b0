//! Splits the difference in time between two variants into parts that add up exactly.

use serde::Serialize;

use super::variant::{Variant, mean};
use crate::stats::Ratio;
use crate::summary::{Activity, Partition, RunTotals, Summary};
use crate::trace::Harm;

/// The widest measure of time that both variants have.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    Wall,
    KernelsAndTransfers,
    Kernels,
}

impl Basis {
    /// The widest that all of them have.
    pub fn common_to(variants: &[&Variant]) -> Option<Self> {
        [Self::Wall, Self::KernelsAndTransfers, Self::Kernels]
            .into_iter()
            .find(|basis| variants.iter().all(|of| basis.times_ns(of).is_some()))
    }

    /// One for each run.
    pub fn times_ns(self, variant: &Variant) -> Option<Vec<u64>> {
        let times = variant.each_total(|of| self.time_ns(of))?;
        Some(if self == Self::Wall { times } else { variant.per_rank(&times) })
    }

    fn time_ns(self, totals: &RunTotals) -> Option<u64> {
        match self {
            Self::Wall => totals.wall_ns,
            Self::KernelsAndTransfers => {
                Some(totals.kernel_ns?.saturating_add(totals.transfer_ns?))
            }
            Self::Kernels => totals.kernel_ns,
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Wall => "wall time",
            Self::KernelsAndTransfers => "kernel and transfer time",
            Self::Kernels => "kernel time",
        }
    }
}

/// Nanoseconds by activity, or their differences; `None` for what was not measured.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Breakdown {
    parts: [Option<i64>; Activity::ALL.len()],
    /// The whole, where its parts are unknown.
    unsplit_ns: Option<i64>,
}

impl Breakdown {
    /// A variant's mean wall time by activity, or else what it has of kernel and transfer time.
    pub fn from_variant(variant: &Variant) -> Self {
        let partitions: Option<Vec<_>> = variant.runs.iter().map(Summary::partition).collect();
        let Some(partitions) = partitions else { return Self::of_device(variant, true) };
        let over_runs = |value: &dyn Fn(&Partition) -> u64| {
            mean(&partitions.iter().map(value).collect::<Vec<_>>())
        };
        let total_ns = signed(over_runs(&Partition::total_ns));
        if !variant.runs.iter().all(Summary::has_whole_timeline) {
            return Self { unsplit_ns: Some(total_ns), ..Self::default() };
        }
        let mut parts = Activity::ALL.map(|activity| signed(over_runs(&|run| run[activity])));
        // The means are rounded one by one; the largest takes up the difference.
        let excess = parts.iter().sum::<i64>() - total_ns;
        parts.iter_mut().max().into_iter().for_each(|largest| *largest -= excess);
        let whole = Self { parts: parts.map(Some), unsplit_ns: None };
        whole.only(|activity| variant.runs.iter().all(|run| activity.is_known(run.observed())))
    }

    /// What is not known is part of host code.
    fn only(mut self, is_known: impl Fn(Activity) -> bool) -> Self {
        for activity in [Activity::Mpi, Activity::Io, Activity::Collector]
            .into_iter()
            .filter(|&it| !is_known(it))
        {
            let ns = self.parts[activity as usize].take().unwrap_or(0);
            self.parts[Activity::HostCode as usize].iter_mut().for_each(|host| *host += ns);
        }
        self
    }

    fn of_device(variant: &Variant, with_transfers: bool) -> Self {
        let mut device = Self::default();
        let per_rank = |time: fn(&RunTotals) -> Option<u64>| {
            Some(signed(mean(&variant.per_rank(&variant.each_total(time)?))))
        };
        device.parts[Activity::Kernels as usize] = per_rank(|of| of.kernel_ns);
        if with_transfers {
            device.parts[Activity::Transfers as usize] = per_rank(|of| of.transfer_ns);
        }
        device
    }

    pub fn get(&self, activity: Activity) -> Option<i64> {
        self.parts[activity as usize]
    }

    pub fn parts(&self) -> impl Iterator<Item = (Activity, i64)> + use<> {
        Activity::ALL.into_iter().zip(self.parts).filter_map(|(activity, ns)| Some((activity, ns?)))
    }

    pub fn total_ns(&self) -> Option<i64> {
        self.parts.into_iter().flatten().reduce(i64::saturating_add).or(self.unsplit_ns)
    }

    fn minus(&self, other: &Self) -> Self {
        let totals =
            self.unsplit_ns.or(other.unsplit_ns).and(self.total_ns().zip(other.total_ns()));
        Self {
            parts: Activity::ALL.map(|activity| Some(self.get(activity)? - other.get(activity)?)),
            unsplit_ns: totals.map(|(own, other)| own - other),
        }
    }
}

impl Serialize for Breakdown {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(Activity::ALL.map(|activity| (activity.key(), self.get(activity))))
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Gap {
    /// The variant's time less the baseline's.
    pub total_ns: Option<i64>,
    pub parts: Parts,
    /// The same, with host time split further.
    pub breakdown: Breakdown,
    /// `None` where the two have no measure of time in common.
    pub basis: Option<Basis>,
    #[serde(flatten)]
    pub ratio: Ratio,
    /// The baseline's and the variant's time by activity, on this basis.
    #[serde(skip)]
    pub sides: [Breakdown; 2],
    /// Why there is no ratio, if there are times: a clause that names the variant at fault.
    pub not_judged: Option<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct Parts {
    kernels_ns: Option<i64>,
    transfers_ns: Option<i64>,
    allocations_ns: Option<i64>,
    startup_ns: Option<i64>,
    host_ns: Option<i64>,
}

impl Gap {
    pub fn between(baseline: &Variant, variant: &Variant, risk: f64) -> Self {
        let pair = [baseline, variant];
        let Some(basis) = Basis::common_to(&pair) else { return Self::default() };
        let times = pair.map(|of| basis.times_ns(of).unwrap_or_default());
        let not_judged = unsound(pair).or_else(|| cut_off(pair));
        let sides = pair.map(|of| match basis {
            Basis::Wall => Breakdown::from_variant(of),
            _ => Breakdown::of_device(of, basis == Basis::KernelsAndTransfers),
        });

        let sides =
            sides.map(|side| side.only(|it| sides.iter().all(|side| side.get(it).is_some())));
        let breakdown = sides[1].minus(&sides[0]);
        let named =
            [Activity::Kernels, Activity::Transfers, Activity::Allocations, Activity::Startup];
        let host = breakdown.parts().filter(|(activity, _)| !named.contains(activity));
        let host_ns = host.map(|(_, ns)| ns).reduce(i64::saturating_add);
        let [kernels_ns, transfers_ns, allocations_ns, startup_ns] =
            named.map(|of| breakdown.get(of));
        Self {
            total_ns: breakdown.total_ns(),
            parts: Parts { kernels_ns, transfers_ns, allocations_ns, startup_ns, host_ns },
            breakdown,
            basis: Some(basis),
            ratio: if not_judged.is_some() {
                Ratio::default()
            } else {
                Ratio::estimate(&times[1], &times[0], risk)
            },
            sides,
            not_judged,
        }
    }
}

/// Part of a run, or one that failed, would pass for a fast one.
pub fn unsound(pair: [&Variant; 2]) -> Option<String> {
    pair.iter().find_map(|of| {
        let worst = of.problems.first().filter(|worst| worst.harm() == Harm::Run)?;
        Some(format!("in {}, {worst}", of.label))
    })
}

/// A run that `--until` ends takes as long as the window, however slow it is.
fn cut_off(pair: [&Variant; 2]) -> Option<String> {
    let is_cut = |run: &Summary| {
        let lengths = run.processes.iter().filter_map(|row| Some(row.lifetime?.duration_ns()));
        run.window.until_ns.zip(lengths.max()).is_some_and(|(until_ns, ns)| until_ns < ns)
    };
    let cut = pair.iter().find(|of| of.runs.iter().any(is_cut))?;
    Some(format!(
        "`--until` stops {} early, so the time would be the window's and not that of the same work; \
         mark that work with a region, and use `--region` alone",
        cut.label
    ))
}

/// Capped at about 18 years, so that no sum of parts can overflow.
pub fn signed(ns: u64) -> i64 {
    ns.min(1 << 59) as i64
}
