//! Starting a program under the collector.

mod cache;
mod inherited;
mod input;
mod locate;
mod signals;
pub mod timeout;

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

pub use inherited::limit;
pub use input::Input;
pub use locate::collector;
pub use signals::{Ended, end_like, without_signals};

const LIBRARY: &str = "libgpucollect.so";

/// Where the collector writes when it is not told otherwise.
pub fn default_folder() -> PathBuf {
    let folder = std::env::var_os("GPUCOLLECT_OUTPUT").filter(|folder| !folder.is_empty());
    folder.unwrap_or_else(|| ".".into()).into()
}

/// `program` and its arguments, set to write its traces into `folder`.
pub fn traced(program: &[OsString], folder: &Path) -> Result<Command> {
    let collector = collector()?.path;
    let mut command = Command::new(program.first().context("no program was given")?);
    command.args(&program[1..]).env("GPUCOLLECT_OUTPUT", std::path::absolute(folder)?);
    // The last two reach runtimes that start before the collector can set them itself: a static
    // OpenACC runtime, and OpenCL used by a library's constructor.
    for (variable, separator) in [("LD_PRELOAD", ":"), ("ACC_PROFLIB", ";"), ("OPENCL_LAYERS", ":")]
    {
        let mut list = std::env::var_os(variable).unwrap_or_default();
        if !list.to_string_lossy().contains(LIBRARY) {
            list.push(if list.is_empty() { "" } else { separator });
            list.push(&collector);
            command.env(variable, list);
        }
    }
    // AddressSanitizer aborts if a library is loaded before its own. The collector tells it not to,
    // unless the program has defaults of its own, which this variable adds to.
    let mut options = OsString::from("verify_asan_link_order=0");
    if let Some(own) = std::env::var_os("ASAN_OPTIONS") {
        options.extend([OsStr::new(":"), &own]);
    }
    command.env("ASAN_OPTIONS", options);
    Ok(command)
}

/// The file that a shell would run for a name without a folder.
pub fn on_path(name: &OsStr) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH").filter(|_| Path::new(name).components().count() == 1)?;
    std::env::split_paths(&folders).map(|folder| folder.join(name)).find(|file| {
        file.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    })
}
