//! The trace file, out of the program's reach.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

const CLOSE_RANGE_UNSHARE: u32 = 2;

pub struct TraceFile {
    path: &'static Path,
    header: Vec<u8>,
    /// Without a table of our own, a descriptor is held only for the moment of a write.
    own_descriptors: bool,
    open: Option<File>,
    /// Where the next write starts; the status after it is overwritten.
    end: u64,
}

impl TraceFile {
    /// Gives the calling thread its own, empty descriptor table.
    pub fn new(path: &'static Path, header: Vec<u8>) -> Self {
        Self { path, header, own_descriptors: leave_descriptor_table(), open: None, end: 0 }
    }

    /// The bytes past `lasting_bytes` are overwritten by the next call.
    pub fn append(&mut self, bytes: &[u8], lasting_bytes: usize) -> io::Result<()> {
        let file = self.open.take().map_or_else(|| self.open_file(), Ok)?;
        let written = file.write_all_at(bytes, self.end);
        if written.is_ok() {
            self.end += lasting_bytes as u64;
        } else {
            // Leave no part of these blocks, but keep the room for a status.
            let status = &bytes[lasting_bytes..];
            let _ = file
                .write_all_at(status, self.end)
                .and(file.set_len(self.end + status.len() as u64));
        }
        self.open = self.own_descriptors.then_some(file);
        written
    }

    pub fn overwrite(&mut self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let file = self.open.take().map_or_else(|| self.open_file(), Ok)?;
        let written = file.write_all_at(bytes, offset);
        self.open = self.own_descriptors.then_some(file);
        written
    }

    /// Where the next `append` goes.
    pub fn end(&self) -> u64 {
        self.end.max(self.header.len() as u64)
    }

    fn open_file(&mut self) -> io::Result<File> {
        if self.end > 0 {
            return OpenOptions::new().write(true).open(self.path);
        }
        self.path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        let file = File::create_new(self.path)?;
        file.write_all_at(&self.header, 0)
            .inspect_err(|_| drop(std::fs::remove_file(self.path)))?;
        self.end = self.header.len() as u64;
        Ok(file)
    }
}

fn leave_descriptor_table() -> bool {
    // SAFETY: both calls first give this thread a copy of the table, so only the copy is closed.
    let (emptied, copied) = unsafe {
        let emptied = libc::syscall(libc::SYS_close_range, 0, u32::MAX, CLOSE_RANGE_UNSHARE) == 0;
        // Linux before 5.9.
        (emptied, !emptied && libc::unshare(libc::CLONE_FILES) == 0)
    };
    if copied {
        // A copy of a pipe's end would keep its reader waiting.
        let listing =
            std::fs::read_dir(format!("/proc/self/task/{}/fd", crate::identity::thread_id()));
        let names = listing.into_iter().flatten().flatten();
        let copies: Vec<i32> =
            names.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
        for copy in copies {
            // SAFETY: the table is this thread's own, and nothing on it uses these descriptors.
            unsafe { libc::close(copy) };
        }
    }
    emptied || copied
}
