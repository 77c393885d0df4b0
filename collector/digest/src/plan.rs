//! What the command asks of the collector, in a JSON file.

use serde::{Deserialize, Serialize};

use crate::chunk::UNWRITTEN;
use crate::log::StepId;

/// It names the file, and turns the mode on.
pub const VARIABLE: &str = "GPUCOLLECT_VERIFY";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Plan {
    pub looks: Vec<Look>,
    pub repair: Option<Repair>,
    /// The other variant is the same program, so its kernels tell all that its copies would.
    pub skips_copies: bool,
    /// The byte for new memory, if not the usual one.
    pub fill: Option<u8>,
}

impl Plan {
    pub fn fill(&self) -> u8 {
        self.fill.unwrap_or(UNWRITTEN)
    }
}

/// Asks for the bytes of some chunks.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Look {
    pub rank: Option<u32>,
    pub step: StepId,
    pub buffer: u32,
    pub chunks: Vec<u32>,
}

/// Does what an `update` that the program may lack would do, to see whether that puts it right.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Repair {
    /// The `Buffer::array` of each that is copied to the host after the kernels that use it.
    pub arrays: Vec<u32>,
    /// They are also copied to the device before those kernels.
    pub uploads: bool,
    /// So many of a process's launches go unrepaired first.
    pub after_launches: u64,
}
