//! Builds a summary from events, one process at a time.
//!
//! Counts and histograms are taken as events come. What depends on their order in time waits in a
//! `Sorter` until the process ends, so the result is exact however the source orders them.

mod callers;
mod collector_cost;
mod data_flow;
mod data_op;
mod host;
mod idle;
mod interval;
mod launches;
mod message_sample;
mod mpi;
mod process;
mod regions;
mod rows;
mod selection;
mod sorter;
mod staging;
mod survey;
mod sweep;
mod timeline;

use anyhow::{Context, Result};

use super::{Merge, Summary, Window};
use crate::trace::{Catalog, Event, Sink};
use process::ProcessBuilder;
use selection::Selection;
pub use survey::WindowFit;

/// Feeds a run's events to a sink, the same ones each time it is called.
pub type Source<'a> = &'a dyn Fn(&mut dyn Sink) -> Result<()>;

/// Errors call the source `name`.
pub fn summarize(source: Source, window: &Window, name: &str) -> Result<(Summary, WindowFit)> {
    let mut fit = WindowFit::default();
    let selections = (!window.is_whole()).then(|| survey::select(window, source, &mut fit));
    let mut builder = Builder {
        summary: Summary { window: window.clone(), ..Summary::default() },
        selections: selections.transpose()?.map(Vec::into_iter),
        open: None,
        outcome: Ok(()),
    };
    source(&mut builder)?;
    builder.outcome.with_context(|| {
        format!("{name}: cannot sort its events in {} (TMPDIR)", std::env::temp_dir().display())
    })?;
    Ok((builder.summary, fit))
}

struct Builder {
    summary: Summary,
    selections: Option<std::vec::IntoIter<Selection>>,
    open: Option<ProcessBuilder>,
    outcome: std::io::Result<()>,
}

impl Sink for Builder {
    #[inline]
    fn accept(&mut self, event: &Event, catalog: &Catalog) {
        match event {
            Event::Process(process) => {
                let selection = self.selections.as_mut().map(|all| all.next().unwrap_or_default());
                self.open = Some(ProcessBuilder::new((**process).clone(), selection));
            }
            Event::ProcessEnd(end) => match self.open.take().map(|open| open.finish(end)) {
                Some(Ok(process)) => self.summary.merge(process),
                Some(Err(error)) => self.outcome = Err(error),
                None => {}
            },
            Event::Warning(warning) => {
                self.summary.warnings.insert((**warning).clone());
            }
            _ => {
                if let Some(open) = &mut self.open {
                    open.accept(event, catalog);
                }
            }
        }
    }
}
