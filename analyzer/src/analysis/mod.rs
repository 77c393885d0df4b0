//! From summaries to the plain values that commands print.

pub mod bandwidth;
pub mod compare;
pub mod divergence;
pub mod findings;
pub mod flame;
pub mod matching;
pub mod mpi;
pub mod offload_gain;
pub mod placement;
pub mod portability;
pub mod projection;
pub mod ranks;
pub mod report;
pub mod roofline;
pub mod source_code;
pub mod timelines;
