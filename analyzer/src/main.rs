//! The `gpucollect` command. docs/architecture.md shows how data flows through these modules.

mod analysis;
mod cli;
mod doctor;
mod escape;
mod export;
mod hardware;
mod import;
mod launch;
mod names;
mod render;
mod stats;
mod summary;
mod trace;
mod tuning;
mod units;
mod view;

fn main() -> std::process::ExitCode {
    cli::main()
}
