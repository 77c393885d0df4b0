//! Chooses how often threads are sampled, and how often we look at the samples.
//!
//! A sample stops its thread for some microseconds, and with it all that wait at the next barrier.
//! A short period also makes each context switch set the processor's timer anew.

use std::time::Duration;

/// Not a divisor of the usual timers, with which the ticks would keep step.
pub const FINE_NS: u64 = 2_003_000;
pub const COARSE_NS: u64 = 5 * FINE_NS;
/// A program may be short, and would then have too few samples.
const YOUNG_NS: u64 = 1_000_000_000;
/// At this rate the timer costs about 1% in a virtual machine.
const MOST_SWITCHES_PER_MS: u64 = 4;
/// A change of the period reaches into every thread, so a burst of switches counts for this long.
const RESTLESS_NS: u64 = 200_000_000;
/// Only a look tells where a thread is blocked, but each takes a core from a program that uses all.
const QUICK_LOOKS: Duration = Duration::from_millis(20);
const SLOW_LOOKS: Duration = Duration::from_millis(100);
const QUICK_LOOKS_FOR_NS: u64 = 1_000_000_000;

#[derive(Default)]
pub struct Pace {
    stays_fine: bool,
    young_until_ns: u64,
    restless_until_ns: u64,
    quick_until_ns: u64,
    /// Since when, and how many.
    switches: (u64, u64),
}

impl Pace {
    pub fn new(now_ns: u64, stays_fine: bool) -> Self {
        let young_until_ns = now_ns + YOUNG_NS;
        Self { stays_fine, young_until_ns, switches: (now_ns, 0), ..Self::default() }
    }

    pub fn note_program(&mut self, now_ns: u64) {
        self.young_until_ns = now_ns + YOUNG_NS;
    }

    pub fn note_switch(&mut self) {
        self.switches.1 += 1;
    }

    /// Slow looks may miss a short block, and do find a long one.
    pub fn note_block(&mut self, now_ns: u64, blocked_ns: u64) {
        if (FINE_NS..2 * SLOW_LOOKS.as_nanos() as u64).contains(&blocked_ns) {
            self.quick_until_ns = now_ns + QUICK_LOOKS_FOR_NS;
        }
    }

    /// The period of the samples from now on, and the time until the next look.
    pub fn next(&mut self, now_ns: u64) -> (u64, Duration) {
        let (since_ns, switches) = self.switches;
        if now_ns - since_ns >= COARSE_NS {
            if switches * 1_000_000 > (now_ns - since_ns) * MOST_SWITCHES_PER_MS {
                self.restless_until_ns = now_ns + RESTLESS_NS;
            }
            self.switches = (now_ns, 0);
        }
        if self.stays_fine || (self.restless_until_ns..self.young_until_ns).contains(&now_ns) {
            return (FINE_NS, QUICK_LOOKS);
        }
        (COARSE_NS, if now_ns < self.quick_until_ns { QUICK_LOOKS } else { SLOW_LOOKS })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: u64 = 1_000_000;

    #[test]
    fn samples_are_fine_while_a_program_is_young_and_seldom_switches() {
        let mut pace = Pace::new(0, false);
        assert_eq!(pace.next(20 * MS), (FINE_NS, QUICK_LOOKS));
        (0..100).for_each(|_| pace.note_switch());
        assert_eq!(
            [40, 200, 260, 1001].map(|ms| pace.next(ms * MS).0),
            [COARSE_NS, COARSE_NS, FINE_NS, COARSE_NS]
        );
        pace.note_program(5000 * MS);
        assert_eq!([5900, 6001].map(|ms| pace.next(ms * MS).0), [FINE_NS, COARSE_NS]);
        assert_eq!(Pace::new(0, true).next(9000 * MS).0, FINE_NS);
    }

    #[test]
    fn only_blocks_that_slow_looks_would_miss_quicken_them() {
        for (blocked_ns, looks) in
            [(MS, SLOW_LOOKS), (30 * MS, QUICK_LOOKS), (900 * MS, SLOW_LOOKS)]
        {
            let mut pace = Pace::new(0, false);
            pace.note_block(2000 * MS, blocked_ns);
            assert_eq!([2100, 3100].map(|ms| pace.next(ms * MS).1), [looks, SLOW_LOOKS]);
        }
    }
}
