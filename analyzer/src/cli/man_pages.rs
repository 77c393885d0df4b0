//! `gpucollect man-pages`, which only packagers need.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;

/// The sections of the main page that the arguments do not tell.
const CLOSING_SECTIONS: &str = include_str!("man_pages.roff");

#[derive(clap::Args)]
pub struct Args {
    /// The folder for the pages, such as PREFIX/share/man/man1
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn run(args: Args, whole: clap::Command) -> anyhow::Result<ExitCode> {
    let write = || {
        fs::create_dir_all(&args.folder)?;
        clap_mangen::generate_to(whole, &args.folder)?;
        let main = args.folder.join("gpucollect.1");
        fs::write(&main, fs::read_to_string(&main)? + CLOSING_SECTIONS)
    };
    write().with_context(|| format!("cannot write to {}", args.folder.display()))?;
    Ok(ExitCode::SUCCESS)
}
