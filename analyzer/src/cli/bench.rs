//! `gpucollect bench`

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use gpucollect_format::launcher;

use super::commands;
use super::compare::Options;
use super::output::{self, Content};
use super::series::{Recorded, SamplingArgs, Series};
use super::window::nanoseconds;
use crate::analysis::compare::stopping::{self, FEWEST_ROUNDS, MOST_ROUNDS, RISK_OF_A_LOOK};
use crate::analysis::compare::{Comparison, RISK, Variant};
use crate::launch::{self, Input, timeout};
use crate::run::repeats;
use crate::summary::{Request, Summary, Window};
use crate::trace::{Exit, Harm, describe_exit};
use crate::units::{counted, duration};

#[derive(clap::Args)]
pub struct Args {
    /// The variants, the baseline first. COMMAND is run by `sh -c`
    #[arg(value_name = "LABEL=COMMAND", required = true, num_args = 2..)]
    variants: Vec<OsString>,
    /// Run each variant exactly N times [default: until the verdict is decided, from 3 to 40 times]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    repeat: Option<u32>,
    /// After the third round, start no other once TIME has passed
    #[arg(long, value_name = "TIME", value_parser = nanoseconds, default_value = "1min", conflicts_with = "repeat")]
    budget: u64,
    /// Keep the traces, in DIR/LABEL
    #[arg(long, value_name = "DIR")]
    traces: Option<PathBuf>,
    #[command(flatten)]
    sampling: SamplingArgs,
    #[command(flatten)]
    options: Options,
}

struct BenchedVariant {
    label: String,
    command: Vec<OsString>,
    folder: PathBuf,
    series: Series,
    /// The warm-up run.
    hashed: Summary,
    runs: Vec<Summary>,
}

struct Bench<'a> {
    args: &'a Args,
    window: Window,
    input: Input,
}

pub fn run(args: Args) -> Result<ExitCode> {
    ensure!(
        launcher::rank().is_none(),
        "bench goes outside the launcher: gpucollect bench a='mpirun …' b='mpirun …'"
    );
    args.options
        .outputs()
        .iter()
        .try_for_each(|path| output::check_writable(path, Content::Result))?;
    let scratch = || commands::scratch_folder(".gpucollect-bench-");
    let scratch = args.traces.is_none().then(scratch).transpose()?;
    let folder = scratch.as_ref().map(|scratch| scratch.path()).or(args.traces.as_deref());
    let mut benched_variants = benched_variants(&args, folder.unwrap_or(Path::new(".")))?;
    let (window, input) = (args.options.window.window()?, Input::replayed(Input::Empty)?);
    timeout::catch_interrupts();
    let Some((variants, comparison)) =
        (Bench { args: &args, window, input }).measure(&mut benched_variants)?
    else {
        output::inform("interrupted");
        return Ok(super::INTERRUPTED.into());
    };
    args.options.print(&variants, &comparison)
}

fn benched_variants(args: &Args, traces: &Path) -> Result<Vec<BenchedVariant>> {
    let mut benched_variants = Vec::<BenchedVariant>::new();
    for (label, command) in commands::parse(&args.variants)? {
        let folder = traces.join(&label);
        ensure!(
            folder.read_dir().map_or(!folder.exists(), |mut entries| entries.next().is_none()),
            "{} is in use; give --traces a new folder",
            folder.display()
        );
        let series = Series::new(args.sampling.sampling());
        benched_variants.push(BenchedVariant {
            label,
            command,
            folder,
            series,
            hashed: Summary::default(),
            runs: Vec::new(),
        });
    }
    Ok(benched_variants)
}

impl Bench<'_> {
    /// `None` if it was interrupted.
    fn measure(
        &mut self,
        benched_variants: &mut [BenchedVariant],
    ) -> Result<Option<(Vec<Variant>, Comparison)>> {
        let (began, budget) = (Instant::now(), Duration::from_nanos(self.args.budget));
        for benched_variant in &mut *benched_variants {
            output::inform(&format!("warming up {}", benched_variant.label));
            let Some(hashed) = self.record(benched_variant, None)? else { return Ok(None) };
            benched_variant.hashed = hashed;
        }
        // A wrong --map or --work must not show only after all the runs.
        let warm_ups = benched_variants
            .iter()
            .map(|it| Variant::new(it.label.clone(), vec![it.hashed.clone()]));
        self.args.options.compare(&warm_ups.collect::<Vec<_>>(), RISK)?;

        let (most, risk) =
            self.args.repeat.map_or((MOST_ROUNDS, RISK_OF_A_LOOK), |rounds| (rounds, RISK));
        let is_adaptive = self.args.repeat.is_none();
        if is_adaptive {
            output::inform(&format!(
                "running each until the verdict is decided: {FEWEST_ROUNDS} to {most} rounds, with a budget of {}",
                duration(self.args.budget)
            ));
        }
        for round in 1.. {
            let mut times = Vec::new();
            for benched_variant in &mut *benched_variants {
                let Some(mut run) = self.record(benched_variant, Some(round))? else {
                    return Ok(None);
                };
                run.take_proof_from(&benched_variant.hashed);
                times.push(format!(
                    "{} {}",
                    benched_variant.label,
                    duration(run.wall_ns().unwrap_or(0))
                ));
                benched_variant.runs.push(run);
            }
            let of = if is_adaptive { String::new() } else { format!(" of {most}") };
            output::inform(&format!("round {round}{of}: {}", times.join(", ")));
            let is_last =
                round == most || is_adaptive && round >= FEWEST_ROUNDS && began.elapsed() >= budget;
            if !(is_last || is_adaptive && stopping::is_look(round)) {
                continue;
            }
            let variants: Vec<_> = benched_variants
                .iter()
                .map(|it| Variant::new(it.label.clone(), it.runs.clone()))
                .collect();
            let comparison = self.args.options.compare(&variants, risk)?;
            let (is_decided, rounds) =
                (stopping::is_decided(&comparison), counted(round.into(), "round", "rounds"));
            if is_adaptive && is_decided {
                output::inform(&format!("decided after {rounds}"));
            } else if is_adaptive && is_last {
                output::inform(&format!(
                    "the budget is spent after {rounds}; `--budget TIME` or `--repeat N` allows more"
                ));
            }
            if is_decided || is_last {
                return Ok(Some((variants, comparison)));
            }
        }
        Ok(None)
    }

    /// One round's run, or else the warm-up. `None` if it was interrupted.
    fn record(
        &mut self,
        benched_variant: &mut BenchedVariant,
        round: Option<u32>,
    ) -> Result<Option<Summary>> {
        if timeout::is_interrupted() {
            return Ok(None);
        }
        let BenchedVariant { label, command, folder, series, .. } = benched_variant;
        let folder = round.map_or_else(
            || repeats::warm_up_folder(folder),
            |round| repeats::folder(folder, round),
        );
        let temporary = || tempfile::tempfile().context("cannot make a temporary file");
        let errors = temporary()?;
        // Many codes explain a failure on standard output. Only the warm-up pays for keeping it.
        let printed = round.is_none().then(temporary).transpose()?;
        let stdout = printed.as_ref().map(File::try_clone).transpose()?;
        let mut shell = launch::traced(command, &folder)?;
        shell.env("GPUCOLLECT_HASH", if round.is_none() { "1" } else { "0" });
        shell.stdout(stdout.map_or(Stdio::null(), Stdio::from)).stderr(errors.try_clone()?);
        let Recorded { ended, traces, .. } = series.record(&mut shell, &folder, &mut self.input)?;
        if ended.interrupted {
            return Ok(None);
        }
        let summarize = || {
            ensure!(ended.exit() == Exit::Status(0), "{label} {}", describe_exit(ended.exit()));
            ensure!(!traces.is_empty(), "{label} left no trace; `gpucollect doctor APP` says why");
            let run = Request::sum_of(&folder, self.window.clone(), label)?;
            for problem in run.problems() {
                match problem.harm() {
                    Harm::Run => bail!("{label} cannot be judged: {problem}"),
                    // The result has these among its warnings, and a gate weighs them.
                    Harm::Events | Harm::Kernels | Harm::Ranks | Harm::Timeline => {}
                    Harm::Nothing if round.is_none() => {
                        output::warn(&format!("{label}: {}", problem.problem))
                    }
                    Harm::Nothing => {}
                }
            }
            Ok(run)
        };
        let run = summarize()
            .inspect_err(|_| commands::show_failure(label, printed.as_ref(), &errors))?;
        if self.args.traces.is_none() {
            fs::remove_dir_all(&folder).with_context(|| folder.display().to_string())?;
        }
        Ok(Some(run))
    }
}
