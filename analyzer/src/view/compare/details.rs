//! What a comparison's rows open to on the page: the partners side by side.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::compare::{Comparison, Member, Row, VariantFinding};
use crate::analysis::source_code::SourceCode;
use crate::render::{Block, Cell, Details, Document, Table, Topic};
use crate::trace::Location;
use crate::view::report::details::{
    add_callers, add_fact, add_name, add_place, add_source_lines, is_about, site,
};
use crate::view::timeline::topics;

pub fn describe(page: &mut Document, comparison: &Comparison, source: &SourceCode) {
    let mut findings = BTreeMap::<_, Vec<_>>::new();
    for found in &comparison.findings {
        let keys = found.finding.kernel.iter().map(|kernel| (&found.variant, kernel));
        keys.for_each(|key| findings.entry(key).or_default().push(found));
    }
    for row in &comparison.kernels {
        let names = row
            .members
            .iter()
            .flat_map(|(label, it)| it.names.iter().map(move |name| (label, name)));
        let own = BTreeSet::from_iter(names).into_iter().filter_map(|key| findings.get(&key));
        let details = kernel(comparison, row, own.flatten().copied(), source);
        page.describe(Topic::kernel(&row.label), details);
    }
    for variant in &comparison.variants {
        for it in variant.transfer_sites.iter().take(super::time::MOST_SITES) {
            let (name, at) = (it.variable.as_deref(), &it.location);
            let own = comparison.findings.iter().filter(|it| is_about(&it.finding, at, name));
            page.describe(
                topics::transfer(it.kind, name, at),
                site(at, own.map(super::advice), source),
            );
        }
    }
    for row in comparison.host_functions.iter().flatten() {
        let mut details = Details::default();
        for (label, member) in &row.members {
            add_place(&mut details, &format!("Hottest line in {label}"), &member.location);
            add_source_lines(&mut details, &member.location, source);
        }
        page.describe(topics::function(&row.name), details);
    }
}

fn kernel<'a>(
    comparison: &Comparison,
    row: &Row,
    findings: impl Iterator<Item = &'a VariantFinding>,
    source: &SourceCode,
) -> Details {
    let name = (row.label != row.name).then(|| row.name.clone());
    let mut details =
        Details { name, blocks: vec![Block::Table(figures(row))], ..Details::default() };
    let mut places = Vec::new();
    for label in comparison.variants.iter().map(|variant| &variant.label) {
        let Some(member) = row.members.get(label) else {
            details.blocks.push(Block::Note(format!("It has no partner in {label}.")));
            continue;
        };
        for name in &member.names {
            add_name(&mut details, &format!("In {label}"), name);
        }
        details.aliases.extend(member.names.iter().cloned());
        details.keywords.extend(member.raw_names.iter().chain(&member.function).cloned());
        let own = Location { file: member.file.clone(), line: member.line, function: None };
        add_place(&mut details, "Source", &own);
        member.launched_from.iter().for_each(|it| add_place(&mut details, "Launched from", it));
        add_fact(&mut details, "Operators", &member.operators);
        add_callers(&mut details, &format!("Callers in {label}"), &member.callers, member.ranks);
        let place = member.launched_from.clone().filter(|_| own.line.is_none()).unwrap_or(own);
        if !places.contains(&place) {
            places.push(place);
        }
    }
    details.blocks.extend(findings.map(|found| Block::Advice(super::advice(found))));
    places.iter().for_each(|place| add_source_lines(&mut details, place, source));
    details
}

/// Everything that is known of any partner.
fn figures(row: &Row) -> Table {
    let mut table = Table::new([""].into_iter().chain(row.members.keys().map(String::as_str)));
    let mut line = |label: &str, cell: &dyn Fn(&Member) -> Cell| {
        let cells = Vec::from_iter(row.members.values().map(cell));
        if cells.iter().any(|cell| *cell != Cell::Unknown) {
            table.row([Cell::text(label)].into_iter().chain(cells));
        }
    };
    line("time", &|it| Cell::duration(it.per_rank_ns));
    line("launches", &|it| Cell::count(it.launches).per(it.ranks));
    line("median", &|it| Cell::duration(it.median_ns));
    for measure in BTreeSet::from_iter(row.members.values().flat_map(|it| it.measures.keys())) {
        line(&measure.label(), &|it| Cell::real(it.measures.get(measure).copied(), measure.unit()));
    }
    table
}
