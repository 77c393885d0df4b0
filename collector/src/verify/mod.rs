//! Digests of the program's data, for `gpucollect verify` and `tune`.
//!
//! Only in this mode do we wait for a device, read its memory and fill what it allocates.

pub mod copies;
pub mod directives;
mod log;
mod mappings;
mod memory;
pub mod openmp_device;

pub use log::{Step, array_at, fill, skip};
pub use memory::Memory;

#[inline(always)]
pub fn is_on() -> bool {
    crate::config::get().verify.is_some()
}
