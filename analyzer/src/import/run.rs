//! The files of one execution.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::capture::Capture;
use super::format::{Format, Input};
use super::origin::Rank;
use super::part::Part;
use super::{folder, native, recognise, repeats};
use crate::trace::{Catalog, Sink};

/// It can be read any number of times, with the same ids each time.
#[derive(Debug, Default)]
pub struct Run {
    /// Each group describes the same processes, with its best source first.
    groups: Vec<Vec<Input>>,
    pub warnings: Vec<String>,
    /// The names of the files in its folder that could not even be opened.
    pub unopened: Vec<String>,
}

impl Run {
    /// The runs at `path`: several in a folder that `record --repeat` wrote, otherwise one.
    pub fn open_repeats(path: &Path) -> Result<Vec<Run>> {
        let repeats = repeats::within(path)?;
        if repeats.is_empty() {
            return Ok(vec![Self::open_together(&[path.into()])?]);
        }
        repeats.iter().map(|folder| Self::open(folder)).collect()
    }

    /// Of a folder of repeats, this is the first.
    pub fn open(path: &Path) -> Result<Run> {
        let repeats = repeats::within(path)?;
        let Some(first) = repeats.first() else { return Self::open_together(&[path.into()]) };
        let mut run = Self::open(first)?;
        if let count @ 2.. = repeats.len() {
            run.warnings
                .push(format!("{} holds {count} repeats; this is the first", path.display()));
        }
        Ok(run)
    }

    /// One run from several folders and files. The files are read as if they shared a folder.
    pub fn open_together(paths: &[PathBuf]) -> Result<Run> {
        let (mut run, mut files) = (Run::default(), Vec::new());
        for path in paths {
            run.warnings.extend(native::recover_leftovers(path));
            if !path.is_dir() {
                files
                    .push(recognise::named_file(path).with_context(|| path.display().to_string())?);
                continue;
            }
            if let Some(first) = repeats::within(path)?.first() {
                let (path, first) = (path.display(), first.display());
                bail!("{path} holds repeats, which are separate runs; name one, such as {first}");
            }
            let listing = folder::list(path)?;
            run.warnings.extend(listing.warnings);
            run.unopened.extend(listing.unopened);
            run.groups.extend(folder::group(listing.inputs));
        }
        run.groups.extend(folder::group(files));
        Ok(run)
    }

    /// Whether `file` is one of its files, however it is spelled. A kernel table beside a better
    /// source does not count: it is what an earlier `report` wrote there.
    pub fn needs(&self, file: &Path) -> bool {
        let identity = |path: &Path| path.metadata().ok().map(|of| (of.dev(), of.ino()));
        let mut inputs = (self.groups.iter().flat_map(|group| group.iter().enumerate()))
            .filter(|(place, input)| *place == 0 || input.content.origin.rank != Rank::KernelTable)
            .map(|(_, input)| input);
        identity(file)
            .is_some_and(|file| inputs.any(|input| identity(&input.source.path) == Some(file)))
    }

    /// Refuses a run that has anything but summary files.
    pub fn expect_summaries(&self) -> Result<()> {
        let about_unopened =
            |warning: &&String| self.unopened.iter().any(|name| warning.contains(name));
        if let Some(problem) = self.warnings.iter().find(about_unopened) {
            bail!("{problem}");
        }
        self.groups.iter().flatten().try_for_each(|input| {
            let path = input.source.path.display();
            ensure!(
                input.format == Format::Summary,
                "{path}: not a summary; `gpucollect summarize` makes one"
            );
            Ok(())
        })
    }

    /// The smallest pieces that give the same events apart as together.
    pub fn parts(&self) -> Vec<Part<'_>> {
        let has_counters = |group: &Vec<Input>| {
            group.iter().any(|input| {
                matches!(input.content.origin.rank, Rank::Replayed | Rank::KernelTable)
            })
        };
        // Counters that were collected for some processes stand for the others too.
        let shares_counters =
            self.groups.iter().any(has_counters) && !self.groups.iter().all(has_counters);
        let has_summary = self.groups.iter().flatten().any(|input| input.format == Format::Summary);
        Part::split(&self.groups, if shares_counters && !has_summary { usize::MAX } else { 1 })
    }

    /// All its events, one process after another.
    pub fn read(&self, sink: &mut dyn Sink) -> Result<Catalog> {
        Capture::run(sink, |capture| {
            self.warnings.iter().for_each(|warning| capture.warn(warning));
            Part::split(&self.groups, usize::MAX)
                .iter()
                .try_for_each(|all| all.read_into(capture))?;
            if !self.unopened.is_empty() {
                capture.mark_incomplete();
            }
            Ok(())
        })
    }
}
