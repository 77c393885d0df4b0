//! Messages to standard error, at the level that `GPUCOLLECT_LOG` allows.

use std::fmt::Arguments;
use std::fs::File;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::os::unix::fs::MetadataExt;
use std::sync::OnceLock;

use gpucollect_format::definition::Definition;

use crate::config::{self, Level};
use crate::{guard, journal};

/// Calls one of the functions below the first time this line is reached.
macro_rules! log_once {
    ($log:ident, $($message:tt)*) => {{
        use std::sync::atomic::{AtomicBool, Ordering};
        static GIVEN: AtomicBool = AtomicBool::new(false);
        if !GIVEN.load(Ordering::Relaxed) && !GIVEN.swap(true, Ordering::Relaxed) {
            $crate::log::$log(format_args!($($message)*));
        }
    }};
}

/// Warns the first time this line is reached. The trace keeps the warning for its reader.
macro_rules! warn_once {
    ($($message:tt)*) => { log_once!(warn, $($message)*) };
}

/// Like `warn_once`, for trouble that costs no event and so does not keep a gate from judging.
macro_rules! notice_once {
    ($($message:tt)*) => { log_once!(notice, $($message)*) };
}

macro_rules! info {
    ($($message:tt)*) => {
        $crate::log::print($crate::config::Level::Info, format_args!($($message)*))
    };
}

macro_rules! debug {
    ($($message:tt)*) => {
        $crate::log::print($crate::config::Level::Debug, format_args!($($message)*))
    };
}

#[cold]
pub fn warn(message: Arguments) {
    journal::add(Definition::Warning(message.to_string()));
    print(Level::Warn, format_args!("warning: {message}"));
}

#[cold]
pub fn notice(message: Arguments) {
    journal::add(Definition::Notice(message.to_string()));
    print(Level::Warn, format_args!("warning: {message}"));
}

#[cold]
pub fn print(level: Level, message: Arguments) {
    if level > config::get().log || !has_standard_error() {
        return;
    }
    let line = format!("gpucollect: {}\n", message.to_string().replace(char::is_control, "?"));
    // One `write`, without the lock of Rust's stderr, which a fork could leave held.
    // SAFETY: the pointer and length are those of `line`.
    guard::without_signals(|| unsafe { libc::write(2, line.as_ptr().cast(), line.len()) });
}

/// Whether descriptor 2 is the file that it was when we first asked, which is at load. A program
/// that has closed it may have been given that number for its own data.
pub fn has_standard_error() -> bool {
    static AT_LOAD: OnceLock<Option<(u64, u64)>> = OnceLock::new();
    // SAFETY: the descriptor is only asked about, and never closed.
    let file = ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDERR_FILENO) });
    let now = file.metadata().ok().map(|file| (file.dev(), file.ino()));
    now == *AT_LOAD.get_or_init(|| now) && now.is_some()
}

/// Our copy of the standard library has its own hook, so a Rust host keeps its own.
pub fn report_panics_as_warnings() {
    std::panic::set_hook(Box::new(|panic| {
        warn_once!("internal error, the trace may lack events: {panic}");
    }));
}
