//! Samples a command's threads from outside, and adds the samples to its traces.
//!
//! The kernel copies the top of a thread's stack at each tick. We unwind that copy and keep only
//! addresses of code, so nothing enters the program and none of its data is stored.

mod buffers;
mod modules;
mod pace;
mod probe;
mod processes;
mod store;
mod thread;

use std::io::PipeWriter;
use std::thread::JoinHandle;

use anyhow::Result;

use crate::launch;
use buffers::Buffers;
use pace::Pace;
pub use processes::Processes;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sampling {
    Off,
    /// Finely while that is cheap or a run may be short.
    Paced,
    Fine,
}

pub struct Sampler {
    stop: PipeWriter,
    reader: JoinHandle<Processes>,
}

impl Sampler {
    /// Follows the programs that this thread starts from now on, with their threads and children.
    pub fn start(sampling: Sampling) -> Result<Self> {
        let (mut buffers, (is_over, stop)) = (Buffers::open()?, std::io::pipe()?);
        let read = move || {
            let now_ns = || clock_ns(libc::CLOCK_MONOTONIC);
            let mut processes = Processes::new(Pace::new(now_ns(), sampling == Sampling::Fine));
            loop {
                let (period_ns, wait) = processes.pace.next(now_ns());
                buffers.set_period(period_ns);
                let is_last = !buffers.wait(&is_over, wait);
                buffers.drain(is_last, |time_ns, record| processes.take(time_ns, record));
                if is_last {
                    return processes;
                }
                processes.probe_blocked();
            }
        };
        let reader = launch::without_signals(|| std::thread::Builder::new().spawn(read))?;
        Ok(Self { stop, reader })
    }

    pub fn stop(self) -> Option<Processes> {
        drop(self.stop);
        self.reader.join().ok()
    }
}

fn clock_ns(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` outlives the call.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
