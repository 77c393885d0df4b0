//! Which shares of a run's files a summary covers.

use std::fmt;
use std::str::FromStr;

use anyhow::{Result, bail};

use super::Merge;
use super::labels::ranges_without;
use crate::units::number_ranges;

/// Every `count`th file of a run in order of name, from number `index` on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shard {
    pub(super) count: u32,
    pub(super) index: u32,
}

impl FromStr for Shard {
    type Err = &'static str;

    /// Tasks count from 0 and job arrays often from 1, so `N/N` is `0/N`.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = |text: &str| text.trim().parse::<u32>().ok();
        match text.split_once('/').and_then(|(index, count)| number(index).zip(number(count))) {
            Some((index, count @ 1..)) if index <= count => {
                Ok(Self { count, index: index % count })
            }
            _ => Err("give I/N, where I counts from 0 to N-1 or from 1 to N, such as 3/16"),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        write!(to, "{}/{}", self.index, self.count)
    }
}

/// In order, each with a checksum of the names of all its run's files, so that only shards of one
/// listing complete each other.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Shards(pub(super) Vec<(u32, Shard)>);

impl Merge for Shards {
    fn merge(&mut self, other: Self) {
        self.0.extend(other.0);
        self.0.sort_unstable();
    }
}

impl Shards {
    fn sets(&self) -> impl Iterator<Item = &[(u32, Shard)]> {
        self.0.chunk_by(|one, other| (one.0, one.1.count) == (other.0, other.1.count))
    }

    /// Forgets complete sets, so that a merged run is like one that was never split.
    pub(super) fn settle(&mut self) -> Result<()> {
        if let Some([(_, twice), _]) = self.0.array_windows().find(|[one, next]| one == next) {
            bail!("shard {twice} would be counted twice");
        }
        let open = self.sets().filter(|set| set.len() < set[0].1.count as usize);
        self.0 = open.flatten().copied().collect();
        Ok(())
    }

    /// "shards 0, 4–6 of 8 are missing"
    pub fn missing(&self) -> Option<String> {
        let describe = |set: &[(u32, Shard)]| {
            let count = set[0].1.count;
            let absent = ranges_without(set.iter().map(|(_, shard)| shard.index), count.into());
            let (noun, verb) =
                if count as usize - set.len() == 1 { ("shard", "is") } else { ("shards", "are") };
            format!("{noun} {} of {count} {verb} missing", number_ranges(&absent))
        };
        let mut sets = self.sets().map(describe);
        let first = sets.next()?;
        Some(match sets.next() {
            None => first,
            Some(_) => format!(
                "{first}; the other shards were cut from another list of files or with another N"
            ),
        })
    }
}
