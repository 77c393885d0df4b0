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
mod symbols;
mod writer;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering::SeqCst};
use std::sync::{Condvar, Mutex, OnceLock, PoisonError};
use std::thread::Builder;
use std::time::Duration;

use gpucollect_format::definition::Definition;

use crate::config::Level;
use crate::guard::{self, SignalMask};
use crate::ring::{Pool, Reader, Ring};
use crate::{clock, lifecycle, log};
use writer::Writer;

/// Long enough for a working disk to create the file, too short for a stalled one to hurt.
const OPEN_WAIT: Duration = Duration::from_millis(50);
const CLOSE_WAIT: Duration = Duration::from_secs(5);
const KEEPER_STEP: Duration = Duration::from_millis(100);
const STEPS_PER_TICK: u32 = 10;

pub struct Drain {
    pool: &'static Pool,
    ring: &'static Ring,
    path: PathBuf,
    opened: Flag,
    stop: Flag,
    stopped: Flag,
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
        pool: &'static Pool,
        ring: &'static Ring,
        reader: Reader,
        path: PathBuf,
        trace_id: u64,
        opening: Vec<Definition>,
    ) -> std::io::Result<&'static Self> {
        let drain = &*Box::leak(Box::new(Self {
            pool,
            ring,
            path,
            opened: Flag::default(),
            stop: Flag::default(),
            stopped: Flag::default(),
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
        // New threads inherit the mask, so none of the program's signals lands on ours.
        let mask = SignalMask::block_all();
        let keep = move || {
            guard::shielded(|| drain.keep());
            if drain.orphaned.load(SeqCst) {
                mask.restore();
                // SAFETY: the C library does just this when a program's last thread ends.
                unsafe { libc::exit(0) };
            }
        };
        let threads = (Builder::new().name("gpucollect".into()).spawn(keep))
            .and_then(|_| Builder::new().name("gpucollect-io".into()).spawn(write));
        mask.restore();
        threads.inspect_err(|_| drain.stop.raise())?;
        drain.opened.wait(OPEN_WAIT);
        Ok(drain)
    }

    pub fn close(&self, exit_status: u8) {
        self.exit_status.store(exit_status, SeqCst);
        self.closed_ns.store(clock::now(), SeqCst);
        self.stop.raise();
        if !self.stopped.wait(CLOSE_WAIT) {
            let path = self.path.display();
            self.trouble.get_or_init(|| {
                format!("{path} is not written yet; `gpucollect recover` finishes it")
            });
        }
        if let dropped @ 1.. = self.ring.dropped() {
            self.trouble.get_or_init(|| format!("{dropped} events were dropped; if the ring was full, raise GPUCOLLECT_BUFFER_MB"));
        }
        self.tell_trouble();
    }

    fn keep(&self) {
        for step in (1..=STEPS_PER_TICK).cycle() {
            if self.stop.wait(KEEPER_STEP) || self.orphaned.load(SeqCst) {
                return;
            }
            self.tell_trouble();
            if step == STEPS_PER_TICK {
                lifecycle::tick();
            }
        }
    }

    fn tell_trouble(&self) {
        if let Some(trouble) = self.trouble.get()
            && !self.trouble_told.swap(true, SeqCst)
        {
            log::print(Level::Warn, format_args!("warning: {trouble}"));
        }
    }
}

#[derive(Default)]
struct Flag {
    raised: Mutex<bool>,
    changed: Condvar,
}

impl Flag {
    fn raise(&self) {
        *self.raised.lock().unwrap_or_else(PoisonError::into_inner) = true;
        self.changed.notify_all();
    }

    /// Whether it was raised in time.
    fn wait(&self, timeout: Duration) -> bool {
        let raised = self.raised.lock().unwrap_or_else(PoisonError::into_inner);
        self.changed
            .wait_timeout_while(raised, timeout, |raised| !*raised)
            .is_ok_and(|(raised, _)| *raised)
    }
}
