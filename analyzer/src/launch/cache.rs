//! Unpacks the collector that the command carries into a folder from which it can be preloaded.

use std::ffi::CString;
use std::fs::{self, DirBuilder};
use std::io::{ErrorKind, Write};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::{LIBRARY, inherited};

pub struct Place {
    folder: PathBuf,
    pub is_temporary: bool,
}

/// The best first: compute nodes mostly see the home folder, and seldom this node's `/tmp`.
pub fn places() -> Vec<Place> {
    let named = |variable| std::env::var_os(variable).map(PathBuf::from);
    let home = std::env::home_dir().filter(|home| home.is_dir());
    let lasting = [named("XDG_CACHE_HOME"), home.map(|home| home.join(".cache"))];
    let lasting = lasting.into_iter().flatten().map(|cache| (cache.join("gpucollect"), false));
    let temporary = named("TMPDIR").into_iter().chain(["/tmp".into(), "/var/tmp".into()]);
    let temporary = temporary
        .filter(|folder| folder.is_dir())
        .map(|folder| (folder.join(format!("gpucollect-{}", user())), true));
    let mut places: Vec<_> = lasting.chain(temporary).collect();
    places.dedup();
    places
        .into_iter()
        .filter(|(folder, _)| folder.is_absolute())
        .map(|(folder, is_temporary)| Place { folder, is_temporary })
        .collect()
}

/// Each `version` has a folder of its own, since a running job may still use an older one.
pub fn unpack(library: &[u8], version: &str, places: Vec<Place>) -> Result<(PathBuf, Place)> {
    let mut failures = Vec::new();
    for place in places {
        match unpack_in(library, version, &place.folder) {
            Ok(path) => return Ok((path, place)),
            Err(error) => failures.push(format!("{}: {error:#}", place.folder.display())),
        }
    }
    bail!("no folder can hold the collector ({}); set XDG_CACHE_HOME", failures.join("; "))
}

/// The variables through which runtimes find us are lists, and the loader expands `$LIB` in them.
pub fn ensure_preloadable(path: &Path) -> Result<()> {
    let is_special = |letter: char| letter.is_whitespace() || ":;$".contains(letter);
    ensure!(
        !path.to_str().context("the path is not UTF-8")?.contains(is_special),
        "LD_PRELOAD cannot take a path with a space, colon, semicolon or dollar sign"
    );
    Ok(())
}

fn unpack_in(library: &[u8], version: &str, cache: &Path) -> Result<PathBuf> {
    ensure_preloadable(cache)?;
    let folder = cache.join(version);
    create_private(cache)?;
    ensure!(!is_noexec(cache), "it is mounted noexec");
    create_private(&folder)?;

    let path = folder.join(LIBRARY);
    let is_damaged = match fs::read(&path) {
        Ok(present) if present == library => return Ok(path),
        Ok(_) => true,
        Err(error) => error.kind() != ErrorKind::NotFound,
    };
    ensure!(fits_file_size_limit(library.len()), "`ulimit -f` is too low for it");
    let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
    draft.as_file_mut().write_all(library)?;
    draft.as_file().sync_data()?;
    // Thousands of ranks may get here at once, and the first one's file must stay: on NFS,
    // replacing it would kill the processes on other nodes that have it mapped.
    let placed = if is_damaged { draft.persist(&path) } else { draft.persist_noclobber(&path) };
    match placed {
        Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => Err(failure.error)?,
        _ => Ok(path),
    }
}

/// Whoever can write to the folder can run code in every traced program.
fn create_private(folder: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let (entry, target) = (fs::symlink_metadata(folder)?, fs::metadata(folder)?);
    ensure!(entry.uid() == user() && target.uid() == user(), "it belongs to another user");
    ensure!(target.mode() & 0o022 == 0, "others can write to it");
    Ok(())
}

fn user() -> u32 {
    // SAFETY: it takes nothing and cannot fail.
    unsafe { libc::geteuid() }
}

fn is_noexec(folder: &Path) -> bool {
    let Ok(folder) = CString::new(folder.as_os_str().as_bytes()) else { return false };
    let mut mount = MaybeUninit::uninit();
    // SAFETY: the name is a C string, and `mount` is read only once the call has filled it.
    unsafe {
        libc::statvfs(folder.as_ptr(), mount.as_mut_ptr()) == 0
            && mount.assume_init().f_flag & libc::ST_NOEXEC != 0
    }
}

/// Writing past the limit would kill us with `SIGXFSZ`.
fn fits_file_size_limit(bytes: usize) -> bool {
    inherited::limit(libc::RLIMIT_FSIZE).is_none_or(|limit| bytes as u64 <= limit)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn unpack_under(root: &Path, names: &[&str]) -> Result<PathBuf> {
        let places =
            names.iter().map(|name| Place { folder: root.join(name), is_temporary: false });
        Ok(unpack(b"library", "1", places.collect())?.0)
    }

    #[test]
    fn ranks_that_start_at_once_all_get_the_first_ones_whole_file() {
        let root = tempfile::tempdir().unwrap();
        let start = std::sync::Barrier::new(32);
        let rank = || {
            start.wait();
            let path = unpack_under(root.path(), &["cache"]).unwrap();
            (path.metadata().unwrap().ino(), fs::read(path).unwrap())
        };
        let seen: Vec<_> = std::thread::scope(|scope| {
            let ranks: Vec<_> = (0..32).map(|_| scope.spawn(rank)).collect();
            ranks.into_iter().map(|rank| rank.join().unwrap()).collect()
        });
        assert!(seen.iter().all(|(inode, bytes)| *inode == seen[0].0 && bytes == b"library"));
        assert_eq!(root.path().join("cache/1").read_dir().unwrap().count(), 1);
    }

    #[test]
    fn a_damaged_copy_is_replaced() {
        let root = tempfile::tempdir().unwrap();
        fs::write(unpack_under(root.path(), &["cache"]).unwrap(), "librarx").unwrap();
        assert_eq!(fs::read(unpack_under(root.path(), &["cache"]).unwrap()).unwrap(), b"library");
    }

    #[test]
    fn unfit_folders_are_passed_over_and_named_when_none_is_left() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path();
        fs::write(root.join("file"), "").unwrap();
        fs::create_dir(root.join("open")).unwrap();
        fs::set_permissions(root.join("open"), fs::Permissions::from_mode(0o777)).unwrap();
        let names = ["a b", "a:b", "$LIB", "file/cache", "open", "fit"];

        assert_eq!(unpack_under(root, &names).unwrap(), root.join("fit/1").join(LIBRARY));
        assert_eq!(root.join("fit").metadata().unwrap().mode() & 0o777, 0o700);
        let message = unpack_under(root, &names[..5]).unwrap_err().to_string();
        for cause in ["a b: LD_PRELOAD", "cache: Not a directory", "open: others can write"] {
            assert!(message.contains(cause), "{message}");
        }
    }
}
