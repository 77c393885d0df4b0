//! A chunk goes round: free → leased by a thread → full → written → free.

use std::sync::atomic::Ordering::Relaxed;

use gpucollect_format::block::Piece;
use gpucollect_format::event::Encode;

use super::chunk::{Chunk, Full, Lease};
use super::primitives::{AtomicU64, AtomicUsize, Queue};

/// Each queue has room for every chunk, so no push fails.
pub struct Ring {
    chunks: &'static [Chunk],
    dropped: &'static AtomicU64,
    /// Taken before untouched chunks, so that resident memory is only the largest backlog.
    free: Queue<&'static Chunk>,
    /// Part-filled by threads that have ended, or else short-lived threads would use up the ring.
    returned: Queue<Lease>,
    full: Queue<Full>,
    touched: AtomicUsize,
    last_number: AtomicU64,
}

impl Ring {
    /// # Safety
    /// The chunks are free, and belong to no other ring.
    pub unsafe fn new(
        chunks: &'static [Chunk],
        dropped: &'static AtomicU64,
    ) -> (&'static Self, Reader) {
        let count = chunks.len();
        let ring = Box::leak(Box::new(Self {
            chunks,
            dropped,
            free: Queue::new(count),
            returned: Queue::new(count),
            full: Queue::new(count),
            touched: AtomicUsize::new(0),
            last_number: AtomicU64::new(0),
        }));
        (ring, Reader { ring, unsaved: Vec::new() })
    }

    /// Appends to the caller's chunk, or drops the event and counts it when the ring is full.
    #[inline(always)]
    pub fn append(&self, lease: Option<Lease>, event: &impl Encode) -> Option<Lease> {
        let lease = lease.or_else(|| self.lease_or_count_drop())?;
        lease.append(event).map_err(|full| self.hand_to_writer(full)).ok()
    }

    pub fn give_back(&self, lease: Lease) {
        let _ = self.returned.push(lease);
    }

    pub fn count_dropped(&self, events: u64) {
        self.dropped.fetch_add(events, Relaxed);
    }

    pub fn dropped(&self) -> u64 {
        self.dropped.load(Relaxed)
    }

    pub fn chunk_count(&self) -> usize {
        self.chunks.len()
    }

    #[cold]
    fn lease_or_count_drop(&self) -> Option<Lease> {
        let lease = self.returned.pop().or_else(|| {
            let chunk = self.free.pop().or_else(|| self.untouched())?;
            // SAFETY: the queue and the counter each hand a free chunk to one taker only.
            Some(unsafe { chunk.lease(self.last_number.fetch_add(1, Relaxed) + 1) })
        });
        if lease.is_none() {
            self.count_dropped(1);
        }
        lease
    }

    fn untouched(&self) -> Option<&'static Chunk> {
        let next = |touched| (touched < self.chunks.len()).then_some(touched + 1);
        Some(&self.chunks[self.touched.fetch_update(Relaxed, Relaxed, next).ok()?])
    }

    #[cold]
    fn hand_to_writer(&self, full: Full) {
        let _ = self.full.push(full);
    }
}

/// The one consumer of a ring. It frees nothing until its caller has saved it.
pub struct Reader {
    ring: &'static Ring,
    unsaved: Vec<Full>,
}

impl Reader {
    /// Offers up to `limit` full chunks, the same ones again if `save` failed. Returns how many.
    pub fn drain_full<E>(
        &mut self,
        limit: usize,
        save: impl FnOnce(&[(Piece, &[u8])]) -> Result<(), E>,
    ) -> Result<usize, E> {
        let room = limit.saturating_sub(self.unsaved.len());
        self.unsaved.extend(std::iter::from_fn(|| self.ring.full.pop()).take(room));
        let pieces: Vec<_> =
            self.unsaved.iter().filter_map(|full| self.rest_of(full.chunk())).collect();
        save(&pieces)?;
        let count = self.unsaved.len();
        for full in self.unsaved.drain(..) {
            let _ = self.ring.free.push(full.free());
        }
        Ok(count)
    }

    /// Offers every event not yet saved, also from chunks that threads are still appending to.
    pub fn drain_all<E>(
        &mut self,
        save: impl FnOnce(&[(Piece, &[u8])]) -> Result<(), E>,
    ) -> Result<(), E> {
        let touched = &self.ring.chunks[..self.ring.touched.load(Relaxed)];
        let mut rests: Vec<_> =
            touched.iter().filter_map(|chunk| Some((self.rest_of(chunk)?, chunk))).collect();
        rests.sort_unstable_by_key(|((piece, _), _)| piece.chunk);
        save(&rests.iter().map(|&(rest, _)| rest).collect::<Vec<_>>())?;
        for ((piece, events), chunk) in rests {
            chunk.note_saved_up_to(piece.after(events));
        }
        Ok(())
    }

    fn rest_of<'a>(&'a self, chunk: &'a Chunk) -> Option<(Piece, &'a [u8])> {
        let piece = chunk.unsaved()?;
        // SAFETY: only `drain_full` frees chunks, and it cannot run while `self` is borrowed.
        let events = &unsafe { chunk.committed() }[piece.offset as usize..];
        (!events.is_empty()).then_some((piece, events))
    }
}
