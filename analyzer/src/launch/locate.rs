//! Chooses the collector: the one installed with the command, or else the one inside it.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use object::{Object, ObjectSection, ReadCache, ReadRef};

use super::{LIBRARY, cache};

/// Empty in a developer's debug build; see build.rs.
static CARRIED: &[u8] = include_bytes!(env!("GPUCOLLECT_EMBEDDED"));
const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "-", env!("GPUCOLLECT_EMBEDDED_HASH"));

/// Holds a hash of the collector's sources, which neither stripping nor other build flags change.
const STAMP_SECTION: &str = ".gpucollect.source";

pub struct Collector {
    pub path: PathBuf,
    /// It is in a folder that is usually this node's own.
    pub is_temporary: bool,
    /// Each installed library that was not taken, as "path: why".
    pub passed_over: Vec<String>,
}

/// Beside the command in a build folder, in `../lib` when installed, or else unpacked to a cache.
pub fn collector() -> Result<Collector> {
    let mut passed_over = Vec::new();
    for path in installed() {
        match cache::ensure_preloadable(&path).and_then(|()| ensure_same_source(&path)) {
            Ok(()) => return Ok(Collector { path, is_temporary: false, passed_over }),
            Err(reason) => passed_over.push(format!("{}: {reason:#}", path.display())),
        }
    }
    if CARRIED.is_empty() {
        return Err(anyhow!(passed_over.pop().unwrap_or_else(|| {
            format!("this debug build needs {LIBRARY} beside it; run `cargo build`")
        })));
    }
    let (path, place) = cache::unpack(CARRIED, VERSION, cache::places())?;
    Ok(Collector { path, is_temporary: place.is_temporary, passed_over })
}

fn installed() -> impl Iterator<Item = PathBuf> {
    let command = std::env::current_exe().ok();
    [".", "../lib"].into_iter().filter_map(move |folder| {
        command.as_ref()?.with_file_name(folder).join(LIBRARY).canonicalize().ok()
    })
}

fn ensure_same_source(library: &Path) -> Result<()> {
    let Some(own) = stamp(CARRIED) else { return Ok(()) };
    let file = ReadCache::new(File::open(library).context("it cannot be read")?);
    ensure!(stamp(&file) == Some(own), "it is not the one that this command was built with");
    Ok(())
}

fn stamp<'a>(library: impl ReadRef<'a>) -> Option<(object::Architecture, &'a [u8])> {
    let elf = object::File::parse(library).ok()?;
    Some((elf.architecture(), elf.section_by_name(STAMP_SECTION)?.data().ok()?))
}
