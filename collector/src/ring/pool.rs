//! The ring's memory: shared, so that it outlives a killed process, or private where that fails.

use std::fs::OpenOptions;
use std::io;
use std::mem::offset_of;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::*};

use crossbeam::utils::CachePadded;
use gpucollect_format::definition::{Definition, Kept};
use gpucollect_format::pool::*;

use super::chunk::Chunk;
use super::{Reader, Ring};
use crate::guard;

const _: () = assert!(
    size_of::<Chunk>() == CHUNK_BYTES
        && offset_of!(Chunk, committed) == CHUNK_COMMITTED_AT
        && offset_of!(Chunk, saved) == CHUNK_SAVED_AT
        && offset_of!(Chunk, discard) == CHUNK_DISCARD_AT
        && offset_of!(Chunk, events) == CHUNK_HEADER_BYTES
);

/// Mapped for the rest of the process, since threads may record until its last instruction.
pub struct Pool {
    base: usize,
    definition_bytes: usize,
    definitions_used: CachePadded<AtomicU64>,
    chunks: &'static [Chunk],
    file: Option<PathBuf>,
}

impl Pool {
    pub fn shared(bytes: usize, trace_id: u64, trace: &Path) -> io::Result<Self> {
        // SAFETY: the call has no arguments and cannot fail.
        let path = path(unsafe { libc::geteuid() }, trace_id);
        let base = guard::without_signals(|| map_shared(&path, bytes))
            .inspect_err(|_| drop(std::fs::remove_file(&path)))?;
        Ok(Self::lay_out(base, bytes, trace_id, trace, Some(path)))
    }

    pub fn private(bytes: usize) -> io::Result<Self> {
        let base = map(bytes, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1)?;
        Ok(Self::lay_out(base, bytes, 0, Path::new(""), None))
    }

    fn lay_out(
        base: usize,
        bytes: usize,
        trace_id: u64,
        trace: &Path,
        file: Option<PathBuf>,
    ) -> Self {
        let definition_bytes = bytes / 8 - HEADER_BYTES;
        let first_chunk = (base + HEADER_BYTES + definition_bytes) as *const Chunk;
        // SAFETY: the last seven eighths of the mapping are aligned, never unmapped, and all
        // zeros, which is a free chunk.
        let chunks =
            unsafe { std::slice::from_raw_parts(first_chunk, bytes / 8 * 7 / CHUNK_BYTES) };
        let pool = Self { base, definition_bytes, definitions_used: <_>::default(), chunks, file };
        let trace = trace.as_os_str().as_bytes();
        if TRACE_PATH_AT + trace.len() < HEADER_BYTES {
            // SAFETY: it fits the header, as just checked, and no other thread has the pool yet.
            unsafe { pool.copy_to(TRACE_PATH_AT, trace) };
        }
        pool.word(TRACE_ID_AT).store(trace_id, Relaxed);
        pool.word(DEFINITION_BYTES_AT).store(definition_bytes as u64, Relaxed);
        pool.word(0).store(u64::from_le_bytes(*MAGIC), Release);
        pool
    }

    pub fn into_ring(self) -> (&'static Self, &'static Ring, Reader) {
        let pool = &*Box::leak(Box::new(self));
        // SAFETY: the chunks are as they were mapped, and this takes the pool, so it runs once.
        let (ring, reader) = unsafe { Ring::new(pool.chunks, pool.word(DROPPED_AT)) };
        (pool, ring, reader)
    }

    /// From now on, a trace that is missing was removed on purpose.
    pub fn note_file(&self) {
        self.word(HAS_FILE_AT).store(1, Relaxed);
    }

    /// Before the write that counts these events of the chunk with this number.
    pub fn note_discard(&self, number: u64, discard: Discard) {
        if let Some(chunk) = self.chunks.iter().find(|chunk| chunk.number.load(Relaxed) == number) {
            chunk.discard.store(discard.to_word(), SeqCst);
        }
    }

    /// After the write.
    pub fn note_cap(&self, kept: Kept) {
        self.word(UNTIL_NS_AT).store(kept.until_ns.unwrap_or_default(), SeqCst);
        self.word(DISCARDED_AT).store(kept.discarded, SeqCst);
    }

    /// Keeps a definition for recovery. Past the area's end only the writer saves it, a tick later.
    pub fn keep_definition(&self, definition: &Definition) {
        let mut record = Vec::new();
        definition.encode(&mut record);
        let slot_bytes = slot_bytes(record.len()) as u64;
        let reserve =
            |used| Some(used + slot_bytes).filter(|&end| end <= self.definition_bytes as u64);
        let Ok(used) = self.definitions_used.fetch_update(Relaxed, Relaxed, reserve) else {
            return;
        };
        let slot = HEADER_BYTES + used as usize;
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
    // A store into a hole of a full tmpfs would be a SIGBUS.
    // SAFETY: the descriptor is open.
    if unsafe { libc::fallocate(file.as_raw_fd(), 0, 0, bytes as libc::off_t) } != 0 {
        return Err(io::Error::last_os_error());
    }
    map(bytes, libc::MAP_SHARED, file.as_raw_fd())
}

fn map(bytes: usize, flags: i32, descriptor: i32) -> io::Result<usize> {
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: a new mapping at an address of the kernel's choosing overlaps nothing.
    let base = unsafe { libc::mmap(std::ptr::null_mut(), bytes, access, flags, descriptor, 0) };
    if base == libc::MAP_FAILED {
        return Err(io::Error::last_os_error());
    }
    // A forked child starts its own pool, and must not keep this one's lock alive.
    // SAFETY: the range is the mapping just made.
    unsafe { libc::madvise(base, bytes, libc::MADV_DONTFORK) };
    Ok(base as usize)
}
