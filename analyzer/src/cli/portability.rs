//! `gpucollect portability`

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::output::Output;
use super::roofline::{GpuTables, StatedWork};
use super::variants;
use crate::analysis::compare::Variant;
use crate::analysis::portability::table::{self, Values};
use crate::analysis::portability::{self, Portability, Selection, runs};
use crate::summary::Window;
use crate::view;

#[derive(clap::Args)]
pub struct Args {
    /// One table of results, or a run for each model on each platform that supports it
    #[arg(value_name = "TABLE | MODEL@PLATFORM=RUN", required = true)]
    inputs: Vec<OsString>,
    #[command(flatten)]
    table: TableOptions,
    #[command(flatten)]
    jobs: variants::JobsArgs,
    #[command(flatten)]
    work: StatedWork,
    #[command(flatten)]
    gpus: GpuTables,
    #[command(flatten)]
    output: Output,
}

// Flatten this into the arguments of a command that rates a table of results.
#[derive(clap::Args)]
pub struct TableOptions {
    /// Rate over these platforms only [default: all]
    #[arg(long, value_name = "NAME,…", value_delimiter = ',')]
    platforms: Vec<String>,
    /// Rate this problem of the table only
    #[arg(long, value_name = "NAME")]
    problem: Option<String>,
    /// What the table's numbers are [default: what it says, else time]
    #[arg(long, value_enum, ignore_case = true)]
    values: Option<ValuesName>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ValuesName {
    /// Lower is better
    Time,
    /// Higher is better
    Throughput,
    /// A share of the platform's peak
    Efficiency,
}

impl TableOptions {
    pub fn rate(&self, path: &Path) -> Result<Portability> {
        let values = self.values.map(|name| Values::ALL[name as usize]);
        table::read(path, values)
            .and_then(|results| portability::of_table(results, &self.selection()))
            .with_context(|| path.display().to_string())
    }

    fn selection(&self) -> Selection {
        Selection { platforms: self.platforms.clone(), problem: self.problem.clone() }
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    let is_table =
        |input: &OsString| Path::new(input).exists() || !input.to_string_lossy().contains('=');
    let result = match &args.inputs[..] {
        [input] if is_table(input) => args.table.rate(Path::new(input))?,
        inputs => {
            let variants = variants::read(
                inputs,
                &Window::default(),
                &args.jobs.choices,
                &[args.output.path()],
            )?;
            let typical: Vec<_> = variants.iter().map(Variant::typical_run).collect();
            runs::rate(
                &variants,
                &args.gpus.read_for(&typical)?,
                &args.work.statements,
                &args.table.selection(),
            )?
        }
    };
    args.output.repeat_warnings(&result.warnings);
    args.output.write(&result, || view::portability::document(&result))?;
    Ok(ExitCode::SUCCESS)
}
