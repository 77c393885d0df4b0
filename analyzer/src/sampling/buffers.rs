//! The kernel's buffers of samples, one for each processor, read as one stream in order of time.

use std::io::{self, ErrorKind, PipeReader};
use std::os::fd::AsRawFd;
use std::time::Duration;

use anyhow::{Result, anyhow};
use gpucollect_format::launcher;
use perf_event::data::Record as Parsed;
use perf_event::events::Software;
use perf_event::{Builder, Clock, Counter, SampleFlag, Sampler};

use super::clock_ns;
use super::pace::{COARSE_NS, FINE_NS};
use crate::launch;

const BUFFER_BYTES: [usize; 2] = [16 << 10, 512 << 10];
const PAGE_BYTES: usize = 4 << 10;
/// A buffer holds this many copies of a stack, unless those would be under `LEAST_STACK_BYTES`.
const STACKS_PER_BUFFER: usize = 16;
const LEAST_STACK_BYTES: usize = 4 << 10;
/// `PERF_EVENT_IOC_SET_OUTPUT`
const SHARE_BUFFER: libc::Ioctl = 0x2405;
/// The frame pointer, stack pointer and program counter, after Arm's link register.
const REGISTERS: u64 = if cfg!(target_arch = "x86_64") { 0b111 << 6 } else { 0b1111 << 29 };
const SWITCH: u32 = 14;
/// Bits of a record's `misc`.
const IS_EXEC: u16 = 1 << 13;
const IS_SWITCH_OUT: u16 = 1 << 13;
const IS_PREEMPTION: u16 = 1 << 14;

#[derive(Clone, Copy, Default)]
pub struct Registers {
    pub instruction: u64,
    pub stack: u64,
    pub frame: u64,
    #[cfg_attr(target_arch = "x86_64", expect(dead_code))]
    pub link: u64,
}

pub struct Record {
    pub pid: u32,
    pub thread: u32,
    pub what: What,
}

pub enum What {
    Sample {
        period_ns: u64,
        registers: Registers,
        stack: Vec<u8>,
    },
    /// From now on, only the samples of this period count.
    Period(u64),
    Blocked,
    Preempted,
    Resumed,
    Mapped {
        start: u64,
        bytes: u64,
        offset: u64,
        path: Vec<u8>,
    },
    Started {
        parent: u32,
    },
    Executed {
        name: String,
    },
    Ended,
    Lost(u64),
}

pub struct Buffers {
    /// They have the coarse period, and report all else that the threads do.
    samplers: Vec<Sampler>,
    /// The period of an event that threads have inherited cannot change, but it can be switched off.
    fine: Vec<Counter>,
    /// `None` once a new program may have switched its own on.
    period_ns: Option<u64>,
    /// Those that may still have to make way for another processor's.
    waiting: Vec<(u64, Record)>,
}

impl Buffers {
    pub fn open() -> Result<Self> {
        let (mut cpus, budget) = (online_cpus(), lockable_bytes());
        if budget / cpus.len().max(1) < 4 * BUFFER_BYTES[0] {
            cpus.retain(|&cpu| is_allowed(cpu));
        }
        let share = (budget / cpus.len().max(1)).saturating_sub(PAGE_BYTES);
        let mut bytes = 1 << share.clamp(BUFFER_BYTES[0], BUFFER_BYTES[1]).ilog2();
        loop {
            let open = |event: fn(usize, usize) -> Builder<'static>| {
                let counters = cpus.iter().map(|&cpu| event(cpu, bytes).build());
                counters.collect::<io::Result<Vec<_>>>().map_err(refusal)
            };
            match open(coarse_event)?.into_iter().map(|counter| counter.sampled(bytes)).collect() {
                Ok(samplers) if has_descriptors_for(2 * cpus.len()) => {
                    return Self::sharing(samplers, open(fine_event)?);
                }
                Ok(samplers) => return Self::sharing(samplers, Vec::new()),
                Err(_) if bytes > BUFFER_BYTES[0] => bytes /= 2,
                Err(_) => {
                    return Err(anyhow!(
                        "no more memory may be locked; raise `ulimit -l` or kernel.perf_event_mlock_kb"
                    ));
                }
            }
        }
    }

    fn sharing(samplers: Vec<Sampler>, fine: Vec<Counter>) -> Result<Self> {
        for (sampler, fine) in samplers.iter().zip(&fine) {
            // SAFETY: the request takes a descriptor, and both are open.
            if unsafe { libc::ioctl(fine.as_raw_fd(), SHARE_BUFFER, sampler.as_raw_fd()) } != 0 {
                return Err(refusal(io::Error::last_os_error()));
            }
        }
        let period_ns = (!fine.is_empty()).then_some(FINE_NS);
        Ok(Self { samplers, fine, period_ns, waiting: Vec::new() })
    }

    pub fn set_period(&mut self, period_ns: u64) {
        let period_ns = if self.fine.is_empty() { COARSE_NS } else { period_ns };
        if self.period_ns.replace(period_ns) == Some(period_ns) {
            return;
        }
        let change = if period_ns == FINE_NS { Counter::enable } else { Counter::disable };
        // Twice, for a thread that was started meanwhile.
        (0..2).for_each(|_| self.fine.iter_mut().for_each(|counter| _ = change(counter)));
        let record = Record { pid: 0, thread: 0, what: What::Period(period_ns) };
        self.waiting.push((clock_ns(libc::CLOCK_MONOTONIC), record));
    }

    /// False once the other end of `is_over` is closed.
    pub fn wait(&self, is_over: &PipeReader, longest: Duration) -> bool {
        let files =
            [is_over.as_raw_fd()].into_iter().chain(self.samplers.iter().map(Sampler::as_raw_fd));
        let mut awaited =
            Vec::from_iter(files.map(|fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 }));
        // SAFETY: the list has that many entries, and outlives the call.
        unsafe { libc::poll(awaited.as_mut_ptr(), awaited.len() as _, longest.as_millis() as _) };
        awaited[0].revents == 0
    }

    pub fn drain(&mut self, is_last: bool, mut take: impl FnMut(u64, Record)) {
        let settled_ns = if is_last { u64::MAX } else { clock_ns(libc::CLOCK_MONOTONIC) };
        for sampler in &mut self.samplers {
            while let Some(record) = sampler.next_record() {
                self.waiting.extend(read(&record));
            }
        }
        self.waiting.sort_by_key(|&(time_ns, _)| time_ns);
        let count = self.waiting.partition_point(|&(time_ns, _)| time_ns < settled_ns);
        for (time_ns, record) in self.waiting.drain(..count) {
            if matches!(record.what, What::Executed { .. }) && self.period_ns == Some(COARSE_NS) {
                self.period_ns = None;
            }
            take(time_ns, record);
        }
    }
}

/// It stays off in this process, and comes on in a child as that starts its program.
fn fine_event(cpu: usize, buffer_bytes: usize) -> Builder<'static> {
    let mut event = Builder::new(Software::CPU_CLOCK);
    event.one_cpu(cpu).inherit(true).enabled(false).enable_on_exec(true).sample_period(FINE_NS);
    event.sample(SampleFlag::TID | SampleFlag::TIME | SampleFlag::PERIOD);
    event.sample(SampleFlag::REGS_USER | SampleFlag::STACK_USER);
    event.sample_regs_user(REGISTERS);
    event.sample_stack_user((buffer_bytes / STACKS_PER_BUFFER).max(LEAST_STACK_BYTES) as u32);
    event.sample_id_all(true).clockid(Clock::MONOTONIC);
    event
}

fn coarse_event(cpu: usize, buffer_bytes: usize) -> Builder<'static> {
    let mut event = fine_event(cpu, buffer_bytes);
    event.sample_period(COARSE_NS).wakeup_watermark(buffer_bytes / 2);
    event.mmap(true).mmap2(true).comm(true).comm_exec(true).task(true).context_switch(true);
    event
}

fn read(record: &perf_event::Record) -> Option<(u64, Record)> {
    let has = |bit: u16| record.misc() & bit != 0;
    // The parser does not know this one.
    if record.ty() == SWITCH {
        return with_identity(
            record,
            match (has(IS_SWITCH_OUT), has(IS_PREEMPTION)) {
                (true, true) => What::Preempted,
                (true, false) => What::Blocked,
                (false, _) => What::Resumed,
            },
        );
    }
    let what = match record.parse_record().ok()? {
        Parsed::Sample(sample) => {
            let registers = match *sample.regs_user()?.regs {
                [frame, stack, instruction] => Registers { instruction, stack, frame, link: 0 },
                [frame, link, stack, instruction] => Registers { instruction, stack, frame, link },
                _ => return None,
            };
            let (period_ns, stack) = (sample.period()?, sample.stack_user()?.into());
            let what = What::Sample { period_ns, registers, stack };
            return Some((
                sample.time()?,
                Record { pid: sample.pid()?, thread: sample.tid()?, what },
            ));
        }
        Parsed::Fork(new) => {
            let what = What::Started { parent: new.ppid };
            return Some((new.time, Record { pid: new.pid, thread: new.tid, what }));
        }
        Parsed::Exit(old) => {
            return Some((old.time, Record { pid: old.pid, thread: old.tid, what: What::Ended }));
        }

        Parsed::Mmap2(map) => What::Mapped {
            start: map.addr,
            bytes: map.len,
            offset: map.pgoff,
            path: map.filename.into(),
        },
        Parsed::Comm(comm) if has(IS_EXEC) => {
            What::Executed { name: String::from_utf8_lossy(&comm.comm).into() }
        }
        Parsed::Lost(lost) => What::Lost(lost.lost),
        _ => return None,
    };
    with_identity(record, what)
}

/// A record ends in its process, thread and time, which the parser passes over.
fn with_identity(record: &perf_event::Record, what: What) -> Option<(u64, Record)> {
    let bytes = record.to_contiguous();
    let (ids, time) = bytes.last_chunk::<16>()?.split_first_chunk::<8>()?;
    let [pid, thread] = [ids.first_chunk()?, ids.last_chunk()?].map(|id| u32::from_ne_bytes(*id));
    Some((u64::from_ne_bytes(*time.first_chunk()?), Record { pid, thread, what }))
}

/// A node with hundreds of processors comes near the usual limit, which the program inherits.
fn has_descriptors_for(events: usize) -> bool {
    const FOR_FILES: usize = 64;
    (events + FOR_FILES) as u64 <= launch::limit(libc::RLIMIT_NOFILE).unwrap_or(0)
}

fn setting(name: &str) -> Option<i64> {
    std::fs::read_to_string(format!("/proc/sys/kernel/{name}")).ok()?.trim().parse().ok()
}

fn refusal(error: io::Error) -> anyhow::Error {
    match (error.kind(), setting("perf_event_paranoid")) {
        (ErrorKind::PermissionDenied, Some(level @ 3..)) => {
            anyhow!("kernel.perf_event_paranoid is {level}, and must be 2 or less")
        }
        (ErrorKind::PermissionDenied | ErrorKind::Unsupported, _) => anyhow!(
            "perf_event_open is refused; a container needs `--cap-add PERFMON` and a seccomp profile that allows it"
        ),
        _ => anyhow!("perf_event_open fails: {error}"),
    }
}

fn online_cpus() -> Vec<usize> {
    let list = std::fs::read_to_string("/sys/devices/system/cpu/online").unwrap_or_default();
    let stretch = |text: &str| {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        Some(first.parse().ok()?..=last.parse().ok()?)
    };
    let cpus = Vec::from_iter(list.trim().split(',').filter_map(stretch).flatten());
    if cpus.is_empty() {
        (0..libc::CPU_SETSIZE as usize).filter(|&cpu| is_allowed(cpu)).collect()
    } else {
        cpus
    }
}

fn is_allowed(cpu: usize) -> bool {
    // SAFETY: a set is plain bits, has the size that is given, and is read only within it.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sched_getaffinity(0, size_of_val(&set), &mut set) != 0
            || cpu >= libc::CPU_SETSIZE as usize
            || libc::CPU_ISSET(cpu, &set)
    }
}

/// Buffers count first against an allowance that a user's processes share, and then against the
/// process's own limit. So a rank keeps within that limit, or within its share of the allowance.
fn lockable_bytes() -> usize {
    let own = launch::limit(libc::RLIMIT_MEMLOCK).unwrap_or(0);
    let cpus = online_cpus().len();
    let local = ["OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "LOCAL_WORLD_SIZE"].iter();
    let local = local.filter_map(|name| std::env::var(name).ok()?.parse().ok()).next();
    let ranks = launcher::rank()
        .map_or(1, |(_, size)| local.unwrap_or(size.map_or(cpus, |size| cpus.min(size as usize))));
    let shared = setting("perf_event_mlock_kb").unwrap_or(0) as usize * 1024 * cpus;
    (own as usize).max(shared / ranks.max(1))
}
