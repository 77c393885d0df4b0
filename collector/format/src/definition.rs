//! Definition records: the names and facts that events refer to.
//!
//! A record is `tag: u8, length: u32, payload`. bincode cannot tell when a struct has changed, so
//! **the payloads below are frozen**: a later release appends a second struct to a payload, which
//! older readers skip by the length, or adds a tag.

use serde::{Deserialize, Serialize};

use crate::EXTENSION;
use crate::numbered::{Numbered, as_number, numbered};
use crate::tuning::{Knobs, Target};
use crate::vocabulary::{DeviceProperties, Model};

/// Without a limit, a damaged length makes bincode allocate until the process aborts.
const MAX_PAYLOAD_BYTES: usize = 1 << 20;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub struct $name(pub u32);

        impl Numbered for $name {
            #[inline(always)]
            fn code(self) -> u64 {
                self.0.into()
            }

            #[inline(always)]
            fn decode(code: u64) -> Option<Self> {
                u32::decode(code).map(Self)
            }
        }
    )*};
}

ids! {
    /// Counts up from 0 within a process.
    SiteId
    /// Counts up from 0 within a process, over all back ends.
    DeviceId
}

macro_rules! definitions {
    ($($(#[$doc:meta])* $name:ident($payload:ty) = $tag:literal,)*) => {
        #[derive(Debug, Clone, PartialEq, Eq)]
        pub enum Definition { $($(#[$doc])* $name($payload),)* }

        impl Definition {
            pub fn encode(&self, output: &mut Vec<u8>) {
                match self { $(Self::$name(payload) => encode($tag, payload, output),)* }
            }

            fn decode(tag: u8, payload: &[u8]) -> Option<Self> {
                let config = bincode::config::standard().with_limit::<MAX_PAYLOAD_BYTES>();
                match tag {
                    $($tag => {
                        let (payload, _) = bincode::serde::decode_from_slice(payload, config).ok()?;
                        Some(Self::$name(payload))
                    })*
                    _ => None,
                }
            }
        }
    };
}

definitions! {
    Process(Process) = 1,
    Runtime(Runtime) = 2,
    Device(Device) = 3,
    Site(Site) = 4,
    Resolved(Resolved) = 5,
    ClockPair(ClockPair) = 6,
    Status(Status) = 7,
    /// The collector could not record something, and the reader of the trace should know.
    Warning(String) = 8,
    /// The program stopped recording at this time, so there may be `Pause` events.
    FirstPause(u64) = 9,
    Tunable(Tunable) = 10,
    Kept(Kept) = 11,
    /// How the process itself ended.
    Exit(Exit) = 12,
    Invocation(Invocation) = 13,
    Recording(Recording) = 14,
    /// Like a warning, about something that cost no event.
    Notice(String) = 15,
    /// From when to when the program waited for the collector to start.
    Overhead((u64, u64)) = 16,
    Tally(Tally) = 17,
    Stack(Stack) = 18,
    Callers(Callers) = 19,
    Variables(Variables) = 20,
    Mpi(Mpi) = 21,
    Cores(Cores) = 22,
    /// This and the next two each continue the list that earlier records began.
    Places(Vec<Place>) = 23,
    Nodes(Vec<Node>) = 24,
    Samples(Samples) = 25,
    Shape(Shape) = 26,
Footprint(Footprint) = 27,
}

fn encode(tag: u8, payload: &impl Serialize, output: &mut Vec<u8>) {
    let payload = bincode::serde::encode_to_vec(payload, bincode::config::standard())
        .expect("plain data encodes into a vector");
    output.push(tag);
    output.extend((payload.len() as u32).to_le_bytes());
    output.extend(payload);
}

/// The definitions in `bytes` that this release knows.
pub fn definitions(mut bytes: &[u8]) -> impl Iterator<Item = Definition> {
    std::iter::from_fn(move || {
        let (&[tag, length @ ..], rest) = bytes.split_first_chunk::<5>()?;
        let (payload, rest) = rest.split_at_checked(u32::from_le_bytes(length) as usize)?;
        bytes = rest;
        Some(Definition::decode(tag, payload))
    })
    .flatten()
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    pub collector_version: String,
    pub host: Option<String>,
    pub pid: u32,
    pub rank: Option<u32>,
    pub ranks: Option<u32>,
    pub job: Option<String>,
    pub command: Vec<String>,
    /// 0, except in a forked child, which keeps its parent's clock.
    pub start_ns: u64,
}

impl Process {
    /// Hosts and containers share folders and pids, so the name ends in part of the random id.
    pub fn trace_name(&self, trace_id: u64) -> String {
        let plain = |text: Option<&str>| -> String {
            let is_plain = |letter: &char| letter.is_ascii_alphanumeric() || "_-".contains(*letter);
            let text: String = text.unwrap_or_default().chars().filter(is_plain).take(48).collect();
            if text.is_empty() { "unnamed".into() } else { text.trim_start_matches('-').into() }
        };
        let program = plain(self.command.first().and_then(|path| path.rsplit('/').next()));
        let host = plain(self.host.as_deref().and_then(|host| host.split('.').next()));
        format!("{program}-{host}-{}-{:08x}.{EXTENSION}", self.pid, trace_id as u32)
    }
}

/// What tells the runs of one program apart. A trace that has it has a redacted command.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Invocation {
    pub command_id: Option<u64>,
    /// For the program and each library: checksums of its file's name and of its build.
    pub modules: Vec<(u32, u32)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    Status(u8),
    Signal(u8),
}

/// What `record` or `bench` knows of the command that the process was part of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Recording {
    /// Random, and shared by the repeats that one call made of one command.
    pub series: u64,
    pub repeat: u32,
    pub exit: Exit,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Runtime {
    pub name: String,
    pub version: Option<String>,
    /// Whether its transfers would be in the trace. If no runtime's would, none is "not observed".
    pub reports_transfers: bool,
    pub reports_allocations: bool,
}

/// A later record for the same id replaces an earlier one.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Device {
    pub id: DeviceId,
    pub properties: DeviceProperties,
}

numbered! {
    Role {
        Kernel = 0,
        /// A runtime's own kernel.
        HelperKernel = 1,
        /// A parallel region that was recorded only until the first `Kernel` site, so it counts only
        /// in a trace that has none.
        EarlyHostParallel = 2,
        /// The variable and line of a transfer or allocation.
        Data = 3,
        Call = 4,
        Region = 5,
        HostParallel = 6,
    }
}

/// A place in the program, with whatever the runtime said about it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    pub id: SiteId,
    #[serde(with = "as_number")]
    pub role: Option<Role>,
    #[serde(with = "as_number")]
    pub model: Option<Model>,
    pub name: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub function: Option<String>,
    /// Where to look up what is missing above.
    pub code: Option<Code>,
}

/// For a kernel, the entry of its outlined function; otherwise an instruction of the call.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Code {
    pub module: String,
    pub build_id: Option<Vec<u8>>,
    /// As the module's symbols and debug information count, without the load address.
    pub address: u64,
}

/// What a site's `Code` turned out to be. It fills only what the site lacks.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Resolved {
    pub site: SiteId,
    pub symbol: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
}

/// Whether the process's calls of MPI are in the trace. The greatest record counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Mpi {
    /// They would be, if it made any through a shared library.
    Watched,
    /// Its library has another binary interface than those that the collector knows.
    Unknown,
    Started {
        rank: u32,
        ranks: u32,
    },
}

/// Where the process's busy threads may run. Of several records, the last with the most threads counts.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cores(pub Vec<ThreadGroup>);

/// Threads with the same affinity.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ThreadGroup {
    /// The first and last of each stretch of processors.
    pub cpus: Vec<(u32, u32)>,
    pub threads: u32,
    /// How long they were ready to run and had no processor, together.
    pub queued_ns: Option<u64>,
}

impl Cores {
    pub fn threads(&self) -> u64 {
        self.0.iter().map(|group| u64::from(group.threads)).sum()
    }
}

/// Which kernel a stack belongs to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Launched {
    Site(SiteId),
    /// Where the launching thread does not learn the kernel's name: that of this launch.
    Correlation(u64),
    /// That of all the events with this `stack`.
    Events(u32),
}

/// The calls that led to a kernel's first launch, innermost first, without those of runtimes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stack {
    pub kernel: Launched,
    /// Paths and build ids.
    pub modules: Vec<(String, Option<Vec<u8>>)>,
    /// A place in `modules`, and an address as in `Code`.
    pub calls: Vec<(u32, u64)>,
}

impl Stack {
    pub fn codes(&self) -> impl Iterator<Item = Code> {
        self.calls.iter().filter_map(|&(module, address)| {
            let (module, build_id) = self.modules.get(module as usize)?.clone();
            Some(Code { module, build_id, address })
        })
    }
}

/// What a `Stack` turned out to be, with the functions that were inlined.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Callers {
    pub kernel: Launched,
    pub frames: Vec<Frame>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Frame {
    /// It may be mangled.
    pub function: String,
    pub file: Option<String>,
    pub line: Option<u32>,
}

/// A line of a function that samples found the program in.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    pub frame: Frame,
    /// The name of the program's or library's file, without its folder.
    pub module: String,
}

/// A place and the calls that led to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Node {
    /// An earlier node.
    pub caller: Option<u32>,
    pub place: u32,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Samples {
    /// How much of its thread's time each stands for.
    pub period_ns: u64,
    /// How many records the kernel had no room for, in all the processes of the recording.
    pub lost: u64,
    pub thread: u32,
    /// Each has the microseconds since the one before, or since 0.
    pub list: Vec<Sample>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sample {
    pub step_us: u64,
    pub node: Option<u32>,
    pub state: ThreadState,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ThreadState {
    /// In user code, or ready to go on there.
    Running,
    /// In the operating system, somewhere below its node.
    InKernel,
    /// Asleep, or reading or writing. Only the first thread has such samples.
    Blocked,
}

/// How large the arrays of a kernel's first launch are, together. OpenCL has one for each kernel object.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Footprint {
    pub site: SiteId,
    pub bytes: u64,
}

/// The names of the arrays that a kernel maps or takes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variables {
    pub site: SiteId,
    pub names: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClockPair {
    pub trace_ns: u64,
    pub unix_ns: u64,
}

/// The last record of a trace. While the process runs, the writer keeps replacing it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    pub time_ns: u64,
    /// Events lost so far: to a full ring, a full disk, or a runtime's own buffers.
    pub dropped: u64,
    /// The process closed the trace itself.
    pub closed: bool,
    /// The process died, and what it left in its ring has been merged.
    pub recovered: bool,
}

/// What the repeats with this id have in common.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    pub id: u32,
    /// An event record.
    pub example: Vec<u8>,
}

/// Events that found the ring full, and were alike but for their times. The status counts them as
/// dropped, so a reader that takes them in subtracts them there.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    /// Among records with one id, the one with the greatest count is the latest.
    pub id: u32,
    /// An event record with what they have in common.
    pub example: Vec<u8>,
    pub count: u64,
    pub total_ns: u64,
    pub min_ns: u64,
    pub max_ns: u64,
    /// The bytes of all the transfers or allocations together.
    pub bytes: u64,
    pub first_start_ns: u64,
    pub last_end_ns: u64,
}

/// What a trace with a size limit still holds. Of several records, the greatest is the latest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Kept {
    /// Events that were overwritten or never written. They are not in the status's `dropped`.
    pub discarded: u64,
    /// No event that starts from here on was overwritten.
    pub from_ns: u64,
    /// Events that start later are not wanted: the trace had reached its cap.
    pub until_ns: Option<u64>,
    /// In a flight recording, where the segment that this record opens ends in the file.
    pub segment_end: Option<u64>,
}

/// A trace made under `GPUCOLLECT_TUNING` has one for each kernel that the collector could change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tunable {
    pub site: SiteId,
    pub target: Target,
    pub knobs: Knobs,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn later_tags_and_appended_fields_are_skipped() {
        let pair = ClockPair { trace_ns: 1, unix_ns: 2 };
        let mut bytes = Vec::new();
        encode(200, &"from a later release", &mut bytes);
        encode(6, &(pair, "a new field"), &mut bytes);
        Definition::FirstPause(7).encode(&mut bytes);
        let read: Vec<_> = definitions(&bytes).collect();
        assert_eq!(read, [Definition::ClockPair(pair), Definition::FirstPause(7)]);
    }

    #[test]
    fn a_huge_length_inside_a_payload_allocates_nothing() {
        let mut bytes = Vec::new();
        encode(8, &(u64::MAX / 4), &mut bytes);
        assert_eq!(definitions(&bytes).count(), 0);
    }
}
