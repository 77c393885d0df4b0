//! Follows the processes of a command through the kernel's records.

use std::collections::BTreeMap;
use std::ffi::OsString;

use gpucollect_format::definition::ThreadState;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::buffers::{Record, What};
use super::modules::{Address, AddressSpace, Modules};
use super::pace::{FINE_NS, Pace};
use super::thread::{Stack, Thread, Tick};
use super::{clock_ns, probe};

/// Past this many in a process, every second one is dropped and the rest count twice.
const MOST_TICKS: usize = if cfg!(test) { 64 } else { 1 << 17 };
/// Past this many, a new stack is cut to the callers that are known.
const MOST_NODES: usize = 1 << 17;
/// Time in the kernel is I/O if the thread moved a byte for every so many nanoseconds of it.
const SLOWEST_IO_NS: u64 = 20;

/// One program in one process, from `fork` or `exec` on.
#[derive(Default)]
pub struct Life {
    pub pid: u32,
    pub start_ns: u64,
    pub end_ns: u64,
    /// Until it is sampled, only the kernel's short name for it.
    pub command: Vec<OsString>,
    pub space: AddressSpace,
    /// Each with its caller, which comes before it.
    pub nodes: IndexSet<(Stack, Address), FxBuildHasher>,
    /// By thread: how many it has had, and those that are kept.
    pub ticks: BTreeMap<u32, (u64, Vec<Tick>)>,
    /// One in two to this power is kept.
    pub thinning: u32,
    pub samples: u64,
    kept: usize,
    threads: FxHashMap<u32, Thread>,
    /// How many of the first thread's bytes have been counted as its time in the kernel.
    explained_bytes: u64,
}

pub struct Processes {
    pub modules: Modules,
    pub living: FxHashMap<u32, Life>,
    pub ended: Vec<Life>,
    pub lost: u64,
    /// Added to the records' times, this gives Unix time.
    pub epoch_ns: i64,
    pub(super) pace: Pace,
    period_ns: u64,
}

impl Processes {
    pub(super) fn new(pace: Pace) -> Self {
        let epoch_ns =
            clock_ns(libc::CLOCK_REALTIME) as i64 - clock_ns(libc::CLOCK_MONOTONIC) as i64;
        Self {
            modules: <_>::default(),
            living: <_>::default(),
            ended: Vec::new(),
            lost: 0,
            epoch_ns,
            pace,
            period_ns: FINE_NS,
        }
    }

    pub(super) fn take(&mut self, now_ns: u64, Record { pid, thread, what }: Record) {
        let born =
            |command, space| Life { pid, start_ns: now_ns, command, space, ..Life::default() };
        let new = match &what {
            What::Executed { name } => {
                self.pace.note_program(now_ns);
                Some(born(vec![name.into()], AddressSpace::default()))
            }
            &What::Period(period_ns) => return self.period_ns = period_ns,
            &What::Sample { period_ns, .. } if period_ns != self.period_ns => return,
            What::Started { parent } if pid == thread => self
                .living
                .get(parent)
                .map(|parent| born(parent.command.clone(), parent.space.clone())),
            What::Lost(count) => {
                self.lost += count;
                let threads = self.living.values_mut().flat_map(|life| life.threads.values_mut());
                return threads.for_each(|thread| *thread = Thread::new(now_ns));
            }
            _ => None,
        };
        if let Some(new) = new {
            self.end(pid);
            self.living.insert(pid, new);
        }
        let Some(life) = self.living.get_mut(&pid) else { return };
        life.end_ns = now_ns;
        let own = life.threads.entry(thread).or_insert_with(|| Thread::new(now_ns));
        match what {
            What::Blocked => own.leave(now_ns, true),
            What::Preempted => own.leave(now_ns, false),
            What::Resumed => {
                self.pace.note_switch();
                let (blocked_ns, blocked) =
                    (own.blocked_for_ns(now_ns), own.resume(now_ns, self.period_ns));
                // Every other thread is a runtime's or a worker, and is blocked whenever it is idle.
                if thread == pid {
                    self.pace.note_block(now_ns, blocked_ns);
                    life.keep(thread, blocked);
                }
            }
            What::Sample { period_ns, registers, stack } => {
                let calls = life.space.unwind(registers, &stack, &mut self.modules);
                life.sample(now_ns, period_ns, thread, &calls);
            }
            What::Mapped { start, bytes, offset, path } => {
                life.space.map(start..start + bytes, offset, &String::from_utf8_lossy(&path));
            }
            What::Ended => {
                life.threads.remove(&thread);
                if life.threads.is_empty() {
                    self.end(pid);
                }
            }
            What::Started { .. } | What::Executed { .. } | What::Lost(_) | What::Period(_) => {}
        }
    }

    /// A script may run millions of programs that are too short to sample.
    fn end(&mut self, pid: u32) {
        const MOST_UNSAMPLED: usize = 4096;
        let ended = self.living.remove(&pid);
        let is_wanted = |life: &Life| life.samples > 1 || self.ended.len() < MOST_UNSAMPLED;
        self.ended.extend(ended.filter(is_wanted));
    }

    pub(super) fn probe_blocked(&mut self) {
        for (&pid, life) in &mut self.living {
            if life.threads.get(&pid).is_some_and(|it| it.is_blocked() && it.blocked_in.is_none()) {
                let calls = probe::blocked_stack(pid).map(|(registers, stack)| {
                    life.space.unwind(registers, &stack, &mut self.modules)
                });
                let stack = life.intern(&calls.unwrap_or_default());
                life.threads.entry(pid).and_modify(|first| first.blocked_in = Some(stack));
            }
        }
    }
}

impl Life {
    fn intern(&mut self, calls: &[Address]) -> Stack {
        let mut stack = None;
        for &address in calls.iter().rev() {
            let node = match self.nodes.get_index_of(&(stack, address)) {
                Some(known) => known,
                None if self.nodes.len() < MOST_NODES => self.nodes.insert_full((stack, address)).0,
                None => break,
            };
            stack = Some(node as u32);
        }
        stack
    }

    fn sample(&mut self, now_ns: u64, period_ns: u64, thread: u32, calls: &[Address]) {
        if self.samples == 0 {
            self.command = probe::command(self.pid).unwrap_or(std::mem::take(&mut self.command));
        }
        self.samples += 1;
        let (stack, pid, explained) = (self.intern(calls), self.pid, &mut self.explained_bytes);
        let is_io = |ns: u64| {
            let moved = (thread == pid).then(|| probe::moved_bytes(pid)).flatten().unwrap_or(0);
            let is_enough = moved.saturating_sub(*explained) >= ns / SLOWEST_IO_NS;
            // A fast disk's cache takes some bytes in a nanosecond.
            *explained = moved.min(*explained + 4 * ns).max(*explained);
            is_enough
        };
        if let Some(ticks) =
            self.threads.get_mut(&thread).map(|own| own.sample(now_ns, period_ns, stack, is_io))
        {
            self.keep(thread, ticks);
        }
    }

    fn keep(&mut self, thread: u32, ticks: impl Iterator<Item = Tick>) {
        for tick in ticks {
            // Threads start at different counts, or the short ones would all be kept or all dropped.
            let (count, kept) = self.ticks.entry(thread).or_insert((thread.into(), Vec::new()));
            *count += 1;
            if count.trailing_zeros() >= self.thinning {
                kept.push(tick);
                self.kept += 1;
            }
            if self.kept > MOST_TICKS {
                self.thin();
            }
        }
    }

    fn thin(&mut self) {
        let mut is_kept = false;
        for (_, kept) in self.ticks.values_mut() {
            kept.retain(|_| {
                is_kept = !is_kept;
                is_kept
            });
        }
        self.kept = self.ticks.values().map(|(_, kept)| kept.len()).sum();
        self.thinning += 1;
    }

    /// The time of its threads that was not spent blocked.
    pub fn busy_ns(&self) -> u64 {
        let all = self.ticks.values().flat_map(|(_, kept)| kept);
        let busy = all.filter(|tick| tick.state != ThreadState::Blocked);
        busy.map(|tick| tick.period_ns).sum::<u64>() << self.thinning
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_run_keeps_few_ticks_that_still_add_up() {
        let mut life = Life::default();
        for time_ns in 0..30_000 {
            let tick = Tick {
                time_ns,
                period_ns: 1,
                stack: None,
                state: ThreadState::Running,
                earlier: None,
            };
            life.keep(time_ns as u32 % 3, [tick].into_iter());
        }
        assert!(
            life.kept <= MOST_TICKS && life.busy_ns().abs_diff(30_000) < 2_000,
            "{}",
            life.busy_ns()
        );
    }
}
