//! What is known about a process before and after its events.

pub use gpucollect_format::vocabulary::DeviceProperties;
use serde::{Deserialize, Serialize};

use super::{Cores, Exit, Recording, Span};

/// Opens a process. A source that does not tell processes apart is one process.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Process {
    /// The tool that made the data, such as `gpucollect` or `Nsight Systems`.
    pub tool: String,
    pub host: Option<String>,
    pub pid: Option<u32>,
    pub rank: Option<u32>,
    pub ranks: Option<u32>,
    /// The launcher's or scheduler's id for the job.
    pub job: Option<String>,
    /// Without what might be a secret.
    pub command: Vec<String>,
    /// Equal for equal command lines, their hidden parts included.
    pub command_id: Option<u64>,
    /// For the program and each library: checksums of its file's name and of its build, in order.
    pub modules: Vec<(u32, u32)>,
    /// From the `record` or `bench` that ran it.
    pub recording: Option<Recording>,
    pub runtimes: Vec<Runtime>,
    /// The Unix time at which this process's clock reads 0; it puts processes on one timeline.
    pub epoch_unix_ns: Option<u64>,
    /// Random, and the same in every copy of one of our traces.
    pub trace_id: Option<u64>,
    /// It is a child that went on with its parent's program.
    pub forked: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Runtime {
    pub name: String,
    pub version: Option<String>,
}

/// Closes the open process.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ProcessEnd {
    /// From start to exit, or the captured range. A summary table has none.
    pub lifetime: Option<Span>,
    /// The name of its best file, without the folder.
    pub file: String,
    pub exit: Option<Exit>,
    /// How long the program waited for the collector to start, before its first event.
    pub overhead_ns: u64,
    /// The process's epoch, for a source that gives it only after the events.
    pub epoch_unix_ns: Option<u64>,
    /// It is a kernel table that adds up so many ranks.
    pub summed_ranks: Option<u32>,
    pub dropped: u64,
    /// Events that came as totals, with no place on a timeline that the others have.
    pub tallied: u64,
    pub discarded: Discarded,
    /// The process died before it closed its trace, or the file is cut or damaged.
    pub incomplete: bool,
    pub observed: Observed,
    pub cores: Option<Cores>,
    /// By how many parts in a billion the Unix clock runs faster than its own.
    pub drift_ppb: i64,
}

impl ProcessEnd {
    /// Its lifetime without the collector's own start. Its times count from the start of this.
    pub fn own_lifetime(&self) -> Option<Span> {
        let Span { start_ns, end_ns } = self.lifetime?;
        Some(Span { start_ns: start_ns.saturating_add(self.overhead_ns).min(end_ns), end_ns })
    }
}

/// The part of the dropped events that a limit on the size of the trace left out on purpose.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Discarded {
    /// The oldest ones, in flight-recorder mode.
    pub overwritten: u64,
    /// Those that came after the trace had reached its size cap.
    pub over_cap: u64,
}

impl Discarded {
    pub fn total(self) -> u64 {
        self.overwritten.saturating_add(self.over_cap)
    }
}

/// What the source would have shown had it happened: "none" is 0 only where this says so.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Observed {
    pub kernels: bool,
    pub host_to_device: bool,
    pub device_to_host: bool,
    pub device_to_device: bool,
    pub allocations: bool,
    #[serde(default)]
    pub mpi: bool,
    /// Its threads were sampled.
    #[serde(default)]
    pub host: bool,
    /// We know what its events cost to record.
    #[serde(default)]
    pub collector: bool,
}

/// Names a device within one process. The source picks the numbers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DeviceId(pub u32);

/// May come at any point of its process, and a device that events use may never be described.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Device {
    pub id: DeviceId,
    pub properties: DeviceProperties,
}
