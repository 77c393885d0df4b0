//! `gpucollect report`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::job::JobArgs;
use super::output::{self, Output};
use super::roofline::RooflineArgs;
use super::window::WindowArgs;
use crate::analysis::report::Report;
use crate::import::Run;
use crate::summary::{Request, warnings};
use crate::view;

#[derive(clap::Args)]
pub struct Args {
    /// A trace, a summary, another profiler's file, or a folder of them that make up one run
    run: PathBuf,
    #[command(flatten)]
    job: JobArgs,
    #[command(flatten)]
    window: WindowArgs,
    #[command(flatten)]
    roofline: RooflineArgs,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let request =
        Request { window: args.window.window()?, job: args.job.choice(), ..Request::default() };
    let name = args.run.display().to_string();
    let repeats = Run::open_repeats(&args.run)?;
    let run = repeats.first().with_context(|| format!("{name}: no run in it"))?;
    let mut summary = request.to_analyse(run, &name)?;
    if repeats.len() > 1 {
        let count = repeats.len();
        summary.warnings.insert(format!("{name} holds {count} repeats; this reports the first"));
    }
    let mut report = Report::of(&summary);
    report.roofline = args.roofline.of_run(&summary)?;
    warnings::condensed(&report.warnings).iter().for_each(|warning| output::warn(warning));
    args.output.write(&report, || view::report::document(&name, &report, &summary))?;
    Ok(ExitCode::SUCCESS)
}
