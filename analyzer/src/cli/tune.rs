//! `gpucollect tune`

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use super::INTERRUPTED;
use super::output::{self, Format, Output};
use crate::tuning::{self, Request};
use crate::view;

#[derive(clap::Args)]
pub struct Args {
    /// The tuning file to write; if it exists, the search goes on from its trials
    #[arg(short = 'o', long = "output", value_name = "FILE", default_value = "gpucollect.tuning")]
    file: PathBuf,
    /// The most timed runs of the program, those that confirm the winner included; at least 6
    #[arg(long, value_name = "RUNS", default_value_t = 40, value_parser = clap::value_parser!(u32).range(6..))]
    budget: u32,
    /// Tune only this kernel. For OpenCL, this allows replacing the program's own local size
    #[arg(long = "kernel", value_name = "NAME")]
    kernels: Vec<String>,
    /// A shell command that gets each run's output on standard input and fails if it is wrong
    /// [default: compare the kernels' data with that of an unchanged run]
    #[arg(long, value_name = "CMD")]
    check: Option<String>,
    /// A shell command that rebuilds the program with {gangs}, {workers} or {vector}
    #[arg(long, value_name = "CMD")]
    build: Option<String>,
    /// When a run counts as hung [default: ten times the first run, plus 10 s]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: Option<u32>,
    /// How to write the result, which goes to standard output
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "APP")]
    program: Vec<OsString>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let request = Request {
        program: &args.program,
        file: &args.file,
        budget: args.budget,
        kernels: &args.kernels,
        check: args.check.as_deref(),
        build: args.build.as_deref(),
        timeout: args.timeout.map(|seconds| Duration::from_secs(seconds.into())),
    };
    let Some(tuning) = tuning::tune(&request, &|step| output::inform(&step))? else {
        return Ok(INTERRUPTED.into());
    };
    Output::to_standard_output(args.format).write(&tuning, || view::tune::document(&tuning))?;
    Ok(if tuning.interrupted { INTERRUPTED.into() } else { ExitCode::SUCCESS })
}
