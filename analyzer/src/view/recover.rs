//! What `recover` found and did.

use serde::Serialize;

use crate::render::{Cell, Column, Document, Table};
use crate::units::counted;

#[derive(Serialize)]
pub struct Recovery {
    pub schema: u32,
    pub traces: Vec<Trace>,
}

#[derive(Serialize)]
pub struct Trace {
    pub path: String,
    pub state: State,
    pub recovered_events: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Whole,
    Recovered,
    Running,
    Unfinished,
}

pub fn document(recovery: &Recovery) -> Document {
    let count = |state| recovery.traces.iter().filter(|trace| trace.state == state).count() as u64;
    let mut document = Document::new("Recovery");
    document.verdict(match count(State::Recovered) {
        0 => "There was nothing to recover.".into(),
        recovered => format!("Recovered {}.", counted(recovered, "trace", "traces")),
    });
    let mut table = Table::new([
        Column::new("Trace", "path"),
        Column::new("State", "state"),
        Column::new("Events added", "recovered_events").optional(),
    ]);
    for trace in &recovery.traces {
        let state = match trace.state {
            State::Whole => "whole",
            State::Recovered => "recovered",
            State::Running => "running",
            State::Unfinished => "unfinished",
        };
        table.row([
            Cell::text(&trace.path),
            Cell::text(state),
            Cell::count(trace.recovered_events),
        ]);
    }
    document.main_table(table);
    if count(State::Unfinished) > 0 {
        document.note(
            "An unfinished trace has no ring on this host. Run this where its process ran, before \
             /dev/shm is wiped. What it already holds can be read as it is.",
        );
    }
    document
}
