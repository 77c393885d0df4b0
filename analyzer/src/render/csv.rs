//! A command's main table with raw values: nanoseconds, bytes, shares from 0 to 1.

use std::io::Write;

use anyhow::{Context, Result};

use super::{Cell, Document};
use crate::escape::without_controls;

pub fn write(document: &Document, to: &mut dyn Write) -> Result<()> {
    let table = document.data().context("this result has no table for CSV; use --format json")?;
    let mut writer = csv::Writer::from_writer(to);
    writer.write_record(
        table.columns.iter().map(|column| without_controls(&column.key).into_owned()),
    )?;
    for row in &table.rows {
        writer.write_record(row.iter().map(raw))?;
    }
    Ok(writer.flush()?)
}

fn raw(cell: &Cell) -> String {
    match cell {
        Cell::Unknown | Cell::Blank => String::new(),
        Cell::Text(text) | Cell::Kernel(text) | Cell::Figure(text, _) => {
            without_controls(text).into_owned()
        }
        Cell::Integer(value, _) | Cell::Change(value, _) => value.to_string(),
        Cell::Real(value, _) | Cell::Estimate(value, _) => value.to_string(),
        Cell::Good(cell) | Cell::Bad(cell) | Cell::Link(cell, _) => raw(cell),
    }
}
