//! What people call the things in a summary.

use std::collections::BTreeMap;

use super::{DeviceUse, Operation, ProcessRow};
use crate::names;
use crate::trace::{Location, Site, TransferKind};

/// `solver.c:42`, without the folders.
pub fn source_line(location: &Location) -> Option<String> {
    let file = location.file.as_deref()?.rsplit(['/', '\\']).next()?;
    Some(match location.line.filter(|&line| line > 0) {
        Some(line) => format!("{file}:{line}"),
        None => file.to_owned(),
    })
}

/// With its function's name demangled.
pub fn readable_location(location: &Location) -> Location {
    Location { function: location.function.as_deref().map(names::function), ..location.clone() }
}

pub fn transfer_label(kind: TransferKind) -> &'static str {
    match kind {
        TransferKind::Unknown => "copy",
        TransferKind::HostToDevice => "host to device",
        TransferKind::DeviceToHost => "device to host",
        TransferKind::DeviceToDevice => "device to device",
        TransferKind::Peer => "between devices",
        TransferKind::HostToHost => "host to host",
        TransferKind::Fill => "fill",
        TransferKind::Map => "map",
        TransferKind::Unmap => "unmap",
        TransferKind::MigrationToDevice => "migration to device",
        TransferKind::MigrationToHost => "migration to host",
        TransferKind::MigrationBetweenDevices => "migration between devices",
    }
}

/// `u (host to device)`
pub fn with_variable(what: &str, variable: Option<&str>) -> String {
    variable.map_or_else(|| what.to_owned(), |variable| format!("{variable} ({what})"))
}

/// Overloads and static functions share a name. Each of those gets its place, or else a number.
pub fn distinct_names(named: &[(&str, Option<String>)]) -> Vec<String> {
    let mut namesakes = BTreeMap::<&str, Vec<usize>>::new();
    named
        .iter()
        .enumerate()
        .for_each(|(at, (name, _))| namesakes.entry(name).or_default().push(at));
    let mut names = Vec::from_iter(named.iter().map(|(name, _)| name.to_string()));
    for group in namesakes.values().filter(|group| group.len() > 1) {
        let places =
            BTreeMap::from_iter(group.iter().filter_map(|&at| Some((named[at].1.as_ref()?, at))));
        match places.len() == group.len() {
            true => places.iter().for_each(|(place, &at)| names[at] += &format!(" [{place}]")),
            false => {
                (1..).zip(group).for_each(|(number, &at)| names[at] += &format!(" [{number}]"))
            }
        }
    }
    names
}

impl Operation {
    pub fn label(&self) -> String {
        let naming = |what, site: &Site| with_variable(what, site.name.as_deref());
        match self {
            Self::Kernel(kernel) => names::readable(kernel),
            Self::Transfer(key) => naming(transfer_label(key.kind), &key.site),
            Self::Allocation(key) => naming("allocation", &key.site),
            Self::Call(_, site) => site.name.clone().unwrap_or_else(|| "runtime call".into()),
            Self::Region(site) => site.name.clone().unwrap_or_else(|| "region".into()),
        }
    }

    pub fn site(&self) -> Site {
        match self {
            Self::Kernel(kernel) => Site {
                name: Some(names::readable(kernel)),
                model: kernel.model,
                location: kernel.location.clone(),
            },
            Self::Transfer(key) => key.site.clone(),
            Self::Allocation(key) => key.site.clone(),
            Self::Call(_, site) | Self::Region(site) => site.clone(),
        }
    }
}

impl DeviceUse {
    /// `NVIDIA H100 (0)`, `device 2`.
    pub fn label(&self) -> String {
        match (&self.properties.name, self.properties.ordinal, self.id) {
            (Some(name), Some(ordinal), _) => format!("{name} ({ordinal})"),
            (Some(name), None, _) => name.clone(),
            (None, Some(number), _) | (None, None, Some(number)) => format!("device {number}"),
            (None, None, None) => "device".into(),
        }
    }

    pub fn is_used(&self) -> bool {
        self.kernels.count > 0 || self.transfers.count > 0 || self.peak_bytes.is_some()
    }
}

impl ProcessRow {
    /// `rank 3`, `process 4242`.
    pub fn label(&self) -> String {
        match (self.process.rank, self.process.pid) {
            (Some(rank), _) => format!("rank {rank}"),
            (None, Some(pid)) => format!("process {pid}"),
            (None, None) => "process".into(),
        }
    }
}

/// The first and last of each stretch of `0..end` that the ascending `numbers` leave out.
pub fn ranges_without(numbers: impl Iterator<Item = u32>, end: u64) -> Vec<[u64; 2]> {
    let (mut ranges, mut next) = (Vec::new(), 0);
    for number in numbers.map(u64::from).chain([end]) {
        if number > next {
            ranges.push([next, number - 1]);
        }
        next = number + 1;
    }
    ranges
}
