//! `gpucollect doctor`

use std::ffi::OsString;
use std::process::ExitCode;

use super::output::Output;
use crate::{doctor, view};

#[derive(clap::Args)]
pub struct Args {
    /// A program or library to look into; it is not run
    #[arg(value_name = "APP")]
    program: Option<OsString>,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let diagnosis = doctor::diagnose(args.program.as_deref())?;
    args.output.write(&diagnosis, || view::doctor::document(&diagnosis))?;
    Ok(ExitCode::SUCCESS)
}
