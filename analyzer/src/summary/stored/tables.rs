//! What many rows share is stored once, and named by its place in a table.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use crate::summary::{AllocationKey, Subject, TransferKey};
use crate::trace::{
    CallKind, DeviceProperties, Kernel, MemoryKind, Observed, Recording, Runtime, Site,
    TransferKind,
};

#[derive(Default, Serialize, Deserialize)]
pub struct Tables {
    subjects: Table<StoredSubject>,
    /// Without ordinal and UUID.
    pub devices: Table<DeviceProperties>,
    pub programs: Table<Program>,
}

/// In order of first use, which the order of the rows fixes.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub struct Table<T> {
    items: Vec<T>,
    #[serde(skip, default = "BTreeMap::new")]
    places: BTreeMap<T, usize>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { items: Vec::new(), places: BTreeMap::new() }
    }
}

impl<T: Clone + Ord> Table<T> {
    pub fn place_of(&mut self, item: T) -> usize {
        *self.places.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() - 1
        })
    }

    pub fn at(&self, place: usize) -> Result<T> {
        self.items.get(place).cloned().with_context(|| format!("a table has no entry {place}"))
    }
}

/// What the ranks of a job have in common.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Program {
    pub tool: String,
    pub job: Option<String>,
    pub ranks: Option<u32>,
    pub command: Vec<String>,
    /// A file that lacks it has the command as it was typed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command_id: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub modules: Vec<(u32, u32)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recording: Option<Recording>,
    pub runtimes: Vec<Runtime>,
    pub observed: Observed,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredSubject {
    Kernel(Kernel),
    Transfer { kind: TransferKind, site: Site },
    Allocation { kind: MemoryKind, site: Site },
    Call { kind: CallKind, site: Site },
    Region { site: Site },
}

impl Tables {
    pub fn place_of(&mut self, subject: Subject) -> usize {
        self.subjects.place_of(match subject {
            Subject::Kernel(kernel) => StoredSubject::Kernel(kernel),
            Subject::Transfer(TransferKey { kind, site }) => StoredSubject::Transfer { kind, site },
            Subject::Allocation(AllocationKey { kind, site }) => {
                StoredSubject::Allocation { kind, site }
            }
            Subject::Call(kind, site) => StoredSubject::Call { kind, site },
            Subject::Region(site) => StoredSubject::Region { site },
        })
    }

    pub fn subject(&self, place: usize) -> Result<Subject> {
        Ok(match self.subjects.at(place)? {
            StoredSubject::Kernel(kernel) => Subject::Kernel(kernel),
            StoredSubject::Transfer { kind, site } => Subject::Transfer(TransferKey { kind, site }),
            StoredSubject::Allocation { kind, site } => {
                Subject::Allocation(AllocationKey { kind, site })
            }
            StoredSubject::Call { kind, site } => Subject::Call(kind, site),
            StoredSubject::Region { site } => Subject::Region(site),
        })
    }

    pub fn kernel(&self, place: usize) -> Result<Kernel> {
        let Subject::Kernel(kernel) = self.subject(place)? else {
            bail!("subject {place} is no kernel")
        };
        Ok(kernel)
    }
}
