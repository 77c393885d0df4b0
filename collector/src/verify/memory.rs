//! Reads a buffer chunk by chunk, wherever it is.

use gpucollect_digest::chunk::{CHUNK_BYTES, UNWRITTEN};

use crate::content;

/// A read from a device has a cost of its own, and so much still fits a cache.
const PIECE_BYTES: usize = 32 * CHUNK_BYTES;

#[derive(Clone, Copy)]
pub enum Memory<'a> {
    Host(usize),
    /// It fills a slice from an offset, and says whether it could.
    Device(&'a dyn Fn(usize, &mut [u8]) -> bool),
    /// Device memory as we filled it.
    Unwritten,
    Unknown,
}

impl Memory<'_> {
    /// `None` if any of it cannot be read.
    pub fn each_chunk(self, bytes: usize, mut visit: impl FnMut(&[u8])) -> Option<()> {
        if let Self::Host(address) = self {
            content::is_readable(address, bytes).then_some(())?;
            // SAFETY: it is readable, and the program is inside a call that may read it.
            let all = unsafe { std::slice::from_raw_parts(address as *const u8, bytes) };
            all.chunks(CHUNK_BYTES).for_each(visit);
            return Some(());
        }
        let mut room = vec![UNWRITTEN; bytes.min(PIECE_BYTES)];
        for offset in (0..bytes).step_by(PIECE_BYTES) {
            let piece = &mut room[..PIECE_BYTES.min(bytes - offset)];
            match self {
                Self::Device(read) => read(offset, piece).then_some(())?,
                Self::Unwritten => {}
                Self::Host(_) | Self::Unknown => return None,
            }
            piece.chunks(CHUNK_BYTES).for_each(&mut visit);
        }
        Some(())
    }
}
