//! Refuses to write over what a command reads, or over a trace.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use gpucollect_format::block::MAGIC;

use crate::import::Run;

const OTHER_NAME: &str = "write to another name";

/// A trace cannot be made again, whoever's it is.
pub(super) fn spare_trace(output: &Path) -> Result<()> {
    let mut head = [0; MAGIC.len()];
    let has_head = File::open(output).and_then(|mut file| file.read_exact(&mut head)).is_ok();
    ensure!(!(has_head && head == *MAGIC), "{} is a trace; {OTHER_NAME}", output.display());
    Ok(())
}

/// The files of a run, also those that were named only by their folder.
pub fn spare_run(run: &Run, outputs: &[&Path]) -> Result<()> {
    let Some(output) = outputs.iter().find(|output| run.needs(output)) else { return Ok(()) };
    spare_trace(output)?;
    bail!("{} is an input; {OTHER_NAME}", output.display())
}

/// Any other file that the command line names, such as a table or a map, however it is spelled.
pub(super) fn spare_arguments(output: &Path) -> Result<()> {
    let identity = |path: &Path| {
        fs::metadata(path).ok().filter(|file| file.is_file()).map(|file| (file.dev(), file.ino()))
    };
    let Some(written) = identity(output) else { return Ok(()) };
    let names_it = |argument: &String| {
        let value = argument.split_once('=').map(|(_, value)| value);
        let spellings = [Some(argument.as_str()), value, argument.strip_prefix("-o")];
        spellings.into_iter().flatten().any(|path| identity(Path::new(path)) == Some(written))
    };
    // The first two are the program and the command.
    let arguments = std::env::args_os().skip(2).filter_map(|argument| argument.into_string().ok());
    let mentions = arguments.filter(names_it).count();
    ensure!(mentions < 2, "{} is an input; {OTHER_NAME}", output.display());
    Ok(())
}
