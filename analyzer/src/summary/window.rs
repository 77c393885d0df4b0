//! The part of a run that a summary covers.

use serde::{Deserialize, Serialize};

/// The default is the whole run.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Window {
    pub region: Option<String>,
    /// From the start of each process.
    pub since_ns: Option<u64>,
    pub until_ns: Option<u64>,
}

impl Window {
    pub fn is_whole(&self) -> bool {
        *self == Self::default()
    }

    /// "the whole run", or the options that select it.
    pub fn options(&self) -> String {
        let options = [
            self.region.as_ref().map(|name| format!("--region {name:?}")),
            self.since_ns.map(|ns| format!("--since {ns}ns")),
            self.until_ns.map(|ns| format!("--until {ns}ns")),
        ];
        let options = options.into_iter().flatten().reduce(|all, next| format!("{all} {next}"));
        options.unwrap_or_else(|| "the whole run".into())
    }
}
