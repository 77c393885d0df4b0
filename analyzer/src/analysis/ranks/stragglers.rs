//! The ranks that the others must wait for, and why.

use std::cmp::Reverse;

use serde::Serialize;

use super::{Balance, RankRow};
use crate::summary::{scale, share};

/// A straggler's work exceeds the median rank's by a fifth, and by more than a scheduler's hiccup.
const EXCESS_DIVISOR: u64 = 5;
const LEAST_EXCESS_NS: u64 = 1_000_000;

#[derive(Debug, Serialize)]
pub struct Straggler {
    pub rank: u32,
    pub host: Option<String>,
    pub work_ns: u64,
    /// Over the median rank's; `None` if that did nothing.
    pub ratio: Option<f64>,
    pub cause: Cause,
}

/// What accounts for most of the excess.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    MoreLaunches,
    LongerKernels,
    Transfers,
}

pub fn among(rows: &[&RankRow], balance: &Balance) -> Vec<Straggler> {
    let median_ns = balance.work_ns.median;
    let bar_ns = median_ns.saturating_add((median_ns / EXCESS_DIVISOR).max(LEAST_EXCESS_NS));
    let late = rows.iter().filter_map(|row| {
        let work_ns = row.work_ns.filter(|&ns| ns >= bar_ns)?;
        Some(Straggler {
            rank: row.rank,
            host: row.host.clone(),
            work_ns,
            ratio: share(work_ns, median_ns),
            cause: cause(row, row.kernel_ns?, balance),
        })
    });
    let mut late: Vec<_> = late.collect();
    late.sort_by_key(|straggler| Reverse(straggler.work_ns));
    late
}

fn cause(row: &RankRow, kernel_ns: u64, balance: &Balance) -> Cause {
    let (usual_ns, usual_launches) = (balance.kernel_ns.median, balance.launches.median);
    let at_usual_pace_ns = match usual_launches {
        0 => kernel_ns,
        _ => scale(usual_ns, row.launches, usual_launches),
    };
    let transfers = row.transfer_ns.zip(balance.transfer_ns);
    let parts = [
        (Cause::MoreLaunches, at_usual_pace_ns.min(kernel_ns).saturating_sub(usual_ns)),
        (Cause::LongerKernels, kernel_ns.saturating_sub(at_usual_pace_ns.max(usual_ns))),
        (Cause::Transfers, transfers.map_or(0, |(own_ns, all)| own_ns.saturating_sub(all.median))),
    ];
    parts.into_iter().max_by_key(|(_, ns)| *ns).map_or(Cause::LongerKernels, |(cause, _)| cause)
}
