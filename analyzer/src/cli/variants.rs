//! `LABEL=PATH` arguments.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::output;
use crate::analysis::compare::Variant;
use crate::import::Run;
use crate::summary::{Request, Summary, Window, warnings};

/// Runs with one label are the repeats of one variant. Each of `jobs` is `JOB` or `LABEL=JOB`, and
/// `outputs` are the files that the command will write.
pub fn read(
    arguments: &[OsString],
    window: &Window,
    jobs: &[String],
    outputs: &[&Path],
) -> Result<Vec<Variant>> {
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
        Ok(Variant::new(label.clone(), summarize(paths, &request, outputs)?))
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

pub fn group_by_label(arguments: &[OsString]) -> Result<Vec<(String, Vec<&Path>)>> {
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

/// One without a label goes by its path.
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
        "{}: write a variant as LABEL=PATH",
        argument.display()
    );
    Ok((label.into(), Path::new(path)))
}

fn summarize(paths: &[&Path], request: &Request, outputs: &[&Path]) -> Result<Vec<Summary>> {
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
            output::spare_run(&run, outputs)?;
            let summary = request.to_analyse(&run, &name)?;
            warnings::condensed(&summary.warnings).iter().for_each(|warning| output::warn(warning));
            runs.push(summary);
        }
    }
    Ok(runs)
}
