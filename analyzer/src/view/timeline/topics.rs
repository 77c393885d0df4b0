//! The topics of all but kernels, named alike for a table's row and a timeline's slices.

use crate::render::Topic;
use crate::summary::{Operation, source_line, transfer_label, with_variable};
use crate::trace::{Location, TransferKind};

fn placed(kind: &'static str, name: String, location: &Location) -> Topic {
    Topic { kind, name, place: source_line(location) }
}

pub fn call(name: Option<&str>, location: &Location) -> Topic {
    placed("call", name.unwrap_or("runtime call").into(), location)
}

pub fn transfer(kind: TransferKind, variable: Option<&str>, location: &Location) -> Topic {
    placed("transfer", with_variable(transfer_label(kind), variable), location)
}

pub fn allocation(variable: Option<&str>, location: &Location) -> Topic {
    placed("allocation", with_variable("allocation", variable), location)
}

pub fn region(name: &str) -> Topic {
    Topic::new("region", name)
}

pub fn function(name: &str) -> Topic {
    Topic::new("function", name)
}

/// A kernel here is one without a row: the runtime's own.
pub fn operation(operation: &Operation) -> Topic {
    match operation {
        Operation::Kernel(_) => Topic::new("helper kernel", operation.label()),
        Operation::Transfer(key) => {
            transfer(key.kind, key.site.name.as_deref(), &key.site.location)
        }
        Operation::Allocation(key) => allocation(key.site.name.as_deref(), &key.site.location),
        Operation::Call(_, site) => call(site.name.as_deref(), &site.location),
        Operation::Region(site) => region(site.name.as_deref().unwrap_or_default()),
    }
}
