//! `gpucollect lib-path`

use std::process::ExitCode;

use super::output;
use crate::launch;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> anyhow::Result<ExitCode> {
    let collector = launch::collector()?;
    if collector.is_temporary {
        output::warn(
            "the collector is in a temporary folder; \
             for a job on several nodes, set XDG_CACHE_HOME to a folder that all of them see",
        );
    }
    output::print_line(&collector.path.to_string_lossy())?;
    Ok(ExitCode::SUCCESS)
}
