//! What the reader must know before trusting the totals: what they lack, and what they mix.

use super::optional;
use crate::analysis::report::{JobRow, Report};
use crate::render::{Cell, Document, Table};
use crate::summary::{Summary, warnings};
use crate::units::{count, counted};

const JOBS_SHOWN: usize = 8;

pub fn add(document: &mut Document, report: &Report, summary: &Summary) {
    if summary.mixes_jobs() {
        document.warning(format!(
            "This is the sum of {} different jobs. Pick one with `--job NAME` or `--job last`.",
            count(report.jobs.len() as u64)
        ));
    }
    if report.jobs.len() > 1 {
        document.table(job_table(&report.jobs));
    }
    if let Some(missing) = summary.shards.missing() {
        document.warning(format!("This is only part of a run: {missing}."));
    } else if !report.complete || report.dropped > report.discarded.total() {
        document.warning("Events are missing from this run, so its counts and times are too low.");
    }
    let discarded = [
        (report.discarded.overwritten, "earlier", "overwritten in flight-recorder mode"),
        (report.discarded.over_cap, "later", "left out at the size cap"),
    ];
    for (events, when, how) in discarded.into_iter().filter(|(events, ..)| *events > 0) {
        let events = counted(events, &format!("{when} event was"), &format!("{when} events were"));
        document.warning(format!("This is only part of a run: {events} {how}."));
    }
    if let Some(shortfall) = report.ranks.as_ref().and_then(|ranks| ranks.shortfall()) {
        document.warning(format!("Counts and sums are not the whole job's: {shortfall}."));
    }
    document.html_only(|page| {
        warnings::condensed(&report.warnings).iter().for_each(|warning| _ = page.warning(warning));
    });
}

/// The latest first.
fn job_table(jobs: &[JobRow]) -> Table {
    let first = ["Job".into(), "Processes".into(), "Launches".into()];
    let mut table =
        Table::new(first.into_iter().chain(["Wall", "Started after", "Command"].map(optional)));
    let origin_ns = jobs.iter().filter_map(|job| job.start_unix_ns).min().unwrap_or(0);
    for job in jobs.iter().rev() {
        table.row([
            Cell::text(&job.name),
            Cell::count(job.processes as u64),
            Cell::count(job.launches),
            Cell::duration(job.wall_ns),
            Cell::duration(job.start_unix_ns.map(|ns| ns - origin_ns)),
            if job.command.is_empty() {
                Cell::Unknown
            } else {
                Cell::kernel(job.command.join(" "))
            },
        ]);
    }
    table.limit(JOBS_SHOWN)
}
