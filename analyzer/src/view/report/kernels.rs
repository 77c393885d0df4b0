//! The hottest kernels: their times, then their geometry and resources.

use super::{optional, place};
use crate::analysis::report::{KernelRow, Report};
use crate::render::chart::{Axis, Bars, Distribution, DistributionGroup, Distributions};
use crate::render::{Cell, Document, Table};
use crate::summary::{self, saturating_sum, source_line};
use crate::trace::{Geometry, Parallelism, Placement, Timing};
use crate::units::{self, UNKNOWN, Unit};

const ROWS_SHOWN: usize = 15;
const ROWS_CHARTED: usize = 12;
/// The page's filter can bring any of so many into a chart.
const ROWS_CHARTABLE: usize = 100;

pub fn add(document: &mut Document, report: &Report) {
    document.csv_table(super::kernel_csv::table(report));
    if report.kernels.is_empty() {
        return;
    }
    let names = distinct_names(report);
    document.heading("Kernels").table(time_table(&report.kernels, &names, report.side_by_side));
    document.note(caveats(report).join(" "));
    add_charts(document, report, &names);
    super::bandwidth::add(document, &report.kernels, &names, ROWS_SHOWN);
    super::add_section(
        document,
        "Geometry and resources",
        geometry_table(&report.kernels, &names, report.side_by_side),
    );
}

/// For each of the report's kernels.
pub fn distinct_names(report: &Report) -> Vec<String> {
    let named = report.kernels.iter().map(|row| (row.name.as_str(), source_line(&row.location)));
    summary::distinct_names(&Vec::from_iter(named))
}

fn time_table(rows: &[KernelRow], names: &[String], ranks: u64) -> Table {
    let mut table = Table::new([
        "Kernel".into(),
        "Launches".into(),
        "Total".into(),
        "Share".into(),
        optional("Median"),
        optional("10–90%"),
        optional("Mean"),
        optional("First"),
        optional("Max").detail(),
        optional("Note"),
        optional("Source"),
    ]);
    let all_on_host = rows.iter().all(|row| row.placement == Placement::Host);
    let all_by_host = rows.iter().all(|row| row.timing == Timing::Host);
    let no_medians = rows.iter().all(|row| row.median_ns.is_none());
    for (row, name) in rows.iter().zip(names) {
        let spread = row.p10_ns.zip(row.p90_ns).filter(|_| row.launches > 1);
        table.row([
            Cell::kernel(name),
            Cell::count(row.launches).per(ranks),
            Cell::duration(row.total_ns).per(ranks),
            Cell::share(row.share),
            Cell::duration(row.median_ns),
            spread.map_or(Cell::Unknown, |(low, high)| {
                Cell::Figure(duration_range(low, high), high as f64)
            }),
            Cell::duration(row.mean_ns.filter(|_| no_medians)),
            Cell::duration(row.first_ns),
            Cell::duration(row.max_ns),
            note(row, all_on_host, all_by_host).map_or(Cell::Blank, Cell::text),
            place(
                row.context
                    .launched_from
                    .as_ref()
                    .filter(|_| row.location.line.is_none())
                    .unwrap_or(&row.location),
            ),
        ]);
    }
    table.limit(ROWS_SHOWN)
}

/// `1.20–1.35 ms`
fn duration_range(low_ns: u64, high_ns: u64) -> String {
    let (low, high) = (units::duration(low_ns), units::duration(high_ns));
    match (low.split_once(' '), high.split_once(' ')) {
        (Some((number, unit)), Some((_, same))) if unit == same => format!("{number}–{high}"),
        _ => format!("{low}–{high}"),
    }
}

/// What sets a row's time apart from the other rows'.
fn note(row: &KernelRow, all_on_host: bool, all_by_host: bool) -> Option<&'static str> {
    if row.enqueue_only {
        Some("enqueue only")
    } else if row.host_fallback_launches > 0 {
        Some("host fallback")
    } else if row.placement == Placement::Host && !all_on_host {
        Some("on the host")
    } else {
        (row.timing == Timing::Host && !all_by_host).then_some("host clock")
    }
}

fn caveats(report: &Report) -> Vec<String> {
    let rows = &report.kernels;
    let by_host = rows.iter().all(|row| row.timing == Timing::Host);
    let mut caveats =
        vec![format!("Timed by the {}'s clock.", if by_host { "host" } else { "device" })];
    if rows.iter().any(|row| row.enqueue_only) {
        caveats.push("\"enqueue only\" is the time to start a kernel, not to run it.".into());
    }
    if rows.iter().any(|row| row.replayed) {
        caveats.push("Counter replay ran kernels one at a time, perhaps at base clocks.".into());
    }
    let helpers = &report.helper_kernels;
    if !helpers.is_empty() {
        let launches = saturating_sum(helpers.iter().map(|row| row.launches));
        let total_ns = helpers.iter().filter_map(|row| row.total_ns).reduce(u64::saturating_add);
        caveats.push(format!(
            "Not counted: {} of the runtime's own kernels, {}.",
            units::counted(launches.div_ceil(report.side_by_side), "launch", "launches"),
            total_ns.map_or("untimed".into(), |ns| units::duration(ns / report.side_by_side))
        ));
    }
    caveats
}

fn geometry_table(rows: &[KernelRow], names: &[String], ranks: u64) -> Table {
    let mut table = Table::new(["Kernel".into()].into_iter().chain([
        optional("Gangs"),
        optional("Workers"),
        optional("Vector"),
        optional("Granted"),
        optional("Occupancy"),
        optional("Regs"),
        optional("Shared"),
        optional("SIMD"),
        optional("Iterations"),
        optional("Private"),
        optional("FLOPs").detail(),
        optional("DRAM").detail(),
    ]));
    for (row, name) in rows.iter().zip(names) {
        let sizes = || row.geometries.iter().map(|geometry| geometry.size);
        let occupancy = match row.occupancy.zip(row.occupancy_limiter) {
            Some((share, limiter)) => {
                Cell::Figure(format!("{} ({})", units::share(share), limiter.label()), share)
            }
            None => Cell::share(row.occupancy),
        };
        let cells = [
            count_range(sizes().map(|size| size.gangs)),
            count_range(sizes().map(|size| size.workers.map(u64::from))),
            count_range(sizes().map(|size| size.vector.map(u64::from))),
            Some(granted(row.configuration.setup.geometry))
                .filter(|cell| *cell != Cell::Blank)
                .unwrap_or(Cell::Unknown),
            occupancy,
            Cell::count(row.resources.registers.map(u64::from)),
            Cell::bytes(row.resources.shared_bytes.map(u64::from)),
            Cell::count(row.resources.simd_width.map(u64::from)),
            Cell::count(row.trip_count),
            Cell::bytes(row.resources.private_bytes.filter(|bytes| *bytes > 0).map(u64::from)),
            Cell::real(row.flops.map(|flops| flops as f64), Unit::Flops).per(ranks),
            Cell::bytes(row.dram_bytes).per(ranks),
        ];
        // The SIMD width alone says nothing about a kernel.
        if cells.iter().filter(|cell| **cell != Cell::Unknown).count()
            > row.resources.simd_width.iter().len()
        {
            table.row([Cell::kernel(name)].into_iter().chain(cells));
        }
    }
    table.limit(ROWS_SHOWN)
}

/// `2 × 1`, where the runtime gave something else than was asked for.
pub fn granted(Geometry { size, granted, .. }: Geometry) -> Cell {
    let sides = |of: Parallelism| [of.gangs, of.workers.map(u64::from), of.vector.map(u64::from)];
    let pairs = || sides(size).into_iter().zip(sides(granted));
    if pairs().all(|(asked, given)| given.is_none() || given == asked) {
        return Cell::Blank;
    }
    let known = pairs().filter_map(|(asked, given)| given.or(asked)).map(units::count);
    Cell::text(known.collect::<Vec<_>>().join(" × "))
}

/// One number, or `64…1,024` where launches differ.
fn count_range(values: impl Iterator<Item = Option<u64>> + Clone) -> Cell {
    match values.clone().min().zip(values.max()) {
        Some((low, Some(high))) if low != Some(high) => {
            let low = low.map_or(UNKNOWN.into(), units::count);
            Cell::Figure(format!("{low}…{}", units::count(high)), high as f64)
        }
        range => Cell::count(range.and_then(|(only, _)| only)),
    }
}

fn add_charts(document: &mut Document, report: &Report, names: &[String]) {
    let hottest = || report.kernels.iter().zip(names).take(ROWS_CHARTABLE);
    let totals = hottest()
        .filter_map(|(row, name)| Some((name.clone(), row.total_ns? / report.side_by_side)));
    let bars = super::overview::time_bars("Time in the hottest kernels", totals);
    document.chart(Bars { kernels_shown: Some(ROWS_CHARTED), ..bars });
    let group = |(row, name): (&KernelRow, &String)| {
        let buckets = &row.histogram;
        let counts = buckets.iter().map(|bucket| (bucket.mean_ns() as f64, bucket.count));
        let median = row.median_ns.map(|ns| ns as f64);
        (!buckets.is_empty()).then(|| DistributionGroup {
            label: name.clone(),
            distributions: vec![Some(Distribution { counts: counts.collect(), median })],
        })
    };
    let groups: Vec<_> = hottest().filter_map(group).collect();
    if !groups.is_empty() {
        document.chart(Distributions {
            title: "Time of each launch".into(),
            axis: Axis::log("time", Unit::Duration),
            series: vec!["time".into()],
            groups,
            kernels_shown: ROWS_CHARTED,
        });
    }
}
