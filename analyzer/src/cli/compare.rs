//! `gpucollect compare`

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};

use super::output::{self, Output};
use super::roofline::RooflineArgs;
use super::window::WindowArgs;
use crate::analysis::compare::{self, Variant, gate};
use crate::analysis::matching::Pins;
use crate::analysis::matching::map::{self, Directory};
use crate::import::Run;
use crate::summary::{Request, Summary, Window, warnings};
use crate::view;

const GATE_FAILED: u8 = 1;

#[derive(clap::Args)]
pub struct Args {
    /// The variants, the baseline first. RUN is a trace, a summary, another profiler's file or a folder of
    /// them. A label given again adds a repeat
    #[arg(value_name = "LABEL=RUN", required = true)]
    variants: Vec<OsString>,
    /// Take partners from this CSV, which has a column of kernel names for each label
    #[arg(long, value_name = "FILE")]
    map: Option<PathBuf>,
    /// Write the partners that were used, to edit and pass to --map
    #[arg(long, value_name = "FILE")]
    write_map: Option<PathBuf>,
    /// Exit with status 1 if a variant takes more than PERCENT longer than the baseline, and by
    /// more than noise where there are repeats
    #[arg(long, value_name = "PERCENT", value_parser = percent, allow_negative_numbers = true)]
    fail_above: Option<f64>,
    /// Of several jobs in a run, take the one with this name, the `last` to start, or the sum of
    /// `all`; with LABEL=, for that variant only
    #[arg(long = "job", value_name = "[LABEL=]JOB")]
    jobs: Vec<String>,
    #[command(flatten)]
    window: WindowArgs,
    #[command(flatten)]
    roofline: RooflineArgs,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let window = args.window.window()?;
    let variants = read_jobs(&args.variants, &window, &args.jobs)?;
    ensure!(
        variants.len() > 1,
        "compare needs two variants with different labels, as in `compare cuda=RUN omp=RUN`"
    );

    let mapped = variants.iter().filter(|_| args.map.is_some() || args.write_map.is_some());
    let directories: Vec<_> = mapped
        .map(|of| Directory::new(&of.label, of.kernels.iter().map(|(kernel, _)| kernel)))
        .collect();
    let pins = match &args.map {
        Some(path) => map::read(path, &directories).with_context(|| path.display().to_string())?,
        None => Pins::default(),
    };
    let mut comparison = compare::compare(&variants, compare::match_kernels(&variants, &pins));
    let runs: Vec<_> = variants.iter().map(|of| (of.label.as_str(), of.typical_run())).collect();
    comparison.rooflines = args.roofline.of_variants(&runs)?;
    let failures = match args.fail_above {
        Some(percent) => gate::failures(&variants, &comparison, percent)?,
        None => Vec::new(),
    };

    if let Some(path) = &args.write_map {
        let groups = comparison.kernels.iter().map(|row| &row.group);
        output::write_file(path, |to| map::write(groups, &directories, to))?;
    }
    if !args.output.is_text_on_stdout() {
        comparison.warnings.iter().for_each(|warning| output::warn(&warning.message));
    }
    args.output.write(&comparison, || view::compare::document(&comparison, &variants))?;
    failures.iter().for_each(|failure| output::inform(failure));
    Ok(if failures.is_empty() { ExitCode::SUCCESS } else { GATE_FAILED.into() })
}

/// Reads each `LABEL=RUN`; runs with one label are the repeats of one variant.
pub(super) fn read_variants(arguments: &[OsString], window: &Window) -> Result<Vec<Variant>> {
    read_jobs(arguments, window, &[])
}

/// Each of `jobs` is `JOB` or `LABEL=JOB`.
fn read_jobs(arguments: &[OsString], window: &Window, jobs: &[String]) -> Result<Vec<Variant>> {
    let groups = group_by_label(arguments)?;
    let mut by_label = BTreeMap::new();
    for text in jobs {
        let (label, job) =
            text.rsplit_once('=').map_or((None, &**text), |(label, job)| (Some(label), job));
        let is_known = label.is_none_or(|label| groups.iter().any(|(known, _)| known == label));
        ensure!(is_known, "--job {text}: no variant has that label");
        by_label.insert(label, job);
    }
    let read = |(label, paths): &(String, Vec<_>)| {
        let job = by_label.get(&Some(label.as_str())).or(by_label.get(&None));
        let request = Request {
            window: window.clone(),
            job: job.map(|&job| job.into()),
            ..Request::default()
        };
        Ok(Variant::new(label.clone(), summarize(paths, &request)?))
    };
    let variants: Vec<_> = groups.iter().map(read).collect::<Result<_>>()?;
    let mut windows =
        variants.iter().flat_map(|of| of.runs.iter().map(|run| (&of.label, &run.window)));
    if let Some((label, first)) = windows.next()
        && let Some((other_label, other)) = windows.find(|(_, window)| *window != first)
    {
        bail!(
            "{label} covers {} and {other_label} {}; narrow every run alike",
            first.options(),
            other.options()
        );
    }
    Ok(variants)
}

fn group_by_label(arguments: &[OsString]) -> Result<Vec<(String, Vec<&Path>)>> {
    let mut variants: Vec<(String, Vec<&Path>)> = Vec::new();
    for argument in arguments {
        let (label, path) = label_and_path(argument)?;
        match variants.iter_mut().find(|(known, _)| *known == label) {
            Some((_, paths)) => paths.push(path),
            None => variants.push((label, vec![path])),
        }
    }
    Ok(variants)
}

/// A run without a label goes by its path.
fn label_and_path(argument: &OsStr) -> Result<(String, &Path)> {
    let bytes = argument.as_bytes();
    let equals = bytes.iter().position(|&byte| byte == b'=');
    let Some(at) = equals.filter(|_| !Path::new(argument).exists()) else {
        return Ok((argument.to_string_lossy().trim_end_matches('/').into(), Path::new(argument)));
    };
    let (label, path) =
        (String::from_utf8_lossy(&bytes[..at]), OsStr::from_bytes(&bytes[at + 1..]));
    ensure!(
        !label.is_empty() && !path.is_empty(),
        "{}: write a variant as LABEL=RUN",
        argument.display()
    );
    Ok((label.into(), Path::new(path)))
}

fn summarize(paths: &[&Path], request: &Request) -> Result<Vec<Summary>> {
    let mut runs = Vec::new();
    let mut seen = Vec::new();
    for path in paths {
        let name = path.display().to_string();
        let repeats = Run::open_repeats(path)?;
        // One run counted twice would pass for a measurement without noise.
        let file = path.canonicalize().unwrap_or_else(|_| path.into());
        ensure!(
            !seen.contains(&file),
            "{name} is given twice for one label; repeats must be separate runs"
        );
        seen.push(file);
        for run in repeats {
            let summary = request.to_analyse(&run, &name)?;
            warnings::condensed(&summary.warnings).iter().for_each(|warning| output::warn(warning));
            runs.push(summary);
        }
    }
    Ok(runs)
}

fn percent(text: &str) -> Result<f64, String> {
    let number = text.trim().trim_end_matches('%').trim().parse::<f64>().ok();
    number
        .filter(|number| number.is_finite() && *number >= 0.0)
        .ok_or_else(|| "give a percentage from 0 up, such as 5".into())
}
