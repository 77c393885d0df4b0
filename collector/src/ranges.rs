//! Nested, named ranges of one thread. Each annotation interface keeps a stack of its own.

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

/// Records a range that ends now.
pub fn end(site: SiteId, start_ns: u64) {
    recorder::emit(Region {
        start_ns,
        end_ns: recorder::now(),
        site: Some(site),
        thread: recorder::thread(),
    });
}
