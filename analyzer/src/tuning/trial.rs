//! One run of the program, and whether it was valid.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use gpucollect_digest::plan::Plan;
use gpucollect_format::definition::Tunable;
use gpucollect_format::tuning::{Entry, TuningFile, VERSION};
use tempfile::TempDir;

use crate::import::native;
use crate::launch::timeout::{self, End};
use crate::launch::{self};
use crate::recovery;
use crate::summary::{Request, Summary, Window};
use crate::trace::Kernel;
use crate::verification::Recording;

/// A trial hangs if it takes this many times as long as the first run, and this much more.
const PATIENCE: (u32, Duration) = (10, Duration::from_secs(10));

/// Each with the path of its binary.
pub type Tunables = Vec<(Kernel, Tunable, Option<String>)>;

pub enum Outcome {
    Ran(Box<Summary>),
    Rejected(String),
    Interrupted,
}

pub struct Runner<'a> {
    program: &'a [OsString],
    check: Option<&'a str>,
    limit: Option<Duration>,
    /// Beside the tuning file, where the other nodes of a job can reach it too.
    scratch: TempDir,
    expected: Option<ExitStatus>,
    pub runs: u32,
    pub checking_runs: u32,
}

impl<'a> Runner<'a> {
    pub fn new(
        program: &'a [OsString],
        check: Option<&'a str>,
        limit: Option<Duration>,
        scratch: TempDir,
    ) -> Self {
        Self { program, check, limit, scratch, expected: None, runs: 0, checking_runs: 0 }
    }

    /// The program as it is, which sets what later runs must do. `None` if interrupted.
    pub fn first(&mut self) -> Result<Option<(Summary, Tunables)>> {
        let name = self.program[0].display();
        match self.run(Vec::new())? {
            Outcome::Ran(summary) => {
                let traces = recovery::traces_at(&self.file("traces"));
                let tunables = traces
                    .iter()
                    .map(|trace| native::tunables(trace))
                    .collect::<Result<Vec<_>>>()?;
                Ok(Some((*summary, tunables.concat())))
            }
            Outcome::Rejected(cause) => bail!("{name}: even with nothing changed, {cause}"),
            Outcome::Interrupted => Ok(None),
        }
    }

    /// A run for its data and not its times, which is no part of the budget.
    pub fn digest(&mut self, kernels: Vec<Entry>) -> Result<Result<Recording, Outcome>> {
        self.checking_runs += 1;
        let traces = self.file(&format!("digests-{}", self.checking_runs));
        let mut command = self.command(kernels, &traces)?;
        Recording::prepare(&mut command, &traces, &Plan::default())?;
        let end = timeout::run(&mut command, self.limit.map(|limit| limit * PATIENCE.0))?;
        let recording = Recording::read(traces);
        Ok(match end {
            End::Exited(status) if Some(status) == self.expected => Ok(recording?),
            End::Exited(status) => {
                Err(Outcome::Rejected(format!("it ended with {status}{}", self.last_error())))
            }
            End::TimedOut => Err(Outcome::Rejected("it hung while its data was read".into())),
            End::Interrupted => Err(Outcome::Interrupted),
        })
    }

    fn command(&self, kernels: Vec<Entry>, traces: &Path) -> Result<Command> {
        fs::write(
            self.file("tuning"),
            serde_json::to_vec(&TuningFile { gpucollect_tuning: VERSION, kernels })?,
        )?;
        let mut command = launch::traced(self.program, traces)?;
        command.env("GPUCOLLECT_TUNING", self.file("tuning")).stdin(Stdio::null());
        command
            .stdout(File::create(self.file("output"))?)
            .stderr(File::create(self.file("errors"))?);
        Ok(command)
    }

    pub fn run(&mut self, kernels: Vec<Entry>) -> Result<Outcome> {
        let traces = self.file("traces");
        let _ = fs::remove_dir_all(&traces);
        let mut command = self.command(kernels, &traces)?;
        let started = Instant::now();
        let end = timeout::run(&mut command, self.limit)
            .with_context(|| format!("{}: cannot start it", self.program[0].display()))?;
        // A killed trial must leave no ring behind.
        recovery::recover_leftovers(&traces);
        self.runs += 1;
        let status = match end {
            End::Exited(status) => status,
            End::TimedOut => {
                return Ok(Outcome::Rejected(format!(
                    "it hung, or took over {:.0?}",
                    self.limit.unwrap_or_default()
                )));
            }
            End::Interrupted => return Ok(Outcome::Interrupted),
        };
        if self.expected.is_none() {
            self.limit.get_or_insert(started.elapsed() * PATIENCE.0 + PATIENCE.1);
            fs::copy(self.file("output"), self.file("default-output"))?;
        }
        if status.code().is_none() || *self.expected.get_or_insert(status) != status {
            return Ok(Outcome::Rejected(format!("it ended with {status}{}", self.last_error())));
        }
        if recovery::traces_at(&traces).iter().all(|trace| !trace.is_file()) {
            return Ok(Outcome::Rejected(format!(
                "it left no trace{}; `gpucollect doctor` says why",
                self.last_error()
            )));
        }
        if let Some(failure) = self.check()? {
            return Ok(failure);
        }
        Ok(Outcome::Ran(Box::new(Request::sum_of(&traces, Window::default(), "the trial")?)))
    }

    fn check(&self) -> Result<Option<Outcome>> {
        let Some(check) = self.check else { return Ok(None) };
        let mut shell = Command::new("sh");
        shell
            .args(["-c", check])
            .stdin(File::open(self.file("output"))?)
            .stdout(Stdio::null())
            .stderr(File::create(self.file("errors"))?);
        shell
            .env("GPUCOLLECT_TRIAL_OUTPUT", self.file("output"))
            .env("GPUCOLLECT_DEFAULT_OUTPUT", self.file("default-output"));
        Ok(match timeout::run(&mut shell, self.limit)? {
            End::Exited(status) if status.success() => None,
            End::Interrupted => Some(Outcome::Interrupted),
            End::TimedOut => Some(Outcome::Rejected("the check hung".into())),
            End::Exited(_) => {
                Some(Outcome::Rejected(format!("the check failed{}", self.last_error())))
            }
        })
    }

    fn last_error(&self) -> String {
        last_line(&fs::read(self.file("errors")).unwrap_or_default())
    }

    fn file(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }
}

/// In brackets, to follow a cause; nothing if there is no line.
pub fn last_line(output: &[u8]) -> String {
    let text = String::from_utf8_lossy(output);
    let line = text.lines().rfind(|line| !line.trim().is_empty());
    line.map(|line| format!(" ({})", line.trim().chars().take(200).collect::<String>()))
        .unwrap_or_default()
}
