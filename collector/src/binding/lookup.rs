//! Callers that ask `dlsym` for a function instead of importing it.

use std::ffi::{CStr, c_char, c_void};
use std::mem::transmute;
use std::sync::atomic::Ordering::Relaxed;

use linkme::distributed_slice;

use super::stub::is_stub;
use super::*;

type Dlsym = unsafe extern "C" fn(*mut c_void, *const c_char) -> usize;

#[distributed_slice(PROCESS_ENTRY_POINTS)]
static DLSYM: EntryPoint =
    EntryPoint { name: c"dlsym", hook: before_dlsym, is_looked_up: false, member: 0 };

/// Allocators call this while they start, so for most names it only compares and forwards.
extern "C-unwind" fn before_dlsym(binding: &'static Binding, frame: Frame) -> usize {
    // SAFETY: the function takes a handle and a C string.
    let (handle, name) = unsafe { (frame.argument(0) as *mut c_void, frame.argument(1) as _) };
    let answer = || {
        // `RTLD_NEXT` is asked by another tool's wrapper, whose own callers are already bound.
        (handle != libc::RTLD_NEXT).then_some(())?;
        if handle != libc::RTLD_DEFAULT {
            bind_unannounced_libraries();
        }
        // SAFETY: as above.
        let wanted = unsafe { crate::c_text::c_bytes(name) }?;
        let mut answers = DEFAULT_ANSWERS.iter().filter(|_| handle == libc::RTLD_DEFAULT);
        if let Some(address) = answers.find_map(|answer| answer(wanted, frame.return_address())) {
            return Some(address);
        }
        let entry_point = (ENTRY_POINTS.iter())
            .find(|entry_point| entry_point.is_looked_up && entry_point.name.to_bytes() == wanted);
        let entry_point = entry_point.or_else(|| in_family(wanted).filter(|it| it.is_looked_up))?;
        is_same_for_any_caller(handle, entry_point.name).then_some(())?;
        // SAFETY: it is the function that was called, with the program's arguments.
        let target = unsafe { transmute::<usize, Dlsym>(binding.next())(handle, name) };
        (target != 0 && !is_stub(target)).then_some(())?;
        with_list_locked(|_| Binding::shared(entry_point, target))?.map(Binding::stub)
    };
    match guard::shielded(answer).flatten() {
        Some(found) => frame.return_value(found),
        None => binding.next(),
    }
}

/// The default scope depends on who asks, and we ask in the caller's place.
fn is_same_for_any_caller(handle: *mut c_void, name: &CStr) -> bool {
    let mut definitions = 0;
    elf::for_each(|image| definitions += usize::from(image.function(name).is_some()));
    handle != libc::RTLD_DEFAULT || definitions == 1
}

/// No library announces itself in a program built for gprof, nor does one without an `_init`.
fn bind_unannounced_libraries() {
    let seen = loads();
    if seen != LOADS.load(Relaxed) {
        // This waits for the loader's lock, and so for any `dlopen` that was under way.
        libraries::first_global(c"malloc");
        bind_new_libraries(|loads| loads == seen);
    }
}
