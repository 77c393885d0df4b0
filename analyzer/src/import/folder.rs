//! Finds the files of a run in a folder, and which of them describe the same process.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::convert::Report;
use super::format::{Format, Input};
use super::origin::Rank;
use super::recognise::{self, Found, Verdict};
use super::source::{Source, name, plainly};

/// rocprofv3 writes as deep as `DIR/pmc_1/HOST/FILE`.
const DEPTH: usize = 3;

#[derive(Default)]
pub struct Listing {
    pub inputs: Vec<Input>,
    pub warnings: Vec<String>,
    /// The names of files that should be part of the run and could not be opened.
    pub unopened: Vec<String>,
    summaries: Vec<Input>,
    advice: Option<String>,
}

/// The files directly in `folder` or, if none of those is a profile, in the folders below it.
pub fn list(folder: &Path) -> Result<Listing> {
    let mut listing = Listing::default();
    let mut level = entries(folder)?;
    for _ in 0..DEPTH {
        let (folders, files): (Vec<_>, Vec<_>) = level.into_iter().partition(|path| path.is_dir());
        let summaries_above = listing.summaries.len();
        files.iter().for_each(|path| listing.examine(path, &files));
        if summaries_above > 0 {
            listing.summaries.truncate(summaries_above);
        }
        let has_files = listing.inputs.len() + listing.unopened.len() > 0;
        let below = folders.iter().filter(|folder| !has_files || is_counter_pass(folder));
        level = below.flat_map(|folder| listing.enter(folder)).collect();
    }
    // A summary beside traces was made from them; a kernel table beside summaries, from those.
    let is_table = |input: &Input| input.content.origin.rank == Rank::KernelTable;
    if !listing.summaries.is_empty() && listing.inputs.iter().all(is_table) {
        listing.inputs = std::mem::take(&mut listing.summaries);
    }
    if listing.inputs.is_empty() {
        if let Some(problem) = listing.warnings.into_iter().next().or(listing.advice) {
            bail!(problem);
        }
        bail!(
            "{}: the folder holds no trace or profile; `gpucollect doctor APP` says why a \
             program leaves none",
            folder.display()
        );
    }
    listing.check_subfolders(folder);
    Ok(listing)
}

/// Sorted, without hidden ones.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries =
        folder.read_dir().map_err(plainly).with_context(|| folder.display().to_string())?;
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| !name(path).starts_with('.'));
    paths.sort();
    Ok(paths)
}

fn is_counter_pass(folder: &Path) -> bool {
    let is_pass =
        |folder: &Path| name(folder).starts_with("pmc_") || name(folder).starts_with("pass_");
    folder.ancestors().take(2).any(is_pass)
}

impl Listing {
    fn enter(&mut self, folder: &Path) -> Vec<PathBuf> {
        entries(folder).map_err(|error| self.lose(folder, format!("{error:#}"))).unwrap_or_default()
    }

    fn lose(&mut self, path: &Path, problem: String) {
        self.unopened.push(name(path).into());
        self.warnings.push(problem);
    }

    fn examine(&mut self, path: &Path, neighbours: &[PathBuf]) {
        let is_beside = |other: PathBuf| neighbours.binary_search(&other).is_ok();
        let is_packed_copy = name(path).ends_with(".gz") && is_beside(path.with_extension(""));
        let is_being_written =
            name(path).starts_with("gpucollect-") && name(path).ends_with(".partial");
        if !path.is_file() || is_packed_copy || is_being_written {
            return;
        }
        let problem = |error: anyhow::Error| format!("{}: {error:#}", path.display());
        match Source::open(path).and_then(|source| recognise::file(source, Found::InFolder)) {
            Ok(Verdict::Readable(input)) if input.format == Format::Summary => {
                self.summaries.push(input)
            }
            Ok(Verdict::Readable(input)) => self.inputs.push(input),
            Ok(Verdict::Convertible(_, report))
                if is_beside(path.with_extension(report.extension())) => {}
            Ok(verdict @ Verdict::Convertible(_, report)) => match recognise::resolve(verdict) {
                Ok(input) => self.inputs.push(input),
                // `nsys stats` names its tables after the report.
                Err(_) if report == Report::Systems && has_tables(path, neighbours) => {}
                Err(error) if report == Report::Systems => self.lose(path, problem(error)),
                // Counters only add to a run.
                Err(error) => self.warnings.push(problem(error)),
            },
            Ok(Verdict::Advice(advice)) => {
                self.advice.get_or_insert(format!("{}: {advice}", path.display()));
            }
            Ok(Verdict::Foreign) => {}
            Err(error) => self.lose(path, problem(error)),
        }
    }

    fn check_subfolders(&mut self, folder: &Path) {
        let mut used: Vec<_> = (self.inputs.iter())
            .filter_map(|input| input.source.path.parent())
            .filter(|parent| *parent != folder && !is_counter_pass(parent))
            .collect();
        used.dedup();
        if let [first, _, ..] = used[..] {
            self.warnings.push(format!(
                "{}: {} folders below it are read as the ranks of one run; name one, such as {}, \
                 if they are separate runs",
                folder.display(),
                used.len(),
                first.strip_prefix(folder).unwrap_or(first).display()
            ));
        }
    }
}

fn has_tables(report: &Path, neighbours: &[PathBuf]) -> bool {
    let prefix = format!("{}_", name(&report.with_extension("")));
    neighbours.iter().any(|path| name(path).starts_with(&prefix) && name(path).ends_with(".csv"))
}

/// Each file of the best origin is a process. Any other joins the one whose path is most like its
/// own, as `7_kernel_stats.csv` joins `7_kernel_trace.csv`.
pub fn group(inputs: Vec<Input>) -> Vec<Vec<Input>> {
    let (summaries, profiles): (Vec<_>, Vec<_>) =
        inputs.into_iter().partition(|input| input.format == Format::Summary);
    let groups = summaries.into_iter().map(|summary| vec![summary]).chain(group_profiles(profiles));
    groups.filter(|group| !group.is_empty()).collect()
}

fn group_profiles(mut inputs: Vec<Input>) -> Vec<Vec<Input>> {
    inputs.sort_by_key(|input| (input.content.origin.rank, input.content.origin.tool));
    let mut contents = inputs.iter().map(|input| input.content);
    let Some(best) = contents.find(|content| content.has_kernels) else { return vec![inputs] };
    let leads =
        |input: &Input| input.content.has_kernels && input.content.origin.is_like(best.origin);
    let (leaders, others): (Vec<_>, Vec<_>) = inputs.into_iter().partition(leads);
    let mut groups: Vec<_> = leaders.into_iter().map(|leader| vec![leader]).collect();
    for input in others {
        let likeness = |group: &&mut Vec<Input>| {
            let [a, b] = [&group[0], &input].map(|it| it.source.path.as_os_str().as_bytes());
            a.iter().zip(b).take_while(|(a, b)| a == b).count()
        };
        if let Some(group) = groups.iter_mut().rev().max_by_key(likeness) {
            group.push(input);
        }
    }
    groups
}
