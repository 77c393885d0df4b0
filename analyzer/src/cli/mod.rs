//! Arguments, printing and exit statuses: one file per command.

mod bench;
mod ceilings;
mod compare;
mod completions;
mod counters;
mod divergence;
mod doctor;
mod export;
mod job;
mod lib_path;
mod man_pages;
mod merge;
mod output;
mod portability;
mod project;
mod record;
mod recover;
mod report;
mod roofline;
mod series;
mod summarize;
mod tune;
mod variants;
mod window;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

const BAD_INPUT: u8 = 2;
const INTERRUPTED: u8 = 130;

#[derive(Parser)]
#[command(name = "gpucollect", version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run variants in turn until it is clear which is slower, and say why
    Bench(bench::Args),
    /// Run a program under the collector
    Record(record::Args),
    /// Show where one run spent its time
    Report(report::Args),
    /// Compare variants kernel by kernel and explain the gap
    Compare(compare::Args),
    /// Write a run for Perfetto, Chrome, Parquet or CSV
    Export(export::Args),
    /// Rate performance portability over a set of platforms
    Portability(portability::Args),
    /// Measure how far the sources of variants differ
    Divergence(divergence::Args),
    /// Estimate a run's time on other GPUs
    Project(project::Args),
    /// Measure the roofline ceilings of the device at hand
    Ceilings(ceilings::Args),
    /// Collect the hardware counters that a roofline needs
    Counters(counters::Args),
    /// Search for better gang, worker and vector sizes, with no rebuild
    Tune(tune::Args),
    /// Check what can be traced on this machine and in a program
    Doctor(doctor::Args),
    /// Merge what killed processes left behind into their traces
    Recover(recover::Args),
    /// Reduce a run, or a share of its files, to a small summary file
    Summarize(summarize::Args),
    /// Join the summaries of parts of a run
    Merge(merge::Args),
    /// Print the path of the library to preload
    LibPath(lib_path::Args),
    /// Print a script that completes this command in a shell
    Completions(completions::Args),
    /// Write the man pages, for a package
    #[command(hide = true)]
    ManPages(man_pages::Args),
}

pub fn main() -> ExitCode {
    output::show_progress();
    execute(std::env::args_os()).unwrap_or_else(|error| {
        output::error(&error);
        ExitCode::from(BAD_INPUT)
    })
}

/// The fuzzers come in here.
pub fn execute(arguments: impl IntoIterator<Item = OsString>) -> anyhow::Result<ExitCode> {
    match Cli::parse_from(arguments).command {
        Command::Bench(args) => bench::run(args),
        Command::Record(args) => record::run(args),
        Command::Report(args) => report::run(args),
        Command::Compare(args) => compare::run(args),
        Command::Export(args) => export::run(args),
        Command::Portability(args) => portability::run(args),
        Command::Divergence(args) => divergence::run(args),
        Command::Project(args) => project::run(args),
        Command::Ceilings(args) => ceilings::run(args),
        Command::Counters(args) => counters::run(args),
        Command::Tune(args) => tune::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Recover(args) => recover::run(args),
        Command::Summarize(args) => summarize::run(args),
        Command::Merge(args) => merge::run(args),
        Command::LibPath(args) => lib_path::run(args),
        Command::Completions(args) => completions::run(args, Cli::command()),
        Command::ManPages(args) => man_pages::run(args, Cli::command()),
    }
}
