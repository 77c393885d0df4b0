//! `LABEL=COMMAND` arguments, and what `bench` and `verify` need to run them.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::os::unix::ffi::OsStrExt;

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;

use super::output;

/// Of what a failed variant printed, the end is shown.
const SHOWN_ERROR_BYTES: u64 = 16 << 10;
const SHOWN_OUTPUT_BYTES: u64 = 1 << 10;

/// Each label, with the words that run its command in a shell.
pub fn parse(arguments: &[OsString]) -> Result<Vec<(String, Vec<OsString>)>> {
    let mut variants = Vec::<(String, _)>::new();
    for (argument, number) in arguments.iter().zip(1..) {
        // The argument itself is not shown, as a command may hold a secret.
        let mut halves = argument.as_bytes().splitn(2, |&byte| byte == b'=');
        let label = String::from_utf8_lossy(halves.next().unwrap_or_default()).into_owned();
        let command = halves.next().filter(|command| !command.trim_ascii().is_empty());
        let is_label = !label.is_empty() && !label.starts_with('.') && !label.contains(['/', ' ']);
        let Some(command) = command.filter(|_| is_label) else {
            bail!(
                "write variant {number} as LABEL='COMMAND', with no space or slash in the label, as in omp='./app 100'"
            );
        };
        ensure!(
            variants.iter().all(|other| other.0 != label),
            "two variants have the label {label}"
        );
        variants.push((label, vec!["sh".into(), "-c".into(), OsStr::from_bytes(command).into()]));
    }
    Ok(variants)
}

/// The other nodes of a job can reach the current folder more often than TMPDIR.
pub fn scratch_folder(prefix: &str) -> Result<TempDir> {
    let mut folder = tempfile::Builder::new();
    let folder = folder.prefix(prefix);
    folder
        .tempdir_in(".")
        .or_else(|_| folder.tempdir())
        .context("cannot make a folder for the traces")
}

pub fn show_failure(label: &str, printed: Option<&File>, errors: &File) {
    if let Some(printed) = printed {
        show_end(printed, SHOWN_OUTPUT_BYTES, &format!("standard output of {label}"));
    }
    show_end(errors, SHOWN_ERROR_BYTES, &format!("standard error of {label}"));
}

fn show_end(mut file: &File, bytes: u64, what: &str) {
    let length = file.metadata().map_or(0, |file| file.len());
    if length > 0 && file.seek(SeekFrom::Start(length.saturating_sub(bytes))).is_ok() {
        let part = if length > bytes { "the end of the" } else { "the" };
        output::inform(&format!("{part} {what}:"));
        for line in BufReader::new(file).split(b'\n').map_while(Result::ok) {
            output::quote(&String::from_utf8_lossy(&line));
        }
    }
}
