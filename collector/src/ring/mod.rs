//! The bounded ring that threads write events into.
//!
//! `chunk` and `circulation` share memory only through `primitives`, so that tests/ring_model can
//! check them under loom.

mod chunk;
mod circulation;
mod pool;
mod primitives;
#[cfg(test)]
mod tests;

pub use chunk::Lease;
pub use circulation::{Reader, Ring};
pub use pool::Pool;
