//! Writes this process's digests beside its trace.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use gpucollect_digest::census::Census;
use gpucollect_digest::chunk::{CHUNK_BYTES, Digest};
use gpucollect_digest::log::{
    Buffer, EXTENSION, Ending, MOST_STEPS, Moment, Record, Snapshot, StepId,
};
use gpucollect_digest::plan::{Plan, Repair};
use gpucollect_format::definition::{Definition, SiteId};
use gpucollect_format::launcher;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Memory;
use crate::{config, guard, journal, session, stack};

/// Of the digests that are kept to be used again. They stand for 600 times as much.
const MOST_KEPT_DIGESTS: usize = (64 << 20) / Digest::BYTES;

static LOG: Mutex<Option<Log>> = Mutex::new(None);

#[derive(Default)]
struct Log {
    pid: u32,
    path: PathBuf,
    plan: Plan,
    /// With what is pending.
    length: u64,
    pending: Vec<u8>,
    steps: HashMap<Option<u32>, u64>,
    launches: u64,
    arrays: HashMap<(usize, u64), u32>,
    buffers: HashMap<Buffer, u32>,
    /// By array.
    latest: HashMap<u32, (Snapshot, Vec<Digest>)>,
    kept_digests: usize,
    skipped: HashSet<String>,
    has_failed: bool,
}

thread_local! {
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// A driver tells of our own reads from a device as it does of the program's copies.
pub fn is_reading() -> bool {
    IS_INSIDE.get()
}

/// `None` on a thread that is here already.
fn with_log<T>(work: impl FnOnce(&mut Log) -> T) -> Option<T> {
    (!IS_INSIDE.replace(true)).then_some(())?;
    let result = stack::shielded(|| {
        guard::uncancellable(|| {
            let mut log = LOG.lock().unwrap_or_else(PoisonError::into_inner);
            if log.as_ref().is_none_or(|log| log.pid != std::process::id()) {
                *log = Log::open();
            }
            log.as_mut().map(work)
        })
    });
    IS_INSIDE.set(false);
    result.flatten()
}

/// The number of the array with this address, or other identity.
pub fn array_at(address: usize, bytes: u64) -> u32 {
    let number = |log: &mut Log| {
        let count = log.arrays.len() as u32;
        *log.arrays.entry((address, bytes)).or_insert(count)
    };
    with_log(number).unwrap_or_default()
}

/// What is to be repaired at the next launch.
pub fn repair() -> Option<Repair> {
    with_log(|log| log.plan.repair.clone().filter(|it| log.launches >= it.after_launches))?
}

/// The byte for new memory.
pub fn fill() -> u8 {
    with_log(|log| log.plan.fill()).unwrap_or(gpucollect_digest::chunk::UNWRITTEN)
}

/// Says that `things` are not compared.
pub fn skip(things: &str) {
    with_log(|log| log.skip(things));
}

/// A launch, or a copy to the host.
pub struct Step {
    id: StepId,
    buffers: Vec<Buffer>,
}

impl Step {
    /// `None` if the step is not wanted.
    pub fn begin(site: Option<SiteId>, buffers: Vec<Buffer>) -> Option<Self> {
        with_log(|log| {
            log.launches += u64::from(site.is_some());
            if log.has_failed || site.is_none() && log.plan.skips_copies {
                return None;
            }
            if log.launches + log.steps.get(&None).unwrap_or(&0) > MOST_STEPS {
                log.skip(&format!("the launches and copies after the first {MOST_STEPS}"));
                return None;
            }
            let site = site.map(|site| site.0);
            let count = log.steps.entry(site).or_default();
            let id = StepId { site, number: std::mem::replace(count, *count + 1) };
            let places = buffers.iter().map(|buffer| log.place_of(buffer)).collect();
            log.add(Record::Begin(id, places));
            Some(Self { id, buffers })
        })?
    }

    pub fn take(&self, place: usize, moment: Moment, memory: Memory) {
        let Buffer { array, bytes, .. } = self.buffers[place];
        with_log(|log| {
            let place = place as u32;
            let look = log.plan.looks.iter().find(|it| (it.step, it.buffer) == (self.id, place));
            let wanted = look.map(|look| look.chunks.clone()).unwrap_or_default();
            if !wanted.is_empty() {
                let mut number = 0;
                memory.each_chunk(bytes as usize, |chunk| {
                    if wanted.contains(&number) {
                        log.add(Record::Bytes(self.id, place, moment, number, chunk.into()));
                    }
                    number += 1;
                });
            }
            if moment != Moment::OnHost {
                let snapshot = log.snapshot(array, bytes as usize, memory);
                log.add(Record::Snapshot(self.id, place, moment, snapshot));
            }
        });
    }

    pub fn end(self, ending: Ending) {
        with_log(|log| {
            log.add(Record::End(self.id, ending));
            log.flush();
        });
    }
}

impl Log {
    fn open() -> Option<Self> {
        let file = config::get().verify.as_ref()?;
        let plan = std::fs::read(file).and_then(|text| Ok(serde_json::from_slice::<Plan>(&text)?));
        let mut plan = plan.inspect_err(|error| warn_once!("{}: {error}", file.display())).ok()?;
        let rank = launcher::rank().map(|(rank, _)| rank);
        plan.looks.retain(|look| look.rank == rank);
        let path = session::get()?.drain.path.with_extension(EXTENSION);
        journal::add(Definition::Warning(
            "the data of each kernel was read for `verify`, so no time in this trace is the program's"
                .into(),
        ));
        Some(Self { pid: std::process::id(), path, plan, ..Self::default() })
    }

    fn add(&mut self, record: Record) {
        let before = self.pending.len();
        record.write(&mut self.pending);
        self.length += (self.pending.len() - before) as u64;
    }

    /// It keeps no descriptor, which the program could close or be handed.
    fn flush(&mut self) {
        if self.has_failed {
            return self.pending.clear();
        }
        let written = guard::without_signals(|| {
            File::options()
                .append(true)
                .create(true)
                .mode(0o600)
                .open(&self.path)?
                .write_all(&self.pending)
        });
        self.pending.clear();
        if let Err(error) = written {
            warn_once!("cannot write {}: {error}", self.path.display());
            // A log that is cut would pass for that of a shorter run.
            let _ = std::fs::remove_file(&self.path);
            self.has_failed = true;
        }
    }

    fn skip(&mut self, things: &str) {
        if self.skipped.insert(things.into()) {
            self.add(Record::Skipped(things.into()));
            self.flush();
        }
    }

    fn place_of(&mut self, buffer: &Buffer) -> u32 {
        self.buffers.get(buffer).copied().unwrap_or_else(|| {
            self.add(Record::Buffer(buffer.clone()));
            let place = self.buffers.len() as u32;
            self.buffers.insert(buffer.clone(), place);
            place
        })
    }

    fn snapshot(&mut self, array: u32, bytes: usize, memory: Memory) -> Option<Snapshot> {
        let latest = self.latest.get(&array);
        let (mut digests, mut census) = (Vec::<Digest>::new(), Census::default());
        digests.reserve(bytes.div_ceil(CHUNK_BYTES));
        memory.each_chunk(bytes, |chunk| {
            let earlier = latest.and_then(|(_, earlier)| earlier.get(digests.len()));
            let digest = Digest::compute(chunk, earlier);
            if digest.hash != 0 {
                census.add_chunk(chunk);
            }
            digests.push(digest);
        })?;
        let hash =
            digests.iter().fold(0, |hash, it| xxh3_64_with_seed(&it.hash.to_le_bytes(), hash));
        if let Some((snapshot, _)) = latest.filter(|(snapshot, _)| snapshot.hash == hash) {
            return Some(*snapshot);
        }
        let size = (digests.len() * Digest::BYTES) as u64;
        self.add(Record::Digests(size));
        let snapshot =
            Snapshot { hash, offset: self.length, census, norms: Digest::greatest_norms(&digests) };
        digests.iter().for_each(|digest| digest.write(&mut self.pending));
        self.length += size;
        if self.kept_digests > MOST_KEPT_DIGESTS {
            (self.latest, self.kept_digests) = (HashMap::new(), 0);
        }
        self.kept_digests += digests.len();
        self.kept_digests -=
            self.latest.insert(array, (snapshot, digests)).map_or(0, |old| old.1.len());
        Some(snapshot)
    }
}
