//! What a kernel's surroundings say of it: they name it where its own name does not.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Location;

/// A kernel keeps this many operators and variables: the first in alphabetical order, so that the
/// order of merging does not matter.
const MOST_NAMES: usize = 64;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct KernelContext {
    /// The program's own function that first launched it, and the line there.
    pub launched_from: Option<Location>,
    /// A framework's operators that launched it, with the shapes of their inputs if those are
    /// known: `aten::mm 512x64 64x128`.
    pub operators: BTreeSet<String>,
    /// The arrays that it maps.
    pub variables: BTreeSet<String>,
    /// Their bytes together at a first launch: the least and the most of any process.
    pub array_bytes: Option<(u64, u64)>,
}

impl KernelContext {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn add_array_bytes(&mut self, more: Option<(u64, u64)>) {
        let both = self.array_bytes.into_iter().chain(more);
        self.array_bytes = both.reduce(|one, other| (one.0.min(other.0), one.1.max(other.1)));
    }

    pub fn extend(&mut self, other: Self) {
        self.add_array_bytes(other.array_bytes);
        self.launched_from = self.launched_from.take().into_iter().chain(other.launched_from).min();
        for (own, more) in
            [(&mut self.operators, other.operators), (&mut self.variables, other.variables)]
        {
            own.extend(more);
            while own.len() > MOST_NAMES {
                own.pop_last();
            }
        }
    }
}
