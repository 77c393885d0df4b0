//! `gpucollect record`

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use gpucollect_format::launcher;

use super::output;
use crate::import::{native, repeats};
use crate::launch::{self, Ended};
use crate::units::counted;

#[derive(clap::Args)]
pub struct Args {
    /// The folder for the traces [default: $GPUCOLLECT_OUTPUT, else the current one]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Run N times, each into a folder DIR/repeat-NNN, so that `compare` can give intervals
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    repeat: Option<u32>,
    /// Keep only the last MB megabytes of each process's trace, as a flight recorder does
    #[arg(long, value_name = "MB", value_parser = clap::value_parser!(u32).range(1..))]
    keep_mb: Option<u32>,
    /// Stop each process's trace at MB megabytes, and only count the later events
    #[arg(long, value_name = "MB", value_parser = clap::value_parser!(u32).range(1..))]
    max_mb: Option<u32>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "APP")]
    program: Vec<OsString>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let folder = args.output.clone().unwrap_or_else(launch::default_folder);
    let Some(times) = args.repeat else {
        return Ok(launch::end_like(record(&args, &folder)?.status));
    };
    ensure!(
        launcher::rank().is_none(),
        "--repeat goes outside the launcher: gpucollect record --repeat N -- mpirun …"
    );
    // Earlier repeats stay, and these are added to them.
    let unused =
        (1..).map(|number| repeats::folder(&folder, number)).filter(|repeat| !repeat.exists());
    for repeat in unused.take(times as usize) {
        let ended = record(&args, &repeat);
        // Only an empty one goes: it would count as a run with nothing in it.
        let _ = std::fs::remove_dir(&repeat);
        let ended = ended?;
        if !ended.status.success() || ended.interrupted {
            return Ok(launch::end_like(ended.status));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn record(args: &Args, folder: &Path) -> Result<Ended> {
    let program = &args.program;
    let mut command = launch::traced(program, folder)?;
    for (variable, limit) in
        [("GPUCOLLECT_KEEP_MB", args.keep_mb), ("GPUCOLLECT_MAX_MB", args.max_mb)]
    {
        command.envs(limit.map(|megabytes| (variable, megabytes.to_string())));
    }
    // Under a launcher, every rank runs one of us into the same folder.
    let is_one_rank = launcher::rank().is_some();
    if !is_one_rank {
        command.env(launcher::RECORDING_VARIABLE, format!("{:08x}", rand::random::<u32>()));
    }
    std::fs::create_dir_all(folder)
        .with_context(|| format!("{}: cannot create the folder", folder.display()))?;
    let earlier = native::traces_at(folder);
    let ended = launch::run_to_end(&mut command)
        .with_context(|| format!("{}: cannot start it", program[0].display()))?;

    let mut traces = native::traces_at(folder);
    traces.retain(|trace| earlier.binary_search(trace).is_err());
    if is_one_rank {
        // The others' are theirs to finish, but a wrapper script's dead child is no one's.
        let (own_pid, dead) = (format!("-{}-", ended.pid), native::abandoned_pools());
        traces.retain(|trace| {
            let name = trace.file_name();
            name.is_some_and(|name| name.to_string_lossy().contains(&own_pid))
                || dead.iter().any(|pool| pool.trace.file_name() == name)
        });
    }
    for trace in &traces {
        if let Err(error) = native::finish(trace) {
            output::warn(&format!("{}: {error:#}", trace.display()));
        }
    }
    if !is_one_rank {
        tell(program, folder, &traces, earlier.len());
    }
    Ok(ended)
}

fn tell(program: &[OsString], folder: &Path, traces: &[PathBuf], earlier: usize) {
    if std::env::var("GPUCOLLECT_LOG").is_ok_and(|level| level.eq_ignore_ascii_case("off")) {
        return;
    }
    match traces {
        [] => {
            let program = program[0].display();
            return output::warn(&format!(
                "{program} left no trace; `gpucollect doctor {program}` says why"
            ));
        }
        [trace] => output::inform(&format!("wrote {}", trace.display())),
        _ => output::inform(&format!("wrote {} traces to {}", traces.len(), folder.display())),
    }
    if earlier > 0 {
        output::warn(&format!(
            "{} also holds {}, which a report on the folder would add to this run; `report --job last` picks this one",
            folder.display(),
            counted(earlier as u64, "earlier trace", "earlier traces"),
        ));
    }
}
