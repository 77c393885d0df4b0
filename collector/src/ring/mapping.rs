//! The ring's memory: shared, so that it outlives a killed process, or private where that fails.

use std::ffi::CString;
use std::fs::OpenOptions;
use std::io;
use std::mem::{MaybeUninit, offset_of};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::*;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::Duration;

use crossbeam::utils::CachePadded;
use gpucollect_format::definition::{Definition, Kept};
use gpucollect_format::ring::*;
use gpucollect_format::ring_files;

use super::chunk::Chunk;
use super::free_list::Mapping;
use super::queues::Counts;
use super::tallies::{self, Slot, Tallies};
use super::{Reader, Ring};
use crate::{elf, flag, guard, identity};

/// With less, a ring in shared memory would hold next to nothing.
const LEAST_SHARE: usize = 3 * CHUNK_BYTES;
const TALLY_AREA_BYTES: usize = tallies::SLOTS * TALLY_BYTES;
const SMALLEST_PAGE: usize = 4096;

static SHARED_BASE: AtomicUsize = AtomicUsize::new(0);
static SHARED_BYTES: AtomicUsize = AtomicUsize::new(0);

const _: () = assert!(
    size_of::<Chunk>() == CHUNK_BYTES
        && size_of::<Slot>() == TALLY_BYTES
        && offset_of!(Chunk, committed) == CHUNK_COMMITTED_AT
        && offset_of!(Chunk, saved) == CHUNK_SAVED_AT
        && offset_of!(Chunk, discard) == CHUNK_DISCARD_AT
        && offset_of!(Chunk, events) == CHUNK_HEADER_BYTES
);

/// Mapped for the rest of the process, since threads may record until its last instruction.
pub struct RingMemory {
    base: usize,
    definition_bytes: usize,
    definitions_used: CachePadded<AtomicU64>,
    pub tallies: Tallies,
    /// The same number of each, unless there is no file.
    shared_chunks: &'static [Chunk],
    private_chunks: &'static [Chunk],
    share_bytes: AtomicUsize,
    file: Option<PathBuf>,
    has_company: bool,
}

impl RingMemory {
    pub fn shared(bytes: usize, trace_id: u64, trace: &Path) -> io::Result<Self> {
        let rings = ring_count();
        let share_bytes = allowed_bytes(rings)?;
        if share_bytes < LEAST_SHARE {
            return Err(io::Error::other("the rings of a host take only an eighth of it"));
        }
        let path = path(identity::user(), trace_id);
        let memory = guard::without_signals(|| map_shared(&path, bytes + TALLY_AREA_BYTES))
            .and_then(|base| Self::lay_out(base, bytes, trace_id, trace, Some(path.clone())))
            .inspect_err(|_| drop(std::fs::remove_file(&path)))?;
        memory.share_bytes.store(share_bytes, Relaxed);
        Ok(Self { has_company: rings > 0, ..memory })
    }

    pub fn private(bytes: usize) -> io::Result<Self> {
        Self::lay_out(map_private(bytes + TALLY_AREA_BYTES)?, bytes, 0, Path::new(""), None)
    }

    /// A forked child starts its own ring, and must not keep the lock of its parent's alive. With
    /// `MADV_DONTFORK` Valgrind would take the mapping to be there, and fault on every word of it.
    pub fn unmap_parents() {
        if let base @ 1.. = SHARED_BASE.swap(0, SeqCst) {
            // SAFETY: the child has forgotten the session, which alone leads to the mapping.
            unsafe { libc::munmap(base as *mut _, SHARED_BYTES.load(SeqCst)) };
        }
    }

    fn lay_out(
        base: usize,
        bytes: usize,
        trace_id: u64,
        trace: &Path,
        file: Option<PathBuf>,
    ) -> io::Result<Self> {
        let (definition_bytes, chunk_bytes) = (bytes / 8 - HEADER_BYTES, bytes / 8 * 7);
        let first_tally = base + HEADER_BYTES + definition_bytes;
        // SAFETY: the mappings are aligned, never unmapped, and all zeros, which is a free chunk.
        let chunks_at = |start: usize| unsafe {
            std::slice::from_raw_parts(start as *const Chunk, chunk_bytes / CHUNK_BYTES)
        };
        let own = chunks_at(first_tally + TALLY_AREA_BYTES);
        let (shared_chunks, private_chunks) = match file {
            Some(_) => (own, chunks_at(map_private(chunk_bytes)?)),
            None => (&[][..], own),
        };
        if !back(base, HEADER_BYTES) {
            return Err(io::ErrorKind::StorageFull.into());
        }
        // SAFETY: as above, and all zeros is an unused slot.
        let slots = unsafe { std::slice::from_raw_parts(first_tally as *const _, tallies::SLOTS) };
        let memory = Self {
            base,
            definition_bytes,
            definitions_used: <_>::default(),
            tallies: Tallies::new(slots, back_value),
            shared_chunks,
            private_chunks,
            share_bytes: AtomicUsize::new(0),
            file,
            has_company: true,
        };
        let trace = trace.as_os_str().as_bytes();
        if TRACE_PATH_AT + trace.len() < HEADER_BYTES {
            // SAFETY: it fits the header, as just checked, and no other thread has the ring yet.
            unsafe { memory.copy_to(TRACE_PATH_AT, trace) };
        }
        memory.word(TRACE_ID_AT).store(trace_id, Relaxed);
        memory.word(DEFINITION_BYTES_AT).store(definition_bytes as u64, Relaxed);
        memory.word(TALLY_AREA_BYTES_AT).store(TALLY_AREA_BYTES as u64, Relaxed);
        memory.word(0).store(u64::from_le_bytes(*MAGIC), Release);
        Ok(memory)
    }

    pub fn into_ring(self) -> (&'static Self, &'static Ring, Reader) {
        let memory = &*Box::leak(Box::new(self));
        let shared = Mapping {
            chunks: memory.shared_chunks,
            back: back_value,
            release: |chunk| release(chunk, libc::MADV_REMOVE),
        };
        let private = Mapping {
            chunks: memory.private_chunks,
            back: |_| true,
            release: |chunk| release(chunk, libc::MADV_DONTNEED),
        };
        let spilled = memory.file.as_ref().map(|_| memory.word(SPILLED_AT));
        let counts = Counts { dropped: memory.word(DROPPED_AT), spilled };
        // SAFETY: the chunks are as they were mapped, and this takes the ring, so it runs once.
        let (ring, reader) = unsafe { Ring::new(shared, private, counts) };
        memory.apply_share(ring);
        (memory, ring, reader)
    }

    /// Whether the host may have had other rings when this one was made.
    pub fn has_company(&self) -> bool {
        self.has_company
    }

    /// Other processes come and go. It lists a folder, so it is for the writer.
    pub fn review_share(&self, ring: &Ring) {
        if self.file.is_some()
            && let Ok(bytes) = allowed_bytes(ring_count())
        {
            self.share_bytes.store(bytes.max(LEAST_SHARE), Relaxed);
            self.apply_share(ring);
        }
    }

    /// Three quarters are for events, and the rest for definitions.
    fn apply_share(&self, ring: &Ring) {
        ring.shared.set_limit(self.share_bytes.load(Relaxed) / 4 * 3 / CHUNK_BYTES);
    }

    /// From now on, a trace that is missing was removed on purpose.
    pub fn note_file(&self) {
        self.word(HAS_FILE_AT).store(1, Relaxed);
    }

    /// Before the write that counts these events of the chunk with this number.
    pub fn note_discard(&self, ring: &Ring, number: u64, discard: Discard) {
        if let Some(chunk) =
            ring.shared.readable().find(|chunk| chunk.number.load(Relaxed) == number)
        {
            chunk.discard.store(discard.to_word(), SeqCst);
        }
    }

    /// After the write.
    pub fn note_cap(&self, kept: Kept) {
        self.word(UNTIL_NS_AT).store(kept.until_ns.unwrap_or_default(), SeqCst);
        self.word(DISCARDED_AT).store(kept.discarded, SeqCst);
    }

    fn room_for_definitions(&self) -> usize {
        self.definition_bytes.min(self.share_bytes.load(Relaxed) / 4)
    }

    /// Recovery cannot do without a shape, but events can. So shapes leave half the room to names.
    pub fn has_room_for_shapes(&self) -> bool {
        self.file.is_none()
            || (self.definitions_used.load(Relaxed) as usize) < self.room_for_definitions() / 2
    }

    /// Keeps a definition for recovery. Past the area's end only the writer saves it, a tick later.
    pub fn keep_definition(&self, definition: &Definition) {
        // They would take the room of the names that events need.
        if matches!(
            definition,
            Definition::Stack(_) | Definition::Variables(_) | Definition::Footprint(_)
        ) {
            return;
        }
        let mut record = Vec::new();
        definition.encode(&mut record);
        let slot_bytes = slot_bytes(record.len()) as u64;
        let room = self.room_for_definitions();
        let reserve = |used| Some(used + slot_bytes).filter(|&end| end <= room as u64);
        let Ok(used) = self.definitions_used.fetch_update(Relaxed, Relaxed, reserve) else {
            return;
        };
        let slot = HEADER_BYTES + used as usize;
        if !back(self.base + slot, slot_bytes as usize) {
            return;
        }
        // The length goes first, so that recovery can step over a slot that was never finished.
        self.word(slot).store(record.len() as u64, SeqCst);
        // SAFETY: the slot is inside the area, and reserved for this call alone.
        unsafe { self.copy_to(slot + SLOT_HEADER_BYTES, &record) };
        self.word(slot).fetch_or(1 << 32, Release);
    }

    /// Once everything is in the trace, there is nothing to recover.
    pub fn unlink(&self) {
        if let Some(file) = &self.file {
            let _ = std::fs::remove_file(file);
        }
    }

    fn word(&self, offset: usize) -> &AtomicU64 {
        assert!(offset.is_multiple_of(8) && offset < HEADER_BYTES + self.definition_bytes);
        // SAFETY: aligned and inside the mapping, as just checked, and only used atomically.
        unsafe { AtomicU64::from_ptr((self.base + offset) as *mut u64) }
    }

    /// # Safety
    /// The range is inside the mapping, and no other thread uses it.
    unsafe fn copy_to(&self, offset: usize, bytes: &[u8]) {
        // SAFETY: the caller's promise.
        unsafe { bytes.as_ptr().copy_to((self.base + offset) as *mut u8, bytes.len()) };
    }
}

fn map_shared(path: &Path, bytes: usize) -> io::Result<usize> {
    let file = OpenOptions::new().read(true).write(true).create_new(true).mode(0o600).open(path)?;
    // The mapping holds the lock after the descriptor is closed, until exit or `exec`.
    file.lock()?;
    // Until then, recovery takes it for one whose process died before it could set it up.
    if file.metadata()?.nlink() == 0 {
        return map_shared(path, bytes);
    }
    file.set_len(bytes as u64)?;
    let base = map(bytes, libc::MAP_SHARED, file.as_raw_fd())?;
    SHARED_BYTES.store(bytes, SeqCst);
    SHARED_BASE.store(base, SeqCst);
    Ok(base)
}

fn map_private(bytes: usize) -> io::Result<usize> {
    map(bytes, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE, -1)
}

/// Gives these bytes memory. Touching a hole of a full tmpfs ourselves would be a `SIGBUS`, while
/// for the kernel it is an error. Unlike `fallocate`, this needs no descriptor.
fn back(start: usize, bytes: usize) -> bool {
    let mut pages = (start & !(SMALLEST_PAGE - 1)..start + bytes).step_by(SMALLEST_PAGE);
    pages.all(|page| flag::sleep_while(page as *const u32, u32::MAX, Duration::ZERO))
}

fn back_value<T>(value: &T) -> bool {
    back(std::ptr::from_ref(value).addr(), size_of::<T>())
}

fn release(chunk: &Chunk, advice: i32) {
    // A larger page holds other chunks too.
    if elf::page_bytes() <= CHUNK_BYTES {
        // SAFETY: the chunk is free and no one can take it. It becomes zeros, which is still free.
        unsafe { libc::madvise(std::ptr::from_ref(chunk).cast_mut().cast(), CHUNK_BYTES, advice) };
    }
}

fn map(bytes: usize, flags: i32, descriptor: i32) -> io::Result<usize> {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: a new mapping at an address of the kernel's choosing overlaps nothing.
    let base = unsafe { libc::mmap(std::ptr::null_mut(), bytes, access, flags, descriptor, 0) };
    if base == libc::MAP_FAILED {
        return Err(io::Error::last_os_error());
    }

    Ok(base as usize)
}

/// All the rings of a host together take this part of it.
const BUDGET_DIVISOR: usize = 8;

fn ring_count() -> usize {
    ring_files::listed(NAME_START).count()
}

/// An equal part of the budget, with room for one more ring than there are.
fn allowed_bytes(rings: usize) -> io::Result<usize> {
    let (folder, mut facts) = (CString::new(FOLDER)?, MaybeUninit::<libc::statfs>::uninit());
    // SAFETY: the name ends in a zero byte, and a call that succeeds fills in the facts.
    let facts = unsafe {
        if libc::statfs(folder.as_ptr(), facts.as_mut_ptr()) != 0 {
            return Err(io::Error::last_os_error());
        }
        facts.assume_init()
    };
    // A tmpfs with no limit has no size.
    let size = Some(facts.f_blocks as usize * facts.f_bsize as usize).filter(|&size| size > 0);
    Ok(size.unwrap_or(usize::MAX) / BUDGET_DIVISOR / (rings + 1))
}
