//! Named ranges. Each annotation interface keeps a stack of its own for those that nest.

use gpucollect_format::definition::{Role, SiteId};
use gpucollect_format::event::Region;

use crate::open::Open;
use crate::{definitions, recorder};

const MAX_DEPTH: usize = 64;

/// For a `const` thread-local.
pub struct RangeStack(Open<(SiteId, u64), MAX_DEPTH>);

impl RangeStack {
    pub const fn new() -> Self {
        Self(Open::new())
    }

    /// Returns the new range's level, from 0.
    pub fn push(&self, name: &[u8]) -> usize {
        self.0.begin(|_| Some((site(name), recorder::now())));
        self.0.depth() - 1
    }

    /// Returns the ended range's level, or `None` if none was open.
    pub fn pop(&self) -> Option<usize> {
        let level = self.0.depth().checked_sub(1)?;
        self.0.end().inspect(|&(site, start_ns)| end(site, start_ns));
        Some(level)
    }
}

pub fn site(name: &[u8]) -> SiteId {
    definitions::named(Role::Region, None, name)
}

/// Ends a range that has an id, or counts it as dropped if its start was lost.
pub fn end_started(id: u64, started: Option<(SiteId, u64)>) {
    match started {
        Some((site, start_ns)) => end(site, start_ns),
        // Programs use 0 for a range that they never started.
        None => recorder::count_dropped((id != 0).into()),
    }
}

/// Records a range that ends now.
pub fn end(site: SiteId, start_ns: u64) {
    recorder::emit(Region {
        start_ns,
        end_ns: recorder::now(),
        site: Some(site),
        thread: recorder::thread(),
    });
}
