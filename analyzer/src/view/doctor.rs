//! `doctor`: the verdict, what to fix, and the back ends.

use crate::doctor::{Diagnosis, Status};
use crate::render::{Advice, Cell, Column, Document, Table};

pub fn document(diagnosis: &Diagnosis) -> Document {
    let mut document = Document::new("Doctor");
    document.verdict(verdict(diagnosis));
    for check in &diagnosis.checks {
        let badge = match check.status {
            Status::Problem => "no trace",
            Status::Limit => "limit",
            Status::Ok => continue,
        };
        let details = check.fix.iter().map(|fix| ("Fix".into(), fix.clone())).collect();
        document.advice(Advice {
            title: check.message.clone(),
            badge: Some(badge.into()),
            details,
        });
    }

    let mut table = Table::new([
        Column::new("Back end", "name"),
        Column::new("Used", "used").optional(),
        Column::new("Runtimes on this machine", "installed"),
    ]);
    for backend in &diagnosis.backends {
        let used = backend.used.map(|used| if used { "yes" } else { "no" });
        let installed = if backend.installed.is_empty() {
            "none found".into()
        } else {
            backend.installed.join(", ")
        };
        table.row([Cell::text(backend.name), Cell::maybe_text(used), Cell::text(installed)]);
    }
    document.main_table(table);
    document.sentence(match diagnosis.devices.as_slice() {
        [] => "No GPU or OpenCL driver was found.".into(),
        devices => format!("Found: {}.", devices.join("; ")),
    });
    let passed = diagnosis.checks.iter().filter(|check| check.status == Status::Ok);
    document.list(passed.map(|check| check.message.as_str()));
    document
}

fn verdict(diagnosis: &Diagnosis) -> String {
    let is_blocked = diagnosis.checks.iter().any(|check| check.status == Status::Problem);
    let used = diagnosis.backends.iter().filter(|backend| backend.used == Some(true));
    let used: Vec<_> = used.map(|backend| backend.name).collect();
    match &diagnosis.program {
        Some(program) if is_blocked => format!("{program} would leave no trace."),
        Some(program) if !used.is_empty() => {
            format!("{program} can be traced: it uses {}.", used.join(", "))
        }
        _ if is_blocked => "Nothing can be recorded here yet.".into(),
        _ => "This machine can record.".into(),
    }
}
