//! Merges the ring that a dead process left in shared memory into its trace.
//!
//! Only events that the trace lacks are appended, and the pool is removed last, so an interrupted
//! recovery can simply be run again.

use std::fs::{self, File, OpenOptions};
use std::io::{Read, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gpucollect_format::block::{Blocks, EXTENSION, FILE_HEADER_BYTES, file_header};
use gpucollect_format::pool::Remains;
use gpucollect_format::reader::Reader;

use super::index::Index;
use super::pools::{self, abandoned_pools, is_running};
use super::{lines, remains};

pub enum Outcome {
    Closed,
    Running,
    Recovered {
        events: u64,
    },
    /// It has no end, and this host has no pool for it.
    Unfinished,
}

/// Recovers the traces at `path`, a file or a folder. Returns a warning for each that it could not.
pub fn recover_leftovers(path: &Path) -> Vec<String> {
    if abandoned_pools().is_empty() {
        return Vec::new();
    }
    make_unborn_folder(path);
    let failures =
        traces_at(path).into_iter().filter_map(|trace| Some((recover(&trace).err()?, trace)));
    failures
        .map(|(error, trace)| {
            format!("{}: cannot recover its last events: {error:#}", trace.display())
        })
        .collect()
}

/// Makes `folder` if a process was to trace into it, and died before it could create it.
pub fn make_unborn_folder(folder: &Path) {
    if !folder.exists() && !unborn_in(folder).is_empty() {
        // If this fails, the caller reports the missing folder.
        let _ = fs::create_dir_all(folder);
    }
}

/// The traces of `folder` whose processes died before they could create the file.
fn unborn_in(folder: &Path) -> Vec<PathBuf> {
    let wanted = resolved(folder);
    let is_here = |trace: &Path| trace.parent().and_then(resolved) == wanted;
    // One that had a file and has none now was deleted, and must not come back into a later run.
    let unborn =
        abandoned_pools().into_iter().filter(|pool| !pool.had_file && is_here(&pool.trace));
    unborn.filter_map(|pool| Some(folder.join(pool.trace.file_name()?))).collect()
}

/// Absolute, and without links as far as it exists.
fn resolved(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    path.ancestors()
        .find_map(|start| Some(start.canonicalize().ok()?.join(path.strip_prefix(start).ok()?)))
}

/// Recovers a trace if it needs it, and stores its source lines so that it reads without the binary.
pub fn finish(trace: &Path) -> Result<Outcome> {
    let recovered = recover(trace)?;
    let index = Index::read(File::open(trace)?)?;
    if !index.has_ended() {
        return Ok(if is_running(index.trace_id) { Outcome::Running } else { Outcome::Unfinished });
    }
    let mut blocks = Blocks::default();
    blocks.definitions(&lines::resolve(&index));
    if !blocks.bytes.is_empty() {
        OpenOptions::new().append(true).open(trace)?.write_all(&blocks.bytes)?;
    }
    Ok(recovered.map_or(Outcome::Closed, |events| Outcome::Recovered { events }))
}

/// The trace at `path` or those in it, with any whose process died before it could create the file.
pub fn traces_at(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = path.read_dir() else { return vec![path.into()] };
    let files = entries.flatten().map(|entry| entry.path());
    let mut traces: Vec<_> = files
        .filter(|file| file.extension().is_some_and(|extension| extension == EXTENSION))
        .collect();
    traces.extend(unborn_in(path));
    traces.sort();
    traces.dedup();
    traces
}

/// How many events were added, or `None` if the trace has no abandoned pool.
fn recover(trace: &Path) -> Result<Option<u64>> {
    let unborn = || {
        let is_blank = trace.metadata().map_or(true, |metadata| metadata.len() == 0);
        let pools = if is_blank { abandoned_pools() } else { Vec::new() };
        pools
            .into_iter()
            .find(|pool| pool.trace.file_name() == trace.file_name())
            .map(|pool| pool.trace_id)
    };
    let stated_id = trace_id(trace);
    let Some(id) = stated_id.or_else(unborn) else { return Ok(None) };
    let Some((pool_path, mut pool)) = pools::open_abandoned(id) else { return Ok(None) };
    let mut bytes = Vec::new();
    pool.read_to_end(&mut bytes)?;
    let remains =
        Remains::parse(&bytes).with_context(|| format!("{} is damaged", pool_path.display()))?;

    // The name of a trace that was never created may be anyone's link to another file.
    let flags = if stated_id.is_some() { 0 } else { libc::O_CREAT | libc::O_NOFOLLOW };
    let file = OpenOptions::new().read(true).write(true).custom_flags(flags).open(trace)?;
    // The pool's lock says that its owner is dead; this one keeps two recoveries apart. Some
    // cluster file systems have no locks.
    let _ = file.lock();
    if !pool_path.exists() {
        return Ok(None);
    }
    if file.metadata()?.len() == 0 {
        file.write_all_at(&file_header(id), 0)?;
    }
    let events = remains::append(&file, &remains)?;
    fs::remove_file(&pool_path)?;
    Ok(Some(events))
}

fn trace_id(trace: &Path) -> Option<u64> {
    // Reading from a pipe would take bytes that the importer needs.
    trace.is_file().then_some(())?;
    Some(Reader::open(File::open(trace).ok()?.take(FILE_HEADER_BYTES as u64)).ok()?.trace_id)
}
