//! The two threads that empty the ring.
//!
//! The *writer* has a descriptor table of its own, so the program can neither close the trace nor
//! be handed its number. The *keeper* shares the program's table, which vendor flushes and
//! warnings need. When `main` ends in `pthread_exit`, ours would be the last threads and keep the
//! process alive; the keeper then runs `exit`, as it has the descriptors to flush the output to.

mod cap;
mod file;
mod flight;
mod store;
mod sweep;
mod symbols;
mod writer;

use std::ffi::CStr;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering::SeqCst};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use gpucollect_format::definition::Definition;

use crate::config::Level;
use crate::flag::Flag;
use crate::guard::{self, SignalMask};
use crate::ring::{Reader, Ring, RingMemory};
use crate::threads::{self, Thread};
use crate::{clock, lifecycle, log};
use writer::Writer;

/// Long enough for a working disk to create the file, too short for a stalled one to hurt.
const OPEN_WAIT: Duration = Duration::from_millis(50);
const CLOSE_WAIT: Duration = Duration::from_secs(5);
/// For the runtimes' last records, when the process ends in `_exit`.
const LEAVE_WAIT: Duration = Duration::from_secs(2);
/// For a thread that has nothing left to do, unless a vendor's flush or a dead mount holds it.
const JOIN_WAIT: Duration = Duration::from_millis(200);
const KEEPER_STEP: Duration = Duration::from_millis(100);
const STEPS_PER_TICK: u32 = 10;

pub struct Drain {
    memory: &'static RingMemory,
    ring: &'static Ring,
    pub path: PathBuf,
    opened: Flag,
    stop: Flag,
    stopped: Flag,
    flusher_stop: Flag,
    /// The process is in `_exit`, and the keeper is to run our exit hooks.
    is_leaving: AtomicBool,
    has_left: Flag,
    threads: Mutex<Vec<Thread>>,
    closed_ns: AtomicU64,
    exit_status: AtomicU8,
    /// The program has no thread left.
    orphaned: AtomicBool,
    /// The first reason why events are lost, and the only one that is printed. The writer has no
    /// standard error of its own to say it on.
    trouble: OnceLock<String>,
    trouble_told: AtomicBool,
}

impl Drain {
    pub fn start(
        memory: &'static RingMemory,
        ring: &'static Ring,
        reader: Reader,
        path: PathBuf,
        trace_id: u64,
        opening: Vec<Definition>,
    ) -> std::io::Result<&'static Self> {
        let drain = &*Box::leak(Box::new(Self {
            memory,
            ring,
            path,
            opened: Flag::default(),
            stop: Flag::default(),
            stopped: Flag::default(),
            flusher_stop: Flag::default(),
            is_leaving: AtomicBool::new(false),
            has_left: Flag::default(),
            threads: Mutex::default(),
            closed_ns: AtomicU64::new(0),
            exit_status: AtomicU8::new(0),
            orphaned: AtomicBool::new(false),
            trouble: OnceLock::new(),
            trouble_told: AtomicBool::new(false),
        }));
        let write = move || {
            guard::shielded(|| Writer::new(drain, reader, trace_id, opening).run());
            drain.stopped.raise();
        };
        let mask = SignalMask::current();
        let keep = move || {
            guard::shielded(|| drain.keep());
            if drain.orphaned.load(SeqCst) {
                mask.restore();
                // SAFETY: the C library does just this when a program's last thread ends.
                unsafe { libc::exit(0) };
            }
        };
        drain.spawn(c"gpucollect", keep)?;
        drain.spawn(c"gpucollect-io", write).inspect_err(|_| drain.flusher_stop.raise())?;
        drain.opened.wait(OPEN_WAIT);
        Ok(drain)
    }

    fn spawn(
        &self,
        name: &'static CStr,
        work: impl FnOnce() + Send + 'static,
    ) -> std::io::Result<()> {
        let thread = threads::spawn(name, work)?;
        self.threads.lock().unwrap_or_else(PoisonError::into_inner).push(thread);
        Ok(())
    }

    /// For `exit`.
    pub fn close(&self, exit_status: u8) {
        if !self.stop_writer(exit_status) {
            let path = self.path.display();
            self.trouble.get_or_init(|| {
                format!("{path} is not written yet; `gpucollect recover` finishes it")
            });
        } else if let Ok(mut threads) = self.threads.try_lock() {
            threads.drain(..).for_each(|thread| _ = thread.join(JOIN_WAIT));
        }
        let tallied = self.memory.tallies.all().map(|tally| tally.count).sum();
        if let dropped @ 1.. = self.ring.dropped().saturating_sub(tallied) {
            self.trouble.get_or_init(|| format!("{dropped} events were dropped"));
        }
        self.warn_of_losses();
    }

    /// For `_exit`, which a signal handler may call. So this thread takes no lock and no memory.
    pub fn leave(&self, exit_status: u8) {
        if self.stop.is_raised() || self.orphaned.load(SeqCst) {
            return;
        }
        self.is_leaving.store(true, SeqCst);
        self.flusher_stop.raise();
        // Otherwise the ring stays, and recovery counts what a runtime still had.
        if self.has_left.wait(LEAVE_WAIT) {
            self.stop_writer(exit_status);
        }
    }

    /// Whether it closed the trace in time.
    fn stop_writer(&self, exit_status: u8) -> bool {
        self.exit_status.store(exit_status, SeqCst);
        self.closed_ns.store(clock::now(), SeqCst);
        self.flusher_stop.raise();
        self.stop.raise();
        self.stopped.wait(CLOSE_WAIT)
    }

    fn keep(&self) {
        for step in (1..=STEPS_PER_TICK).cycle() {
            if self.flusher_stop.wait(KEEPER_STEP) || self.orphaned.load(SeqCst) {
                break;
            }
            self.warn_of_losses();
            if step == STEPS_PER_TICK {
                lifecycle::tick();
            }
        }
        if self.is_leaving.load(SeqCst) {
            lifecycle::leave();
            self.warn_of_losses();
            self.has_left.raise();
        }
    }

    fn warn_of_losses(&self) {
        if let Some(trouble) = self.trouble.get()
            && !self.trouble_told.swap(true, SeqCst)
        {
            log::print(Level::Warn, format_args!("warning: {trouble}"));
        }
    }
}
