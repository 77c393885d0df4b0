//! What a command asks of a run: a window, a job or a shard, to analyse or to store.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use anyhow::{Result, bail, ensure};

use super::gather::{self, Gathered};
use super::{JobChoice, Merge, Shard, Shards, Summary, Window, jobs};
use crate::import::{Part, Run};

/// Reads what `window` selects of all of `run`. Errors call the run `name`.
pub fn of(run: &Run, window: &Window, name: &str) -> Result<Summary> {
    Request { window: window.clone(), ..Request::default() }.to_analyse(run, name)
}

/// What to take of a run. The default takes everything.
#[derive(Debug, Clone, Default)]
pub struct Request {
    pub window: Window,
    pub job: Option<JobChoice>,
    pub shard: Option<Shard>,
    pub threads: Option<NonZeroUsize>,
}

impl Request {
    /// Several jobs and missing shards cost a warning.
    pub fn to_analyse(&self, run: &Run, name: &str) -> Result<Summary> {
        let Gathered { mut summary, stored_windows, .. } = self.gather(run, name)?;
        if !stored_windows.is_empty() {
            refuse_doubles(&summary)?;
        }
        let jobs = if summary.sums_all_jobs { Vec::new() } else { summary.jobs() };
        if jobs.iter().any(|job| job.is_doubtful) {
            summary.warnings.insert(format!(
                "{name} holds programs that ran one after another, which are summed here; if they \
                 are separate runs, name one trace"
            ));
        }
        if jobs.len() > 1 {
            summary.warnings.insert(format!(
                "{name} holds {}, which are summed here; `report` and `compare` pick one with \
                 `--job NAME` or `--job last`",
                jobs::names(&jobs)
            ));
        }
        summary
            .warnings
            .extend(summary.shards.missing().map(|missing| format!("{name}: {missing}")));
        Ok(summary)
    }

    /// Several jobs are refused, because a summary file cannot be taken apart again.
    pub fn to_store(&self, run: &Run, name: &str) -> Result<Summary> {
        let summary = self.gather(run, name)?.summary;
        refuse_doubles(&summary)?;
        // What a window selects, and what ties processes into one job, may lie in another shard.
        if summary.shards.missing().is_some() {
            return Ok(summary);
        }
        ensure!(
            summary.window.is_whole() || summary.wall_ns() > Some(0),
            "{name}: nothing of it lies in {}",
            summary.window.options()
        );
        if summary.mixes_jobs() {
            let jobs = summary.jobs();
            let mut rows = summary.processes.array_windows();
            let twice = rows.find(|[one, next]| {
                let [one, next] = [&one.process, &next.process];
                one.rank.is_some() && one.rank == next.rank && !one.forked && !next.forked
            });
            let twice =
                twice.map(|[one, _]| format!(", so {} would be counted twice", one.label()));
            bail!(
                "{name} holds {}{}; pick one with `--job NAME` or `--job last`, or sum them with \
                 `--job all`",
                jobs::names(&jobs),
                twice.unwrap_or_default()
            );
        }
        Ok(summary)
    }

    fn gather(&self, run: &Run, name: &str) -> Result<Gathered> {
        let all = run.parts();
        let mut parts: Vec<_> = all.iter().collect();
        let mut so_far = None;
        if let Some(choice) = self.job.as_ref().filter(|choice| **choice != JobChoice::All) {
            let everything = self.read(&parts)?;
            parts = parts_of_job(choice, &parts, &everything, name)?;
            so_far = (parts.len() == all.len()).then_some(everything);
        }
        let mut gathered = match (self.shard, so_far) {
            (Some(shard), _) => self.read_shard(shard, parts)?,
            (None, Some(everything)) => everything,
            (None, None) => self.read(&parts)?,
        };
        if self.shard.is_none() {
            if let Some(loss) = gathered.loss.take().filter(|_| gathered.origins.is_empty()) {
                return Err(loss);
            }
            if gathered.has_events {
                gathered.fit.check(&self.window, name)?;
            }
        }
        gathered.summary.window = self.common_window(&gathered, name)?;
        let summary = &mut gathered.summary;
        summary.shards.settle()?;
        summary.warnings.extend(run.warnings.iter().cloned());
        summary.unread.extend(run.unopened.iter().cloned());
        summary.sums_all_jobs = self.job == Some(JobChoice::All);
        Ok(gathered)
    }

    fn common_window(&self, gathered: &Gathered, name: &str) -> Result<Window> {
        let asked = (gathered.has_events || !self.window.is_whole()).then_some(&self.window);
        let mut windows = asked.into_iter().chain(&gathered.stored_windows);
        let first = windows.next().unwrap_or(&self.window);
        if let Some(other) = windows.find(|window| *window != first) {
            bail!(
                "{name}: a summary of {} cannot serve for {}; give `summarize` the same options",
                other.options(),
                first.options()
            );
        }
        Ok(first.clone())
    }

    fn read_shard(&self, shard: Shard, mut parts: Vec<&Part>) -> Result<Gathered> {
        parts.sort_by_cached_key(|part| (part.file_name(), part.path().to_owned()));
        let mut listing = flate2::Crc::new();
        parts.iter().for_each(|part| listing.update(part.fingerprint().as_bytes()));
        let own = parts.into_iter().skip(shard.index as usize).step_by(shard.count as usize);
        let mut gathered = self.read(&own.collect::<Vec<_>>())?;
        gathered.summary.shards.merge(Shards(vec![(listing.sum(), shard)]));
        Ok(gathered)
    }

    fn read(&self, parts: &[&Part]) -> Result<Gathered> {
        gather::read(parts, &self.window, self.threads)
    }
}

/// A part that is of no job stays, since it may have been of any.
fn parts_of_job<'a>(
    choice: &JobChoice,
    parts: &[&'a Part<'a>],
    everything: &Gathered,
    name: &str,
) -> Result<Vec<&'a Part<'a>>> {
    let origins = &everything.origins;
    let jobs = jobs::tell_apart(origins.iter().map(|(process, lifetime, _)| (process, *lifetime)));
    let Some(chosen) = choice.among(&jobs, name)? else { return Ok(parts.to_vec()) };
    let others = jobs.iter().filter(|job| *job != chosen).flat_map(|job| &job.members);
    let others: BTreeSet<_> = others.map(|&member| origins[member].2).collect();
    for part in chosen.members.iter().map(|&member| origins[member].2) {
        ensure!(
            !others.contains(&part),
            "{}: it holds job {} and another, and cannot be taken apart",
            parts[part].path().display(),
            chosen.name
        );
    }
    let kept = parts.iter().enumerate().filter(|(number, _)| !others.contains(number));
    Ok(kept.map(|(_, part)| *part).collect())
}

fn refuse_doubles(summary: &Summary) -> Result<()> {
    match summary.processes.array_windows().find(|[one, next]| one.is_same_process(next)) {
        Some([twice, _]) => {
            bail!("{} would be counted twice: two inputs hold {}", twice.label(), twice.file)
        }
        None => Ok(()),
    }
}
