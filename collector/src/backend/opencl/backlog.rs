//! The commands of one queue that may still be unrecorded.
//!
//! A runtime may end a wait before it has called the events' callbacks. If the process then died,
//! work that the program saw finish would be lost. So a wait that ends looks through this list.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Bounds what a wait costs. Only a queue that runs out of order has finished work past the first.
const MOST_UNFINISHED: usize = 16;
/// A queue that has no more than this in flight allocates nothing for a command.
const MOST_SPARES: usize = 2048;

pub trait Command {
    /// Whether it has finished. If so, it is in the ring when this returns.
    fn settle(&self) -> bool;
}

/// The lock is never held over a call to the runtime, and our callback never takes it.
pub struct Backlog<C>(Mutex<List<C>>);

/// Numbered in order, so that a thread keeps its place while others remove entries.
struct List<C> {
    added: u64,
    commands: VecDeque<(u64, Arc<C>)>,
    /// Recorded ones, oldest first. A callback may still hold one.
    spares: VecDeque<Arc<C>>,
}

impl<C> Default for Backlog<C> {
    fn default() -> Self {
        Self(Mutex::new(List { added: 0, commands: VecDeque::new(), spares: VecDeque::new() }))
    }
}

/// Only we hold it, so its callback has recorded it.
fn is_over<C>(command: &Arc<C>) -> bool {
    Arc::strong_count(command) == 1
}

impl<C> List<C> {
    fn remove(&mut self, index: usize) {
        let removed = self.commands.remove(index).map(|(_, command)| command);
        self.spares.extend(removed.filter(|_| self.spares.len() < MOST_SPARES));
    }

    fn store(&mut self, command: C) -> Arc<C> {
        if let Some(mut spare) = self.spares.pop_front()
            && let Some(room) = Arc::get_mut(&mut spare)
        {
            *room = command;
            return spare;
        }
        Arc::new(command)
    }
}

impl<C: Command> Backlog<C> {
    /// Gives the reference for its callback to hold.
    pub fn add(&self, command: C) -> Arc<C> {
        let list = &mut *self.lock();
        // For a program that never waits. Seldom, as it reads what the callbacks' thread is writing.
        if list.commands.len() == list.commands.capacity() {
            let List { commands, spares, .. } = list;
            commands.retain(|(_, command)| {
                let is_over = is_over(command);
                spares.extend((is_over && spares.len() < MOST_SPARES).then(|| command.clone()));
                !is_over
            });
            commands.reserve(commands.len());
        }
        let command = list.store(command);
        list.added += 1;
        list.commands.push_back((list.added, command.clone()));
        command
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

    fn after(&self, last: u64) -> Option<(u64, Arc<C>)> {
        let list = &mut *self.lock();
        let index = list.commands.partition_point(|&(number, _)| number <= last);
        while is_over(&list.commands.get(index)?.1) {
            list.remove(index);
        }
        list.commands.get(index).cloned()
    }

    fn remove(&self, settled: u64) {
        let list = &mut *self.lock();
        if let Ok(index) = list.commands.binary_search_by_key(&settled, |&(number, _)| number) {
            list.remove(index);
        }
    }

    fn lock(&self) -> MutexGuard<'_, List<C>> {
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

    fn add(backlog: &Backlog<Probe>, finished: bool) -> Arc<Probe> {
        backlog.add(Probe { finished, asked: AtomicUsize::new(0) })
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
    fn a_command_takes_the_room_of_one_that_no_callback_holds() {
        let backlog = Backlog::default();
        let held = add(&backlog, true);
        backlog.settle();
        let ended = Arc::as_ptr(&add(&backlog, true));
        assert_ne!(ended, Arc::as_ptr(&held));
        for _ in 0..100 {
            backlog.settle();
            let _takes_freed_memory = Arc::new([0usize; 2]);
            assert_eq!(Arc::as_ptr(&add(&backlog, true)), ended);
        }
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
