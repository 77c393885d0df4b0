//! Turns the files of a run into events.

mod acc_time;
mod capture;
mod convert;
mod counters;
mod database;
mod dialect;
mod folder;
mod format;
mod json;
mod kineto;
mod limits;
mod naming;
pub mod native;
mod nsys;
mod origin;
pub mod progress;
mod recognise;
pub mod repeats;
mod rocprof;
pub mod source;
pub mod table;
mod text;

use std::path::Path;

use anyhow::{Context, Result};

use crate::trace::{Catalog, Sink};
use capture::Capture;
use format::Input;
use progress::Meter;

/// The files of one execution. It can be read any number of times, with the same ids each time.
#[derive(Debug)]
pub struct Run {
    /// Each group describes the same processes, with its best source first.
    groups: Vec<Vec<Input>>,
    warnings: Vec<String>,
    /// A file of the folder could not even be opened.
    lacks_a_file: bool,
}

impl Run {
    /// The runs at `path`: several in a folder that `record --repeat` wrote, otherwise one.
    pub fn open_repeats(path: &Path) -> Result<Vec<Run>> {
        let repeats = repeats::within(path)?;
        if repeats.is_empty() {
            return Ok(vec![Self::open(path)?]);
        }
        repeats.iter().map(|folder| Self::open(folder)).collect()
    }

    /// Of a folder of repeats, this is the first.
    pub fn open(path: &Path) -> Result<Run> {
        if let Some(first) = repeats::within(path)?.first() {
            let mut run = Self::open(first)?;
            run.warnings.push(format!("only the first repeat is shown: {}", first.display()));
            return Ok(run);
        }
        let mut warnings = native::recover_leftovers(path);
        let named = || path.display().to_string();
        if !path.is_dir() {
            let groups = vec![vec![recognise::named_file(path).with_context(named)?]];
            return Ok(Run { groups, warnings, lacks_a_file: false });
        }
        let mut listing = folder::list(path)?;
        warnings.append(&mut listing.warnings);
        Ok(Run { groups: folder::group(listing.inputs), warnings, lacks_a_file: listing.damaged })
    }

    pub fn read(&self, sink: &mut dyn Sink) -> Result<Catalog> {
        let inputs = || self.groups.iter().flatten();
        let meter = Meter::new(inputs().map(|input| input.source.bytes).sum());
        let alone = inputs().count() == 1;
        Capture::run(sink, |capture| {
            self.warnings.iter().for_each(|warning| capture.warn(warning));
            let mut failures = Vec::new();
            for group in &self.groups {
                capture.next_group();
                for (index, input) in group.iter().enumerate() {
                    meter.next_file(input.source.bytes);
                    let Err(error) = input.read(&meter, capture) else { continue };
                    let is_fatal = alone && !source::is_cut_short(&error);
                    let error = error.context(input.source.path.display().to_string());
                    if is_fatal {
                        return Err(error);
                    }
                    // A file that only repeats the first one's kernels is no loss.
                    if index == 0 || !input.content.has_kernels {
                        capture.mark_incomplete();
                    }
                    failures.push(error);
                }
            }
            if !failures.is_empty() && !capture.has_results() {
                return Err(failures.remove(0));
            }
            for failure in failures {
                capture.warn(format!("{failure:#}; the run lacks what could not be read"));
            }
            if self.lacks_a_file {
                capture.mark_incomplete();
            }
            Ok(())
        })
    }
}
