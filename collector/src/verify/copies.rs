//! Copies that reach the host, which are all that we can compare of some models.

use std::cell::RefCell;

use gpucollect_digest::log::{Buffer, Ending, Moment};

use super::log::{Step, array_at, is_reading, skip};
use super::memory::Memory;
use crate::local::per_thread;

per_thread! {
    /// The queue, address and size of each that has not been waited for.
    static UNDER_WAY: RefCell<Vec<(usize, usize, usize)>> = const { RefCell::new(Vec::new()) };
}

/// The data is on the host now.
#[cold]
pub fn arrived(address: usize, bytes: usize, name: Option<String>, on_device: bool) {
    let array = array_at(address, bytes as u64);
    let buffer = Buffer { array, bytes: bytes as u64, name, ..Buffer::default() };
    if let Some(step) = (bytes > 0).then(|| Step::begin(None, vec![buffer])).flatten() {
        step.take(0, Moment::After, Memory::Host(address));
        step.end(Ending { on_device, is_late: false });
    }
}

#[cold]
pub fn enqueued(queue: usize, address: usize, bytes: usize) {
    if !is_reading() {
        UNDER_WAY.here().borrow_mut().push((queue, address, bytes));
    }
}

/// This thread has waited for one queue, or else for all.
#[cold]
pub fn waited_for(queue: Option<usize>) {
    let is_done = |copy: &mut (usize, _, _)| queue.is_none_or(|queue| queue == copy.0);
    let done: Vec<_> = UNDER_WAY.here().borrow_mut().extract_if(.., is_done).collect();
    done.into_iter().for_each(|(_, address, bytes)| arrived(address, bytes, None, true));
}

/// The program may know that its copies have ended, and so change their data before we can tell.
#[cold]
pub fn lose_track() {
    if !UNDER_WAY.here().take().is_empty() {
        skip_asynchronous();
    }
}

#[cold]
pub fn skip_asynchronous() {
    skip("asynchronous copies whose end we could not see");
}
