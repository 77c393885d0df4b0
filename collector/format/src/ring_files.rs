//! Finds the rings of a user's processes: in shared memory, or moved beside their traces.

use std::ffi::OsStr;
use std::fs::{self, File, OpenOptions};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::ring;

pub struct AbandonedRing {
    pub path: PathBuf,
    /// Where its process wrote its trace.
    pub trace: PathBuf,
    pub had_file: bool,
    pub trace_id: u64,
}

/// The files in the rings' folder whose names start so.
pub fn listed(prefix: &str) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(ring::FOLDER).into_iter().flatten().flatten();
    entries
        .filter(move |entry| entry.file_name().as_bytes().starts_with(prefix.as_bytes()))
        .map(|entry| entry.path())
}

/// Those that dead processes of this user left in shared memory. Any that was never set up holds
/// nothing, and is removed.
pub fn abandoned(user: u32) -> Vec<AbandonedRing> {
    let examine = |path: PathBuf| {
        let file = open_abandoned(&path, user)?;
        let mut head = Vec::with_capacity(ring::HEADER_BYTES);
        (&file).take(ring::HEADER_BYTES as u64).read_to_end(&mut head).ok()?;
        if head.iter().take(ring::MAGIC.len()).all(|&byte| byte == 0) {
            let _ = fs::remove_file(&path);
        }
        let header = ring::Header::parse(&head)?;
        Some(AbandonedRing {
            path,
            trace_id: header.trace_id,
            trace: OsStr::from_bytes(header.trace_path).into(),
            had_file: header.has_file,
        })
    };
    listed(&ring::name_prefix(user)).filter_map(examine).collect()
}

/// Where a later process puts an abandoned ring, so that rings do not pile up in shared memory.
pub fn beside(trace: &Path, trace_id: u64) -> PathBuf {
    trace.with_file_name(format!(".{}{trace_id:016x}.pool", ring::NAME_START))
}

/// Whether any has been put into this folder.
pub fn are_in(folder: &Path) -> bool {
    let start = format!(".{}", ring::NAME_START);
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.any(|entry| entry.file_name().as_bytes().starts_with(start.as_bytes()))
}

/// A ring in shared memory, if its process is dead.
pub fn open_abandoned(path: &Path, user: u32) -> Option<File> {
    open(path, user).filter(|abandoned| abandoned.try_lock_shared().is_ok())
}

/// Anyone can create files in the rings' folder, so only plain files that no one but the
/// user could have written are trusted.
pub fn open(path: &Path, user: u32) -> Option<File> {
    let file = OpenOptions::new()
        .read(true)
        .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
        .open(path)
        .ok()?;
    let metadata = file.metadata().ok()?;
    let others_may_write = metadata.mode() & 0o022 != 0;
    (metadata.is_file() && metadata.uid() == user && !others_may_write).then_some(file)
}
