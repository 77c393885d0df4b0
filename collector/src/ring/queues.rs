//! A chunk goes round: free → leased by a thread → full → written → free.

use std::sync::atomic::Ordering::Relaxed;

use gpucollect_format::block::Piece;
use gpucollect_format::event::{Encode, records};

use super::chunk::{Chunk, Full, Lease};
use super::free_list::{FreeList, Mapping};
use super::primitives::{AtomicU64, AtomicUsize, Queue};

/// Each queue has room for every chunk, so no push fails.
pub struct Ring {
    /// What outlives the process. Its limit is this process's share of shared memory.
    pub(super) shared: FreeList,
    /// Takes the backlog beyond that.
    private: FreeList,
    chunk_count: usize,
    counts: Counts,
    /// Part-filled, by threads that have ended or that only borrow.
    returned: Queue<Lease>,
    full: Queue<Full>,
    holders: AtomicUsize,
    last_number: AtomicU64,
}

/// What recovery reads of the events that it cannot have.
pub struct Counts {
    pub dropped: &'static AtomicU64,
    /// The events in private chunks that are not saved yet. `None` if nothing outlives the process.
    pub spilled: Option<&'static AtomicU64>,
}

impl Ring {
    /// It uses as many chunks as `private` has, from both together.
    ///
    /// # Safety
    /// The chunks are free, and belong to no other ring.
    pub unsafe fn new(
        shared: Mapping,
        private: Mapping,
        counts: Counts,
    ) -> (&'static Self, Reader) {
        let all = shared.chunks.len() + private.chunks.len();
        let ring = Box::leak(Box::new(Self {
            shared: FreeList::new(shared),
            private: FreeList::new(private),
            chunk_count: private.chunks.len(),
            counts,
            returned: Queue::new(all),
            full: Queue::new(all),
            holders: AtomicUsize::new(0),
            last_number: AtomicU64::new(0),
        }));
        (ring, Reader { ring, unsaved: Vec::new() })
    }

    /// Counts a dropped event when the ring is full.
    #[cold]
    pub fn lease(&self) -> Option<Lease> {
        let room = || self.chunk_count.saturating_sub(self.shared.backed());
        let lease = self.returned.pop().or_else(|| {
            let chunk =
                (self.shared.take(self.chunk_count)).or_else(|| self.private.take(room()))?;
            // SAFETY: a free list hands a free chunk to one taker only.
            Some(unsafe { chunk.lease(self.last_number.fetch_add(1, Relaxed) + 1) })
        });
        if lease.is_none() {
            self.count_dropped(1);
        }
        lease
    }

    /// Returns the lease, unless the event has filled its chunk.
    #[inline(always)]
    pub fn append(&self, lease: Lease, event: &impl Encode) -> Option<Lease> {
        if let Some(spilled) = self.spilled(lease.chunk()) {
            spilled.fetch_add(1, Relaxed);
        }
        lease.append(event).map_err(|full| self.hand_to_writer(full)).ok()
    }

    pub fn give_back(&self, lease: Lease) {
        let _ = self.returned.push(lease);
    }

    /// Whether one more thread may hold a chunk between its events. Half of them must circulate,
    /// however many threads there are.
    pub fn admit_holder(&self) -> bool {
        let chunks =
            if self.counts.spilled.is_some() { self.shared.limit() } else { self.chunk_count };
        let one_more = |holders| (holders < chunks / 2).then_some(holders + 1);
        self.holders.fetch_update(Relaxed, Relaxed, one_more).is_ok()
    }

    pub fn release_holder(&self) {
        self.holders.fetch_sub(1, Relaxed);
    }

    pub fn count_dropped(&self, events: u64) {
        self.counts.dropped.fetch_add(events, Relaxed);
    }

    pub fn dropped(&self) -> u64 {
        self.counts.dropped.load(Relaxed)
    }

    pub fn chunk_count(&self) -> usize {
        self.chunk_count
    }

    pub fn shared_chunks(&self) -> usize {
        self.shared.backed()
    }

    pub fn shared_limit(&self) -> usize {
        self.shared.limit()
    }

    /// How many chunks have ever been leased.
    pub fn leases(&self) -> u64 {
        self.last_number.load(Relaxed)
    }

    #[inline(always)]
    fn spilled(&self, chunk: &Chunk) -> Option<&AtomicU64> {
        self.counts.spilled.filter(|_| self.private.has(chunk))
    }

    fn note_saved(&self, chunk: &Chunk, events: &[u8]) {
        if let Some(spilled) = self.spilled(chunk) {
            spilled.fetch_sub(records(events, 0).count() as u64, Relaxed);
        }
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
        let chunks = || self.unsaved.iter().map(Full::chunk);
        save(&chunks().filter_map(|chunk| self.rest_of(chunk)).collect::<Vec<_>>())?;
        for chunk in chunks() {
            self.rest_of(chunk).inspect(|(_, events)| self.ring.note_saved(chunk, events));
        }
        let count = self.unsaved.len();
        for chunk in self.unsaved.drain(..).map(Full::free) {
            let Ring { shared, private, .. } = self.ring;
            if shared.has(chunk) { shared } else { private }.put(chunk);
        }
        Ok(count)
    }

    /// Offers every event not yet saved, also from chunks that threads are still appending to.
    pub fn drain_all<E>(
        &mut self,
        save: impl FnOnce(&[(Piece, &[u8])]) -> Result<(), E>,
    ) -> Result<(), E> {
        let chunks = self.ring.shared.readable().chain(self.ring.private.readable());
        let mut rests: Vec<_> =
            chunks.filter_map(|chunk| Some((self.rest_of(chunk)?, chunk))).collect();
        rests.sort_unstable_by_key(|((piece, _), _)| piece.chunk);
        save(&rests.iter().map(|&(rest, _)| rest).collect::<Vec<_>>())?;
        for ((piece, events), chunk) in rests {
            chunk.note_saved_up_to(piece.after(events));
            self.ring.note_saved(chunk, events);
        }
        Ok(())
    }

    /// Gives back the memory of free chunks, until each free list has at most `chunks` or its limit.
    pub fn shrink_to(&mut self, chunks: usize) {
        for free_list in [&self.ring.shared, &self.ring.private] {
            free_list.shrink_to(chunks.min(free_list.limit()));
        }
    }

    fn rest_of<'a>(&'a self, chunk: &'a Chunk) -> Option<(Piece, &'a [u8])> {
        let piece = chunk.unsaved()?;
        // SAFETY: only `drain_full` frees chunks, and it cannot run while `self` is borrowed.
        let events = &unsafe { chunk.committed() }[piece.offset as usize..];
        (!events.is_empty()).then_some((piece, events))
    }
}
