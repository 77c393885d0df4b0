//! Lets LLVM's offload runtime find libomp, without which it reports nothing to OMPT.
//!
//! It calls `dlopen("libomp.so")` from inside libLLVM. Distributions name the library `libomp.so.5`
//! and keep that link beside it, where libLLVM does not search. But the loader remembers each name
//! under which it has found a library. So we load, for a moment, an empty library that needs
//! `libomp.so` and searches the right folder.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Write;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use libloading::os::unix::{Library, RTLD_LAZY};
use object::elf;

use crate::backend::openmp::ompt;
use crate::guard::without_signals;
use crate::libraries;

const SOUGHT: &str = "libomp.so";

/// Before the offload runtime starts. If this fails, its first launch gives a warning.
pub fn introduce_libomp() {
    static ONCE: AtomicBool = AtomicBool::new(false);
    if !ONCE.swap(true, Relaxed)
        && let Some(libomp) = libraries::find("libomp.so.").and_then(|library| library.file())
        // It would see events that it does not see without us.
        && !ompt::expects_other_tool()
    {
        add_name(&libomp, SOUGHT);
    }
}

/// `name` must be a link to the loaded `file`, in its folder: anything else would load a library.
fn add_name(file: &Path, name: &str) -> Option<()> {
    // A search path would take these for a separator and a variable.
    let is_plain =
        |folder: &&Path| !folder.as_os_str().as_bytes().iter().any(|c| b":$".contains(c));
    let folder = file.parent().filter(is_plain)?;
    if folder.join(name).canonicalize().ok()? != file {
        return None;
    }
    // SAFETY: the name ends in a zero byte, and a new descriptor is ours. glibc 2.17 has no wrapper.
    let mut memory = unsafe {
        let fd = libc::syscall(libc::SYS_memfd_create, c"gpucollect".as_ptr(), libc::MFD_CLOEXEC);
        (fd >= 0).then(|| File::from_raw_fd(fd as _))?
    };
    without_signals(|| memory.write_all(&library_that_needs(name, folder.as_os_str()))).ok()?;
    // SAFETY: it has no code, and needs only a library that is loaded.
    unsafe { Library::open(Some(format!("/proc/self/fd/{}", memory.as_raw_fd())), RTLD_LAZY) }
        .ok()
        .map(drop)
}

/// A little-endian ELF file of one segment: headers, dynamic section, the null symbol, strings.
fn library_that_needs(name: &str, folder: &OsStr) -> Vec<u8> {
    const HEADER: u64 = 64;
    const SEGMENT: u64 = 56;
    const DYNAMIC: u64 = HEADER + 3 * SEGMENT;
    const SYMBOLS: u64 = DYNAMIC + 5 * 16;
    const STRINGS: u64 = SYMBOLS + 24;
    const LARGEST_PAGE: u64 = 1 << 16;
    let machine = if cfg!(target_arch = "aarch64") { libc::EM_AARCH64 } else { libc::EM_X86_64 };
    let strings = [b"\0", name.as_bytes(), b"\0", folder.as_bytes(), b"\0"].concat();
    let segment = |kind: u32, start: u64, bytes: u64, align: u64| {
        let flags = u64::from(libc::PF_R | libc::PF_W);
        [u64::from(kind) | flags << 32, start, start, start, bytes, bytes, align]
    };
    let words = [
        &[u64::from_le_bytes(*b"\x7fELF\x02\x01\x01\0"), 0][..],
        &[u64::from(libc::ET_DYN) | u64::from(machine) << 16 | 1 << 32, 0, HEADER, 0],
        &[HEADER << 32 | SEGMENT << 48, 3],
        &segment(libc::PT_LOAD, 0, STRINGS + strings.len() as u64, LARGEST_PAGE),
        &segment(libc::PT_DYNAMIC, DYNAMIC, SYMBOLS - DYNAMIC, 8),
        // Without it, the loader would make every stack executable.
        &segment(libc::PT_GNU_STACK, 0, 0, 16),
        &[elf::DT_NEEDED.0 as u64, 1],
        // Unlike `DT_RUNPATH`, it comes before `LD_LIBRARY_PATH`.
        &[elf::DT_RPATH.0 as u64, name.len() as u64 + 2],
        &[elf::DT_STRTAB.0 as u64, STRINGS],
        &[elf::DT_SYMTAB.0 as u64, SYMBOLS],
        &[0; 2 + 3],
    ];
    words.concat().into_iter().flat_map(u64::to_le_bytes).chain(strings).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loaded_library_gains_the_name_of_a_link_and_no_other() {
        let folder = std::env::temp_dir().join(format!("gpucollect-alias-{}", std::process::id()));
        std::fs::create_dir_all(&folder).unwrap();
        let folder = folder.canonicalize().unwrap();
        let [file, other] = ["libreal.so.5", "libother.so"].map(|name| folder.join(name));
        for path in [&file, &other] {
            std::fs::write(path, library_that_needs("libc.so.6", "/".as_ref())).unwrap();
        }
        std::os::unix::fs::symlink(&file, folder.join("liblink.so")).unwrap();
        // SAFETY: none of these libraries has code.
        let open = |name: &OsStr| unsafe { Library::open(Some(name), RTLD_LAZY) }.ok();
        let real = open(file.as_ref()).unwrap().into_raw();
        assert!(open("liblink.so".as_ref()).is_none());

        assert!(add_name(&file, "liblink.so").is_some());
        assert!(add_name(&file, "libother.so").is_none());
        std::fs::remove_dir_all(folder).unwrap();
        assert_eq!(open("liblink.so".as_ref()).unwrap().into_raw(), real);
        assert!(libraries::loaded().iter().all(|library| !library.path.starts_with("/proc")));
    }
}
