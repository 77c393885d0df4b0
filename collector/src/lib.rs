//! `libgpucollect.so`: a guest in someone else's process. See docs/architecture.md.

#[macro_use]
mod log;

mod annotate;
mod append_list;
mod backend;
mod binding;
mod build_stamp;
mod c_text;
mod callers;
mod clock;
mod config;
mod content;
mod cores;
mod definitions;
mod drain;
mod elf;
mod environment;
mod flag;
mod footprint;
mod guard;
mod heap;
mod identity;
mod journal;
mod libraries;
mod lifecycle;
mod local;
mod map_item;
mod open_stack;
mod ranges;
mod recorder;
mod ring;
mod scope;
mod session;
mod shapes;
mod stack;
mod table;
mod thread_sanitizer;
mod threads;
mod tuning;
mod unwind;
mod verify;

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// AddressSanitizer's shared runtime aborts a program in which any library is loaded before it.
/// It asks this function for its defaults, and we replace no function that it watches.
///
/// A library's own defaults must not be hidden by ours. They have to allow any order already, since
/// that library is loaded before the runtime too.
#[unsafe(no_mangle)]
extern "C" fn __asan_default_options() -> *const std::ffi::c_char {
    type Options = unsafe extern "C" fn() -> *const std::ffi::c_char;
    let next = elf::find_map(|image| {
        image.function(c"__asan_default_options").filter(|_| !libraries::is_collector_image(image))
    });
    // SAFETY: that is the function's signature, and it gives null or a C string.
    let theirs = next.and_then(|next| unsafe {
        Some(std::mem::transmute::<usize, Options>(next)()).filter(|it| !it.is_null() && **it != 0)
    });
    theirs.unwrap_or(c"verify_asan_link_order=0".as_ptr())
}

static LOADED_IN: AtomicU32 = AtomicU32::new(0);

/// Another thread may have held the loader's lock at a fork, so a child that has not needed that
/// lock must not wait for it now.
fn warn_of_missed_libraries() {
    if std::process::id() == LOADED_IN.load(Relaxed) || session::running().is_some() {
        binding::warn_of_missed_libraries();
    }
}

/// Reads the settings and hooks in. Every shell and launcher runs this too, so it does no more.
#[cfg_attr(not(test), ctor::ctor(unsafe))]
#[cfg_attr(test, allow(dead_code))]
fn load() {
    guard::shielded(|| {
        thread_sanitizer::bypass();
        session::prepare();
        binding::start(config::get().is_preloaded_first);
        lifecycle::on_close_in_children_too(warn_of_missed_libraries);
        LOADED_IN.store(std::process::id(), Relaxed);
        backend::load();
    });
}
