//! Sets a process's samples against its timeline: which function ran, and what the devices did meanwhile.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::rows::{Operations, RowId};
use crate::summary::{Activity, FunctionStats, HostProfile, Merge, Tally, add, saturating_sum};
use crate::trace::{CallNode, CallTree, Owner, Sample, Span, ThreadState};

/// A stack with less than this part of a process's time is counted under its caller.
const LEAST_STACK_DIVISOR: u64 = 1000;
const LINES_KEPT: usize = 4;
const MOST_REGIONS: usize = 1 << 18;
/// Copies are for a function if it has this many quarters of the host's time between them.
const DETOUR_QUARTERS: u64 = 3;
/// Parts of the names of library functions whose work no device could take over.
const CHORES: &str = "print scan write read put get flush stream alloc free open close _gfortran_st _gfortran_transfer";

const WAITS: &str = "wait3 wait4 waitpid waitid join system pclose";

/// What went on when a sample was taken.
#[derive(Debug, Clone, Copy)]
pub struct Moment {
    pub activity: Activity,
    pub is_device_busy: bool,
    /// A kernel was running on a device that is the CPU.
    pub has_hosted_kernel: bool,
    pub has_parallel_region: bool,
}

/// A sample in the program's own code.
struct OwnSample {
    time_ns: u64,
    /// The innermost function that is the program's.
    node: u32,
    wall_ns: u64,
    is_serial: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Candidate<'a> {
    Function(&'a str),
    Region(RowId),
}

/// Which threads have a sample that stands for each of the shortest periods.
struct Slots {
    period_ns: u64,
    taken: Vec<(u64, u32)>,
}

impl Slots {
    fn new(samples: impl Iterator<Item = Sample>, period_ns: u64) -> Self {
        /// More than any recording has, and a bound for a damaged one.
        const MOST_PER_SAMPLE: u64 = 8;
        let slots = |it: Sample| {
            let (last, count) = (it.time_ns / period_ns, it.period_ns / period_ns);
            (0..count.min(MOST_PER_SAMPLE)).map(move |back| (last.saturating_sub(back), it.thread))
        };
        let mut taken = Vec::from_iter(samples.flat_map(slots));
        taken.sort_unstable();
        taken.dedup();
        Self { period_ns, taken }
    }

    fn near(&self, sample: &Sample, periods: u64) -> impl Iterator<Item = u32> {
        let slot = sample.time_ns / self.period_ns;
        let from = self.taken.partition_point(|it| it.0 < slot.saturating_sub(periods));
        self.taken[from..]
            .iter()
            .take_while(move |it| it.0 <= slot.saturating_add(periods))
            .map(|it| it.1)
    }
}

#[derive(Default)]
pub struct HostLog {
    pub tree: CallTree,
    pub samples: Vec<Sample>,
    /// In order of time, as the sweep meets them: each with its place in `samples`.
    pub moments: Vec<(u32, Moment)>,
    regions: Vec<(Span, RowId)>,
    own: Vec<OwnSample>,
}

impl HostLog {
    #[inline]
    pub fn note_region(&mut self, span: Span, row: RowId) {
        if self.regions.len() < MOST_REGIONS {
            self.regions.push((span, row));
        }
    }

    /// The innermost function of the program, unless a runtime or a kernel has the thread.
    fn own_node(&self, sample: &Sample, moment: &Moment, is_first: bool) -> Option<u32> {
        let has = |owner| self.tree.stack(sample.node).any(|it| it.owner == owner);
        let is_kernel =
            has(Owner::Device) || moment.has_hosted_kernel && (!is_first || has(Owner::Runtime));
        let mut places =
            std::iter::successors(sample.node, |&at| self.tree.nodes.get(at as usize)?.caller);
        let owner = |at: &u32| self.tree.nodes.get(*at as usize).map(|it| it.owner);
        places
            .find(|at| owner(at) != Some(Owner::System))
            .filter(|at| owner(at) == Some(Owner::Program) && !is_kernel)
    }

    /// Fills in the functions and stacks, and gives the time in host code that was I/O.
    pub fn profile(&mut self, first_thread: Option<u32>, into: &mut HostProfile) -> u64 {
        self.regions.sort_unstable();
        let Some(period_ns) = self.tree.period_ns else { return 0 };
        let all = Vec::from_iter(self.moments.iter().map(|&(at, moment)| {
            let sample = self.samples[at as usize];
            (sample, moment, self.own_node(&sample, &moment, Some(sample.thread) == first_thread))
        }));
        let running = all.iter().filter(|(sample, ..)| sample.state != ThreadState::Blocked);
        let computing =
            Slots::new(running.clone().filter(|it| it.2.is_some()).map(|it| it.0), period_ns);
        let running = Slots::new(running.map(|it| it.0), period_ns);

        let (mut by_node, mut stacks, mut io_ns) =
            (FxHashMap::<u32, FunctionStats>::default(), FxHashMap::default(), 0);
        for &(sample, moment, own) in &all {
            let (is_first, period_ns) = (Some(sample.thread) == first_thread, sample.period_ns);
            let is_blocked = sample.state == ThreadState::Blocked;
            // It only waits for the threads or the child that do the work. Without a stack, any thread may be that.
            let others = if own.is_some() { &computing } else { &running };
            if is_blocked
                && (others.near(&sample, 2).any(|it| it != sample.thread)
                    || self.calls_any(sample.node, WAITS))
            {
                continue;
            }
            if own.is_some() || is_first {
                // A wait for a device takes no time here, and only shows the way to its caller.
                let is_wait = own.is_none()
                    && (moment.is_device_busy
                        || moment.has_hosted_kernel
                        || sample.node.is_none() && moment.activity != Activity::HostCode);
                add(
                    stacks.entry((sample.node, sample.state)).or_default(),
                    if is_wait { 0 } else { period_ns },
                );
            }
            let is_in_runtime =
                own.is_none() && self.tree.stack(sample.node).any(|it| it.owner == Owner::Runtime);
            if is_blocked && moment.activity == Activity::HostCode && !is_in_runtime {
                io_ns += period_ns;
            }
            let Some(node) = own else { continue };
            let wall_ns = period_ns / computing.near(&sample, 0).count().max(1) as u64;
            let is_serial = sample.state == ThreadState::Running
                && !moment.has_parallel_region
                && !self.calls_any(sample.node, CHORES);
            let [computed, idle] = [!is_blocked, !moment.is_device_busy].map(u64::from);
            by_node.entry(node).or_default().merge(FunctionStats {
                self_ns: period_ns * computed,
                wall_ns: wall_ns * computed,
                io_ns: wall_ns * (1 - computed),
                idle_ns: wall_ns * idle,
                serial_ns: wall_ns * idle * u64::from(is_serial),
                ..FunctionStats::default()
            });
            self.own.push(OwnSample { time_ns: sample.time_ns, node, wall_ns, is_serial });
        }
        self.name_functions(by_node, into);
        self.name_stacks(stacks, into);
        io_ns
    }

    fn calls_any(&self, node: Option<u32>, parts: &str) -> bool {
        let called = self.tree.stack(node).take_while(|it| it.owner == Owner::System).last();
        called.is_some_and(|it| {
            !it.function().contains("::")
                && parts.split(' ').any(|part| it.function().contains(part))
        })
    }

    fn name_functions(&self, by_node: FxHashMap<u32, FunctionStats>, into: &mut HostProfile) {
        let line =
            |node: &CallNode, ns| Some(((node.location.file.clone()?, node.location.line?), ns));
        for (node, own) in by_node {
            let mut named = Vec::new();
            for node in self.tree.stack(Some(node)).filter(|it| it.owner == Owner::Program) {
                if named.contains(&node.function()) {
                    continue;
                }
                let mut stats =
                    if named.is_empty() { own.clone() } else { FunctionStats::default() };
                (stats.total_ns, stats.total_wall_ns) = (own.self_ns, own.wall_ns);
                stats.lines.extend(line(node, stats.self_ns + stats.io_ns));
                into.functions.entry(node.function().into()).or_default().merge(stats);
                named.push(node.function());
            }
        }
        for stats in into.functions.values_mut() {
            let mut lines = Vec::from_iter(std::mem::take(&mut stats.lines));
            lines.sort_by_key(|&(_, ns)| std::cmp::Reverse(ns));
            stats.lines.extend(lines.into_iter().take(LINES_KEPT));
        }
    }

    fn name_stacks(
        &self,
        by_node: FxHashMap<(Option<u32>, ThreadState), u64>,
        into: &mut HostProfile,
    ) {
        let mut stacks = BTreeMap::<Vec<&str>, u64>::new();
        for ((node, state), ns) in by_node {
            let mut names = self.tree.names(node);
            match state {
                ThreadState::Running if !names.is_empty() => {}
                ThreadState::Running => names.push("[unknown]"),
                ThreadState::InKernel => names.push("[operating system]"),
                ThreadState::Blocked => names.push("[blocked]"),
            }
            add(stacks.entry(names).or_default(), ns);
        }
        let least_ns = saturating_sum(stacks.values().copied()) / LEAST_STACK_DIVISOR;
        // A caller sorts before its callees, so it has their time by the time that it is looked at.
        while let Some((names, ns)) = stacks.pop_last() {
            match &names[..] {
                [callers @ .., _] if (1..least_ns).contains(&ns) && !callers.is_empty() => {
                    add(stacks.entry(callers.into()).or_default(), ns)
                }
                _ => _ = into.stacks.insert(names.into_iter().map(Into::into).collect(), ns),
            }
        }
    }

    fn own_within(&self, span: Span) -> impl Iterator<Item = (&str, &OwnSample)> {
        let from = &self.own[self.own.partition_point(|it| it.time_ns < span.start_ns)..];
        let within = from.iter().take_while(move |it| it.time_ns < span.end_ns);
        within.map(|it| (self.tree.nodes[it.node as usize].function(), it))
    }

    /// After `profile`.
    pub fn chief_function(&self, span: Span) -> Option<String> {
        let mut times = BTreeMap::<_, u64>::new();
        self.own_within(span)
            .for_each(|(name, it)| add(times.entry(name).or_default(), it.wall_ns));
        times.into_iter().max_by_key(|&(_, ns)| ns).map(|(name, _)| name.into())
    }
}

/// Data that comes from a device and returns to it, by the row of the upload.
pub struct Detours<'a> {
    log: &'a HostLog,
    rows: BTreeMap<RowId, (Tally, BTreeMap<Candidate<'a>, u64>)>,
}

impl<'a> Detours<'a> {
    pub fn new(log: &'a HostLog) -> Self {
        Self { log, rows: BTreeMap::new() }
    }

    /// The two copies took `copies_ns`, and the data was on the host during `away`.
    pub fn add(&mut self, upload: RowId, away: Span, copies_ns: u64) {
        let (copies, meanwhile) = self.rows.entry(upload).or_default();
        copies.merge(Tally { count: 2, total_ns: copies_ns });
        let regions = &self.log.regions
            [self.log.regions.partition_point(|it| it.0.start_ns < away.start_ns)..];
        let regions = regions.iter().take_while(|it| it.0.start_ns < away.end_ns);
        let regions = regions.map(|&(span, row)| (Candidate::Region(row), span.duration_ns()));
        let serial = self.log.own_within(away).filter(|(_, it)| it.is_serial);
        for (candidate, ns) in
            regions.chain(serial.map(|(name, it)| (Candidate::Function(name), it.wall_ns)))
        {
            add(meanwhile.entry(candidate).or_default(), ns);
        }
    }

    pub fn finish(self, operations: &Operations, into: &mut HostProfile) {
        for (copies, meanwhile) in self.rows.into_values() {
            let least_ns = saturating_sum(meanwhile.values().copied()) / 4 * DETOUR_QUARTERS;
            let name = match meanwhile.into_iter().find(|&(_, ns)| ns >= least_ns) {
                Some((Candidate::Function(name), _)) => name.into(),
                Some((Candidate::Region(row), _)) => operations[row].label(),
                None => continue,
            };
            into.detours.entry(name).or_default().merge(copies);
        }
    }
}
