//! Runs both variants again to look closely at the suspects, until one is really wrong.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use gpucollect_digest::chunk::{Float, UNWRITTEN};
use gpucollect_digest::log::{Moment, StepId};
use gpucollect_digest::plan::{Look, Plan};

use super::cause::{self, Cause, Difference};
use super::elements::{self, Seen, Wrong};
use super::pairing::{self, Partners};
use super::recording::{Recording, Use};
use super::rounding::Measure;
use super::runner::Runner;
use super::scan::{self, Loosened, Scan, Suspect};

const MOST_ROUNDS: usize = 4;
/// For one round. Each chunk is stored up to three times for each side.
const MOST_LOOKS: usize = 48;
const MOST_CHUNKS: usize = 768;
/// After so many harmless differences, a buffer is taken to have one at every launch.
const HABITUAL: usize = 3;

pub struct Located<'a> {
    pub scan: Scan<'a>,
    pub difference: Option<Difference>,
    /// Some suspects were neither cleared nor found wrong.
    pub is_open: bool,
    /// An array differs harmlessly so often that it was left out.
    pub has_left_out: bool,
}

type Identity = (usize, StepId, usize);

fn identity(suspect: &Suspect) -> Identity {
    (suspect.process, suspect.pair[1].step.id, suspect.pair[1].place)
}

pub fn locate<'a>(
    runner: &mut Runner,
    first: [&'a Recording; 2],
    partners: &Partners,
    tolerance: Option<f64>,
) -> Result<Located<'a>> {
    let (mut loosened, mut cleared, mut notes) = (Loosened::new(), HashSet::new(), Vec::new());
    let mut has_left_out = false;
    for round in 0.. {
        let mut scan = scan::scan(first, partners, tolerance, &loosened)?;
        scan.not_compared.extend(notes.iter().cloned());
        let batch = next_batch(&scan, &cleared);
        if batch.is_empty() || round == MOST_ROUNDS {
            let is_open = !batch.is_empty()
                || scan.has_more_suspects && scan.suspects.iter().all(|it| !it.has_healed);
            return Ok(Located { scan, difference: None, is_open, has_left_out });
        }
        let origins = Vec::from_iter(batch.iter().flat_map(|suspect| origins(&scan, suspect)));
        let mut again = |side| {
            runner.run(side, plan(batch.iter().chain(&origins), side), " again, to look closely")
        };
        let second = [again(0)?.recording, again(1)?.recording];
        let repeats = Repeats::new(first, &second, tolerance)?;
        let mut harmless = HashMap::<_, Vec<&Suspect>>::new();
        for &suspect in &batch {
            match repeats.judge(suspect) {
                Ok(mut difference) => {
                    if difference.cause == Cause::Uninitialised
                        && repeats.ignores_fill(runner, suspect, difference.side)?
                    {
                        difference = repeats
                            .judge_with(suspect, |seen| seen.is_unwritten == [false; 2])
                            .unwrap_or(difference);
                    }
                    // An earlier kernel made that input, though its array later agreed again.
                    let earlier = origins.iter().filter(|it| {
                        it.process == suspect.process && it.position < suspect.position
                    });
                    let mut earlier = earlier.filter(|_| matches!(difference.cause, Cause::Input));
                    let difference =
                        earlier.find_map(|it| repeats.judge(it).ok()).unwrap_or(difference);
                    return Ok(Located {
                        scan,
                        difference: Some(difference),
                        is_open: false,
                        has_left_out,
                    });
                }
                Err(Seen::PartialSums) if loosened.insert(suspect.key(), None).is_none() => {
                    notes.push(format!(
                        "{}, which holds partial sums that are cut differently",
                        scan::subject(suspect.pair)
                    ));
                }
                Err(_) => harmless
                    .entry(suspect.key())
                    .or_default()
                    .extend((!suspect.is_certain).then_some(suspect)),
            }
            cleared.insert(identity(suspect));
        }
        let goes_on = |key| {
            scan.has_more_suspects
                || scan
                    .suspects
                    .iter()
                    .any(|it| it.key() == key && !cleared.contains(&identity(it)))
        };
        for (&key, all) in
            harmless.iter().filter(|(key, all)| all.len() >= HABITUAL && goes_on(**key))
        {
            let (last, earlier) = (all[all.len() - 1], loosened.get(&key).copied());
            let float = agreeing_type(last)?.filter(|_| earlier.is_none());
            if earlier != Some(None) {
                let part = if float.is_some() { "the integers of " } else { "" };
                notes.push(format!(
                    "{part}{} after launch {}, as it always differs harmlessly",
                    scan::subject(last.pair),
                    last.pair[1].step.launch
                ));
            }
            has_left_out |= float.is_none();
            loosened.insert(key, float);
        }
    }
    unreachable!("the last round returns")
}

fn next_batch<'a, 'b>(scan: &'b Scan<'a>, cleared: &HashSet<Identity>) -> Vec<&'b Suspect<'a>> {
    let (mut cut_differently, mut chunks) = (HashSet::new(), 0);
    let is_left = |suspect: &&Suspect| {
        // The last launch has no later one in which to heal.
        let has_healed =
            suspect.has_healed || is_last(suspect) && cut_differently.contains(&suspect.key());
        cut_differently.extend(suspect.has_healed.then(|| suspect.key()));
        !has_healed && !cleared.contains(&identity(suspect))
    };
    let fits = |suspect: &&Suspect| {
        let has_room = chunks < MOST_CHUNKS;
        chunks +=
            suspect.chunks.len() + suspect.inputs.iter().map(|it| it.chunks.len()).sum::<usize>();
        has_room
    };
    scan.suspects.iter().filter(is_left).take(MOST_LOOKS).take_while(fits).collect()
}

fn is_last(suspect: &Suspect) -> bool {
    let own = suspect.pair[1];
    own.process
        .steps
        .iter()
        .rfind(|step| step.kernel == own.step.kernel)
        .is_some_and(|it| it.id == own.step.id)
}

/// The healed suspects that wrote this one's inputs, or their inputs, the earliest first.
fn origins<'a, 'b>(scan: &'b Scan<'a>, suspect: &'b Suspect<'a>) -> Vec<&'b Suspect<'a>> {
    const MOST: usize = 4;
    let origin = |later: &&'b Suspect<'a>| {
        let is_input = |it: &Suspect| {
            later
                .inputs
                .iter()
                .any(|input| input.pair[1].buffer().array == it.pair[1].buffer().array)
        };
        scan.suspects.iter().rfind(|it| {
            it.has_healed
                && it.process == later.process
                && it.position < later.position
                && is_input(it)
        })
    };
    let mut chain = Vec::from_iter(std::iter::successors(Some(suspect), origin).skip(1).take(MOST));
    chain.reverse();
    chain
}

fn plan<'a>(suspects: impl Iterator<Item = &'a &'a Suspect<'a>>, side: usize) -> Plan {
    let mut looks = Vec::<Look>::new();
    for suspect in suspects {
        let inputs = suspect.inputs.iter().map(|input| (input.pair, &input.chunks));
        for (pair, chunks) in inputs.chain([(suspect.pair, &suspect.chunks)]) {
            let (rank, step, buffer) =
                (pair[side].process.rank, pair[side].step.id, pair[side].place as u32);
            match looks.iter_mut().find(|it| (it.rank, it.step, it.buffer) == (rank, step, buffer))
            {
                Some(look) => look.chunks.extend(chunks),
                None => looks.push(Look { rank, step, buffer, chunks: chunks.clone() }),
            }
        }
    }
    Plan { looks, ..Plan::default() }
}

fn agreeing_type(suspect: &Suspect) -> Result<Option<Float>> {
    let digests =
        pairing::digests(suspect.pair, Moment::After)?.filter(|_| suspect.measure.float.is_none());
    let agrees = |&float: &Float| {
        let measure = suspect.measure.as_if(float);
        digests
            .as_ref()
            .is_some_and(|digests| measure.errors(digests).all(|error| error <= measure.limit))
    };
    // A `double` would pass over the lower of two `float`s.
    let has_doubles =
        suspect.pair[0].variable().layout.as_ref().is_none_or(|it| it.has(Float::Double));
    Ok([Float::Double, Float::Single].into_iter().skip((!has_doubles).into()).find(agrees))
}

/// The second run of each variant, and where it differs from the first.
struct Repeats<'a> {
    second: &'a [Recording; 2],
    against_itself: [Scan<'a>; 2],
}

impl<'a> Repeats<'a> {
    fn new(
        first: [&'a Recording; 2],
        second: &'a [Recording; 2],
        tolerance: Option<f64>,
    ) -> Result<Self> {
        let scan = |side: usize| {
            scan::scan(
                [first[side], &second[side]],
                &Partners::same_program(),
                tolerance,
                &Loosened::new(),
            )
        };
        Ok(Self { second, against_itself: [scan(0)?, scan(1)?] })
    }

    fn look(
        &self,
        process: usize,
        pair: [Use; 2],
        moment: Moment,
        chunks: &[u32],
        measure: Measure,
    ) -> Seen {
        match [0, 1].map(|side| self.second[side].processes.get(process)?.counterpart(pair[side])) {
            [Some(first), Some(second)] => elements::look([first, second], moment, chunks, measure),
            _ => Seen::Nothing,
        }
    }

    /// Whether `side` gives the same wrong result with other bytes in its unwritten memory.
    fn ignores_fill(&self, runner: &mut Runner, suspect: &Suspect, side: usize) -> Result<bool> {
        let Suspect { process, pair, chunks, measure, .. } = suspect;
        let wrong = match self.look(*process, *pair, Moment::After, chunks, *measure) {
            Seen::Wrong(wrong) if !wrong.is_unwritten[side] => wrong,
            _ => return Ok(false),
        };
        let plan = Plan { fill: Some(UNWRITTEN + 1), ..plan([suspect].iter(), side) };
        let fills = (&UNWRITTEN, &plan.fill());
        let third = runner.run(side, plan, " again, with other bytes in new memory")?.recording;
        let results = [&self.second[side], &third].map(|recording| {
            recording
                .processes
                .get(*process)?
                .counterpart(pair[side])?
                .bytes(Moment::After, wrong.chunk)
        });
        let [Some(usual), Some(other)] = results else { return Ok(false) };
        Ok(usual.iter().zip(other).all(|bytes| bytes.0 == bytes.1 || bytes == fills))
    }

    /// The difference, or else what was seen in its place.
    fn judge(&self, suspect: &Suspect) -> Result<Difference, Seen> {
        self.judge_with(suspect, |_| true)
    }

    fn judge_with(
        &self,
        suspect: &Suspect,
        may_matter: fn(&Wrong) -> bool,
    ) -> Result<Difference, Seen> {
        let seen = self.look(
            suspect.process,
            suspect.pair,
            Moment::After,
            &suspect.chunks,
            suspect.measure,
        );
        let wrong = if let Seen::Wrong(wrong) = seen { Some(wrong) } else { None };
        let differs_from_itself = |side: usize| {
            let is_there = |own: &&Suspect| {
                let chunks = wrong
                    .as_ref()
                    .map_or(&suspect.chunks[..], |wrong| std::slice::from_ref(&wrong.chunk));
                (own.process, own.pair[0].step.id, own.pair[0].place)
                    == (suspect.process, suspect.pair[side].step.id, suspect.pair[side].place)
                    && chunks.iter().any(|chunk| own.chunks.contains(chunk))
            };
            let own = self.against_itself[side]
                .suspects
                .iter()
                .filter(|it| suspect.is_slight() || !it.is_slight())
                .find(is_there)?;
            // Pointers and what nobody wrote differ from run to run too.
            (own.is_certain || !matches!(seen, Seen::Harmless | Seen::PartialSums))
                .then_some((side, own))
        };
        let inputs = Vec::from_iter(suspect.inputs.iter().filter_map(|input| {
            match self.look(
                suspect.process,
                input.pair,
                Moment::Before,
                &input.chunks,
                input.measure,
            ) {
                Seen::Wrong(wrong) if may_matter(&wrong) => Some((input, wrong)),
                _ => None,
            }
        }));
        let unsteady = differs_from_itself(1).or_else(|| differs_from_itself(0));
        match (seen, unsteady) {
            (Seen::Equal | Seen::Harmless | Seen::PartialSums, None) => Err(seen),
            _ if suspect.is_slight() && wrong.is_none() => Err(seen),
            _ => Ok(cause::explain(suspect, wrong, &inputs, unsteady)),
        }
    }
}
