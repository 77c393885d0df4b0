//! Our own table of kernels, as people write it and as `report` does.

use anyhow::{Result, ensure};

use super::Field::{self, *};
use super::entry::Entry;
use super::{Counters, Dialect, PLAIN};
use crate::escape::is_formula;
use crate::import::counters::Counter;
use crate::import::naming;
use crate::table::{Column, Header, Scale, SeparatorHint, Setting, key, units};
use crate::trace::{
    self, FirstLaunch, Harm, Kernel, KernelContext, Launch, Location, Parallelism, Problem, Time,
    Totals,
};

pub const DIALECT: Dialect = Dialect {
    setting: Setting::Alone,
    columns: &[
        (Name, &["kernel"]),
        (Count, &["launches"]),
        (Total, &["total_ns", "total"]),
        (Model, &["model"]),
        (Device, &["gpu"]),
        (Gangs, &["gangs"]),
        (Workers, &["workers"]),
        (Vector, &["vector"]),
        (Median, &["median_ns"]),
        (Min, &["min_ns"]),
        (Max, &["max_ns"]),
        (First, &["first_ns"]),
        (Timing, &["timing"]),
        (Placement, &["placement"]),
        (File, &["file"]),
        (Line, &["line"]),
        (RawName, &["raw_name"]),
        (Replayed, &["replayed"]),
        (Order, &["order"]),
        (Function, &["function"]),
        (TripCount, &["trip_count"]),
        (Architecture, &["architecture"]),
        (RequestedGangs, &["requested_gangs"]),
        (RequestedWorkers, &["requested_workers"]),
        (RequestedVector, &["requested_vector"]),
        (GrantedGangs, &["granted_gangs"]),
        (GrantedWorkers, &["granted_workers"]),
        (GrantedVector, &["granted_vector"]),
        (EnqueueOnly, &["enqueue_only"]),
        (Untimed, &["untimed_launches"]),
        (Variant, &["variant"]),
        (Ranks, &["summed_ranks"]),
        (RunProblem, &["run_problem"]),
        (Spoils, &["spoils"]),
        (Caller, &["launched_from"]),
        (CallerFile, &["launched_from_file"]),
        (CallerLine, &["launched_from_line"]),
        (Operators, &["operators"]),
        (Variables, &["variables"]),
    ],
    required: &[Name, Count, Total],
    forbidden: &[OF_COMPARE],
    counters: Counters::ColumnsOfTotals,
    counter_separator_hint: SeparatorHint::MostlyWhole,
    names_devices: true,
    ..PLAIN
};

const OF_COMPARE: &str = "matched_by";

/// The table of `compare` has the required columns, with a row for each variant of a kernel.
pub fn is_comparison(header: &Header) -> bool {
    header.has("kernel") && header.has(OF_COMPARE)
}

/// Without the `'` that keeps a spreadsheet from running it.
fn text<'a>(entry: &Entry<'a>, field: Field) -> Option<&'a str> {
    let text = entry.text(field)?;
    Some(text.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(text))
}

pub fn kernel(entry: &Entry) -> Result<Kernel> {
    let name = text(entry, RawName).or(text(entry, Name)).unwrap_or_default();
    let by_name = naming::kernel(name, None);
    let [file, function] = [File, Function].map(|field| text(entry, field).map(str::to_owned));
    let location = Location { file, line: entry.small(Line)?, function };
    Ok(Kernel { model: entry.model()?.or(by_name.model), location, ..by_name })
}

pub fn context(entry: &Entry) -> Result<KernelContext> {
    let [function, file] = [Caller, CallerFile].map(|field| text(entry, field).map(str::to_owned));
    let from = Location { file, line: entry.small(CallerLine)?, function };
    let [operators, variables] = [Operators, Variables].map(|field| {
        let items = text(entry, field).unwrap_or_default().split(';').map(str::trim);
        items.filter(|item| !item.is_empty()).map(Into::into).collect()
    });
    Ok(KernelContext {
        launched_from: from.function.is_some().then_some(from),
        operators,
        variables,
        array_bytes: None,
    })
}

/// Adds what no profiler's table has.
pub fn describe(entry: &Entry, launch: &mut Launch) -> Result<()> {
    use trace::Placement::{Device, Host, HostFallback};
    let clocks = [("device", trace::Timing::Device), ("host", trace::Timing::Host)];
    launch.timing = entry.choice(Timing, &clocks)?.unwrap_or_default();
    let places = [("device", Device), ("host", Host), ("host_fallback", HostFallback)];
    launch.placement = entry.choice(Placement, &places)?.unwrap_or_default();
    launch.replayed = flag(entry, Replayed)?;
    launch.enqueue_only = flag(entry, EnqueueOnly)?;
    for &(resource, column) in &entry.columns.resources {
        launch.resources[resource] = entry.resource(resource, column)?;
    }
    launch.trip_count = entry.count(TripCount)?;
    let size = |[gangs, workers, vector]: [Field; 3]| -> Result<_> {
        let (workers, vector) = (entry.small(workers)?, entry.small(vector)?);
        Ok(Parallelism { gangs: entry.count(gangs)?, workers, vector })
    };
    launch.geometry.requested = size([RequestedGangs, RequestedWorkers, RequestedVector])?;
    launch.geometry.granted = size([GrantedGangs, GrantedWorkers, GrantedVector])?;
    if let Time::Totals(totals) = &mut launch.time {
        let first = entry.small(Order)?.zip(entry.ns(First)?);
        totals.first = first.map(|(order, duration_ns)| FirstLaunch { order, duration_ns });
    }
    Ok(())
}

/// What was wrong with the run that `report` made the table of.
pub fn problem(entry: &Entry) -> Result<Option<Problem>> {
    let Some(text) = text(entry, RunProblem) else { return Ok(None) };
    let harms = [
        ("run", Harm::Run),
        ("events", Harm::Events),
        ("kernels", Harm::Kernels),
        ("ranks", Harm::Ranks),
        ("timeline", Harm::Timeline),
    ];
    let harm = entry.choice(Spoils, &harms)?.unwrap_or(Harm::Run);
    Ok(Some(Problem::Stored { harm, text: text.into() }))
}

/// The launches of a row that have a time, and those that have none.
pub fn split_untimed(launch: Launch, untimed: u64) -> impl Iterator<Item = Launch> {
    let times = match launch.time {
        Time::Totals(all) if (1..all.count).contains(&untimed) => [
            Some(Time::Totals(Totals { count: all.count - untimed, ..all })),
            Some(Time::Totals(Totals { count: untimed, ..Totals::default() })),
        ],
        time => [Some(time), None],
    };
    times.into_iter().flatten().map(move |time| Launch { time, ..launch })
}

fn flag(entry: &Entry, field: Field) -> Result<bool> {
    // A spreadsheet translates them.
    let yes = ["true", "yes", "1", "wahr", "vrai", "vero", "verdadero"];
    let no = ["false", "no", "0", "falsch", "faux", "falso"];
    match entry.text(field).map(str::to_lowercase) {
        Some(word) if yes.contains(&&*word) => Ok(true),
        Some(word) if no.contains(&&*word) => Ok(false),
        _ => Ok(entry.choice(field, &[("true", true), ("false", false)])?.unwrap_or(false)),
    }
}

/// A unit that does not fit the counter is refused: `dram_bytes (GB/s)` holds no bytes.
pub fn amount(entry: &Entry, column: Column, counter: &Counter) -> Result<Option<f64>> {
    let Some((number, unit)) = entry.row.measure(column)? else { return Ok(None) };
    ensure!(!number.negative, entry.row.error(column, "is negative"));
    let scale = match unit {
        "" => Some(Scale::default()),
        "%" if counter.is_share() => Some(Scale::tens(-2)),
        _ if counter.is_share() => None,
        _ if counter.is_bytes() => units::bytes(unit, units::Kilo::Thousand),
        _ => units::operations(unit),
    };
    let cause = || format!("has the unit {unit:?}; write the total over all launches, with none");
    let value = number.scaled(scale.ok_or_else(|| entry.row.error(column, &cause()))?).to_f64();
    ensure!(
        value <= 1.0 || !counter.is_share(),
        entry.row.error(column, "is no share from 0 to 1; write a percentage with %")
    );
    Ok(Some(value))
}

/// The rows of two variants must not add up.
#[derive(Default)]
pub struct OneVariant(Option<String>);

impl OneVariant {
    pub fn check(&mut self, entry: &Entry) -> Result<()> {
        let Some((column, name)) = entry.columns.get(Variant).zip(entry.text(Variant)) else {
            return Ok(());
        };
        ensure!(
            key(self.0.get_or_insert_with(|| name.into())).eq(key(name)),
            entry.row.error(column, "is a second variant; give each a table of its own")
        );
        Ok(())
    }
}
