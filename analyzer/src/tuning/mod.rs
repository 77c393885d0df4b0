//! `tune`: a default run, trials of all kernels at once, then the leaders against the default.

mod directive;
mod file;
mod rebuild;
mod result;
mod search;
mod selection;
mod space;
mod study;
mod trial;

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use gpucollect_format::command::{Redacted, redact_own};
use gpucollect_format::tuning::{Entry, Setting};

use crate::launch::timeout;
use crate::names;
use crate::summary::Summary;
use crate::verification::Baseline;
pub use file::Saved;
use rebuild::Builder;
pub use result::*;
use study::Study;
use trial::{Outcome, Runner};

/// Pairs of default and tuned runs: at least so many make an interval, and more add little.
const FEWEST_PAIRS: u32 = 2;
const MOST_PAIRS: u32 = 8;

pub struct Request<'a> {
    pub program: &'a [OsString],
    pub file: &'a Path,
    pub budget: u32,
    pub kernels: &'a [String],
    pub check: Option<&'a str>,
    pub build: Option<&'a str>,
    pub timeout: Option<Duration>,
}

impl Request<'_> {
    fn command(&self) -> Redacted {
        redact_own(self.program)
    }
}

/// A setting for each of some studies, by the study's index.
type Choices = Vec<(usize, Setting)>;

/// The fresh runs that the result is taken from.
#[derive(Default)]
struct Confirmation {
    choices: Choices,
    default: Vec<Summary>,
    tuned: Vec<Summary>,
}

struct Tuner<'a> {
    request: &'a Request<'a>,
    runner: Runner<'a>,
    builder: Option<Builder<'a>>,
    saved: Saved,
    default: Summary,
    /// The data that every winner must give, unless the user has a check.
    baseline: Option<Baseline>,
    studies: Vec<Study>,
    progress: &'a dyn Fn(String),
}

/// `None` if it was interrupted before the default run had ended.
pub fn tune(request: &Request, progress: &dyn Fn(String)) -> Result<Option<Tuning>> {
    let saved = Saved::load(request.file)?;
    let folder = std::path::absolute(request.file)?.with_file_name("");
    let scratch = tempfile::Builder::new().prefix(".gpucollect-tune-").tempdir_in(&folder);
    let scratch = scratch
        .map_err(|error| std::io::Error::from(error.kind()))
        .with_context(|| request.file.display().to_string())?;
    timeout::catch_interrupts();
    let builder =
        request.build.map(|command| Builder::new(command, request.program)).transpose()?;
    let mut runner = Runner::new(request.program, request.check, request.timeout, scratch);
    progress(format!("run 1 of {}: the default", request.budget));
    let Some((default, tunables)) = runner.first()? else { return Ok(None) };

    let mut selection = selection::select(&default, &tunables, request.kernels, builder.as_ref())?;
    let mut studies = std::mem::take(&mut selection.studies);
    for study in &mut studies {
        saved
            .trials(&study.target, &request.command())
            .into_iter()
            .for_each(|trial| study.add(trial));
    }
    let resumed = studies.iter().map(|study| study.trials.len()).sum();
    let mut tuner =
        Tuner { request, runner, builder, saved, default, baseline: None, studies, progress };
    if request.check.is_none() && !tuner.studies.is_empty() {
        tuner.take_baseline().with_context(|| {
            let name = request.program[0].display();
            format!("{name}: a size that gives wrong answers would pass, so give `--check CMD`")
        })?;
    }
    tuner.search()?;
    tuner.reject_wrong_leaders()?;
    let confirmation = tuner.confirm()?;
    tuner.finish(&selection, &confirmation, resumed).map(Some)
}

impl Tuner<'_> {
    fn take_baseline(&mut self) -> Result<()> {
        let mut unchanged = || {
            (self.progress)("reading the data of the default".into());
            match self.runner.digest(Vec::new())? {
                Ok(recording) => Ok(Some(recording)),
                Err(Outcome::Rejected(cause)) => bail!("with nothing changed, {cause}"),
                Err(_) => Ok(None),
            }
        };
        let Some(first) = unchanged()? else { return Ok(()) };
        let Some(second) = unchanged()? else { return Ok(()) };
        let baseline = Baseline::new(first, &second)?;
        let mut tuned = self.studies.iter().flat_map(|study| &study.kernels).map(names::readable);
        if let Some(name) =
            tuned.find(|name| !baseline.has_copies && !baseline.kernels.contains(name))
        {
            bail!("the data of `{name}` cannot be compared");
        }
        self.baseline = Some(baseline);
        Ok(())
    }

    /// Only leaders are checked, since reading the data spoils a run's times.
    fn reject_wrong_leaders(&mut self) -> Result<()> {
        while !self.are_right(&self.leaders())? {}
        Ok(())
    }

    /// Otherwise it has rejected at least one of them.
    fn are_right(&mut self, choices: &[(usize, Setting)]) -> Result<bool> {
        let Some(cause) = self.objection(choices)? else { return Ok(true) };
        (self.progress)(format!("rejected: {cause}"));
        let (first, second) = choices.split_at(choices.len() / 2);
        if first.is_empty() || self.are_right(first)? & self.are_right(second)? {
            choices
                .iter()
                .for_each(|&(place, setting)| self.studies[place].reject(setting, cause.clone()));
        }
        Ok(false)
    }

    fn objection(&mut self, choices: &[(usize, Setting)]) -> Result<Option<String>> {
        let is_wanted = !choices.is_empty() && !timeout::is_interrupted();
        let Some(baseline) = self.baseline.as_ref().filter(|_| is_wanted) else { return Ok(None) };
        (self.progress)(format!("comparing the data with {}", describe_choices(choices)));
        let run = match &mut self.builder {
            None => self.runner.digest(entries(&self.studies, choices))?,
            Some(builder) => match builder.prepare(choices.first().map(|&(_, setting)| setting))? {
                None => self.runner.digest(Vec::new())?,
                Some(failure) => Err(failure),
            },
        };
        match run {
            Ok(recording) => baseline.objection(&recording),
            Err(Outcome::Rejected(cause)) => Ok(Some(cause)),
            Err(_) => Ok(None),
        }
    }

    fn search(&mut self) -> Result<()> {
        let budget = self.request.budget;
        let kept_back = 2 * (budget / 5).clamp(FEWEST_PAIRS, 5);
        while self.has_runs(kept_back) {
            let studies = self.studies.iter().enumerate();
            let choices: Choices =
                studies.filter_map(|(place, study)| Some((place, study.next()?))).collect();
            if choices.is_empty() {
                break;
            }
            self.try_out(choices, kept_back)?;
        }
        Ok(())
    }

    fn has_runs(&self, kept_back: u32) -> bool {
        self.runner.runs + kept_back < self.request.budget && !timeout::is_interrupted()
    }

    fn try_out(&mut self, choices: Choices, kept_back: u32) -> Result<()> {
        if !self.has_runs(kept_back) {
            return Ok(());
        }
        match self.run(&choices, "trying")? {
            Outcome::Ran(run) => choices.iter().for_each(|&(place, setting)| {
                self.studies[place].observe(setting, &run, &self.default)
            }),
            Outcome::Rejected(cause) => self.find_failing_setting(choices, cause, kept_back)?,
            Outcome::Interrupted => return Ok(()),
        }
        self.store()
    }

    /// Runs halves of a failed trial again, until one kernel's size is to blame.
    fn find_failing_setting(
        &mut self,
        mut choices: Choices,
        cause: String,
        kept_back: u32,
    ) -> Result<()> {
        if let [(place, setting)] = choices[..] {
            self.studies[place].reject(setting, cause);
            return Ok(());
        }
        let second = choices.split_off(choices.len() / 2);
        self.try_out(choices, kept_back)?;
        self.try_out(second, kept_back)
    }

    fn leaders(&self) -> Choices {
        let studies = self.studies.iter().enumerate();
        studies.filter_map(|(place, study)| Some((place, study.leader(&self.default)?))).collect()
    }

    fn confirm(&mut self) -> Result<Confirmation> {
        let choices = self.leaders();
        let mut confirmation = Confirmation { choices: choices.clone(), ..Confirmation::default() };
        let pairs = if choices.is_empty() {
            0
        } else {
            (self.request.budget.saturating_sub(self.runner.runs) / 2).min(MOST_PAIRS)
        };
        // Default, tuned, tuned, default and so on, so that a steady drift favours neither.
        for is_tuned in [false, true, true, false].into_iter().cycle().take(2 * pairs as usize) {
            match self.run(if is_tuned { &choices } else { &[] }, "confirming")? {
                Outcome::Ran(run) if is_tuned => confirmation.tuned.push(*run),
                Outcome::Ran(run) => confirmation.default.push(*run),
                Outcome::Rejected(cause) if is_tuned => {
                    self.find_failing_setting(choices, cause, 0)?;
                    return Ok(Confirmation { choices: self.leaders(), ..Confirmation::default() });
                }
                Outcome::Rejected(_) => {}
                Outcome::Interrupted => {
                    return Ok(Confirmation { choices, ..Confirmation::default() });
                }
            }
        }
        Ok(confirmation)
    }

    fn run(&mut self, choices: &[(usize, Setting)], purpose: &str) -> Result<Outcome> {
        if timeout::is_interrupted() {
            return Ok(Outcome::Interrupted);
        }
        let what = describe_choices(choices);
        let heading = format!("run {} of {}", self.runner.runs + 1, self.request.budget);
        (self.progress)(format!("{heading}: {purpose} {what}"));
        let outcome = match &mut self.builder {
            None => self.runner.run(entries(&self.studies, choices))?,
            Some(builder) => match builder.prepare(choices.first().map(|&(_, setting)| setting))? {
                None => self.runner.run(Vec::new())?,
                Some(failure) => {
                    self.runner.runs += 1;
                    failure
                }
            },
        };
        if let Outcome::Rejected(cause) = &outcome {
            (self.progress)(format!("{heading}: rejected: {cause}"));
        }
        Ok(outcome)
    }

    fn store(&mut self) -> Result<()> {
        self.saved.keep_trials(&self.studies, &self.request.command());
        self.saved.store(self.request.file)
    }

    fn finish(
        mut self,
        selection: &selection::Selection,
        confirmation: &Confirmation,
        resumed: usize,
    ) -> Result<Tuning> {
        let interrupted = timeout::is_interrupted();
        let mut kernels = Vec::new();
        let mut build = None;
        for (place, study) in self.studies.iter().enumerate() {
            let leader =
                confirmation.choices.iter().find(|choice| choice.0 == place).map(|choice| choice.1);
            let (winner, rows) = result::for_study(study, leader, &self.default, confirmation);
            kernels.extend(study.kernels.iter().zip(rows));
            match &self.builder {
                Some(builder) => build = winner.map(|setting| builder.command(setting)),
                None if interrupted => {}
                None => {
                    self.saved.set_entry(&study.target, winner.map(|setting| study.entry(setting)))
                }
            }
        }
        kernels.extend(
            selection.left_alone.iter().map(|(kernel, reason)| {
                (kernel, result::left_alone(kernel, reason, &self.default))
            }),
        );
        kernels.sort_by_key(|(kernel, _)| selection.kernels.iter().position(|hot| hot == *kernel));
        let kernels = kernels.into_iter().map(|(_, row)| row).collect();
        self.store()?;
        Ok(Tuning {
            schema: 1,
            runs: self.runner.runs,
            resumed_trials: resumed,
            interrupted,
            checked: self.request.check.is_some() || self.baseline.is_some(),
            checking_runs: self.runner.checking_runs,
            tuning_file: self.request.file.display().to_string(),
            build,
            kernels,
        })
    }
}

fn entries(studies: &[Study], choices: &[(usize, Setting)]) -> Vec<Entry> {
    choices.iter().map(|&(place, setting)| studies[place].entry(setting)).collect()
}

fn describe_choices(choices: &[(usize, Setting)]) -> String {
    match choices {
        [] => "the default".into(),
        [(_, setting)] => describe(*setting),
        _ => format!("sizes for {} kernels", choices.len()),
    }
}
