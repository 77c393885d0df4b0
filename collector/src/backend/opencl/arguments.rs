//! The buffers that a kernel object is given, for its footprint.

use std::collections::BTreeSet;

use gpucollect_format::definition::SiteId;

use super::api::*;
use super::dispatch::Dispatch;
use crate::footprint::{self, Recent};

/// Each argument's value if it may be a handle, and else 0.
static ARGUMENTS: Recent = Recent::new();

/// No address uses the upper bits.
fn key(kernel: Handle, index: u32) -> usize {
    kernel.address() ^ (index as usize) << 52
}

#[inline]
pub fn note(kernel: Handle, index: u32, value: Handle) {
    ARGUMENTS.put(key(kernel, index), value.address());
}

/// It is unknown for a kernel that takes pointers, as those are set by other calls.
#[cold]
pub fn define_footprint(next: &Dispatch, kernel: Handle, site: SiteId) -> Option<()> {
    let count = next.get(kernel, KERNEL_NUM_ARGS)?;
    let values: Option<BTreeSet<_>> =
        (0..count).map(|index| ARGUMENTS.get(key(kernel, index))).collect();
    let sizes = values?
        .into_iter()
        .filter(|&value| value != 0)
        .filter_map(|value| footprint::SIZES.get(value));
    footprint::total(site, sizes.map(|bytes| bytes as u64).sum())
}
