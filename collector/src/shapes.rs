//! Finds out which shapes of events recur, and defines them. See `gpucollect_format::shape`.
//!
//! Once a shape is known, threads only read here. A shape that finds no room is no loss: its events
//! are written whole.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::*};

use gpucollect_format::definition::{Definition, Shape};
use gpucollect_format::event::Shaped;
use gpucollect_format::shape::MOST_SHAPES;

use crate::ring::RingMemory;
use crate::{journal, stack};

const SLOT_BITS: u32 = 13;
const FREE: u64 = 0;
const TAKEN: u64 = 1;
/// The low bits of a candidate count its events, and it is defined when they are all set.
const COUNT: u64 = 15;

struct Slot {
    hash: AtomicU64,
    id: AtomicU32,
    /// The hash of a shape that is not defined yet.
    candidate: AtomicU64,
}

// SAFETY: all zeros is a free slot.
static SLOTS: [Slot; 1 << SLOT_BITS] = unsafe { std::mem::zeroed() };
static DEFINED: AtomicU32 = AtomicU32::new(0);

/// An event's start, end and correlation id: all that a repeat says.
pub type Moment = (u64, u64, Option<u64>);

/// A hash of the numbers from which a back end makes an event. It is quicker to get than the event's.
#[derive(Clone, Copy, Default)]
pub struct Key(u64);

/// `key!(a, b, …)` is a key of these numbers that is unlike those made elsewhere.
macro_rules! key {
    ($($number:expr),*) => {{
        use gpucollect_format::shape::factors;
        $crate::shapes::Key::from_hash(const { factors(concat!(file!(), line!()))[0] }
            $(.wrapping_add(($number as u64).wrapping_mul(const { factors(concat!(file!(), line!(), stringify!($number)))[0] })))*)
    }};
}
pub(crate) use key;

impl Key {
    #[inline(always)]
    pub const fn from_hash(hash: u64) -> Self {
        Self(hash)
    }

    #[inline(always)]
    pub fn and(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
    }

    #[inline(always)]
    pub fn in_thread(self, thread: u32) -> u64 {
        self.and(key!(thread)).0
    }
}

/// Has the tests fail on a key that leaves something out.
#[cfg(debug_assertions)]
pub fn checked<E: Shaped>(hash: u64, moment: Moment, event: E) -> impl Fn() -> E {
    static EVENT_HASHES: crate::table::Table<u64, u64> = crate::table::Table::new();
    assert_eq!(moment, (event.start_ns(), event.end_ns(), event.correlation()));
    if find(hash).is_some() {
        let own = event.shape_hash();
        assert_eq!(own, *EVENT_HASHES.get_or_insert_with(hash, || own), "two shapes have one key");
    }
    move || event
}

/// The top bits of a sum of products are the good ones.
#[inline(always)]
fn slots(hash: u64) -> [&'static Slot; 2] {
    let first = (hash >> (u64::BITS - SLOT_BITS)) as usize;
    [&SLOTS[first], &SLOTS[first ^ 1]]
}

#[inline(always)]
pub fn find(hash: u64) -> Option<u32> {
    let [first, second] = slots(hash);
    let id = |slot: &Slot| (slot.hash.load(Acquire) == hash).then(|| slot.id.load(Relaxed));
    id(first).or_else(|| id(second))
}

/// Counts an event that is being written whole.
#[inline(always)]
pub fn note(event: &impl Shaped, hash: u64, memory: &RingMemory) {
    let [first, second] = slots(hash);
    let slot = if first.hash.load(Relaxed) == FREE { first } else { second };
    if slot.hash.load(Relaxed) != FREE || DEFINED.load(Relaxed) >= MOST_SHAPES {
        return;
    }
    let candidate = slot.candidate.load(Relaxed);
    if candidate & !COUNT != hash & !COUNT {
        // Only now and then, by the dice of the clock, or two shapes could undo each other forever.
        if candidate == FREE || event.start_ns().is_multiple_of(COUNT + 2) {
            slot.candidate.store(hash & !COUNT, Relaxed);
        }
    } else if candidate & COUNT < COUNT {
        slot.candidate.store(candidate + 1, Relaxed);
    } else if memory.has_room_for_shapes() {
        define(slot, event, hash);
    }
}

/// The definition is in the ring before any repeat can be, so a kill loses none of them.
#[cold]
fn define(slot: &Slot, event: &impl Shaped, hash: u64) {
    if slot.hash.compare_exchange(FREE, TAKEN, Relaxed, Relaxed).is_ok()
        && let id @ ..MOST_SHAPES = DEFINED.fetch_add(1, Relaxed)
    {
        stack::with_room(|| {
            journal::add(Definition::Shape(Shape::from_event(id, (*event).into())))
        });
        slot.id.store(id, Relaxed);
        slot.hash.store(hash, Release);
    }
}
