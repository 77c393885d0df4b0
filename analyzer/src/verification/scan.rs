//! Goes through the digests of two runs, and lists the places where they may differ.
//!
//! Only what a kernel writes counts. An array may differ before, where nobody has written it or the
//! device never reads it; a later launch is then suspect only if that difference changes.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use gpucollect_digest::chunk::{Digest, Float};
use gpucollect_digest::log::{Moment, Snapshot};

use super::pairing::{self, Buffers, Partners};
use super::recording::{Process, Recording, Step, Use};
use super::rounding::{self, Allowance, Measure};
use crate::names;

/// Once results differ, nearly every later launch does.
const MOST_SUSPECTS: usize = 400;
const MOST_CHUNKS: usize = 128;
const MOST_INPUT_CHUNKS: usize = 4;
/// An error this large is excused only because the values are minute, which the user should know.
const NOTABLE_ERROR: f64 = 0.1;

/// A buffer that a launch or copy left different in the two runs.
#[derive(Clone)]
pub struct Suspect<'a> {
    /// Which pair of processes, and how many of its launches came before.
    pub process: usize,
    pub position: usize,
    pub pair: [Use<'a>; 2],
    pub measure: Measure,
    pub chunks: Vec<u32>,
    pub error: f64,
    /// The chunks agreed before, and hold only floating-point numbers.
    pub is_certain: bool,
    /// Rounding has grown to this step by step.
    pub is_drift: bool,
    /// The next time that it was seen, it agreed again: the ports only cut their work differently.
    pub has_healed: bool,
    pub inputs: Vec<Input<'a>>,
}

/// A buffer that differed when a launch began.
#[derive(Clone)]
pub struct Input<'a> {
    pub pair: [Use<'a>; 2],
    pub measure: Measure,
    pub chunks: Vec<u32>,
    /// For each side, whether those chunks have changed since a kernel last used them.
    pub changed_since: Option<[bool; 2]>,
}

#[derive(Default)]
pub struct Scan<'a> {
    /// The earliest first.
    pub suspects: Vec<Suspect<'a>>,
    pub has_more_suspects: bool,
    /// Rounding has shown in numbers of single precision.
    pub has_singles: bool,
    pub launches: u64,
    pub copies: u64,
    pub bytes: u64,
    pub kernels: BTreeSet<String>,
    /// By position, the greatest error of what was written; and the greatest that was rounding.
    pub errors: Vec<f64>,
    pub roundings: Vec<f64>,
    pub not_compared: BTreeSet<String>,
}

impl Suspect<'_> {
    /// The same for one argument of one kernel in every launch, or for copies of one size.
    pub fn key(&self) -> Key {
        key(self.pair[1])
    }

    /// Only a close look can make it a difference.
    pub fn is_slight(&self) -> bool {
        self.error <= self.measure.limit
    }
}

pub type Key = (Option<usize>, u64);

fn key(used: Use) -> Key {
    (
        used.step.kernel,
        if used.step.kernel.is_some() { used.place as u64 } else { used.buffer().bytes },
    )
}

/// "`u`", or "an array of 8 MiB".
pub fn variable(pair: [Use; 2]) -> String {
    match pair[1].buffer().name.as_ref().or(pair[0].buffer().name.as_ref()) {
        Some(name) => format!("`{name}`"),
        None => format!("an array of {}", crate::units::bytes(pair[0].buffer().bytes)),
    }
}

pub fn subject(pair: [Use; 2]) -> String {
    let kernel = pair[1].kernel().map(|kernel| format!(" in `{}`", names::readable(kernel)));
    variable(pair) + &kernel.unwrap_or_default()
}

/// What close looks have shown to differ harmlessly again and again: structures that hold rounded
/// numbers, pointers or padding. Each is compared as the type that agreed, or else not at all.
pub type Loosened = HashMap<Key, Option<Float>>;

pub fn scan<'a>(
    recordings: [&'a Recording; 2],
    partners: &Partners,
    tolerance: Option<f64>,
    loosened: &Loosened,
) -> Result<Scan<'a>> {
    let mut scan = Scan::default();
    for (process, pair) in recordings[0].processes.iter().zip(&recordings[1].processes).enumerate()
    {
        let mut scanner = Scanner {
            process,
            processes: pair.into(),
            partners,
            loosened,
            allowance: Allowance::new(tolerance),
            first_suspect: scan.suspects.len(),
            scan: &mut scan,
            buffers: Buffers::default(),
            arrays: HashMap::new(),
            baselines: HashMap::new(),
            unhealed: Vec::new(),
        };
        scanner.run()?;
    }
    scan.suspects.sort_by_key(|suspect| suspect.position);
    Ok(scan)
}

struct Scanner<'a, 'b> {
    process: usize,
    processes: [&'a Process; 2],
    partners: &'b Partners,
    loosened: &'b Loosened,
    allowance: Allowance,
    scan: &'b mut Scan<'a>,
    first_suspect: usize,
    buffers: Buffers,
    /// By the port's array.
    arrays: HashMap<u32, Array<'a>>,
    /// By key and the port's array: the last suspect's state, which is right if it is cleared.
    baselines: HashMap<(Key, u32), [&'a Snapshot; 2]>,
    /// Places among the suspects, until their kernel runs again.
    unhealed: Vec<usize>,
}

#[derive(Default, Clone, Copy)]
struct Array<'a> {
    floor: f64,
    after_last_launch: Option<[&'a Snapshot; 2]>,
}

impl<'a> Scanner<'a, '_> {
    fn run(&mut self) -> Result<()> {
        let launches = self.partners.launches(self.processes);
        let mut compared = [0, 1].map(|side| vec![0u64; self.processes[side].kernels.len()]);
        let mut distrusted = BTreeSet::new();
        let (earlier_launches, earlier_notes) =
            (self.scan.launches, self.scan.not_compared.clone());
        for (position, &steps) in launches.iter().enumerate() {
            let kernels = steps.map(|step| step.kernel.unwrap_or_default());
            if distrusted.contains(&kernels[1]) {
                continue;
            }
            let known = self.scan.suspects.len();
            let is_compared = self.launch(position, steps)?;
            let is_doubtful = self.partners.is_doubtful(&self.processes[1].kernels[kernels[1]]);
            if is_doubtful
                && steps[1].launch == 1
                && self.scan.suspects[known..].iter().any(|it| !it.is_slight())
            {
                self.scan.suspects.truncate(known);
                self.unhealed.retain(|&place| place < known);
                distrusted.insert(kernels[1]);
            } else if is_compared {
                self.scan.launches += 1;
                (0..2).for_each(|side| compared[side][kernels[side]] += 1);
            }
        }
        let mut is_whole = self.scan.launches > earlier_launches;
        if !is_whole {
            // A list of every kernel and array would tell nothing.
            self.scan.not_compared = earlier_notes;
        }
        let has_launches = is_whole;
        for (process, compared) in self.processes.iter().zip(compared) {
            self.scan.not_compared.extend(process.skipped.iter().cloned());
            let counts = BTreeMap::from_iter(
                process.steps.iter().filter_map(|it| Some((it.kernel?, it.launch))),
            );
            for (kernel, count) in counts {
                let name = names::readable(&process.kernels[kernel]);
                if compared[kernel] > 0 && std::ptr::eq(*process, self.processes[1]) {
                    self.scan.kernels.insert(name.clone());
                }
                if compared[kernel] < count && has_launches {
                    is_whole = false;
                    let part = if compared[kernel] == 0 { "the" } else { "some" };
                    self.scan.not_compared.insert(format!("{part} launches of `{name}`"));
                }
            }
        }
        if !is_whole && !self.partners.is_same_program {
            self.copies(launches.len())?;
        }
        Ok(())
    }

    fn copies(&mut self, first_position: usize) -> Result<()> {
        for (pair, position) in
            pairing::copies(self.processes, &self.allowance)?.into_iter().zip(first_position..)
        {
            self.scan.copies += 1;
            self.compare(position, pair, &[])?;
        }
        Ok(())
    }

    /// Whether anything that it wrote could be compared.
    fn launch(&mut self, position: usize, steps: [&'a Step; 2]) -> Result<bool> {
        let uses = [0, 1].map(|side| Vec::from_iter(self.processes[side].uses(steps[side])));
        let pairs =
            self.buffers.pair(uses.clone(), self.partners.is_same_program, &self.allowance)?;
        for &pair in &pairs {
            self.heal(pair, Moment::Before)?;
        }
        let suspects = &self.scan.suspects;
        self.unhealed.retain(|&place| suspects[place].pair[1].step.kernel != steps[1].kernel);
        let (mut has_result, mut has_gap) = (false, false);
        for &pair in &pairs {
            let is_written = pair
                .iter()
                .any(|it| it.is_written() != Some(false) && it.snapshot(Moment::After).is_some());
            let is_compared = self.compare(position, pair, &pairs)?;
            has_result |= is_written && is_compared;
            has_gap |= is_written && !is_compared;
        }
        for &pair in &pairs {
            self.heal(pair, Moment::After)?;
            let array = self.arrays.entry(pair[1].buffer().array).or_default();
            let is_kept = !pair[1].buffer().is_temporary && !steps.iter().any(|it| is_late(it));
            array.after_last_launch = snapshots(pair, Moment::After).filter(|_| is_kept);
        }
        for (side, uses) in uses.iter().enumerate() {
            let is_alone = |used: &&Use| pairs.iter().all(|pair| pair[side].place != used.place);
            for &used in uses.iter().filter(is_alone).filter(|it| it.is_written() == Some(true)) {
                has_gap = true;
                self.scan
                    .not_compared
                    .insert(format!("{}, which has no partner", subject([used; 2])));
            }
        }
        Ok(has_result || !has_gap && !pairs.is_empty())
    }

    fn heal(&mut self, pair: [Use<'a>; 2], moment: Moment) -> Result<()> {
        let is_about = |suspect: &Suspect| {
            suspect.pair[1].buffer().array == pair[1].buffer().array
                && !std::ptr::eq(suspect.pair[1].step, pair[1].step)
        };
        let places = Vec::from_iter(
            self.unhealed.iter().copied().filter(|&it| is_about(&self.scan.suspects[it])),
        );
        if !places.is_empty()
            && pairing::error(pair, moment, &self.allowance)?.is_some_and(|(_, agrees)| agrees)
        {
            places.iter().for_each(|&place| self.scan.suspects[place].has_healed = true);
            self.unhealed.retain(|place| !places.contains(place));
        }
        Ok(())
    }

    /// Whether it could.
    fn compare(
        &mut self,
        position: usize,
        pair: [Use<'a>; 2],
        all: &[[Use<'a>; 2]],
    ) -> Result<bool> {
        let Some(after) = snapshots(pair, Moment::After) else {
            if pair[0].is_written() == Some(true)
                || !pair[1].buffer().is_temporary && !is_late(pair[0].step)
            {
                let cause = if pair[1].buffer().is_temporary {
                    "is not copied back"
                } else {
                    "could not be read"
                };
                self.scan.not_compared.insert(format!("{}, which {cause}", subject(pair)));
            }
            return Ok(false);
        };
        self.scan.bytes += pair[1].buffer().bytes;
        self.note_rounding(position, 0.0);
        if after[0].hash == after[1].hash {
            self.buffers.note_agreement(pair);
            return Ok(true);
        }
        let is_only_read = pair.iter().all(|it| it.is_written() == Some(false));
        let Some(digests) =
            (!is_only_read).then(|| pairing::digests(pair, Moment::After)).transpose()?.flatten()
        else {
            return Ok(true);
        };
        let array = self.arrays.entry(pair[1].buffer().array).or_default();
        let mut measure = self.allowance.measure(pair, array.floor);
        array.floor = measure.floor;
        self.scan.has_singles |= measure.float == Some(Float::Single);
        match self.loosened.get(&key(pair[1])) {
            Some(&Some(float)) => measure = measure.as_if(float),
            Some(None) => return Ok(false),
            None => {}
        }
        let before = [pair[0].digests(Moment::Before)?, pair[1].digests(Moment::Before)?];
        let identity = (key(pair[1]), pair[1].buffer().array);
        let baseline = match self.baselines.get(&identity) {
            Some([first, second]) => {
                Some([pair[0].digests_of(first)?, pair[1].digests_of(second)?])
            }
            None => None,
        };
        let (mut wrong, mut notable, mut rounding, mut worst) =
            (Vec::new(), Vec::new(), 0.0f64, 0.0f64);
        let (mut agreed_before, mut bare) = (true, measure);
        bare.floor = 0.0;
        for (chunk, error) in measure.errors(&digests).enumerate() {
            let now = digests.each_ref().map(|it| &it[chunk]);
            let was = before.each_ref().map(|it| it.as_ref().map(|it| &it[chunk]));
            let is_written = |side: usize| was[side].map(|was| was.hash != now[side].hash);
            let is_written = match is_late(pair[0].step) {
                true => is_written(1) != Some(false),
                false => is_written(0) != Some(false) || is_written(1) == Some(true),
            };
            if !is_written {
                continue;
            }
            let is_as_before = |earlier: &[Vec<Digest>; 2]| {
                measure.change_of_error(chunk, now, earlier.each_ref().map(|it| &it[chunk]))
                    <= measure.limit
            };
            if error <= measure.limit {
                rounding = rounding.max(error);
                notable.extend((error > measure.notable).then_some(chunk as u32));
                let least = if measure.is_reduction {
                    0.0
                } else {
                    after[0].norms[measure.float.map_or(0, |it| it as usize)]
                };
                if bare.error(chunk, now) > NOTABLE_ERROR
                    && least < measure.least_norm(0) * measure.limit
                {
                    self.scan.not_compared.insert(format!(
                        "{}, which is as small as the rounding of its inputs",
                        subject(pair)
                    ));
                }
                continue;
            }
            let agreed =
                matches!(was, [Some(a), Some(b)] if measure.error(chunk, [a, b]) <= measure.limit);
            if agreed || !baseline.as_ref().is_some_and(is_as_before) {
                wrong.push(chunk as u32);
                agreed_before &= agreed;
                worst = worst.max(error);
            }
        }
        if wrong.is_empty() {
            self.allowance.note(measure, rounding);
            self.note_rounding(position, rounding);
            self.buffers.note_agreement(pair);
            if notable.is_empty() || is_late(pair[0].step) {
                return Ok(true);
            }
            (wrong, worst) = (notable, rounding);
        }
        let inputs = self.inputs(all)?;
        // The same code makes the same of the same input, so the rest is the host's doing.
        if is_late(pair[0].step) && !inputs.iter().any(|it| !it.pair[1].buffer().is_temporary) {
            self.scan.not_compared.insert(format!(
                "{}, as nothing tells when that region ends on the host",
                subject(pair)
            ));
            return Ok(false);
        }
        self.baselines.insert(identity, after);
        let is_certain = agreed_before && rounding::float_of(pair).is_some();
        raise(&mut self.scan.errors, position, worst);
        let is_drift = self.allowance.is_drift(measure, worst);
        wrong.truncate(if is_certain { MOST_INPUT_CHUNKS } else { MOST_CHUNKS });
        let process = self.process;
        self.add(Suspect {
            process,
            position,
            pair,
            measure,
            chunks: wrong,
            error: worst,
            is_certain,
            is_drift,
            has_healed: false,
            inputs,
        });
        Ok(true)
    }

    fn add(&mut self, suspect: Suspect<'a>) {
        if self.scan.suspects.len() - self.first_suspect >= MOST_SUSPECTS {
            self.scan.has_more_suspects = true;
            return;
        }
        if !self.partners.is_same_program
            && !suspect.is_slight()
            && suspect.pair[1].step.kernel.is_some()
        {
            self.unhealed.push(self.scan.suspects.len());
        }
        self.scan.suspects.push(suspect);
    }

    fn note_rounding(&mut self, position: usize, error: f64) {
        raise(&mut self.scan.errors, position, error);
        raise(&mut self.scan.roundings, position, error);
    }

    fn inputs(&self, pairs: &[[Use<'a>; 2]]) -> Result<Vec<Input<'a>>> {
        let mut inputs = Vec::new();
        for &pair in pairs {
            let Some(before) = pairing::digests(pair, Moment::Before)? else { continue };
            let array = self.arrays.get(&pair[1].buffer().array).copied().unwrap_or_default();
            let measure = self.allowance.measure(pair, array.floor);
            let wrong =
                measure.errors(&before).enumerate().filter(|&(_, error)| error > measure.limit);
            let mut chunks = Vec::from_iter(wrong.map(|(chunk, _)| chunk));
            let mut changed_since = None;
            if let Some([first, second]) = array.after_last_launch {
                let last = [pair[0].digests_of(first)?, pair[1].digests_of(second)?];
                let has_changed =
                    |side: usize, chunk: usize| last[side][chunk].hash != before[side][chunk].hash;
                // What has only just come to differ is the likelier cause.
                chunks.sort_by_key(|&chunk| !(has_changed(0, chunk) || has_changed(1, chunk)));
                changed_since =
                    chunks.first().map(|&chunk| [0, 1].map(|side| has_changed(side, chunk)));
            }
            let chunks = Vec::from_iter(
                chunks.into_iter().take(MOST_INPUT_CHUNKS).map(|chunk| chunk as u32),
            );
            inputs.extend((!chunks.is_empty()).then_some(Input {
                pair,
                measure,
                chunks,
                changed_since,
            }));
        }
        Ok(inputs)
    }
}

fn raise(errors: &mut Vec<f64>, position: usize, error: f64) {
    errors.resize(errors.len().max(position + 1), 0.0);
    errors[position] = errors[position].max(error);
}

fn is_late(step: &Step) -> bool {
    step.ending.is_some_and(|ending| ending.is_late)
}

fn snapshots<'a>([first, second]: [Use<'a>; 2], moment: Moment) -> Option<[&'a Snapshot; 2]> {
    Some([first.snapshot(moment)?, second.snapshot(moment)?])
}
