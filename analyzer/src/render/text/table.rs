//! Fits a table into the terminal's width.
//!
//! In order: long names and texts give way, optional columns go, and what is still too wide
//! continues in another panel that repeats the first column.

use unicode_width::UnicodeWidthStr;

use super::{WIDTH, hanging, wrapped};
use crate::escape::printable;
use crate::render::table::Room;
use crate::render::{Cell, Table};

const GAP: &str = "  ";
const NARROWEST_NAME: usize = 24;
const NARROWEST_TEXT: usize = 18;

#[derive(Clone, Copy)]
struct Slot {
    column: usize,
    numeric: bool,
    width: usize,
    narrowest: usize,
}

pub fn lines(table: &Table) -> Vec<String> {
    let (rows, rest) = table.brief();
    let columns = table.columns_for(Room::Brief);
    if rows.is_empty() || columns.is_empty() {
        return Vec::new();
    }
    let mut slots: Vec<_> = columns.iter().map(|&column| measure(table, rows, column)).collect();
    while !fits(&slots)
        && let Some(last) = slots.iter().rposition(|slot| table.columns[slot.column].optional)
        && last > 0
    {
        slots.remove(last);
    }
    let mut lines = Vec::new();
    for mut panel in panels(&slots) {
        squeeze(&mut panel);
        if !lines.is_empty() {
            lines.push(String::new());
        }
        lines.extend(header(table, &panel));
        lines.extend(body(rows, &panel));
    }
    lines.extend(rest.iter().flat_map(|rest| hanging("", rest)));
    lines
}

fn measure(table: &Table, rows: &[Vec<Cell>], column: usize) -> Slot {
    let title = printable(&table.columns[column].title);
    let longest_word = title.split(' ').map(UnicodeWidthStr::width).max().unwrap_or(0);
    let mut width = title.width().max(1);
    let mut narrowest = longest_word.clamp(1, NARROWEST_TEXT);
    for cell in rows.iter().map(|row| &row[column]) {
        let wanted = cell.shown().width();
        width = width.max(wanted);
        narrowest = narrowest.max(wanted.min(match cell.plain() {
            Cell::Kernel(_) => NARROWEST_NAME,
            Cell::Text(_) => NARROWEST_TEXT,
            _ => WIDTH / 3,
        }));
    }
    Slot { column, numeric: table.is_numeric(column), width: width.min(WIDTH), narrowest }
}

fn total(slots: &[Slot], width_of: fn(&Slot) -> usize) -> usize {
    slots.iter().map(width_of).sum::<usize>() + GAP.len() * (slots.len() - 1)
}

fn fits(slots: &[Slot]) -> bool {
    total(slots, |slot| slot.narrowest) <= WIDTH
}

fn panels(slots: &[Slot]) -> Vec<Vec<Slot>> {
    let mut panels = Vec::new();
    let mut panel = vec![slots[0]];
    for &slot in &slots[1..] {
        panel.push(slot);
        if !fits(&panel) {
            panel.pop();
            panels.push(std::mem::replace(&mut panel, vec![slots[0], slot]));
        }
    }
    panels.push(panel);
    panels
}

/// Wraps the titles of number columns first, then narrows whichever column is widest.
fn squeeze(panel: &mut [Slot]) {
    while total(panel, |slot| slot.width) > WIDTH {
        let yielding = panel.iter_mut().filter(|slot| slot.width > slot.narrowest);
        let Some(slot) = yielding.max_by_key(|slot| (slot.numeric, slot.width)) else { return };
        slot.width = if slot.numeric { slot.narrowest } else { slot.width - 1 };
    }
}

fn header(table: &Table, panel: &[Slot]) -> Vec<String> {
    let title = |slot: &Slot| wrapped(&printable(&table.columns[slot.column].title), slot.width);
    let mut titles: Vec<_> = panel.iter().map(title).collect();
    let height = titles.iter().map(Vec::len).max().unwrap_or(0);
    for (title, slot) in titles.iter_mut().zip(panel) {
        title.splice(..0, vec![String::new(); height - title.len()]);
        title.push("-".repeat(slot.width));
    }
    side_by_side(&titles, panel)
}

fn body(rows: &[Vec<Cell>], panel: &[Slot]) -> Vec<String> {
    let names: Vec<_> =
        panel.iter().map(|slot| Table::short_names(rows, slot.column, slot.width)).collect();
    let row_lines = |(at, row): (usize, &Vec<Cell>)| {
        let fitted = |(slot, names): (&Slot, &Vec<String>)| match row[slot.column].plain() {
            Cell::Kernel(_) => vec![names[at].clone()],
            other => wrapped(&other.shown(), slot.width),
        };
        side_by_side(&panel.iter().zip(&names).map(fitted).collect::<Vec<_>>(), panel)
    };
    rows.iter().enumerate().flat_map(row_lines).collect()
}

fn side_by_side(cells: &[Vec<String>], panel: &[Slot]) -> Vec<String> {
    let line = |at: usize| {
        let padded = cells.iter().zip(panel).map(|(cell, slot)| {
            let text = cell.get(at).map_or("", String::as_str);
            let padding = " ".repeat(slot.width.saturating_sub(text.width()));
            if slot.numeric { padding + text } else { format!("{text}{padding}") }
        });
        padded.collect::<Vec<_>>().join(GAP)
    };
    (0..cells.iter().map(Vec::len).max().unwrap_or(0)).map(line).collect()
}
