//! Duplicate and round-trip transfers, and repeated allocations.

use std::collections::BTreeMap;

use super::{Finding, Kind, Run, at, fixes, quoted};
use crate::summary::{Merge, Waste, WasteStats};
use crate::trace::{Site, TransferKind};
use crate::units::{bytes, count, counted, duration};

/// Smaller buffers are scalars, such as a reduction's, which have to travel.
const SMALLEST_BUFFER: u64 = 256;
const FEWEST_REALLOCATIONS: u64 = 4;

/// One kind of waste of one variable, on however many lines.
struct Case<'a> {
    waste: Waste,
    /// The line that wastes most.
    site: &'a Site,
    site_stats: WasteStats,
    lines: u64,
    stats: WasteStats,
}

pub fn find(run: &Run) -> Vec<Finding> {
    let mut cases = BTreeMap::new();
    for (key, &stats) in &run.summary.waste {
        if stats.bytes / stats.count < SMALLEST_BUFFER && key.waste != Waste::Reallocation {
            continue;
        }
        let (waste, site) = (key.waste, &key.site);
        let case = cases.entry((waste, &site.name, &site.location.file)).or_insert(Case {
            waste,
            site,
            site_stats: stats,
            lines: 0,
            stats: WasteStats::default(),
        });
        if stats.exposed_ns > case.site_stats.exposed_ns {
            (case.site, case.site_stats) = (site, stats);
        }
        case.lines += 1;
        case.stats.merge(stats);
    }
    let copied = run.summary.copies().and_then(|copies| copies.volume.bytes()).unwrap_or(0);
    let cases = cases.into_values().filter(|case| matters(case, run, copied));
    cases.map(|case| describe(&case, run)).collect()
}

/// Large buffers count even where they are cheap, as on a CPU device: on a GPU they are not.
fn matters(case: &Case, run: &Run, copied_bytes: u64) -> bool {
    let stats = case.stats;
    match case.waste {
        Waste::Reallocation => {
            stats.count >= FEWEST_REALLOCATIONS
                && (stats.bytes / stats.count >= SMALLEST_BUFFER
                    || run.weighs(stats.exposed_ns, 10))
        }
        _ => {
            (stats.proven > 0 || stats.count > 1)
                && stats.exposed_ns > 0
                && (run.weighs(stats.exposed_ns, 1) || stats.bytes >= copied_bytes / 10)
        }
    }
}

fn describe(case: &Case, run: &Run) -> Finding {
    use TransferKind::HostToDevice;
    let stats = case.stats;
    let kind = match case.waste {
        Waste::Duplicate(_) => Kind::DuplicateTransfer,
        Waste::RoundTrip(_) => Kind::RoundTripTransfer,
        Waste::Reallocation => Kind::RepeatedAllocation,
    };
    let finding = run.finding_at(kind, case.site, Some(stats.exposed_ns));
    let suspected = stats.proven < stats.count;
    let unchanged = if suspected { "perhaps unchanged" } else { "unchanged" };
    let subject = case.site.name.as_deref().map_or_else(|| "The same data".into(), quoted);
    let times =
        |number| if number == 1 { "once".into() } else { format!("{} times", count(number)) };
    let again = times(stats.count);
    let place = match case.lines {
        2.. if case.site.location.file.is_some() => {
            format!(
                "{} and {}",
                at(&case.site.location),
                counted(case.lines - 1, "other line", "other lines")
            )
        }
        _ => at(&case.site.location),
    };
    let (what, fix) = match case.waste {
        Waste::Duplicate(HostToDevice) => (
            format!("{subject} goes to the device again {again}{place}, {unchanged}"),
            fixes::keep_on_device(finding.model),
        ),
        Waste::Duplicate(_) => (
            format!("{subject} comes to the host again {again}{place}, {unchanged}"),
            fixes::do_not_fetch(finding.model),
        ),
        Waste::RoundTrip(HostToDevice) => (
            format!("{subject} goes to the host and back {again}{place}, {unchanged}"),
            fixes::keep_on_device(finding.model),
        ),
        Waste::RoundTrip(_) => (
            format!("{subject} comes back from the device {again}{place}, {unchanged}"),
            fixes::do_not_fetch(finding.model),
        ),
        Waste::Reallocation => {
            let subject =
                case.site.name.as_deref().map_or_else(|| "Memory of one size".into(), quoted);
            (
                format!("{subject} is released and allocated again on the device {again}{place}"),
                fixes::allocate_once(finding.model),
            )
        }
    };
    Finding { what, evidence: evidence(case, suspected), fix: fix.into(), suspected, ..finding }
}

fn evidence(case: &Case, suspected: bool) -> String {
    let stats = case.stats;
    let (each, time) = (bytes(stats.bytes / stats.count), duration(stats.exposed_ns));
    if case.waste == Waste::Reallocation {
        let allocations = counted(stats.count, "allocation", "allocations");
        return format!("{allocations} of {each} and their releases took {time}");
    }
    let copies = match case.waste {
        Waste::RoundTrip(TransferKind::HostToDevice) => {
            counted(stats.count, "round trip", "round trips")
        }
        _ => counted(stats.count, "copy", "copies"),
    };
    let proof = if suspected {
        "suspected from address and size; record with `GPUCOLLECT_HASH=1` to check the content"
    } else {
        "proven by content hashes"
    };
    format!("{copies} of {each} took {time} that no kernel hid; {proof}")
}
