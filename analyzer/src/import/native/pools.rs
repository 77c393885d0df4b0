//! Finds the rings that this user's processes have in shared memory.

use std::ffi::OsStr;
use std::fs::{self, File, OpenOptions};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use gpucollect_format::pool;

pub struct Abandoned {
    pub path: PathBuf,
    /// Where its process wrote its trace.
    pub trace: PathBuf,
    pub had_file: bool,
    pub(super) trace_id: u64,
}

/// Those that dead processes of this user left on this host. Any that was never set up holds
/// nothing, and is removed.
pub fn abandoned_pools() -> Vec<Abandoned> {
    let prefix = pool::name_prefix(user());
    let entries = fs::read_dir(pool::FOLDER).into_iter().flatten().flatten();
    let ours = entries.filter(|entry| entry.file_name().as_bytes().starts_with(prefix.as_bytes()));
    ours.filter_map(|entry| {
        let file = open_pool(&entry.path())?;
        file.try_lock_shared().ok()?;
        let mut head = Vec::new();
        (&file).take(pool::HEADER_BYTES as u64).read_to_end(&mut head).ok()?;
        if head.iter().take(pool::MAGIC.len()).all(|&byte| byte == 0) {
            let _ = fs::remove_file(entry.path());
        }
        let header = pool::Header::parse(&head)?;
        Some(Abandoned {
            path: entry.path(),
            trace_id: header.trace_id,
            trace: OsStr::from_bytes(header.trace_path).into(),
            had_file: header.has_file,
        })
    })
    .collect()
}

pub fn is_running(trace_id: u64) -> bool {
    open_pool(&pool::path(user(), trace_id)).is_some_and(|pool| pool.try_lock_shared().is_err())
}

/// The pool of this trace, if its process is dead.
pub fn open_abandoned(trace_id: u64) -> Option<(PathBuf, File)> {
    let path = pool::path(user(), trace_id);
    let file = open_pool(&path).filter(|pool| pool.try_lock_shared().is_ok())?;
    Some((path, file))
}

/// Anyone can create files in the pools' folder, so only plain files that no one but the
/// user could have written are trusted.
fn open_pool(path: &Path) -> Option<File> {
    let file = OpenOptions::new()
        .read(true)
        .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
        .open(path)
        .ok()?;
    let metadata = file.metadata().ok()?;
    let others_may_write = metadata.mode() & 0o022 != 0;
    (metadata.is_file() && metadata.uid() == user() && !others_may_write).then_some(file)
}

fn user() -> u32 {
    // SAFETY: the call has no arguments and cannot fail.
    unsafe { libc::geteuid() }
}
