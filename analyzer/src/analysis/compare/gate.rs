//! `--fail-above`: whether a variant is too much slower than the baseline.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};

use super::{Basis, Comparison, Variant};
use crate::analysis::ranks::Ranks;
use crate::summary::Summary;
use crate::units::share;

/// One line for each variant that fails. An error means that the runs cannot decide it.
pub fn failures(
    variants: &[Variant],
    comparison: &Comparison,
    percent: f64,
) -> Result<Vec<String>> {
    for Variant { label, runs, .. } in variants {
        ensure!(
            runs.iter().all(Summary::complete),
            "--fail-above refuses {label}: the run is incomplete, so it would look faster than it is"
        );
        ensure!(
            !runs.iter().any(Summary::mixes_jobs),
            "--fail-above refuses {label}: it is the sum of several jobs; pick one with `--job NAME` or `--job last`, or sum them with `--job all`"
        );
        ensure!(
            runs.iter().all(|run| run.discarded().total() == 0),
            "--fail-above refuses {label}: a limit on its trace kept only part of the run"
        );
    }
    refuse_other_ranks(variants)?;
    let baseline = &comparison.baseline;
    let mut failures = Vec::new();
    for ((label, gap), variant) in comparison.gaps.0.iter().zip(&variants[1..]) {
        let Some((basis, ratio)) = gap.basis.zip(gap.ratio.ratio) else {
            bail!(
                "--fail-above cannot judge {label}: there is no time to compare with {baseline}'s"
            );
        };
        for judged @ Variant { label, runs, .. } in [&variants[0], variant] {
            ensure!(
                basis == Basis::Wall || runs.iter().all(|run| run.dropped() == 0),
                "--fail-above refuses {label}: it dropped events, so its {} is incomplete",
                basis.label()
            );
            ensure!(
                basis == Basis::Wall || !judged.has_untimed_launches(),
                "--fail-above refuses {label}: some launches have no time, so its {} is incomplete",
                basis.label()
            );
        }
        let beyond_noise = gap.ratio.interval.is_none_or(|[low, _]| low > 1.0);
        // Exactly at the limit passes, whichever way the division rounded.
        if ratio > (1.0 + percent / 100.0) * (1.0 + 1e-12) && beyond_noise {
            let (time, excess) = (basis.label(), share(ratio - 1.0));
            failures.push(format!("{label} fails the gate: its {time} is {excess} above {baseline}'s, and the limit is {percent}%"));
        }
    }
    Ok(failures)
}

/// Tracing the same few ranks each time is fair; a rank that is missing once may be the slowest.
fn refuse_other_ranks(variants: &[Variant]) -> Result<()> {
    let runs = variants.iter().flat_map(|of| &of.runs);
    let missing = runs.map(|run| Ranks::of(run).map(|ranks| ranks.missing).unwrap_or_default());
    if missing.collect::<BTreeSet<_>>().len() > 1
        && let Some((label, shortfall)) =
            variants.iter().find_map(|of| Some((&of.label, Ranks::shortfall_in(&of.runs)?)))
    {
        bail!("--fail-above refuses {label}: {shortfall}, and the other runs do not lack the same");
    }
    Ok(())
}
