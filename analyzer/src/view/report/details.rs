//! What the report's rows open to on the page, and the parts that a comparison's rows share.

use std::collections::BTreeMap;

use crate::analysis::findings::Finding;
use crate::analysis::report::{CallerRow, KernelRow, Report};
use crate::analysis::source_code::SourceCode;
use crate::render::{Advice, Block, Cell, Details, Document, Fact, Table, Topic};
use crate::summary::source_line;
use crate::trace::Location;
use crate::view::timeline::topics;

const CALLERS_SHOWN: usize = 8;

pub fn describe(page: &mut Document, report: &Report, source: &SourceCode) {
    let findings = by_kernel(&report.findings);
    for (row, name) in report.kernels.iter().zip(super::kernels::distinct_names(report)) {
        let mut details = kernel(row, report.side_by_side);
        let own = findings.get(row.name.as_str()).into_iter().flatten();
        // A finding has only the name, which several kernels may share.
        let own = own.filter(|it| name == row.name || it.location.file == row.location.file);
        details.blocks.extend(own.map(|finding| Block::Advice(super::advice(finding))));
        let launched_from = row.context.launched_from.as_ref();
        let place = launched_from.filter(|_| row.location.line.is_none()).unwrap_or(&row.location);
        add_source_lines(&mut details, place, source);
        details.name = (name != row.name).then(|| row.name.clone());
        page.describe(Topic::kernel(name), details);
    }
    let site = |at: &Location, variable: Option<&str>| {
        let own = report.findings.iter().filter(|it| is_about(it, at, variable));
        site(at, own.map(super::advice), source)
    };
    let calls = report.calls.iter().map(|it| (&it.location, it.name.as_deref()));
    let mpi = report.mpi.iter().flat_map(|mpi| &mpi.sites);
    for (at, name) in calls.chain(mpi.map(|it| (&it.location, Some(&*it.call.name)))) {
        page.describe(topics::call(name, at), site(at, None));
    }
    for row in &report.variables {
        let (name, at) = (row.name.as_deref(), &row.location);
        page.describe(topics::transfer(row.kind, name, at), site(at, name));
    }
    for row in &report.allocations.sites {
        let (name, at) = (row.name.as_deref(), &row.location);
        page.describe(topics::allocation(name, at), site(at, name));
    }
    for row in report.host_functions.iter().flatten() {
        let mut details = Details::default();
        let hottest = Location { file: row.file.clone(), line: row.line, function: None };
        add_place(&mut details, "Hottest line", &hottest);
        let own =
            report.findings.iter().filter(|it| it.location.function.as_ref() == Some(&row.name));
        details.blocks.extend(own.map(|finding| Block::Advice(super::advice(finding))));
        add_source_lines(&mut details, &hottest, source);
        page.describe(topics::function(&row.name), details);
    }
}

fn by_kernel(findings: &[Finding]) -> BTreeMap<&str, Vec<&Finding>> {
    let mut by_kernel = BTreeMap::<_, Vec<_>>::new();
    for finding in findings {
        finding.kernel.iter().for_each(|name| by_kernel.entry(&**name).or_default().push(finding));
    }
    by_kernel
}

fn kernel(row: &KernelRow, ranks: u64) -> Details {
    let mut details = Details::default();
    if row.raw_name != row.name {
        add_name(&mut details, "Recorded as", &row.raw_name);
    }
    add_place(&mut details, "Source", &row.location);
    row.context.launched_from.iter().for_each(|it| add_place(&mut details, "Launched from", it));
    add_fact(&mut details, "Operators", &row.context.operators);
    add_fact(&mut details, "Variables", &row.context.variables);
    add_callers(&mut details, "Callers", row.callers.as_deref().unwrap_or_default(), ranks);
    details
}

/// Of a call, a copy or an allocation.
pub fn site(at: &Location, advice: impl Iterator<Item = Advice>, source: &SourceCode) -> Details {
    let mut details = Details { blocks: advice.map(Block::Advice).collect(), ..Details::default() };
    add_place(&mut details, "Source", at);
    add_source_lines(&mut details, at, source);
    details
}

pub fn is_about(finding: &Finding, at: &Location, variable: Option<&str>) -> bool {
    let names_it = |name| finding.variables.iter().any(|variable| variable == name);
    (finding.location.line, &finding.location.file) == (at.line, &at.file)
        && variable.map_or(at.line.is_some(), names_it)
}

pub fn add_name(details: &mut Details, label: &str, name: &str) {
    details.facts.push(Fact { label: label.into(), text: name.into(), is_name: true });
}

/// Unless there are no `lines`.
pub fn add_fact<'a>(
    details: &mut Details,
    label: &str,
    lines: impl IntoIterator<Item = &'a String>,
) {
    let text = Vec::from_iter(lines.into_iter().map(String::as_str)).join("; ");
    details.facts.extend((!text.is_empty()).then(|| Fact {
        label: label.into(),
        text,
        is_name: false,
    }));
}

/// Without folders, which would tell whoever gets the page about the recorder's machine.
pub fn add_place(details: &mut Details, label: &str, location: &Location) {
    let parts = [source_line(location), location.function.clone()];
    let place = Vec::from_iter(parts.into_iter().flatten()).join(" in ");
    add_fact(details, label, [&place]);
}

pub fn add_callers(details: &mut Details, title: &str, callers: &[CallerRow], ranks: u64) {
    let mut table = Table::new([title, "Launches", "Time"]).limit(CALLERS_SHOWN);
    for caller in callers {
        let stack = caller.stack.join(" < ");
        details.keywords.push(stack.clone());
        let figures = [Cell::count(caller.launches), Cell::duration(caller.total_ns)];
        table.row([Cell::text(stack)].into_iter().chain(figures.map(|sum| sum.per(ranks))));
    }
    details.blocks.extend((!table.is_empty()).then_some(Block::Table(table)));
}

pub fn add_source_lines(details: &mut Details, location: &Location, source: &SourceCode) {
    let Some((file, line)) = location.file.as_ref().zip(location.line) else { return };
    let Some(excerpt) = source.excerpt(file, line) else {
        let place = source_line(location).unwrap_or_default();
        let note = match source.is_wanted() {
            true => format!("`{place}` was not found under `--sources`."),
            false => "To see source lines here, write the page with `--sources DIR`.".into(),
        };
        if !details.blocks.iter().any(|block| matches!(block, Block::Note(it) if *it == note)) {
            details.blocks.push(Block::Note(note));
        }
        return;
    };
    let numbered = excerpt.lines.iter().map(|(number, text)| {
        format!("{}{number:>5}  {text}\n", if *number == line as usize { ">" } else { " " })
    });
    let path = excerpt.path_in_folder.display().to_string();
    details
        .blocks
        .extend([Block::Subheading(format!("{path}:{line}")), Block::Code(numbered.collect())]);
    details.keywords.push(path);
}
