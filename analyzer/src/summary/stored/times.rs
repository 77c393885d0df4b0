//! Tallies and histograms, and the calls and regions that have nothing else.

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::tables::Tables;
use crate::summary::{Bucket, Durations, Merge, Subject, Summary, Tally};

/// A count and a time.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct StoredTally(u64, u64);

impl From<Tally> for StoredTally {
    fn from(Tally { count, total_ns }: Tally) -> Self {
        Self(count, total_ns)
    }
}

impl From<StoredTally> for Tally {
    fn from(StoredTally(count, total_ns): StoredTally) -> Self {
        Self { count, total_ns }
    }
}

#[derive(Serialize, Deserialize)]
pub struct StoredDurations {
    count: u64,
    total_ns: u64,
    untimed: u64,
    tabled: u64,
    unbounded: u64,
    extremes_ns: Option<(u64, u64)>,
    /// Step, count and time.
    histogram: Vec<(u16, u64, u64)>,
}

impl From<&Durations> for StoredDurations {
    fn from(of: &Durations) -> Self {
        Self {
            count: of.count,
            total_ns: of.sum_ns,
            untimed: of.untimed,
            tabled: of.tabled,
            unbounded: of.unbounded,
            extremes_ns: of.extremes,
            histogram: of.buckets.iter().map(|of| (of.step, of.count, of.total_ns)).collect(),
        }
    }
}

impl StoredDurations {
    pub fn unpack(self) -> Result<Durations> {
        let Self { count, total_ns: sum_ns, untimed, tabled, unbounded, extremes_ns, histogram } =
            self;
        ensure!(untimed <= count, "more events are untimed than there are");
        ensure!(
            histogram.is_sorted_by(|one, next| one.0 < next.0)
                && histogram.iter().all(|of| of.1 > 0),
            "a histogram has an empty step, or its steps are out of order"
        );
        let buckets =
            histogram.into_iter().map(|(step, count, total_ns)| Bucket { step, count, total_ns });
        let (extremes, buckets) = (extremes_ns, buckets.collect());
        Ok(Durations { count, untimed, sum_ns, tabled, unbounded, extremes, buckets })
    }
}

/// A host call or a named region.
#[derive(Serialize, Deserialize)]
pub struct StoredRange {
    subject: usize,
    durations: StoredDurations,
}

pub fn pack_ranges(summary: &Summary, tables: &mut Tables) -> Vec<StoredRange> {
    let calls =
        summary.calls.iter().map(|((kind, site), of)| (Subject::Call(*kind, site.clone()), of));
    let regions = summary.regions.iter().map(|(site, of)| (Subject::Region(site.clone()), of));
    let pack = |(subject, durations): (_, &Durations)| StoredRange {
        subject: tables.place_of(subject),
        durations: durations.into(),
    };
    calls.chain(regions).map(pack).collect()
}

impl StoredRange {
    pub fn unpack(self, tables: &Tables, into: &mut Summary) -> Result<()> {
        let durations = match tables.subject(self.subject)? {
            Subject::Call(kind, site) => into.calls.entry((kind, site)).or_default(),
            Subject::Region(site) => into.regions.entry(site).or_default(),
            _ => bail!("subject {} is no call or region", self.subject),
        };
        durations.merge(self.durations.unpack()?);
        Ok(())
    }
}
