//! What a thread has begun and not yet ended.

use std::cell::Cell;

use crate::recorder;

/// For a `const` thread-local. What is begun past `MAX_DEPTH` is counted as dropped.
pub struct Open<T, const MAX_DEPTH: usize = 8> {
    items: [Cell<Option<T>>; MAX_DEPTH],
    depth: Cell<usize>,
}

impl<T: Copy, const MAX_DEPTH: usize> Open<T, MAX_DEPTH> {
    pub const fn new() -> Self {
        Self { items: [const { Cell::new(None) }; MAX_DEPTH], depth: Cell::new(0) }
    }

    pub fn depth(&self) -> usize {
        self.depth.get()
    }

    /// `make` is told whether its item is the outermost.
    #[inline(always)]
    pub fn begin(&self, make: impl FnOnce(bool) -> Option<T>) {
        let level = self.depth.replace(self.depth.get() + 1);
        match self.items.get(level) {
            Some(item) => item.set(make(level == 0)),
            None => recorder::count_dropped(1),
        }
    }

    #[inline(always)]
    pub fn end(&self) -> Option<T> {
        let level = self.depth.get().checked_sub(1)?;
        self.depth.set(level);
        self.items.get(level)?.get()
    }
}
