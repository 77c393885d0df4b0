//! When `bench` has run the variants often enough.
//!
//! Stopping at the first interval that excludes 1 would find a difference in any noise, given
//! enough tries. So there are few looks at the runs, and they share the risk of one comparison.

use super::{Comparison, RISK};
use crate::stats::Verdict;

/// The numbers of rounds after which the runs are compared.
const LOOKS: [u32; 7] = [3, 5, 8, 12, 18, 27, 40];
pub const FEWEST_ROUNDS: u32 = LOOKS[0];
pub const MOST_ROUNDS: u32 = LOOKS[LOOKS.len() - 1];
/// A budget that runs out between two looks takes the place of the later one.
pub const RISK_OF_A_LOOK: f64 = RISK / LOOKS.len() as f64;

pub fn is_look(rounds: u32) -> bool {
    LOOKS.contains(&rounds)
}

/// A gate, if there is one, is the question. Otherwise it is each variant's verdict.
pub fn is_decided(comparison: &Comparison) -> bool {
    match &comparison.gate {
        Some(gate) => gate.is_settled,
        None => comparison
            .gaps
            .values()
            .all(|gap| gap.ratio.ratio.is_none() || gap.ratio.verdict != Verdict::Unknown),
    }
}
