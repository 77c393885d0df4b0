//! Tries the `update`s that a port may lack, to see whether one puts it right.
//!
//! The host can read stale data without any call that we see, and much that a device writes is
//! never meant to be read. So only the effect of a repair tells a mistake from a scratch array.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::Result;
use gpucollect_digest::plan::{Plan, Repair};

use super::cause::{Launch, Variable};
use super::pairing::Partners;
use super::recording::{Step, Use};
use super::runner::{Run, Runner};
use super::scan::{self, Loosened};
use crate::trace::Model;

/// For narrowing a repair down, once it is known to work.
const PATIENCE: Duration = Duration::from_secs(60);

/// A sign that the port has gone wrong.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Symptom {
    Launch,
    Exit,
    NumberOfLaunches,
    Line(String),
}

pub struct MissingUpdate {
    pub variable: Variable,
    /// The last launch after which a copy still helps, or else the first that uses the array.
    pub at: Launch,
    pub is_exact: bool,
    /// Copying to the host was not enough.
    pub is_upload: bool,
}

pub struct Search<'a> {
    pub first: [&'a Run; 2],
    pub partners: &'a Partners,
    pub tolerance: Option<f64>,
    /// For printed numbers.
    pub limit: f64,
    /// The launch that differs, if one does.
    pub wrong: Option<&'a Launch>,
}

impl Search<'_> {
    pub fn run(&self, runner: &mut Runner) -> Result<Option<MissingUpdate>> {
        let (mut symptoms, mut candidates) = (self.symptoms(self.first[1])?, self.candidates());
        if symptoms.is_empty() || candidates.is_empty() {
            return Ok(None);
        }
        let mut attempt = |candidates: &[(usize, Use)], uploads, after_launches| {
            let arrays = candidates.iter().map(|(_, used)| used.buffer().array).collect();
            let plan = Plan {
                repair: Some(Repair { arrays, uploads, after_launches }),
                ..Plan::default()
            };
            self.symptoms(&runner.run(1, plan, " with an update that it may lack")?)
        };
        // A missing upload that spoils a launch shows in its input, and would not have brought us here.
        let mut is_upload = self.wrong.is_none();
        let left = attempt(&candidates, is_upload, 0)?;
        symptoms.retain(|symptom| !left.contains(symptom));
        if is_upload && !symptoms.is_empty() {
            let left = attempt(&candidates, false, 0)?;
            is_upload = symptoms.is_subset(&left);
            symptoms.retain(|symptom| is_upload || !left.contains(symptom));
        }
        // Some lines vary by themselves.
        for has_repair in [false, true, false].into_iter().filter(|_| self.wrong.is_none()) {
            if !symptoms.is_empty() {
                let left = attempt(if has_repair { &candidates } else { &[] }, is_upload, 0)?;
                symptoms.retain(|symptom| left.contains(symptom) != has_repair);
            }
        }
        let Some(symptom) = symptoms.first() else { return Ok(None) };

        let began = Instant::now();
        // Of several arrays that are needed together, this finds the last.
        let (mut kept, mut needed) = (0, candidates.len());
        while needed - kept > 1 {
            let middle = kept.midpoint(needed);
            if attempt(&candidates[..middle], is_upload, 0)?.contains(symptom) {
                kept = middle
            } else {
                needed = middle
            }
        }
        candidates.truncate(needed);
        let (process, culprit) = candidates[candidates.len() - 1];
        let port = culprit.process;
        let launches = port.steps.iter().filter(|step| step.kernel.is_some()).zip(0..);
        let uses = Vec::from_iter(launches.filter_map(|(step, position)| {
            Some((
                port.uses(step).find(|it| it.buffer().array == culprit.buffer().array)?,
                position,
            ))
        }));
        let end = self.wrong.map_or(u64::MAX, |wrong| wrong.position);
        let (mut helps, mut too_late) = (0, uses.partition_point(|&(_, position)| position < end));
        while too_late > helps + 1 && began.elapsed() < PATIENCE {
            let middle = helps.midpoint(too_late);
            if attempt(&candidates, is_upload, uses[middle].1)?.contains(symptom) {
                too_late = middle
            } else {
                helps = middle
            }
        }
        let is_exact = too_late <= helps + 1;
        // What goes to the host was left by the last launch that wrote it.
        let writer =
            uses[..=helps].iter().rfind(|(used, _)| is_upload || used.is_written() != Some(false));
        let (used, _) = *writer.filter(|_| is_exact).unwrap_or(&uses[0]);
        Ok(Some(MissingUpdate {
            variable: Variable::of([culprit, used], 1, None),
            at: Launch::of(process, used, used),
            is_exact,
            is_upload,
        }))
    }

    fn symptoms(&self, port: &Run) -> Result<BTreeSet<Symptom>> {
        let reference = self.first[0];
        let recordings = [reference, port].map(|run| &run.recording);
        if let Some(wrong) = self.wrong {
            let scan = scan::scan(recordings, self.partners, self.tolerance, &Loosened::new())?;
            let is_there =
                |it: &scan::Suspect| (it.process, it.pair[1].step.id) == (wrong.process, wrong.id);
            let has_run = port
                .recording
                .processes
                .get(wrong.process)
                .is_some_and(|it| it.steps.iter().any(|it| it.id == wrong.id));
            return Ok((!has_run || scan.suspects.iter().any(is_there))
                .then_some(Symptom::Launch)
                .into_iter()
                .collect());
        }
        let is_same_program = self.partners.is_same_program;
        let lines = reference.printed.differences(&port.printed, self.limit, is_same_program);
        let mut symptoms = BTreeSet::from_iter(lines.into_iter().map(Symptom::Line));
        symptoms.extend((port.exit != reference.exit).then_some(Symptom::Exit));
        let launches = recordings.map(|it| {
            it.processes.iter().flat_map(|it| &it.steps).filter(|it| it.kernel.is_some()).count()
        });
        symptoms.extend((launches[0] != launches[1]).then_some(Symptom::NumberOfLaunches));
        Ok(symptoms)
    }

    /// The arrays that a directive maps and a kernel writes, each with its process and its
    /// first use. A wrong launch can only come of those before it.
    fn candidates(&self) -> Vec<(usize, Use<'_>)> {
        let [reference, port] = self.first.map(|run| &run.recording.processes);
        let (mut candidates, mut seen) = (Vec::new(), BTreeSet::new());
        for (process, pair) in reference.iter().zip(port).enumerate() {
            let is_early = |steps: &[&Step; 2]| self.wrong.is_none_or(|it| steps[1].id != it.id);
            for steps in self.partners.launches(pair.into()).into_iter().take_while(is_early) {
                let on_device = steps[1].ending.is_some_and(|ending| ending.on_device);
                for own in pair.1.uses(steps[1]).filter(|_| on_device) {
                    let is_mapped = own
                        .kernel()
                        .is_some_and(|it| matches!(it.model, Some(Model::Openmp | Model::Openacc)));
                    let is_partner = |it: &Use| {
                        it.buffer().bytes == own.buffer().bytes
                            && it.is_written() == Some(true)
                            && it.buffer().name == own.buffer().name
                    };
                    // What is not copied back we have not seen, but the reference tells.
                    let is_written = own
                        .is_written()
                        .unwrap_or_else(|| pair.0.uses(steps[0]).any(|it| is_partner(&it)));
                    if is_mapped && is_written && seen.insert(own.buffer().array) {
                        candidates.push((process, own));
                    }
                }
            }
        }
        candidates
    }
}
