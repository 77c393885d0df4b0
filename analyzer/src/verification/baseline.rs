//! The data of an unchanged program, which `tune` holds its changes to.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Result, bail};
use gpucollect_digest::log::StepId;

use super::pairing::Partners;
use super::recording::Recording;
use super::scan::{self, Loosened, Scan, Suspect};

pub struct Baseline {
    recording: Recording,
    /// Where two unchanged runs differ: in pointers, and in memory that nobody wrote.
    unsteady: HashSet<(usize, StepId, usize)>,
    launches: u64,
    /// The readable names of the kernels whose data can be compared.
    pub kernels: BTreeSet<String>,
    /// Then every kernel has its say in what reaches the host.
    pub has_copies: bool,
}

fn identity(suspect: &Suspect) -> (usize, StepId, usize) {
    (suspect.process, suspect.pair[0].step.id, suspect.pair[0].place)
}

fn compare<'a>(recordings: [&'a Recording; 2]) -> Result<Scan<'a>> {
    let has_launches = recordings[0].processes.iter().any(|process| !process.kernels.is_empty());
    let partners =
        if has_launches { Partners::same_program() } else { Partners::find(recordings)? };
    scan::scan(recordings, &partners, None, &Loosened::new())
}

impl Baseline {
    /// From two runs. It fails with a clause that says why they cannot serve.
    pub fn new(recording: Recording, again: &Recording) -> Result<Self> {
        let scan = compare([&recording, again])?;
        if let Some(suspect) = scan.suspects.iter().filter(|it| !it.is_slight()).find(|it| {
            it.measure.float.is_some() && (it.is_certain || it.pair[0].kernel().is_none())
                || it.inputs.len() > 1
        }) {
            bail!("{} differs between two unchanged runs", scan::subject(suspect.pair));
        }
        let unsteady = scan.suspects.iter().map(identity).collect();
        let Scan { launches, copies, kernels, has_more_suspects, .. } = scan;
        if has_more_suspects {
            bail!("its data differs between two unchanged runs");
        }
        Ok(Self { recording, unsteady, launches, kernels, has_copies: copies > 0 })
    }

    /// Why a changed run is wrong, as a clause.
    pub fn objection(&self, changed: &Recording) -> Result<Option<String>> {
        let scan = compare([&self.recording, changed])?;
        Ok(
            match scan
                .suspects
                .iter()
                .find(|suspect| !suspect.is_slight() && !self.unsteady.contains(&identity(suspect)))
            {
                Some(suspect) => Some(format!("it changed {}", scan::subject(suspect.pair))),
                None if scan.kernels != self.kernels || scan.launches + scan.copies == 0 => {
                    Some("its data could not be compared".into())
                }
                // Rounding may take a solver a step more or less.
                None => {
                    (scan.launches < self.launches / 2).then(|| "it left most launches out".into())
                }
            },
        )
    }
}
