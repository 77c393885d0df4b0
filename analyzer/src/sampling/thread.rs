//! Turns a thread's ticks and context switches into samples that each stand for one period of its life.
//!
//! Only ticks in user code are reported. The time between them that is not accounted for was spent
//! blocked, queueing for a core, or in the kernel.

use gpucollect_format::definition::ThreadState;

use super::pace::{COARSE_NS, FINE_NS};

/// A call stack, as a node of the process's tree.
pub type Stack = Option<u32>;

#[derive(Clone, Copy)]
pub struct Tick {
    pub time_ns: u64,
    /// How much of its thread's time it stands for.
    pub period_ns: u64,
    pub stack: Stack,
    pub state: ThreadState,
    /// For a tick in the kernel, the stack of the last one before it. It is somewhere below both.
    pub earlier: Stack,
}

#[derive(Default)]
pub struct Thread {
    /// When it was last seen in user code, and where.
    last: (u64, Stack),
    /// That sample was one of the coarse ones.
    was_coarse: bool,
    /// When it left its core, and whether to block.
    away: Option<(u64, bool)>,
    /// Since `last`.
    blocked_ns: u64,
    queued_ns: u64,
    /// The parts of a period that are not yet a sample: blocked, queued and in the kernel.
    owed_ns: [i64; 3],
    /// Where it is blocked, once we have looked.
    pub blocked_in: Option<Stack>,
}

/// How many periods are now full.
fn periods(owed_ns: &mut i64, more_ns: i64, period_ns: u64) -> u64 {
    *owed_ns = (*owed_ns + more_ns).max(-(period_ns as i64));
    let count = (*owed_ns).max(0) as u64 / period_ns;
    *owed_ns -= (count * period_ns) as i64;
    count
}

/// The middles of so many equal parts of a time.
fn spread(start_ns: u64, end_ns: u64, count: u64) -> impl Iterator<Item = u64> {
    let part_ns = end_ns.saturating_sub(start_ns) / count.max(1);
    (0..count).map(move |at| start_ns + at * part_ns + part_ns / 2)
}

impl Thread {
    pub fn new(now_ns: u64) -> Self {
        Self { last: (now_ns, None), ..Self::default() }
    }

    pub fn leave(&mut self, now_ns: u64, blocks: bool) {
        (self.away, self.blocked_in) = (Some((now_ns, blocks)), None);
    }

    pub fn is_blocked(&self) -> bool {
        matches!(self.away, Some((_, true)))
    }

    pub fn blocked_for_ns(&self, now_ns: u64) -> u64 {
        self.away
            .filter(|&(_, blocks)| blocks)
            .map_or(0, |(since_ns, _)| now_ns.saturating_sub(since_ns))
    }

    /// Gives the ticks of the time that it was blocked.
    pub fn resume(&mut self, now_ns: u64, period_ns: u64) -> impl Iterator<Item = Tick> + use<> {
        let (since_ns, was_blocked) = self.away.take().unwrap_or((now_ns, false));
        let away_ns = now_ns.saturating_sub(since_ns);
        *if was_blocked { &mut self.blocked_ns } else { &mut self.queued_ns } += away_ns;
        let count =
            if was_blocked { periods(&mut self.owed_ns[0], away_ns as i64, period_ns) } else { 0 };
        let stack = self.blocked_in.take().flatten();
        spread(since_ns, now_ns, count).map(move |time_ns| Tick {
            time_ns,
            period_ns,
            stack,
            state: ThreadState::Blocked,
            earlier: None,
        })
    }

    /// `is_io` says whether so long a time in the kernel went into reading and writing.
    pub fn sample(
        &mut self,
        now_ns: u64,
        period_ns: u64,
        stack: Stack,
        is_io: impl FnOnce(u64) -> bool,
    ) -> impl Iterator<Item = Tick> + 'static {
        let (since_ns, earlier) = std::mem::replace(&mut self.last, (now_ns, stack));
        let [blocked_ns, queued_ns] =
            [&mut self.blocked_ns, &mut self.queued_ns].map(std::mem::take);
        self.away = None;
        let ran_ns = now_ns.saturating_sub(since_ns + blocked_ns + queued_ns);
        let queued = periods(&mut self.owed_ns[1], queued_ns as i64, period_ns);
        let is_coarse = period_ns == COARSE_NS;
        // The two kinds of ticks are out of step, so across a change up to one of each may lie between.
        let unseen_ns = match std::mem::replace(&mut self.was_coarse, is_coarse) == is_coarse {
            true => ran_ns as i64 - period_ns as i64,
            false => ran_ns.saturating_sub(FINE_NS + COARSE_NS) as i64,
        };
        let unseen = periods(&mut self.owed_ns[2], unseen_ns, period_ns);
        let state = if unseen > 0 && is_io(unseen * period_ns) {
            ThreadState::Blocked
        } else {
            ThreadState::InKernel
        };
        let running = move |time_ns| Tick {
            time_ns,
            period_ns,
            stack,
            state: ThreadState::Running,
            earlier: None,
        };
        let between =
            spread(since_ns, now_ns, unseen + queued).zip(0..).map(move |(time_ns, at)| {
                if at < unseen {
                    Tick { time_ns, period_ns, stack, state, earlier }
                } else {
                    running(time_ns)
                }
            });
        between.chain([running(now_ns)])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_period_of_a_life_gets_one_tick_of_the_right_state() {
        let (mut thread, mut ticks) = (Thread::new(0), Vec::new());
        let at = |periods: u64| periods * FINE_NS;
        ticks.extend(thread.sample(at(1), FINE_NS, Some(1), |_| false));
        thread.leave(at(1), true);
        ticks.extend(thread.resume(at(11), FINE_NS));
        thread.leave(at(11), false);
        ticks.extend(thread.resume(at(16), FINE_NS));
        ticks.extend(thread.sample(at(20), FINE_NS, Some(2), |_| false));
        let count = |state| ticks.iter().filter(|tick| tick.state == state).count();
        assert_eq!(
            [ThreadState::Running, ThreadState::InKernel, ThreadState::Blocked].map(count),
            [7, 3, 10]
        );
    }

    #[test]
    fn a_change_of_period_invents_no_time_in_the_kernel() {
        let mut thread = Thread::new(0);
        let samples = [(1, FINE_NS), (4, COARSE_NS), (9, COARSE_NS), (14, FINE_NS), (15, FINE_NS)];
        for (at, period_ns) in samples {
            let ticks = thread.sample(at * FINE_NS, period_ns, None, |_| false);
            let ticks = Vec::from_iter(ticks.map(|tick| (tick.state, tick.period_ns)));
            assert_eq!(ticks, [(ThreadState::Running, period_ns)]);
        }
    }
}
