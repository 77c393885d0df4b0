//! What `report --format csv` writes. Its first columns make it a kernel table, which gpucollect
//! can read again.

use serde::Serialize;

use crate::analysis::report::KernelRow;
use crate::render::{Cell, Column, Table};

pub fn table(rows: &[KernelRow]) -> Table {
    let number = |value: Option<u32>| Cell::count(value.map(u64::from));
    let cells = |row: &KernelRow| {
        // The one that the registers and the occupancy are of.
        let heaviest = row.geometries.iter().rev().max_by_key(|geometry| geometry.total_ns);
        let size = heaviest.map(|geometry| geometry.size).unwrap_or_default();
        [
            ("kernel", Cell::kernel(&row.name)),
            ("launches", Cell::count(row.launches)),
            ("total_ns", Cell::duration(row.total_ns)),
            ("model", word(row.model)),
            ("gpu", Cell::maybe_text(row.devices.first())),
            ("gangs", Cell::count(size.gangs)),
            ("workers", number(size.workers)),
            ("vector", number(size.vector)),
            ("registers", number(row.registers)),
            ("shared_bytes", number(row.shared_bytes)),
            ("dram_bytes", Cell::bytes(row.dram_bytes)),
            ("flops", Cell::count(row.flops)),
            ("median_ns", Cell::duration(row.median_ns)),
            ("min_ns", Cell::duration(row.min_ns)),
            ("max_ns", Cell::duration(row.max_ns)),
            ("first_ns", Cell::duration(row.first_ns)),
            ("occupancy", Cell::share(row.occupancy)),
            ("occupancy_limiter", word(row.occupancy_limiter)),
            ("simd_width", number(row.simd_width)),
            ("timing", word(row.timing)),
            ("placement", word(row.placement)),
            ("file", Cell::maybe_text(row.location.file.as_ref())),
            ("line", number(row.location.line)),
            ("raw_name", Cell::text(&row.raw_name)),
        ]
    };
    let mut table = Table::new(cells(&KernelRow::default()).map(|(key, _)| Column::from(key)));
    for row in rows {
        table.row(cells(row).map(|(_, cell)| cell));
    }
    table
}

fn word(value: impl Serialize) -> Cell {
    Cell::maybe_text(crate::units::word(value))
}
