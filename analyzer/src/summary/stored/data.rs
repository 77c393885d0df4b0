//! The transfers, allocations and waste of a summary file.

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::tables::Tables;
use super::times::{StoredDurations, StoredTally};
use crate::summary::{AllocationKey, TransferKey};
use crate::summary::{
    AllocationStats, Merge, SizeClass, Subject, Summary, TransferStats, Volume, Waste, WasteKey,
    WasteStats,
};

#[derive(Serialize, Deserialize)]
struct StoredVolume {
    /// `None` if no event had a size.
    bytes: Option<u64>,
    any_unsized: bool,
}

impl From<Volume> for StoredVolume {
    fn from(Volume { sum, sized, missing }: Volume) -> Self {
        Self { bytes: sized.then_some(sum), any_unsized: missing }
    }
}

impl From<StoredVolume> for Volume {
    fn from(StoredVolume { bytes, any_unsized }: StoredVolume) -> Self {
        Self { sum: bytes.unwrap_or(0), sized: bytes.is_some(), missing: any_unsized }
    }
}

#[derive(Serialize, Deserialize)]
pub struct StoredTransfers {
    subject: usize,
    durations: StoredDurations,
    volume: StoredVolume,
    /// The power of two, the tally and the bytes.
    sizes: Vec<(u8, StoredTally, u64)>,
    hidden_ns: u64,
    host_timed: u64,
    enqueue_only: u64,
}

pub fn pack_transfers(summary: &Summary, tables: &mut Tables) -> Vec<StoredTransfers> {
    let rows = summary.transfers.iter().map(|(key, stats)| StoredTransfers {
        subject: tables.place_of(Subject::Transfer(key.clone())),
        durations: (&stats.durations).into(),
        volume: stats.volume.into(),
        sizes: stats.sizes.iter().map(|(&power, of)| (power, of.tally.into(), of.bytes)).collect(),
        hidden_ns: stats.hidden_ns,
        host_timed: stats.host_timed,
        enqueue_only: stats.enqueue_only,
    });
    rows.collect()
}

impl StoredTransfers {
    pub fn unpack(self, tables: &Tables, into: &mut Summary) -> Result<()> {
        let Subject::Transfer(key) = tables.subject(self.subject)? else {
            bail!("subject {} is no transfer", self.subject)
        };
        let Self { hidden_ns, host_timed, enqueue_only, .. } = self;
        let (durations, volume) = (self.durations.unpack()?, self.volume.into());
        ensure!(durations.count > 0, "a row of transfers has none");
        ensure!(self.sizes.iter().all(|of| of.0 < 64), "a transfer has more than 2^64 bytes");
        let class = |(power, tally, bytes): (_, StoredTally, _)| {
            (power, SizeClass { tally: tally.into(), bytes })
        };
        let sizes = self.sizes.into_iter().map(class).collect();
        let stats = TransferStats { durations, volume, sizes, hidden_ns, host_timed, enqueue_only };
        into.transfers.entry(key).or_default().merge(stats);
        Ok(())
    }
}

#[derive(Serialize, Deserialize)]
pub struct StoredAllocations {
    subject: usize,
    allocations: StoredTally,
    releases: StoredTally,
    untimed: u64,
    volume: StoredVolume,
}

pub fn pack_allocations(summary: &Summary, tables: &mut Tables) -> Vec<StoredAllocations> {
    let rows = summary.allocations.iter().map(|(key, stats)| StoredAllocations {
        subject: tables.place_of(Subject::Allocation(key.clone())),
        allocations: stats.allocations.into(),
        releases: stats.releases.into(),
        untimed: stats.untimed,
        volume: stats.volume.into(),
    });
    rows.collect()
}

impl StoredAllocations {
    pub fn unpack(self, tables: &Tables, into: &mut Summary) -> Result<()> {
        let Subject::Allocation(key) = tables.subject(self.subject)? else {
            bail!("subject {} is no allocation", self.subject)
        };
        into.allocations.entry(key).or_default().merge(AllocationStats {
            allocations: self.allocations.into(),
            releases: self.releases.into(),
            untimed: self.untimed,
            volume: self.volume.into(),
        });
        Ok(())
    }
}

#[derive(Serialize, Deserialize)]
pub struct StoredWaste {
    /// The needless transfer or allocation.
    subject: usize,
    round_trip: bool,
    count: u64,
    proven: u64,
    bytes: u64,
    exposed_ns: u64,
}

pub fn pack_waste(summary: &Summary, tables: &mut Tables) -> Vec<StoredWaste> {
    let rows =
        summary.waste.iter().map(|(key, &WasteStats { count, proven, bytes, exposed_ns })| {
            let site = key.site.clone();
            let subject = tables.place_of(match key.waste {
                Waste::Duplicate(kind) | Waste::RoundTrip(kind) => {
                    Subject::Transfer(TransferKey { kind, site })
                }
                Waste::Reallocation => {
                    Subject::Allocation(AllocationKey { site, ..<_>::default() })
                }
            });
            let round_trip = matches!(key.waste, Waste::RoundTrip(_));
            StoredWaste { subject, round_trip, count, proven, bytes, exposed_ns }
        });
    rows.collect()
}

impl StoredWaste {
    pub fn unpack(self, tables: &Tables, into: &mut Summary) -> Result<()> {
        let Self { subject, round_trip, count, proven, bytes, exposed_ns } = self;
        ensure!(count > 0, "a row of needless operations has none");
        let (waste, site) = match tables.subject(subject)? {
            Subject::Transfer(key) if round_trip => (Waste::RoundTrip(key.kind), key.site),
            Subject::Transfer(key) => (Waste::Duplicate(key.kind), key.site),
            Subject::Allocation(key) => (Waste::Reallocation, key.site),
            _ => bail!("subject {subject} is no transfer or allocation"),
        };
        let stats = WasteStats { count, proven, bytes, exposed_ns };
        into.waste.entry(WasteKey { waste, site }).or_default().merge(stats);
        Ok(())
    }
}
