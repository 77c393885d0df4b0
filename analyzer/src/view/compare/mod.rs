//! Lays out a comparison: the answer in a few sentences, then the evidence.

mod charts;
mod details;
mod differences;
mod functions;
mod kernels;
mod mpi;
mod routines;
mod time;
mod timelines;

use crate::analysis::compare::gate::Outcome;
use crate::analysis::compare::{Comparison, VariantFinding};
use crate::analysis::source_code::SourceCode;
use crate::render::{Advice, Document};
use crate::units::{counted, share};

/// Text and Markdown show this many findings, of those that save this share of a variant's time.
const BRIEF_FINDINGS: usize = 4;
const BRIEF_SHARE: f64 = 0.01;

pub fn document(comparison: &Comparison) -> Document {
    let others: Vec<_> = comparison.variants[1..].iter().map(|of| of.label.as_str()).collect();
    let mut document =
        Document::new(format!("{} against {}", others.join(", "), comparison.baseline));
    for opening in comparison.summary.values() {
        document.verdict(opening);
    }
    matched(&mut document, comparison);
    if let Some(gate) = &comparison.gate {
        if gate.outcome == Outcome::Passed {
            document.sentence("The gate passes.");
        }
        for reason in gate.main_reasons() {
            document.sentence(format!("Gate: {reason}."));
        }
    }
    for warning in &comparison.warnings {
        document.warning(&warning.message);
    }
    if let Some(note) = comparison.single_runs() {
        document.note(note);
    }
    if comparison.variants.iter().any(|variant| variant.side_by_side > 1) {
        document.note(
            "Counts, bytes and times are means over the ranks. JSON and CSV have their sums.",
        );
    }
    charts::waterfalls(&mut document, comparison);
    time::breakdown(&mut document, comparison);
    document.html_only(|page| charts::kernel_times(page, comparison));
    routines::add(&mut document, comparison);
    kernels::times(&mut document, comparison);
    differences::add(&mut document, comparison);
    functions::add(&mut document, comparison);
    mpi::add(&mut document, comparison);
    findings(&mut document, comparison);
    document.html_only(|page| charts::metrics(page, comparison));
    super::roofline::comparison(&mut document, &comparison.rooflines);
    kernels::geometry(&mut document, comparison);
    charts::geometry(&mut document, comparison);
    time::transfers(&mut document, comparison);
    charts::transfers(&mut document, comparison);
    document.html_only(|page| {
        time::transfer_sites(page, comparison);
        charts::distributions(page, comparison);
    });
    document.csv_table(kernels::long_form(comparison));
    document
}

/// With the timelines, and with what the rows open to.
pub fn page(comparison: &Comparison, source: &SourceCode) -> Document {
    let mut page = document(comparison);
    timelines::add(&mut page, comparison);
    details::describe(&mut page, comparison, source);
    page
}

fn matched(document: &mut Document, comparison: &Comparison) {
    let words = |of: f64| if of < 1.0 { share(of) } else { "all".into() };
    let known = comparison
        .matched
        .iter()
        .filter_map(|(label, of)| Some((label, of.baseline?, of.variant?)));
    let (whole, partial): (Vec<_>, Vec<_>) =
        known.partition(|&(_, own, other)| own.min(other) >= 1.0);
    for (label, baseline_share, own) in &partial {
        let (baseline, [own, other]) = (&comparison.baseline, [*own, *baseline_share].map(words));
        document.sentence(format!(
            "Matched: {own} of the kernel time of {label}, with {other} of that of {baseline}."
        ));
    }
    if !whole.is_empty() {
        let which = if partial.is_empty() { "each variant" } else { "the others" };
        document.sentence(format!("Matched: all of the kernel time of {which}."));
    }
}

fn advice(found: &VariantFinding) -> Advice {
    let advice = super::report::advice(&found.finding);
    Advice { title: format!("{}: {}", found.variant, advice.title), ..advice }
}

fn findings(document: &mut Document, comparison: &Comparison) {
    let advise = |document: &mut Document, findings: &[&VariantFinding]| {
        for found in findings {
            document.advice(advice(found));
        }
    };
    let matters = |found: &&VariantFinding| {
        let variant = comparison.variants.iter().find(|variant| variant.label == found.variant);
        let whole_ns = variant.and_then(|variant| variant.breakdown.total_ns()).unwrap_or(0);
        found.finding.saving_ns.is_none_or(|ns| ns as f64 >= BRIEF_SHARE * whole_ns as f64)
    };
    let (mut first, small): (Vec<_>, Vec<_>) = comparison.findings.iter().partition(matters);
    let rest = [first.split_off(first.len().min(BRIEF_FINDINGS)), small].concat();
    if !comparison.findings.is_empty() {
        advise(document.heading("What to change"), &first);
    }
    if !rest.is_empty() {
        let more = counted(rest.len() as u64, "smaller finding", "smaller findings");
        document.note(format!("The HTML and JSON formats list {more}."));
        document.html_only(|page| advise(page, &rest));
    }
}
