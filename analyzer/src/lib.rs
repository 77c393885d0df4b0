//! Everything behind the `gpucollect` command; docs/architecture.md shows how data flows through it.
//! The public modules are for `main.rs` and the fuzz targets, and are no stable interface.

mod analysis;
pub mod cli;
mod doctor;
mod escape;
mod export;
mod hardware;
mod import;
mod input;
mod launch;
pub mod names;
mod recovery;
mod render;
mod run;
mod sampling;
mod stats;
mod summary;
pub mod table;
pub mod trace;
pub mod tuning;
mod units;
mod verification;
mod view;
