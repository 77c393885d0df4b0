//! `gpucollect compare`

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use super::output::{self, Content, Output, SourcesArgs};
use super::roofline::RooflineArgs;
use super::variants::{self, JobsArgs};
use super::window::WindowArgs;
use crate::analysis::compare::gate::{self, Limits, Outcome};
use crate::analysis::compare::{self, Comparison, RISK, Variant};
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
    #[command(flatten)]
    jobs: JobsArgs,
    #[command(flatten)]
    options: Options,
}

// Flatten this into the arguments of a command that prints a comparison.
#[derive(clap::Args)]
pub struct Options {
    /// Exit with status 1 if a variant takes more than PERCENT longer than the baseline, and with 2
    /// if the runs cannot tell
    #[arg(long, value_name = "PERCENT", value_parser = percent, allow_negative_numbers = true)]
    fail_above: Option<f64>,
    /// The same for each kernel. One without a partner gives status 2
    #[arg(long, value_name = "PERCENT", value_parser = percent, allow_negative_numbers = true)]
    fail_kernel_above: Option<f64>,
    /// Take partners from this CSV, which has a column of kernel names for each label
    #[arg(long, value_name = "FILE")]
    map: Option<PathBuf>,
    /// Write the partners that were used, to edit and pass to --map
    #[arg(long, value_name = "FILE")]
    write_map: Option<PathBuf>,
    #[command(flatten)]
    pub window: WindowArgs,
    #[command(flatten)]
    roofline: RooflineArgs,
    #[command(flatten)]
    sources: SourcesArgs,
    #[command(flatten)]
    output: Output,
}

pub fn run(Args { variants, jobs, options }: Args) -> Result<ExitCode> {
    let window = options.window.window()?;
    let variants = variants::read(&variants, &window, &jobs.choices, &options.outputs())?;
    ensure!(
        variants.len() > 1,
        "compare needs two variants with different labels, as in `compare cuda=RUN omp=RUN`"
    );
    options.print(&variants, &options.compare(&variants, RISK)?)
}

impl Options {
    pub fn outputs(&self) -> Vec<&Path> {
        self.write_map.as_deref().into_iter().chain([self.output.path()]).collect()
    }

    pub fn compare(&self, variants: &[Variant], risk: f64) -> Result<Comparison> {
        let pins = match &self.map {
            Some(path) => map::read(path, &directories(variants))
                .with_context(|| path.display().to_string())?,
            None => Pins::default(),
        };
        let mut comparison =
            compare::compare(variants, compare::match_kernels(variants, &pins), risk);
        let runs: Vec<_> =
            variants.iter().map(|of| (of.label.as_str(), of.typical_run())).collect();
        comparison.rooflines = self.roofline.of_variants(&runs)?;
        let limits = Limits { whole: self.fail_above, kernel: self.fail_kernel_above };
        comparison.gate = gate::judge(variants, &comparison, limits, risk);
        Ok(comparison)
    }

    /// Returns the gate's status.
    pub fn print(&self, variants: &[Variant], comparison: &Comparison) -> Result<ExitCode> {
        if let Some(path) = &self.write_map {
            let groups = comparison.kernels.iter().map(|row| &row.group);
            output::write_file(path, Content::Result, |to| {
                map::write(groups, &directories(variants), to)
            })?;
        }
        self.output.repeat_warnings(comparison.warnings.iter().map(|warning| &warning.message));
        self.output.write_with_page(
            comparison,
            || view::compare::document(comparison),
            || view::compare::page(comparison, &self.sources.source_code()),
        )?;
        let Some(gate) = &comparison.gate else { return Ok(ExitCode::SUCCESS) };
        gate.main_reasons().iter().for_each(|reason| output::inform(reason));
        Ok(match gate.outcome {
            Outcome::Passed => ExitCode::SUCCESS,
            Outcome::Failed => GATE_FAILED.into(),
            Outcome::NotJudged => super::BAD_INPUT.into(),
        })
    }
}

fn directories(variants: &[Variant]) -> Vec<Directory<'_>> {
    variants
        .iter()
        .map(|of| Directory::new(&of.label, of.kernels.iter().map(|(kernel, _)| kernel)))
        .collect()
}

fn percent(text: &str) -> Result<f64, String> {
    let number = text.trim().trim_end_matches('%').trim().parse::<f64>().ok();
    number
        .filter(|number| number.is_finite() && *number >= 0.0)
        .ok_or_else(|| "give a percentage from 0 up, such as 5".into())
}
