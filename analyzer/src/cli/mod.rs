//! Arguments, printing and exit statuses: one file per command.

mod bench;
mod ceilings;
mod commands;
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
mod verify;
mod window;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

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
    /// Find the first kernel at which a port computes something else
    Verify(verify::Args),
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

/// How `--help` groups the commands.
const GROUPS: [(&str, &[&str]); 6] = [
    ("Find out why a port is slow", &["bench", "record", "report", "compare"]),
    ("Find out why a port is wrong", &["verify"]),
    ("Make it faster", &["tune"]),
    (
        "Judge it on other machines",
        &["portability", "divergence", "project", "counters", "ceilings"],
    ),
    ("Handle traces", &["export", "summarize", "merge", "recover"]),
    ("Set up", &["doctor", "lib-path", "completions"]),
];

fn with_grouped_help(whole: clap::Command) -> clap::Command {
    let mut groups = String::new();
    for (title, names) in GROUPS {
        groups += &format!("{title}:\n");
        for command in names.iter().filter_map(|name| whole.find_subcommand(name)) {
            groups += &format!(
                "  {:12} {}\n",
                command.get_name(),
                command.get_about().unwrap_or_default()
            );
        }
        groups += "\n";
    }
    whole.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{groups}Options:\n{{options}}"
    ))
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
    let matches = with_grouped_help(Cli::command()).get_matches_from(arguments);
    match Cli::from_arg_matches(&matches)?.command {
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
        Command::Verify(args) => verify::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Recover(args) => recover::run(args),
        Command::Summarize(args) => summarize::run(args),
        Command::Merge(args) => merge::run(args),
        Command::LibPath(args) => lib_path::run(args),
        Command::Completions(args) => completions::run(args, Cli::command()),
        Command::ManPages(args) => man_pages::run(args, Cli::command()),
    }
}
