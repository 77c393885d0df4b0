//! The libraries loaded in this process, and the functions that ours stand in front of.

use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use gpucollect_format::definition::Code;
use object::Endianness;
use object::elf::{ELF_NOTE_GNU, FileHeader64, NT_GNU_BUILD_ID};
use object::read::elf::NoteIterator;

use crate::c_text::c_bytes;

pub struct Library {
    /// As the loader has it; empty for the program itself.
    pub path: PathBuf,
    base: usize,
    segments: Vec<Range<usize>>,
    /// The segments that hold its read-only data.
    constants: Vec<Range<usize>>,
    pub build_id: Option<Vec<u8>>,
}

/// In load order, including those opened with `RTLD_LOCAL`. It allocates: not for each event.
pub fn loaded() -> Vec<Library> {
    let mut libraries = Vec::new();
    // SAFETY: the loader's entry is valid during the call.
    each_loaded(&mut |entry| libraries.push(unsafe { Library::from_entry(entry) }));
    libraries
}

/// The first loaded library whose file name starts with `prefix`.
pub fn find(prefix: &str) -> Option<Library> {
    first(|entry| file_name(entry).starts_with(prefix.as_bytes()))
}

/// Without allocating, for the constructor and for exit.
pub fn is_loaded(prefix: &str) -> bool {
    let mut found = false;
    each_loaded(&mut |entry| found |= file_name(entry).starts_with(prefix.as_bytes()));
    found
}

fn first(is_wanted: impl Fn(&libc::dl_phdr_info) -> bool) -> Option<Library> {
    let mut found = None;
    each_loaded(&mut |entry| {
        if found.is_none() && is_wanted(entry) {
            // SAFETY: the loader's entry is valid during the call.
            found = Some(unsafe { Library::from_entry(entry) });
        }
    });
    found
}

fn file_name(entry: &libc::dl_phdr_info) -> &[u8] {
    // SAFETY: the loader's entry has a C string or null here.
    let path = unsafe { c_bytes(entry.dlpi_name) }.unwrap_or_default();
    path.rsplit(|&byte| byte == b'/').next().unwrap_or_default()
}

pub fn containing(address: usize) -> Option<Library> {
    first(|entry| {
        // SAFETY: the loader's entry has that many program headers.
        let headers =
            unsafe { std::slice::from_raw_parts(entry.dlpi_phdr, entry.dlpi_phnum.into()) };
        let offset = (address as u64).wrapping_sub(entry.dlpi_addr);
        headers.iter().any(|header| {
            header.p_type == libc::PT_LOAD && offset.wrapping_sub(header.p_vaddr) < header.p_memsz
        })
    })
}

/// How many libraries there were when we were first asked, which is at load.
pub fn loaded_at_start() -> usize {
    static COUNT: OnceLock<usize> = OnceLock::new();
    *COUNT.get_or_init(|| {
        let mut count = 0;
        each_loaded(&mut |_| count += 1);
        count
    })
}

/// The absolute path of this library.
pub fn own_path() -> Option<&'static Path> {
    static PATH: OnceLock<Option<PathBuf>> = OnceLock::new();
    let find = || std::path::absolute(containing(own_address())?.path).ok();
    PATH.get_or_init(find).as_deref()
}

pub fn is_own(address: usize) -> bool {
    containing(own_address()).is_some_and(|own| own.contains(address))
}

/// Whether a tool that a variable names is this library, or another copy of it.
pub fn is_collector(path: &Path) -> bool {
    Some(path) == own_path()
        || path.file_name().is_some_and(|name| name.as_bytes().starts_with(b"libgpucollect"))
}

pub fn code_at(address: usize) -> Option<Code> {
    let library = containing(address)?;
    Some(Code {
        module: library.file()?.to_string_lossy().into_owned(),
        address: (address - library.base) as u64,
        build_id: library.build_id,
    })
}

pub fn first_global(name: &CStr) -> Option<usize> {
    // SAFETY: it is one of the loader's pseudo-handles.
    unsafe { look_up(libc::RTLD_DEFAULT, name) }
}

/// The definition after ours in the global scope.
pub fn next_global(name: &CStr) -> Option<usize> {
    // SAFETY: the name ends in a zero byte.
    unsafe { look_up(libc::RTLD_NEXT, name) }
}

/// The definition that the code at `caller` would be bound to without us.
///
/// Python modules each bring their own copy of a runtime, loaded `RTLD_LOCAL`. Sending one to
/// another's copy would give wrong results, so the caller's own dependencies are searched unless a
/// global definition was there first. The library that has it is kept from being unloaded.
pub fn next_for(caller: usize, name: &CStr) -> Option<usize> {
    let libraries = loaded();
    let index_of = |address| libraries.iter().position(|library| library.contains(address));
    let caller = index_of(caller);
    let visible = loaded_at_start().max(caller.unwrap_or(0));
    let is_not_ours = |&address: &usize| {
        index_of(address).is_some_and(|index| !is_collector(&libraries[index].path))
    };
    let global = next_global(name).filter(is_not_ours);
    let found = global
        .filter(|&address| index_of(address).is_some_and(|index| index < visible))
        .or_else(|| libraries[caller?].symbol(name).filter(is_not_ours))
        .or(global)
        .or_else(|| {
            libraries.iter().find_map(|library| library.symbol(name).filter(is_not_ours))
        })?;
    std::mem::forget(libraries[index_of(found)?].open());
    Some(found)
}

impl Library {
    pub fn file_name(&self) -> std::borrow::Cow<'_, str> {
        self.path.file_name().unwrap_or_default().to_string_lossy()
    }

    /// The file behind it, with links followed.
    pub fn file(&self) -> Option<PathBuf> {
        let is_program = self.path.as_os_str().is_empty();
        // SAFETY: it only reads what the kernel passed to this process.
        let was_started_by_loader = || unsafe { libc::getauxval(libc::AT_BASE) } == 0;
        match is_program {
            // After `ld.so ./app`, the usual way to run on another glibc, the executable is `ld.so`.
            true if was_started_by_loader() => mapped_file(self.segments.first()?.start),
            true => std::env::current_exe().ok(),
            false => self.path.canonicalize().ok(),
        }
    }

    pub fn contains(&self, address: usize) -> bool {
        self.segments.iter().any(|segment| segment.contains(&address))
    }

    /// Whether its read-only data has these bytes, as a string literal puts them there.
    pub fn has_literal(&self, text: &[u8]) -> bool {
        self.constants.iter().any(|range| {
            let (start, text_start) = (range.start as *const c_void, text.as_ptr().cast());
            // SAFETY: the range is a readable segment of a loaded library.
            !unsafe { libc::memmem(start, range.len(), text_start, text.len()) }.is_null()
        })
    }

    /// A new handle to it; this never loads anything.
    pub fn open(&self) -> Option<libloading::os::unix::Library> {
        let path = CString::new(self.path.as_os_str().as_bytes()).ok()?;
        // SAFETY: `RTLD_NOLOAD` runs no initialiser, and the handle is ours to close.
        unsafe {
            let handle = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            if handle.is_null() {
                libc::dlerror();
                return None;
            }
            Some(libloading::os::unix::Library::from_raw(handle))
        }
    }

    /// The address of a symbol in this library or its dependencies.
    pub fn symbol(&self, name: &CStr) -> Option<usize> {
        let handle = self.open()?.into_raw();
        // SAFETY: the handle is open until it is closed here; the program holds another.
        unsafe {
            let address = look_up(handle, name);
            libc::dlclose(handle);
            address
        }
    }

    /// # Safety
    /// `entry` is the one that `dl_iterate_phdr` is now passing to its callback.
    unsafe fn from_entry(entry: &libc::dl_phdr_info) -> Self {
        let base = entry.dlpi_addr as usize;
        // SAFETY: the loader gives the name and the program headers of a mapped library.
        let (name, headers) = unsafe {
            (
                c_bytes(entry.dlpi_name),
                std::slice::from_raw_parts(entry.dlpi_phdr, entry.dlpi_phnum.into()),
            )
        };
        let of_type = |kind| {
            headers.iter().filter(move |header| header.p_type == kind).map(|header| {
                let start = base.wrapping_add(header.p_vaddr as usize);
                (start..start + header.p_memsz as usize, header.p_align)
            })
        };
        let segments: Vec<_> = of_type(libc::PT_LOAD).map(|(range, _)| range).collect();
        let with_flags = |flags| -> Vec<_> {
            let loads = headers.iter().filter(|header| header.p_type == libc::PT_LOAD);
            let matching = loads.zip(&segments).filter(|(header, _)| header.p_flags == flags);
            matching.map(|(_, range)| range.clone()).collect()
        };
        // Older linkers put constants with the code.
        let constants = Some(with_flags(libc::PF_R))
            .filter(|found| !found.is_empty())
            .unwrap_or_else(|| with_flags(libc::PF_R | libc::PF_X));
        let build_id = of_type(libc::PT_NOTE).find_map(|(notes, align)| {
            segments
                .iter()
                .find(|segment| segment.start <= notes.start && notes.end <= segment.end)?;
            // SAFETY: the range lies in a loaded segment, as just checked.
            build_id(
                unsafe { std::slice::from_raw_parts(notes.start as *const u8, notes.len()) },
                align,
            )
        });
        Self {
            path: OsStr::from_bytes(name.unwrap_or_default()).into(),
            base,
            segments,
            constants,
            build_id,
        }
    }
}

fn mapped_file(address: usize) -> Option<PathBuf> {
    let maps = std::fs::read("/proc/self/maps").ok()?;
    // The lines are in order of address: "START-END … /PATH".
    let line = maps.split(|&byte| byte == b'\n').rfind(|line| {
        let start = line.split(|&byte| byte == b'-').next().unwrap_or_default();
        usize::from_str_radix(&String::from_utf8_lossy(start), 16)
            .is_ok_and(|start| start <= address)
    })?;
    Some(OsStr::from_bytes(&line[line.iter().position(|&byte| byte == b'/')?..]).into())
}

fn build_id(notes: &[u8], align: u64) -> Option<Vec<u8>> {
    let endian = Endianness::default();
    let notes = NoteIterator::<FileHeader64<Endianness>>::new(endian, align, notes).ok()?;
    let mut notes = notes.map_while(Result::ok);
    let note =
        notes.find(|note| note.name() == ELF_NOTE_GNU && note.n_type(endian) == NT_GNU_BUILD_ID)?;
    Some(note.desc().to_vec())
}

fn own_address() -> usize {
    own_address as *const () as usize
}

/// # Safety
/// `handle` is open, or one of the loader's pseudo-handles.
unsafe fn look_up(handle: *mut c_void, name: &CStr) -> Option<usize> {
    // SAFETY: the caller's promise.
    unsafe {
        let address = libc::dlsym(handle, name.as_ptr());
        if address.is_null() {
            // The program's `dlerror` must not show the miss. A hit clears it, and unlike
            // `dlerror` spares every idle process the pages that translate and format it.
            libc::dlsym(libc::RTLD_DEFAULT, c"malloc".as_ptr());
        }
        Some(address as usize).filter(|&address| address != 0)
    }
}

fn each_loaded(mut visit: &mut dyn FnMut(&libc::dl_phdr_info)) {
    unsafe extern "C" fn call(
        entry: *mut libc::dl_phdr_info,
        _: usize,
        visit: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes a valid entry, and the argument given below.
        crate::guard::shielded(|| unsafe {
            (*visit.cast::<&mut dyn FnMut(&libc::dl_phdr_info)>())(&*entry)
        });
        0
    }
    // SAFETY: `visit` outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(call), (&raw mut visit).cast()) };
}
