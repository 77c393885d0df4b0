//! The commands of one queue that may still be unrecorded.
//!
//! A runtime may end a wait before it has called the events' callbacks. If the process then died,
//! work that the program saw finish would be lost. So a wait that ends looks through this list.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

/// Bounds what a wait costs. Only a queue that runs out of order has finished work past the first.
const MOST_UNFINISHED: usize = 16;

pub trait Command: Send + Sync {
    /// Whether it has finished. If so, it is in the ring when this returns.
    fn settle(&self) -> bool;
}

/// The lock is never held over a call to the runtime, and our callback never takes it.
#[derive(Default)]
pub struct Backlog(Mutex<List>);

/// Numbered in order, so that a thread keeps its place while others remove entries.
#[derive(Default)]
struct List {
    added: u64,
    commands: VecDeque<(u64, Weak<dyn Command>)>,
}

impl Backlog {
    /// The list does not keep `command` alive.
    pub fn add(&self, command: &Arc<impl Command + 'static>) {
        let List { added, commands } = &mut *self.lock();
        // For a program that never waits.
        if commands.len() == commands.capacity() {
            commands.retain(|(_, command)| command.strong_count() > 0);
            commands.reserve(commands.len());
        }
        *added += 1;
        commands.push_back((*added, Arc::downgrade(command) as Weak<_>));
    }

    /// Records those that have finished, oldest first.
    pub fn settle(&self) {
        let (mut last, mut unfinished) = (0, 0);
        while unfinished < MOST_UNFINISHED
            && let Some((number, command)) = self.after(last)
        {
            last = number;
            if command.settle() {
                self.remove(number);
            } else {
                unfinished += 1;
            }
        }
    }

    fn after(&self, last: u64) -> Option<(u64, Arc<dyn Command>)> {
        let commands = &mut self.lock().commands;
        let index = commands.partition_point(|&(number, _)| number <= last);
        loop {
            let (number, command) = commands.get(index)?;
            match command.upgrade() {
                Some(command) => return Some((*number, command)),
                None => commands.remove(index),
            };
        }
    }

    fn remove(&self, settled: u64) {
        let commands = &mut self.lock().commands;
        if let Ok(index) = commands.binary_search_by_key(&settled, |&(number, _)| number) {
            commands.remove(index);
        }
    }

    fn lock(&self) -> MutexGuard<'_, List> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use super::*;

    struct Probe {
        finished: bool,
        asked: AtomicUsize,
    }

    impl Command for Probe {
        fn settle(&self) -> bool {
            self.asked.fetch_add(1, Relaxed);
            self.finished
        }
    }

    fn add(backlog: &Backlog, finished: bool) -> Arc<Probe> {
        let probe = Arc::new(Probe { finished, asked: AtomicUsize::new(0) });
        backlog.add(&probe);
        probe
    }

    #[test]
    fn a_wait_settles_each_finished_command_once_and_asks_few_others() {
        let backlog = Backlog::default();
        let stuck = add(&backlog, false);
        let finished: Vec<_> = (0..100).map(|_| add(&backlog, true)).collect();
        let queued: Vec<_> = (0..100).map(|_| add(&backlog, false)).collect();
        backlog.settle();
        backlog.settle();
        assert_eq!(stuck.asked.load(Relaxed), 2);
        assert!(finished.iter().all(|probe| probe.asked.load(Relaxed) == 1));
        let asked = queued.iter().filter(|probe| probe.asked.load(Relaxed) > 0);
        assert_eq!(asked.count(), MOST_UNFINISHED - 1);
    }

    #[test]
    fn the_list_stays_short_behind_a_stuck_command_with_no_wait() {
        let backlog = Backlog::default();
        let stuck = add(&backlog, false);
        (0..10_000).for_each(|_| drop(add(&backlog, true)));
        assert!(backlog.lock().commands.capacity() < 16);
        backlog.settle();
        assert_eq!((stuck.asked.load(Relaxed), backlog.lock().commands.len()), (1, 1));
    }
}
