//! `--region` and the time window, shared by `report` and `compare`.

use std::time::Duration;

use anyhow::{Result, ensure};

use crate::summary::Window;

// Flatten this into the arguments of a command that summarises runs.
#[derive(Debug, clap::Args)]
pub struct WindowArgs {
    /// Count only what happened in this named region, and the device work it started
    #[arg(long, value_name = "NAME")]
    region: Option<String>,
    /// Leave out what happened before TIME, counted from the start of each process: 1.5s, 200ms
    #[arg(long, value_name = "TIME", value_parser = nanoseconds)]
    since: Option<u64>,
    /// Leave out what happened after TIME
    #[arg(long, value_name = "TIME", value_parser = nanoseconds)]
    until: Option<u64>,
}

impl WindowArgs {
    pub fn window(&self) -> Result<Window> {
        let is_empty = self.until.is_some_and(|until| until <= self.since.unwrap_or(0));
        ensure!(!is_empty, "the time window is empty: --until must be later than --since");
        Ok(Window { region: self.region.clone(), since_ns: self.since, until_ns: self.until })
    }
}

pub(super) fn nanoseconds(text: &str) -> Result<u64, String> {
    const UNITS: [(&str, f64); 7] = [
        ("ns", 1e-9),
        ("us", 1e-6),
        ("µs", 1e-6),
        ("ms", 1e-3),
        ("s", 1.0),
        ("min", 60.0),
        ("h", 3600.0),
    ];
    let seconds = UNITS.iter().find_map(|(unit, seconds)| {
        Some(text.trim().strip_suffix(unit)?.trim().parse::<f64>().ok()? * seconds)
    });
    let duration = seconds.or((text == "0").then_some(0.0)).map(Duration::try_from_secs_f64);
    duration
        .and_then(|duration| duration.ok()?.as_nanos().try_into().ok())
        .ok_or_else(|| "give a time with its unit (ns, us, ms, s, min or h), such as 1.5s".into())
}
