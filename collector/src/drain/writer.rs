//! The writer thread: moves definitions and events from the ring to the file.

use std::collections::HashMap;
use std::io;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use gpucollect_format::block::{Piece, file_header};
use gpucollect_format::definition::Definition;
use gpucollect_format::event::records;

use super::cap::Cap;
use super::flight::FlightRecorder;
use super::store::Store;
use super::{Drain, sweep, symbols};
use crate::clock;
use crate::config::{self, SizeLimit};
use crate::ring::Reader;
use crate::{cores, journal};

/// The program's threads never wake us, since that is a system call. At the highest rates they
/// fill about 1.5 MiB between two looks.
const POLL: Duration = Duration::from_millis(10);
/// Each look takes a core from a program that uses them all. So while few events come, and the
/// ring has room for a burst, we look less often.
const QUIET_POLL: Duration = Duration::from_millis(50);
const ROOMY_CHUNKS: usize = 512;
/// Part-filled chunks are saved this often, since a scheduler may wipe the ring with the job.
const FLUSH: Duration = Duration::from_millis(500);
const CHUNKS_PER_WRITE: usize = 16;
/// A process that has no backlog gets by with these.
const QUIET_CHUNKS: usize = 2;

pub struct Writer {
    reader: Reader,
    output: Output,
    /// The count of each tally as it was last saved.
    tallied: HashMap<u32, u64>,
}

struct Output {
    store: Store,
    layout: Layout,
    unsaved: Vec<Definition>,
    last_seen: Option<&'static Definition>,
}

enum Layout {
    Growing,
    Capped(Cap),
    Circular(Box<FlightRecorder>),
}

impl Writer {
    pub fn new(
        drain: &'static Drain,
        reader: Reader,
        trace_id: u64,
        opening: Vec<Definition>,
    ) -> Self {
        let layout = match config::get().size_limit {
            None => Layout::Growing,
            Some(SizeLimit::KeepFirst(bytes)) => Layout::Capped(Cap::new(bytes)),
            Some(SizeLimit::KeepLast(bytes)) => Layout::Circular(FlightRecorder::new(bytes).into()),
        };
        let store = Store::new(drain, file_header(trace_id));
        Self {
            reader,
            output: Output { store, layout, unsaved: opening, last_seen: None },
            tallied: HashMap::new(),
        }
    }

    pub fn run(mut self) {
        let drain = self.output.store.drain;
        let mut healthy = self.output.save(&[]).is_ok();
        drain.opened.raise();
        if drain.memory.has_company() {
            // Another trace's file system may stall. The thread has our table of descriptors.
            let _ = drain.spawn(c"gpucollect-tidy", sweep::run);
        }
        let (mut flushed, mut leases_at_flush, mut most_shared) = (Instant::now(), 0, 0);
        let (mut flushes, mut poll, mut leases_at_poll) = (0u64, POLL, 0);
        while !drain.stop.wait(poll) {
            clock::calibrate();
            let leases = drain.ring.leases();
            let filled = (leases - std::mem::replace(&mut leases_at_poll, leases)) as usize;
            let is_quiet = filled <= QUIET_CHUNKS * poll.div_duration_f32(POLL) as usize;
            let is_roomy = drain.ring.shared_limit() >= ROOMY_CHUNKS;
            poll = if is_quiet && is_roomy { QUIET_POLL } else { POLL };
            if drain.ring.shared_chunks() > 2 * most_shared + QUIET_CHUNKS {
                most_shared = drain.ring.shared_chunks();
                drain.memory.review_share(drain.ring);
            }
            // After a failure the events stay in the ring, and we try again with each flush.
            healthy = healthy && self.save_full_chunks().is_ok();
            if flushed.elapsed() >= FLUSH {
                flushed = Instant::now();
                flushes += 1;
                // Threads may end, or the process be killed, before it exits.
                if flushes.is_power_of_two() {
                    self.output.unsaved.extend(cores::survey());
                }
                healthy = self.flush().is_ok();
                // No backlog can have needed more chunks than were leased.
                let needed = (leases - std::mem::replace(&mut leases_at_flush, leases)) as usize;
                if needed > 0 {
                    drain.memory.review_share(drain.ring);
                }
                self.reader.shrink_to(needed.max(QUIET_CHUNKS));
                drain.orphaned.store(only_our_threads_remain(), SeqCst);
            }
        }
        self.close();
    }

    fn note_tallies(&mut self) {
        let all = self.output.store.drain.memory.tallies.all();
        let changed = all.filter(|it| self.tallied.insert(it.id, it.count) != Some(it.count));
        self.output.unsaved.extend(changed.map(Definition::Tally));
    }

    fn save_full_chunks(&mut self) -> io::Result<()> {
        // Bounded, so that threads that outrun the disk cannot keep us from closing.
        for _ in 0..self.output.store.drain.ring.chunk_count().div_ceil(CHUNKS_PER_WRITE) {
            if self.reader.drain_full(CHUNKS_PER_WRITE, |pieces| self.output.save(pieces))?
                < CHUNKS_PER_WRITE
            {
                break;
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.save_full_chunks()?;
        // Under a size limit they would crowd the events out, and so come only at the end.
        if matches!(self.output.layout, Layout::Growing) || self.output.store.drain.stop.is_raised()
        {
            self.note_tallies();
        }
        self.reader.drain_all(|pieces| {
            // Under a size limit, days of these would crowd the events out.
            if !pieces.is_empty() && matches!(self.output.layout, Layout::Growing) {
                self.output.unsaved.push(Definition::ClockPair(clock::pair_with_unix_time()));
            }
            self.output.save(pieces)
        })?;
        self.output.store.append()
    }

    fn close(mut self) {
        let Drain { ring, memory, .. } = self.output.store.drain;
        if self.flush().is_err() {
            let _ = self.reader.drain_all(|pieces| {
                let lost =
                    pieces.iter().flat_map(|(_, events)| records(events, 0)).map(|it| it.events());
                ring.count_dropped(lost.sum());
                io::Result::Ok(())
            });
        }
        let _ = self.output.store.close();
        memory.unlink();
    }
}

impl Output {
    /// Definitions go first, so that a file cut anywhere names the events it has.
    fn save(&mut self, pieces: &[(Piece, &[u8])]) -> io::Result<()> {
        let new = journal::ALL.since(self.last_seen);
        self.last_seen = new.last().copied().or(self.last_seen);
        self.unsaved.extend(new.iter().copied().cloned());
        self.unsaved.extend(symbols::resolve(&new));
        if self.unsaved.is_empty() && pieces.is_empty() {
            return Ok(());
        }
        let store = &mut self.store;
        store.blocks.definitions(&self.unsaved);
        match &mut self.layout {
            Layout::Growing => {
                pieces.iter().for_each(|(piece, events)| store.blocks.events(*piece, events));
                store.append()
            }
            Layout::Capped(cap) => cap.save(store, pieces),
            Layout::Circular(recorder) => recorder.save(store, pieces),
        }?;
        self.unsaved.clear();
        Ok(())
    }
}

/// An ended main thread stays as a zombie and is counted until the process ends.
fn only_our_threads_remain() -> bool {
    std::fs::read_to_string("/proc/self/stat").is_ok_and(|stat| {
        let mut fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
        fields.next() == Some("Z") && fields.nth(16) == Some("3")
    })
}
