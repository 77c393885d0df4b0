//! `gpucollect report`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::job::JobArgs;
use super::output::{self, Output, SourcesArgs};
use super::roofline::RooflineArgs;
use super::window::WindowArgs;
use crate::analysis::report::Report;
use crate::run::Run;
use crate::summary::Request;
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
    sources: SourcesArgs,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let request =
        Request { window: args.window.window()?, job: args.job.choice(), ..Request::default() };
    let name = args.run.display().to_string();
    let runs = Run::open_each_folder(&args.run)?;
    runs.iter().try_for_each(|run| output::refuse_if_in_run(run, &[args.output.path()]))?;
    let summary = request.latest(&runs, &name)?;
    let mut report = Report::from_summary(&summary);
    args.roofline.add_to(&mut report, &summary)?;
    output::warn_of(&report.warnings);
    args.output.write_with_page(
        &report,
        || view::report::document(&name, &report),
        || view::report::page(&name, &report, &args.sources.source_code()),
    )?;
    Ok(ExitCode::SUCCESS)
}
