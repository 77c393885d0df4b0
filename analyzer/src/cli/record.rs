//! `gpucollect record`

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use gpucollect_format::launcher;

use super::output;
use super::series::{Recorded, SamplingArgs, Series, is_quiet};
use crate::launch::{self, Ended, Input};
use crate::run::repeats;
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
    /// Take the call stack of every launch, copy and wait
    #[arg(long)]
    stacks: bool,
    #[command(flatten)]
    sampling: SamplingArgs,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "APP")]
    program: Vec<OsString>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let folder = args.output.clone().unwrap_or_else(launch::default_folder);
    let mut series = Series::new(args.sampling.sampling());
    let Some(times) = args.repeat else {
        return Ok(launch::end_like(&record(&args, &folder, &mut series, &mut Input::Inherited)?));
    };
    ensure!(
        launcher::rank().is_none(),
        "--repeat goes outside the launcher: gpucollect record --repeat N -- mpirun …"
    );
    let mut input = Input::replayed(Input::Inherited)?;
    let earlier = repeats::within(&folder)?.len();
    // Earlier repeats stay, and these are added to them.
    let unused =
        (1..).map(|number| repeats::folder(&folder, number)).filter(|repeat| !repeat.exists());
    for repeat in unused.take(times as usize) {
        let ended = record(&args, &repeat, &mut series, &mut input);
        // Only an empty one goes: it would count as a run with nothing in it.
        let _ = std::fs::remove_dir(&repeat);
        let ended = ended?;
        if !ended.status.success() || ended.interrupted {
            return Ok(launch::end_like(&ended));
        }
    }
    warn_of_earlier(&folder, earlier, ["earlier repeat", "earlier repeats"]);
    Ok(ExitCode::SUCCESS)
}

fn record(args: &Args, folder: &Path, series: &mut Series, input: &mut Input) -> Result<Ended> {
    let program = &args.program;
    let mut command = launch::traced(program, folder)?;
    for (variable, limit) in
        [("GPUCOLLECT_KEEP_MB", args.keep_mb), ("GPUCOLLECT_MAX_MB", args.max_mb)]
    {
        command.envs(limit.map(|megabytes| (variable, megabytes.to_string())));
    }
    command.envs(args.stacks.then_some(("GPUCOLLECT_STACKS", "1")));
    let Recorded { ended, traces, earlier } = series.record(&mut command, folder, input)?;
    if launcher::rank().is_none() && !is_quiet() {
        match &traces[..] {
            [] => {
                let program = program[0].display();
                output::warn(&format!(
                    "{program} left no trace; `gpucollect doctor {program}` says why"
                ));
                return Ok(ended);
            }
            [trace] => output::inform(&format!("wrote {}", trace.display())),
            _ => output::inform(&format!("wrote {} traces to {}", traces.len(), folder.display())),
        }
        warn_of_earlier(folder, earlier, ["earlier trace", "earlier traces"]);
    }
    Ok(ended)
}

fn warn_of_earlier(folder: &Path, earlier: usize, [one, many]: [&str; 2]) {
    if earlier > 0 && !is_quiet() {
        output::inform(&format!(
            "{} also holds {}; runs of one build and command count as repeats, and `--job last` \
             picks what was just recorded",
            folder.display(),
            counted(earlier as u64, one, many),
        ));
    }
}
