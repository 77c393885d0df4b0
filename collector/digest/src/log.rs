//! What the collector writes under a plan, in one file for each process.

use std::io::Read;

use bincode::error::DecodeError;
use serde::{Deserialize, Serialize};

use crate::census::Census;
use crate::chunk::Float;

/// It takes the place of the trace's.
pub const EXTENSION: &str = "digests";
/// The index of a log has to fit in memory.
pub const MOST_STEPS: u64 = 500_000;
const MOST_RECORD_BYTES: usize = 16 << 20;

/// A launch, or a copy to the host.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct StepId {
    /// The kernel's site in the trace; `None` for a copy.
    pub site: Option<u32>,
    /// How many came before it with that site.
    pub number: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Record {
    /// Each continues the list of those before it.
    Buffer(Buffer),
    /// With the places of its buffers in that list.
    Begin(StepId, Vec<u32>),
    /// Of the buffer with this place in the step. A later one replaces it.
    Snapshot(StepId, u32, Moment, Option<Snapshot>),
    /// The same, and a chunk with its bytes.
    Bytes(StepId, u32, Moment, u32, Vec<u8>),
    End(StepId, Ending),
    /// So many bytes of digests follow.
    Digests(u64),
    /// Something that could not be read, as a plural phrase.
    Skipped(String),
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Buffer {
    /// The same for one piece of memory in every kernel. It counts up in the order of first use.
    pub array: u32,
    pub bytes: u64,
    /// Its place among the kernel's arguments, unless it is reached through one of them.
    pub argument: Option<u32>,
    pub name: Option<String>,
    /// The line that declares it.
    pub line: Option<u32>,
    /// What a runtime says of its elements: `Some(None)` for integers.
    pub float: Option<Option<Float>>,
    /// It is mapped for this launch alone.
    pub is_temporary: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Moment {
    Before,
    After,
    /// The host's copy before a launch, only as bytes.
    OnHost,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    /// Of all its chunks.
    pub hash: u64,
    /// Where their digests are in the file.
    pub offset: u64,
    pub census: Census,
    /// The greatest norm of a chunk, for each `Float`.
    pub norms: [f64; 2],
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ending {
    pub on_device: bool,
    /// Nothing told when it ended, so the host may have changed its data since.
    pub is_late: bool,
}

impl Record {
    pub fn write(&self, bytes: &mut Vec<u8>) {
        bincode::serde::encode_into_std_write(self, bytes, bincode::config::standard())
            .expect("plain data encodes into a vector");
    }

    pub fn read(from: &mut impl Read) -> Result<Self, DecodeError> {
        let config = bincode::config::standard().with_limit::<MOST_RECORD_BYTES>();
        bincode::serde::decode_from_std_read(from, config)
    }
}
