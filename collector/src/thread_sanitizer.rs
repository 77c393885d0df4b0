//! Keeps ThreadSanitizer from reporting races in the collector. It sees our calls of the C library
//! and not our atomics, and a report changes the program's exit status.

use std::ffi::{CStr, c_char, c_int};
use std::mem::transmute;
use std::sync::OnceLock;

use crate::{elf, libraries};

const COPYING: [&CStr; 6] = [c"memcpy", c"memmove", c"memset", c"memcmp", c"bcmp", c"strlen"];

/// It takes a file and a line.
type Annotation = unsafe extern "C" fn(*const c_char, c_int);

/// What begins and ends a stretch that it ignores. Despite their names, they cover writes too.
static IGNORING: OnceLock<[Option<Annotation>; 2]> = OnceLock::new();

/// Points our own imports of the functions that touch memory past the sanitizer's.
pub fn bypass() {
    let annotations = elf::find_map(|image| {
        image.function(c"__tsan_init")?;
        Some([c"AnnotateIgnoreReadsBegin", c"AnnotateIgnoreReadsEnd"].map(|it| image.function(it)))
    });
    let Some(annotations) = annotations else { return };
    // SAFETY: that is the signature of both.
    IGNORING
        .get_or_init(|| annotations.map(|it| Some(unsafe { transmute::<usize, Annotation>(it?) })));
    let Some(libc) = libraries::find("libc.so") else { return };
    let functions = COPYING.map(|name| (name, libc.symbol(name)));
    elf::for_each(|image| {
        for (relocation, name) in
            image.imports().filter(|_| image.contains(bypass as *const () as _))
        {
            // SAFETY: they come from our own tables.
            let (offset, name) = unsafe { ((*relocation).offset as usize, CStr::from_ptr(name)) };
            if let Some(&(_, Some(function))) = functions.iter().find(|(known, _)| *known == name) {
                elf::Patcher::new(image).store(image.base() + offset, function);
            }
        }
    });
}

/// For our own threads, whose descriptors it would take for the program's.
pub fn unwatched(work: impl FnOnce()) {
    let [begin, end] = IGNORING.get().copied().unwrap_or_default();
    // SAFETY: the file's name is a C string.
    let call = |annotation: Option<Annotation>| annotation.map(|it| unsafe { it(c"".as_ptr(), 0) });
    call(begin);
    work();
    call(end);
}
