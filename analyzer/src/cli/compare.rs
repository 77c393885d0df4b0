//! `gpucollect compare`

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use super::output::{self, Output};
use super::roofline::RooflineArgs;
use super::variants;
use super::window::WindowArgs;
use crate::analysis::compare::{self, gate};
use crate::analysis::matching::Pins;
use crate::analysis::matching::map::{self, Directory};
use crate::view;

const GATE_FAILED: u8 = 1;

#[derive(clap::Args)]
pub struct Args {
    /// The variants, the baseline first. RUN is a trace, a summary, another profiler's file or a folder of
    /// them. A label given again adds a repeat
    #[arg(value_name = "LABEL=RUN", required = true)]
    variants: Vec<OsString>,
    /// Take partners from this CSV, which has a column of kernel names for each label
    #[arg(long, value_name = "FILE")]
    map: Option<PathBuf>,
    /// Write the partners that were used, to edit and pass to --map
    #[arg(long, value_name = "FILE")]
    write_map: Option<PathBuf>,
    /// Exit with status 1 if a variant takes more than PERCENT longer than the baseline, and by
    /// more than noise where there are repeats
    #[arg(long, value_name = "PERCENT", value_parser = percent, allow_negative_numbers = true)]
    fail_above: Option<f64>,
    /// Of several jobs in a run, take the one with this name, the `last` to start, or the sum of
    /// `all`; with LABEL=, for that variant only
    #[arg(long = "job", value_name = "[LABEL=]JOB")]
    jobs: Vec<String>,
    #[command(flatten)]
    window: WindowArgs,
    #[command(flatten)]
    roofline: RooflineArgs,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let window = args.window.window()?;
    let outputs: Vec<_> =
        args.write_map.as_deref().into_iter().chain([args.output.path()]).collect();
    let variants = variants::read(&args.variants, &window, &args.jobs, &outputs)?;
    ensure!(
        variants.len() > 1,
        "compare needs two variants with different labels, as in `compare cuda=RUN omp=RUN`"
    );

    let mapped = variants.iter().filter(|_| args.map.is_some() || args.write_map.is_some());
    let directories: Vec<_> = mapped
        .map(|of| Directory::new(&of.label, of.kernels.iter().map(|(kernel, _)| kernel)))
        .collect();
    let pins = match &args.map {
        Some(path) => map::read(path, &directories).with_context(|| path.display().to_string())?,
        None => Pins::default(),
    };
    let mut comparison = compare::compare(&variants, compare::match_kernels(&variants, &pins));
    let runs: Vec<_> = variants.iter().map(|of| (of.label.as_str(), of.typical_run())).collect();
    comparison.rooflines = args.roofline.of_variants(&runs)?;
    let failures = match args.fail_above {
        Some(percent) => gate::failures(&variants, &comparison, percent)?,
        None => Vec::new(),
    };

    if let Some(path) = &args.write_map {
        let groups = comparison.kernels.iter().map(|row| &row.group);
        output::write_file(path, |to| map::write(groups, &directories, to))?;
    }
    args.output.repeat_warnings(comparison.warnings.iter().map(|warning| &warning.message));
    args.output.write(&comparison, || view::compare::document(&comparison, &variants))?;
    failures.iter().for_each(|failure| output::inform(failure));
    Ok(if failures.is_empty() { ExitCode::SUCCESS } else { GATE_FAILED.into() })
}

fn percent(text: &str) -> Result<f64, String> {
    let number = text.trim().trim_end_matches('%').trim().parse::<f64>().ok();
    number
        .filter(|number| number.is_finite() && *number >= 0.0)
        .ok_or_else(|| "give a percentage from 0 up, such as 5".into())
}
