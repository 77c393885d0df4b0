//! How busy each device was, and what the host did when it was not.

use std::cmp::Reverse;

use super::{add_section, optional};
use crate::analysis::report::{Bound, DeviceRow, Report};
use crate::render::{Cell, Document, Table, TimelineSpan};
use crate::summary::Load;
use crate::units;
use crate::view::timeline::meanwhile;

pub fn add(document: &mut Document, report: &Report) {
    add_section(document, "Devices", device_table(&report.devices));
    let first_uses =
        report.devices.iter().filter_map(|row| Some(row.idle.as_ref()?.before_first_ns));
    if let Some((first_ns, wall_ns)) = first_uses.min().zip(report.totals.wall_ns)
        && first_ns > wall_ns / 10
    {
        document.note(format!("No device had work for the first {}.", units::duration(first_ns)));
    }
    add_section(document, "Largest idle gaps", gap_table(report));
}

fn device_table(devices: &[DeviceRow]) -> Table {
    let titles = ["Busy", "Bound by", "Kernels", "Transfers", "Overlap", "Gaps", "Peak memory"];
    let mut table =
        Table::new(["Device".into(), "Launches".into()].into_iter().chain(titles.map(optional)));
    for row in devices.iter().filter(|row| row.busy_ns.is_some() || devices.len() > 1) {
        let bound = row.bound.map(|bound| match bound {
            Bound::Host => "host",
            Bound::Mpi => "MPI",
            Bound::Io => "I/O",
            Bound::Transfers => "transfers",
            Bound::Kernels => "kernels",
        });
        let if_any_copies = |ns: Option<u64>| Cell::duration(ns.filter(|_| row.transfers > 0));
        table.row([
            Cell::kernel(&row.label),
            Cell::count(row.launches),
            Cell::share(row.utilization),
            Cell::maybe_text(bound),
            Cell::duration(row.kernel_busy_ns),
            if_any_copies(row.transfer_busy_ns),
            if_any_copies(row.overlap_ns),
            Cell::duration(row.idle.as_ref().map(|idle| idle.between_ns)),
            Cell::bytes(row.peak_bytes),
        ]);
    }
    table.without_topics().limit(super::rows_shown(devices.len()))
}

fn gap_table(report: &Report) -> Table {
    let (devices, mut gaps) = (&report.devices, Vec::new());
    for device in devices {
        let largest = device.idle.iter().flat_map(|idle| &idle.largest);
        // Gaps this small beside the device's work are not worth a line.
        let smallest_ns = device.busy_ns.unwrap_or(0) / 1000;
        gaps.extend(largest.filter(|gap| gap.duration_ns > smallest_ns).map(|gap| (device, gap)));
    }
    gaps.sort_by_key(|(_, gap)| Reverse(gap.duration_ns));
    let mut table = Table::new([
        optional("Device"),
        "Idle".into(),
        "From".into(),
        "Meanwhile".into(),
        optional("In region"),
        "After".into(),
        optional("Before").detail(),
    ]);
    for (device, gap) in gaps.into_iter().take(Load::GAPS_KEPT) {
        let is_drawn = report.timelines.drawn.iter().any(|it| it.process == device.process);
        let (start_ns, end_ns) = (gap.start_ns, gap.start_ns.saturating_add(gap.duration_ns));
        table.row([
            Cell::maybe_text((devices.len() > 1).then_some(&device.label)),
            Cell::duration(gap.duration_ns).leading_to(is_drawn.then_some(TimelineSpan {
                timeline: 0,
                start_ns,
                end_ns,
            })),
            Cell::duration(gap.start_ns),
            Cell::text(meanwhile(gap.during.0, gap.longest.as_deref(), gap.function.as_deref())),
            Cell::maybe_text(gap.region.as_ref()),
            Cell::kernel(&gap.after),
            Cell::kernel(&gap.before),
        ]);
    }
    table.searchable()
}
