//! The report of one run, as a document: the answer first, then the evidence.

mod bandwidth;
mod caveats;
mod data;
pub(super) mod details;
mod devices;
mod functions;
mod host;
mod kernel_csv;
mod kernels;
mod mpi;
mod overview;
mod ranks;
mod timeline;

pub(super) use kernels::granted;

use crate::analysis::findings::Finding;
use crate::analysis::report::Report;
use crate::analysis::source_code::SourceCode;
use crate::render::{Advice, Cell, Column, Document, Table};
use crate::summary::source_line;
use crate::trace::Location;
use crate::units;

const FINDINGS_SHOWN: usize = 5;

pub fn document(name: &str, report: &Report) -> Document {
    lay_out(name, report, |_| {})
}

/// With the timeline, and with what the rows open to.
pub fn page(name: &str, report: &Report, source: &SourceCode) -> Document {
    let mut page = lay_out(name, report, |page| timeline::add(page, report));
    details::describe(&mut page, report, source);
    page
}

fn lay_out(name: &str, report: &Report, add_timeline: impl FnOnce(&mut Document)) -> Document {
    let mut document = Document::new(format!("Report of {name}"));
    overview::add(&mut document, report);
    add_findings(&mut document, &report.findings);
    kernels::add(&mut document, report);
    functions::add(&mut document, report);
    mpi::add(&mut document, report);
    report.ranks.iter().for_each(|ranks| ranks::add(&mut document, ranks));
    super::roofline::section(&mut document, report.roofline.as_ref());
    data::add(&mut document, report);
    devices::add(&mut document, report);
    add_timeline(&mut document);
    host::add(&mut document, report);
    document
}

fn add_findings(document: &mut Document, findings: &[Finding]) {
    if findings.is_empty() {
        return;
    }
    document.heading("Findings");
    let (shown, rest) = findings.split_at(findings.len().min(FINDINGS_SHOWN));
    for finding in shown {
        document.advice(advice(finding));
    }
    let mut others = Table::new(["Also", "Saves"]).limit(FINDINGS_SHOWN);
    for finding in rest {
        others.row([Cell::text(finding.what.replace('`', "")), Cell::maybe_text(finding.saving())]);
    }
    add_table(document, others);
}

pub fn advice(finding: &Finding) -> Advice {
    Advice {
        title: finding.what.clone(),
        badge: finding.saving().map(|saving| format!("saves {saving}")),
        details: [
            ("Evidence", Some(finding.evidence.clone())),
            ("Fix", Some(finding.fix.clone())),
            ("In all", finding.combined_saving().map(|saving| format!("About {saving}"))),
        ]
        .into_iter()
        .filter_map(|(title, text)| Some((title.into(), format!("{}.", text?))))
        .collect(),
    }
}

fn add_table(document: &mut Document, table: Table) {
    if !table.is_empty() {
        document.table(table);
    }
}

/// A heading and its table, if that has rows.
fn add_section(document: &mut Document, heading: &str, table: Table) {
    if !table.is_empty() {
        document.heading(heading).table(table);
    }
}

/// How many rows to show of a table of ranks, processes or devices.
fn rows_shown(rows: usize) -> usize {
    if rows <= 16 { rows } else { 8 }
}

fn optional(title: &str) -> Column {
    Column::from(title).optional()
}

fn place(location: &Location) -> Cell {
    Cell::maybe_text(source_line(location))
}

fn rate(bytes_per_second: Option<f64>) -> Cell {
    Cell::real(bytes_per_second, units::Unit::BytesPerSecond)
}
