//! Turns the files of a run into events.

mod acc_time;
mod capture;
mod convert;
mod counters;
mod database;
mod dialect;
mod folder;
mod format;
mod json;
mod kineto;
mod limits;
mod naming;
pub mod native;
mod nsys;
mod origin;
mod part;
pub mod progress;
mod recognise;
pub mod repeats;
mod rocprof;
mod run;
pub mod source;
pub mod table;
mod text;

pub use format::SUMMARY_MARK;
pub use origin::{KERNEL_TABLE_TOOL, ROCPROF_TOOL};
pub use part::Part;
pub use recognise::Holding;
pub use run::Run;
