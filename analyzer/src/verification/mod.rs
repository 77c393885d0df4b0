//! `verify`: finds the first launch at which two variants compute something different, and why.
//!
//! Each variant runs once for digests. Only if those differ do they run again, for the bytes of a
//! few chunks and to try repairs. docs/reference/verify.md has the rules.

mod baseline;
mod cause;
mod debug_info;
mod elements;
mod layout;
mod locate;
mod pairing;
mod printed;
mod recording;
mod repair;
mod result;
mod rounding;
mod runner;
mod scan;
mod wording;

use std::path::Path;

use anyhow::Result;
use gpucollect_digest::chunk::UNWRITTEN;
use gpucollect_digest::plan::Plan;

use crate::launch::Input;
use crate::trace::{Exit, describe_exit};
use crate::units::counted;
pub use baseline::Baseline;
use cause::Cause;
use locate::Located;
use pairing::Partners;
pub use recording::Recording;
pub use result::*;
use runner::Runner;
pub use runner::{DEVICE, HOST, Interrupted, Run, Variant};
use scan::Scan;
pub use wording::relative;

const STRETCHES: usize = 10;

pub struct Request<'a> {
    /// The reference first.
    pub variants: &'a [Variant],
    pub tolerance: Option<f64>,
    pub scratch: &'a Path,
    pub progress: &'a dyn Fn(String),
    /// It is shown each run that failed, with its label.
    pub on_failure: &'a dyn Fn(&str, &Run),
}

/// It stops at the first variant that does not agree.
pub fn verify(request: &Request, input: &mut Input) -> Result<Verification> {
    let mut result = Verification { schema: 1, agree: Some(true), ..Verification::default() };
    let Request { variants, scratch, progress, .. } = *request;
    for port in &variants[1..] {
        let mut runner = Runner {
            variants: [&variants[0], port],
            scratch,
            input,
            progress,
            host_fill: None,
            runs: result.runs,
        };
        verify_port(request, &mut runner, &mut result)?;
        result.runs = runner.runs;
        if result.agree != Some(true) {
            break;
        }
    }
    Ok(result)
}

fn verify_port(request: &Request, runner: &mut Runner, result: &mut Verification) -> Result<()> {
    let variants = runner.variants;
    let labels = variants.map(|variant| variant.label.as_str());
    let mut first_run = |side: usize| {
        let run = runner.run(side, Plan::default(), "")?;
        if side == 1 || result.variants.is_empty() {
            result.variants.push(VariantRow::new(labels[side], &run));
        }
        if run.exit != Exit::Status(0) {
            (request.on_failure)(labels[side], &run);
            result.not_judged =
                Some(format!("{} {}", variants[side].words(), describe_exit(run.exit)));
        }
        anyhow::Ok(run)
    };
    let reference = first_run(0)?;
    // A port that fails may still show where it went wrong.
    let Some(port) = (reference.exit == Exit::Status(0)).then(|| first_run(1)).transpose()? else {
        result.agree = None;
        return Ok(());
    };
    let runs = [&reference, &port];
    let obstacle = match unpaired_processes(variants, runs) {
        Some(obstacle) => Some(obstacle),
        None => compare(request, runner, runs, result)?,
    };
    result.not_judged = result.not_judged.take().or(obstacle);
    result.agree = result.not_judged.is_none().then_some(result.first_difference.is_none());
    Ok(())
}

fn unpaired_processes(variants: [&Variant; 2], runs: [&Run; 2]) -> Option<String> {
    let labels = variants.map(Variant::words);
    let counts = runs.map(|run| run.recording.processes.len() as u64);
    match counts.iter().position(|&count| count == 0) {
        Some(0) if variants[0].is_on_host && counts[1] > 0 => {
            Some(format!("the program has no kernels when it runs on the host; {TWO_COMMANDS}"))
        }
        Some(side) => Some(format!(
            "nothing was compared, as {} has no kernel whose data we can read and no copy to the host; `gpucollect doctor APP` tells what is seen of it",
            labels[side]
        )),
        None => (counts[0] != counts[1]).then(|| {
            let [first, second] = counts.map(|count| counted(count, "process", "processes"));
            format!(
                "{} has {first} with kernels and {} has {second}, and they are compared one by one",
                labels[0], labels[1]
            )
        }),
    }
}

const TWO_COMMANDS: &str = "give a command for each side, as in `verify a=… b=…`";

/// Gives the reason why the answer is neither yes nor no, if it is not.
fn compare(
    request: &Request,
    runner: &mut Runner,
    runs: [&Run; 2],
    result: &mut Verification,
) -> Result<Option<String>> {
    let variants = runner.variants;
    let recordings = runs.map(|run| &run.recording);
    let partners = if runner.is_same_program() {
        Partners::same_program()
    } else {
        Partners::find(recordings)?
    };
    let tolerance = request.tolerance;
    let mut located = locate::locate(runner, recordings, &partners, tolerance)?;
    let filled;
    // The difference may lie in memory that nobody has written. Then it goes once that is alike.
    let may_be_unwritten = located.difference.as_ref().map_or(located.has_left_out, |it| {
        matches!(
            it.cause,
            Cause::Uninitialised | Cause::Input | Cause::Unrepeatable | Cause::Unseen
        )
    });
    if may_be_unwritten {
        // Zeros also match what `calloc` gives, but would hide a kernel that relies on them.
        runner.host_fill = Some(if located.difference.is_some() { UNWRITTEN } else { 0 });
        let mut again = |side| runner.run(side, Plan::default(), " again, with new memory filled");
        filled = [again(0)?, again(1)?];
        let is_sound = filled.iter().zip(runs).all(|(it, first)| it.exit == first.exit);
        let second = is_sound.then(|| {
            locate::locate(runner, filled.each_ref().map(|it| &it.recording), &partners, tolerance)
        });
        let goes_further = |it: &Located| match &located.difference {
            Some(found) => {
                it.scan.launches + it.scan.copies > 0
                    && it.difference.as_ref().is_none_or(|it| it.at.position > found.at.position)
            }
            None => !it.has_left_out && it.scan.launches >= located.scan.launches,
        };
        match second.transpose()?.filter(goes_further) {
            Some(second) => located = second,
            None => runner.host_fill = None,
        }
    }
    let Located { scan, difference, is_open, .. } = located;
    let may_be_the_host = difference
        .as_ref()
        .is_none_or(|it| matches!(it.cause, Cause::Kernel | Cause::NotWritten | Cause::Input));
    let limit = tolerance.unwrap_or(if scan.has_singles { 1e-3 } else { 1e-9 });
    let search = repair::Search {
        first: runs,
        partners: &partners,
        tolerance,
        limit,
        wrong: difference.as_ref().map(|it| &it.at),
    };
    let update = may_be_the_host.then(|| search.run(runner)).transpose()?.flatten();
    let found = match (&difference, &update) {
        (Some(difference), update) => {
            Some(wording::difference(variants, difference, update.as_ref()))
        }
        (None, update) => {
            update.as_ref().map(|update| wording::missing_update(variants[1], update))
        }
    };
    let (is_empty, differs) = (scan.launches + scan.copies == 0, found.is_some());
    result.add(scan, differs);
    if let Some((first, finding)) = found {
        result.first_difference = Some(first);
        result.findings.push(finding);
    }
    let on_device = recordings.map(Recording::uses_device);
    Ok(match difference.map(|it| (it.cause, it.side)) {
        Some((Cause::Drift, _)) => Some("rounding has grown too far to tell a mistake from it".into()),
        Some((Cause::Unrepeatable, side)) => Some(format!("{} differs from itself", variants[side].words())),
        _ if differs => None,
        _ if is_empty => Some("nothing was compared, as no launch or copy has a partner with an array of its size".into()),
        _ if is_open => Some("too many arrays differ in parts that no kernel seems to write".into()),
        _ if on_device == [false; 2] => Some("no device was in use, so a missing copy could not show; `gpucollect doctor APP` says why".into()),
        _ if runner.is_same_program() && on_device[0] => Some(format!("only OpenMP and OpenACC have a version for the host, so the program was compared with itself; {TWO_COMMANDS}")),
        _ => None,
    })
}

impl VariantRow {
    fn new(label: &str, run: &Run) -> Self {
        let (exit_status, signal) = match run.exit {
            Exit::Status(status) => (Some(status), None),
            Exit::Signal(signal) => (None, Some(signal)),
        };
        Self { label: label.into(), on_device: run.recording.uses_device(), exit_status, signal }
    }
}

impl Verification {
    fn add(&mut self, scan: Scan, differs: bool) {
        self.compared.launches += scan.launches;
        self.compared.copies += scan.copies;
        self.compared.bytes += scan.bytes;
        self.compared.kernels.extend(scan.kernels);
        self.not_compared.extend(scan.not_compared);
        if !scan.errors.is_empty() {
            self.relative_error = Some(
                scan.roundings
                    .iter()
                    .copied()
                    .fold(0.0, f64::max)
                    .max(self.relative_error.unwrap_or(0.0)),
            );
        }
        let errors = if differs { &scan.errors } else { &scan.roundings };
        let length = errors.len().div_ceil(STRETCHES).max(1);
        let stretch = |(errors, first): (&[f64], u64)| Stretch {
            first,
            last: first + errors.len() as u64 - 1,
            relative_error: Some(errors.iter().copied().fold(0.0, f64::max))
                .filter(|it| it.is_finite()),
        };
        self.error_growth = errors.chunks(length).zip((1..).step_by(length)).map(stretch).collect();
    }
}
