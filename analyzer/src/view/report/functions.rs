//! The host's functions, the flame graph, and who called what.

use super::{add_section, optional, place};
use crate::analysis::flame::ON_DEVICE;
use crate::analysis::report::{FunctionRow, Report, StackRow};
use crate::render::chart::Flame;
use crate::render::{Cell, Column, Document, Table};
use crate::trace::Location;
use crate::view::timeline::topics;

const ROWS_SHOWN: usize = 8;
const CALLERS_SHOWN: usize = 3;

pub fn add(document: &mut Document, report: &Report) {
    let ranks = report.side_by_side;
    let functions = report.host_functions.as_deref().unwrap_or_default();
    add_section(document, "Host functions", function_table(functions, ranks));
    if !functions.is_empty() {
        document.note("Estimated from samples. Own and total times add up the threads, and leave out runtimes and MPI.");
    }
    add_section(document, "Callers", stack_table(&report.stacks, ranks));
    if !functions.is_empty() || !report.stacks.is_empty() {
        document.chart(Flame {
            title: "Flame graph: the host, and kernels under their callers".into(),
            stacks: report.flame.iter().map(|(stack, &ns)| (stack.clone(), ns / ranks)).collect(),
            baseline: None,
            marked: ON_DEVICE,
        });
    }
}

fn function_table(functions: &[FunctionRow], ranks: u64) -> Table {
    let last = [optional("I/O and sleep"), optional("Device idle")];
    let first = ["Function".into(), optional("Hottest line"), "Own".into(), "Total".into()];
    let mut table = Table::new(first.into_iter().chain(last));
    let mut rows = Vec::from_iter(functions);
    rows.sort_by_key(|row| std::cmp::Reverse(row.self_ns.saturating_add(row.io_ns)));
    let if_any = |ns| if ns > 0 { Cell::duration(ns).per(ranks) } else { Cell::Blank };
    for row in rows {
        table.row_about(
            topics::function(&row.name),
            [
                Cell::kernel(&row.name),
                place(&Location { file: row.file.clone(), line: row.line, function: None }),
                if_any(row.self_ns),
                if_any(row.total_ns),
                if_any(row.io_ns),
                row.device_idle_ns.map_or(Cell::Unknown, if_any),
            ],
        );
    }
    table.limit(ROWS_SHOWN)
}

fn stack_table(stacks: &[StackRow], ranks: u64) -> Table {
    let whole = Column::from("Whole stack").detail();
    let mut table =
        Table::new(["What".into(), "Reached from".into(), "Count".into(), "Time".into(), whole]);
    for row in stacks {
        let calls = Vec::from_iter(row.stack.iter().map(|call| {
            let line = call.line.map(|line| format!(":{line}")).unwrap_or_default();
            format!("{}{line}", call.function.as_deref().unwrap_or_default())
        }));
        table.row([
            Cell::kernel(&row.name),
            Cell::kernel(calls[..calls.len().min(CALLERS_SHOWN)].join(" < ")),
            Cell::count(row.count).per(ranks),
            Cell::duration(row.total_ns).per(ranks),
            Cell::kernel(calls.join(" < ")),
        ]);
    }
    table.searchable().limit(ROWS_SHOWN * 2)
}
