//! `verify`: the answer, what it rests on, and how the error grows.

use crate::render::chart::{Axis, Plot, Point, Series, Style};
use crate::render::{Cell, Column, Document, Table};
use crate::units::{self, Unit, count, counted};
use crate::verification::{Compared, Stretch, Verification, relative};

const MOST_LISTED: usize = 12;

pub fn document(result: &Verification) -> Document {
    let mut document = Document::new("Verification");
    let Compared { launches, copies, bytes, kernels } = &result.compared;
    let parts =
        [(*launches, "launch", "launches"), (*copies, "copy to the host", "copies to the host")];
    let parts = parts
        .iter()
        .filter(|part| part.0 > 0)
        .map(|&(number, one, many)| counted(number, one, many));
    let compared = Vec::from_iter(parts).join(" and ");
    let closeness = match result.relative_error {
        Some(error) if error > 0.0 => format!("within {:.0e}", 10f64.powf(error.log10().ceil())),
        _ => "exactly".into(),
    };
    match (&result.not_judged, result.findings.first()) {
        (Some(reason), finding) => {
            document.verdict(format!("This cannot be judged: {reason}."));
            if let Some(finding) = finding {
                document.sentence(&finding.message);
            } else if !compared.is_empty() {
                document.sentence(format!("What was compared agrees {closeness}."));
            }
        }
        (None, Some(finding)) => _ = document.verdict(&finding.message),
        (None, None) if launches + copies == 1 => {
            _ = document.verdict(format!("The {compared} agrees {closeness}."))
        }
        (None, None) => _ = document.verdict(format!("All {compared} agree {closeness}.")),
    }
    if !compared.is_empty() {
        let labels = Vec::from_iter(result.variants.iter().map(|variant| variant.label.as_str()));
        let of = (*launches > 0)
            .then(|| format!(", in {}", counted(kernels.len() as u64, "kernel", "kernels")));
        document.note(format!(
            "Compared {} with {}: {compared}{}, and {} of data.",
            labels[1..].join(", "),
            labels[0],
            of.unwrap_or_default(),
            units::bytes(*bytes)
        ));
    }
    if *launches == 0 && *copies > 0 {
        document.warning("Only what reaches the host is compared for these models. That is coarser: it cannot name a kernel, or tell a wrong kernel from a wrong input.");
    }
    let has_device =
        !compared.is_empty() && result.variants.iter().any(|variant| variant.on_device);
    for variant in result.variants.iter().skip(1).filter(|it| has_device && !it.on_device) {
        document.warning(format!(
            "{} ran on the host, where a missing copy does not show.",
            variant.label
        ));
    }
    if !result.not_compared.is_empty() {
        let mut items = Vec::from_iter(result.not_compared.iter().take(MOST_LISTED).cloned());
        let rest = result.not_compared.len() - items.len();
        items.extend(
            (rest > 0).then(|| format!("{} more, which `--format json` lists", count(rest as u64))),
        );
        document.sentence("These were not compared:").list(items);
    }
    add_growth(&mut document, &result.error_growth);
    document
}

fn add_growth(document: &mut Document, growth: &[Stretch]) {
    let mut table = Table::new([
        Column::new("From launch", "first"),
        Column::new("To", "last"),
        Column::new("Greatest error", "relative_error"),
    ]);
    for Stretch { first, last, relative_error } in growth {
        let error = relative_error.map_or("NaN or integer".into(), relative);
        table.row([Cell::count(*first), Cell::count(*last), Cell::text(error)]);
    }
    if growth.len() < 2 || growth.iter().all(|stretch| stretch.relative_error == Some(0.0)) {
        document.csv_table(table);
        return;
    }
    document.heading("How the error grows").main_table(table);
    let point =
        |it: &Stretch| Some(Point { x: it.last as f64, y: it.relative_error?, ..Point::default() });
    document.chart(Plot {
        title: "Relative error".into(),
        x: Axis::linear("launches of all kernels", Unit::Count),
        y: Axis::log("greatest relative error", Unit::Number),
        series: vec![Series {
            label: "error".into(),
            style: Style::Line,
            points: growth.iter().filter_map(point).collect(),
        }],
    });
}
