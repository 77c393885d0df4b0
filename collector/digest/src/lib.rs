//! What `gpucollect verify` and the collector share. It is a crate of its own so that debug builds
//! optimise it. Nothing here is a stored format: the files last only as long as the command.

pub mod census;
pub mod chunk;
mod float_mode;
pub mod log;
pub mod plan;
