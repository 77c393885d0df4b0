//! The result of `portability`.

use crate::analysis::portability::{ModelRating, Part, Portability, Rating, pp};
use crate::render::chart::{Axis, HeatMap, Plot, Point, Series, Style};
use crate::render::{Cell, Column, Document, Table};
use crate::units::{self, Unit};

const SHOWN_PARTS: usize = 20;

pub fn document(result: &Portability) -> Document {
    let whole = &result.whole;
    let mut document = Document::new("Performance portability");
    document.verdict(verdict(whole));
    for warning in &result.warnings {
        document.warning(warning);
    }
    document.table(ratings(whole)).chart(cascade(whole));

    let application = |model: &ModelRating| model.efficiency.values().copied().map(Some).collect();
    efficiencies(&mut document, "Application efficiency", whole, &application);
    if whole.has_peaks() {
        let architectural =
            |model: &ModelRating| model.architectural_efficiency.values().copied().collect();
        efficiencies(&mut document, "Architectural efficiency", whole, &architectural);
    }
    if result.problems.len() > 1 {
        by_part(&mut document, "Problem", whole, &result.problems);
        document.note(
            "A model's efficiency on a platform is the harmonic mean over the problems tried \
             there, and 0 if one did not run. `--problem` rates one.",
        );
    }
    if !result.kernels.is_empty() {
        by_part(&mut document, "Kernel", whole, &result.kernels);
    }
    document.note(
        "Portability is the harmonic mean of the efficiencies, and 0 unless the model runs on \
         every platform. Application efficiency is against the best model on a platform, \
         architectural efficiency against the platform's peak.",
    );
    document.csv_table(long_form(result));
    document
}

fn ranked(rating: &Rating) -> Vec<&ModelRating> {
    let mut models: Vec<_> = rating.models.iter().collect();
    let merit =
        |it: &ModelRating| (it.application_pp, it.supported_platforms, it.application_pp_supported);
    models.sort_by(|a, b| merit(b).partial_cmp(&merit(a)).unwrap_or(std::cmp::Ordering::Equal));
    models
}

fn verdict(rating: &Rating) -> String {
    let best = ranked(rating)[0];
    let platforms = units::counted(rating.platforms.len() as u64, "platform", "platforms");
    if best.application_pp > 0.0 {
        let share = units::share(best.application_pp);
        return format!("{} is the most portable over {platforms}: {share}.", best.name);
    }
    format!(
        "No model runs on all {platforms}. {} runs on {}, with a portability of {} over those.",
        best.name,
        best.supported_platforms,
        units::share(best.application_pp_supported.unwrap_or(0.0))
    )
}

fn ratings(rating: &Rating) -> Table {
    let mut table = Table::new([
        Column::from("Model"),
        Column::from("Runs on"),
        Column::from("Portability"),
        Column::from("Where it runs"),
        Column::from("Architectural").optional(),
        Column::from("Arch. where it runs").optional(),
    ]);
    for model in ranked(rating) {
        table.row([
            Cell::text(&model.name),
            Cell::Figure(
                format!("{} of {}", model.supported_platforms, rating.platforms.len()),
                model.supported_platforms as f64,
            ),
            Cell::share(model.application_pp),
            Cell::share(model.application_pp_supported),
            Cell::share(model.architectural_pp),
            Cell::share(model.architectural_pp_supported),
        ]);
    }
    table
}

/// Each model's platforms from best to worst, with the portability over the first n of them.
fn cascade(rating: &Rating) -> Plot {
    let mut series = Vec::new();
    for model in ranked(rating) {
        let mut steps: Vec<_> = model.efficiency.values().copied().zip(&rating.platforms).collect();
        steps.sort_by(|a, b| b.0.total_cmp(&a.0));
        steps.truncate(model.supported_platforms + 1);
        let over_first = |count: usize| pp(steps[..count].iter().map(|step| step.0)).unwrap_or(0.0);
        let (mut efficiency, mut portability) = (Vec::new(), Vec::new());
        for (index, &(y, platform)) in steps.iter().enumerate() {
            let x = index as f64;
            efficiency.push(Point { x, y, label: (y > 0.0).then(|| platform.clone()) });
            portability.push(Point { x, y: over_first(index + 1), label: None });
        }
        for (style, points) in [(Style::Line, efficiency), (Style::Dashed, portability)] {
            series.push(Series { label: model.name.clone(), style, points });
        }
    }
    Plot {
        title: "Cascade: efficiency (solid) and portability so far (dashed)".into(),
        x: Axis {
            categories: (1..=rating.platforms.len()).map(|count| count.to_string()).collect(),
            ..Axis::linear("Platforms, each model's best first", Unit::Count)
        },
        y: Axis { range: Some([0.0, 1.0]), ..Axis::linear("Application efficiency", Unit::Share) },
        series,
    }
}

/// A share, and how its table shows it.
type Entry = (Option<f64>, Cell);

fn efficiencies(
    document: &mut Document,
    title: &str,
    rating: &Rating,
    of_model: &dyn Fn(&ModelRating) -> Vec<Option<f64>>,
) {
    let models = ranked(rating);
    let columns: Vec<_> = models.iter().map(|model| of_model(model)).collect();
    let entry = |share: Option<f64>| match share {
        Some(0.0) => (None, Cell::Figure("not run".into(), 0.0)),
        _ => (share, Cell::share(share)),
    };
    let row = |(index, platform): (usize, &String)| {
        (platform.clone(), columns.iter().map(|column| entry(column[index])).collect())
    };
    grid(
        document,
        title,
        "Platform",
        &models,
        rating.platforms.iter().enumerate().map(row).collect(),
    );
}

fn by_part(document: &mut Document, kind: &str, whole: &Rating, parts: &[Part]) {
    let models = ranked(whole);
    let entry = |part: &Part, name: &String| {
        let model = part.rating.models.iter().find(|model| model.name == *name);
        let share = model.map(|model| model.application_pp);
        match model.and_then(|model| model.application_pp_supported) {
            Some(supported) if share == Some(0.0) => {
                (share, Cell::Figure(format!("0% ({})", units::share(supported)), 0.0))
            }
            _ => (share, Cell::share(share)),
        }
    };
    let row = |part: &Part| {
        (part.name.clone(), models.iter().map(|model| entry(part, &model.name)).collect())
    };
    let title = format!("Portability by {}", kind.to_lowercase());
    grid(document, &title, kind, &models, parts.iter().map(row).collect());
    if whole.models.iter().any(|model| model.application_pp == 0.0) {
        document.note("In brackets: over the platforms where it runs.");
    }
}

/// Named rows with an entry for each model, as a heat map and a table.
fn grid(
    document: &mut Document,
    title: &str,
    corner: &str,
    models: &[&ModelRating],
    rows: Vec<(String, Vec<Entry>)>,
) {
    let columns: Vec<_> = models.iter().map(|model| model.name.clone()).collect();
    let headings = std::iter::once(corner).chain(columns.iter().map(String::as_str));
    let mut table = Table::new(headings).without_topics().limit(SHOWN_PARTS);
    let (unit, range) = (Unit::Share, Some([0.0, 1.0]));
    let mut chart = HeatMap { title: title.into(), unit, range, columns, ..HeatMap::default() };
    for (name, entries) in rows {
        let (shares, cells): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
        table.row(std::iter::once(Cell::kernel(&name)).chain(cells));
        if chart.rows.len() < 2 * SHOWN_PARTS {
            chart.rows.push(name);
            chart.values.push(shares);
        }
    }
    document.heading(title).chart(chart).table(table);
}

fn long_form(result: &Portability) -> Table {
    let mut table = Table::new([
        "problem",
        "kernel",
        "model",
        "application_pp",
        "application_pp_supported",
        "architectural_pp",
        "architectural_pp_supported",
        "platform",
        "efficiency",
        "architectural_efficiency",
    ]);
    let problems = result.problems.iter().map(|part| (Some(&part.name), None, &part.rating));
    let kernels = result.kernels.iter().map(|part| (None, Some(&part.name), &part.rating));
    for (problem, kernel, rating) in
        [(None, None, &result.whole)].into_iter().chain(problems).chain(kernels)
    {
        for model in &rating.models {
            let shares =
                model.efficiency.values().copied().zip(model.architectural_efficiency.values());
            for (platform, (application, architectural)) in rating.platforms.iter().zip(shares) {
                table.row([
                    Cell::maybe_text(problem),
                    Cell::maybe_text(kernel),
                    Cell::text(&model.name),
                    Cell::share(model.application_pp),
                    Cell::share(model.application_pp_supported),
                    Cell::share(model.architectural_pp),
                    Cell::share(model.architectural_pp_supported),
                    Cell::text(platform),
                    Cell::share(application),
                    Cell::share(*architectural),
                ]);
            }
        }
    }
    table
}
