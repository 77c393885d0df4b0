//! Regions that never ended, because the process exited, died or is still in them.

use std::collections::{BTreeMap, HashSet};

use gpucollect_format::event::{LONG_REGION_NS, OpenRegion, Region};

use crate::trace::Span;

/// The collector lists the open regions each second, and its writer saves them within another.
const LISTING_LAG_NS: u64 = 2_000_000_000;

/// Start and site.
type Key = (u64, Option<u32>);

#[derive(Default)]
pub struct OpenRegions {
    listed: BTreeMap<(Key, Option<u32>), OpenRegion>,
    /// Only those that were long enough to be listed. Either record may come first in the file.
    ended: HashSet<Key>,
}

impl OpenRegions {
    pub fn note_open(&mut self, region: OpenRegion) {
        let key = (region.start_ns, region.site.map(|site| site.0));
        let latest = self.listed.entry((key, region.thread)).or_insert(region);
        latest.end_ns = latest.end_ns.max(region.end_ns);
    }

    pub fn note_end(&mut self, region: &Region) {
        if region.end_ns.saturating_sub(region.start_ns) >= LONG_REGION_NS {
            self.ended.insert((region.start_ns, region.site.map(|site| site.0)));
        }
    }

    /// They last to the end of the process. One that was last listed long before that ended in a
    /// record that was dropped, and one from before a fork is the parent's.
    pub fn unended(self, lifetime: Span) -> impl Iterator<Item = Region> {
        let Self { listed, ended } = self;
        listed.into_iter().filter_map(
            move |((key, thread), OpenRegion { start_ns, end_ns, site, .. })| {
                let is_recent = lifetime.end_ns.saturating_sub(end_ns) < LISTING_LAG_NS;
                let end_ns = if is_recent { lifetime.end_ns.max(end_ns) } else { end_ns };
                (start_ns >= lifetime.start_ns && !ended.contains(&key)).then_some(Region {
                    start_ns,
                    end_ns,
                    site,
                    thread,
                })
            },
        )
    }
}
