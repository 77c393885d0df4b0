//! Which launches, buffers and copies of two variants should hold the same data.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use gpucollect_digest::chunk::Digest;
use gpucollect_digest::log::Moment;

use super::recording::{Process, Recording, Step, Use};
use super::rounding::Allowance;
use crate::analysis::matching::{self, MatchCandidate, Pins};
use crate::summary::{Request, Window};
use crate::trace::Kernel;

/// Two ports may fetch their arrays in another order.
const NEARBY_COPIES: usize = 8;

/// For each kernel of the port, its partner in the reference and whether that is doubtful.
pub struct Partners {
    kernels: HashMap<Kernel, (Kernel, bool)>,
    pub is_same_program: bool,
}

impl Partners {
    /// Each kernel is its own partner.
    pub fn same_program() -> Self {
        Self { kernels: HashMap::new(), is_same_program: true }
    }

    pub fn find(recordings: [&Recording; 2]) -> Result<Self> {
        let digested = recordings
            .map(|it| BTreeSet::from_iter(it.processes.iter().flat_map(|it| &it.kernels)));
        let mut kernels = HashMap::new();
        if digested.iter().all(|kernels| !kernels.is_empty()) {
            let [first, second] =
                recordings.map(|it| Request::sum_of(it.folder(), Window::default(), "a variant"));
            let runs = [first?, second?];
            let candidates = [0, 1].map(|side| {
                let all =
                    runs[side].kernels.iter().filter(|(kernel, _)| digested[side].contains(kernel));
                // Reading their data has changed their times.
                let untimed = |(kernel, stats)| MatchCandidate {
                    total_ns: None,
                    time_ns: None,
                    ..MatchCandidate::new(kernel, stats, 1)
                };
                Vec::from_iter(all.map(untimed))
            });
            for group in matching::match_variants(&candidates, &Pins::default()) {
                if let [(0, first), (1, second)] = group.members[..] {
                    let partner = (candidates[0][first].kernel.clone(), group.basis(None).doubtful);
                    kernels.insert(candidates[1][second].kernel.clone(), partner);
                }
            }
        }
        Ok(Self { kernels, is_same_program: false })
    }

    pub fn is_doubtful(&self, kernel: &Kernel) -> bool {
        self.kernels.get(kernel).is_some_and(|&(_, is_doubtful)| is_doubtful)
    }

    /// In the port's order.
    pub fn launches<'a>(&self, [reference, port]: [&'a Process; 2]) -> Vec<[&'a Step; 2]> {
        let [theirs, own] = [reference, port].map(|process| {
            let mut launches = vec![Vec::new(); process.kernels.len()];
            process
                .steps
                .iter()
                .for_each(|step| step.kernel.into_iter().for_each(|at| launches[at].push(step)));
            launches
        });
        let places: HashMap<_, _> = reference.kernels.iter().zip(0..).collect();
        let partners = Vec::from_iter(port.kernels.iter().map(|kernel| {
            let partner = self.kernels.get(kernel).map_or(kernel, |(partner, _)| partner);
            places.get(partner).map(|&place: &usize| &theirs[place])
        }));
        let is_even =
            |kernel: usize| partners[kernel].is_some_and(|it| it.len() == own[kernel].len());
        // A solver that needs more steps launches everything more often. If only some counts
        // differ, those kernels are cut differently, and their launches do not correspond.
        let has_other_length =
            self.is_same_program || !(0..own.len()).any(|it| own[it].len() > 2 && is_even(it));
        let pair = |step: &'a Step| {
            let kernel = step.kernel.filter(|&kernel| has_other_length || is_even(kernel))?;
            let pair = [*partners[kernel]?.get(step.launch as usize - 1)?, step];
            pair.iter().all(|step| step.ending.is_some()).then_some(pair)
        };
        port.steps.iter().filter_map(pair).collect()
    }
}

/// The greatest error of a chunk, if both have that moment.
pub fn error(pair: [Use; 2], moment: Moment, allowance: &Allowance) -> Result<Option<(f64, bool)>> {
    let [Some(first), Some(second)] = pair.map(|it| it.snapshot(moment)) else { return Ok(None) };
    if first.hash == second.hash {
        return Ok(Some((0.0, true)));
    }
    let measure = allowance.measure(pair, 0.0);
    let error = digests(pair, moment)?.map(|digests| measure.errors(&digests).fold(0.0, f64::max));
    Ok(error.map(|error| (error, error <= measure.limit)))
}

pub fn digests([first, second]: [Use; 2], moment: Moment) -> Result<Option<[Vec<Digest>; 2]>> {
    Ok(first.digests(moment)?.zip(second.digests(moment)?).map(Into::into))
}

fn agree(pair: [Use; 2], moment: Moment, allowance: &Allowance) -> Result<bool> {
    Ok(error(pair, moment, allowance)?.is_some_and(|(_, agrees)| agrees))
}

fn have_one_name(pair: [Use; 2]) -> bool {
    let last_part = |name: &String| name.rsplit(['.', '>', '%']).next().map(str::to_lowercase);
    matches!(pair.map(|it| it.buffer().name.as_ref().and_then(last_part)), [Some(a), Some(b)] if a == b)
}

/// Pairs the buffers of launches, and learns which arrays belong together.
#[derive(Default)]
pub struct Buffers {
    /// By the port's kernel, the places that last agreed.
    places: HashMap<Option<usize>, Vec<[usize; 2]>>,
    /// For each of the port's arrays, the one that it last agreed with.
    arrays: HashMap<u32, u32>,
}

impl Buffers {
    pub fn pair<'a>(
        &mut self,
        uses: [Vec<Use<'a>>; 2],
        is_same_program: bool,
        allowance: &Allowance,
    ) -> Result<Vec<[Use<'a>; 2]>> {
        let [theirs, own] = &uses;
        let fits = |[a, b]: &[Use; 2]| a.buffer().bytes == b.buffer().bytes;
        if is_same_program {
            let pairs = Vec::from_iter(theirs.iter().zip(own).map(|(&a, &b)| [a, b]).filter(fits));
            if pairs.len() == own.len().max(theirs.len()) {
                return Ok(pairs);
            }
        }
        let Some(kernel) = own.first().map(|it| it.step.kernel) else { return Ok(Vec::new()) };
        let last = self.places.get(&kernel).into_iter().flatten();
        let last = Vec::from_iter(
            last.filter_map(|&[a, b]| Some([*theirs.get(a)?, *own.get(b)?])).filter(fits),
        );
        let mut still_agree = last.len() == own.len().min(theirs.len());
        for &pair in &last {
            still_agree = still_agree && agree(pair, Moment::After, allowance)?;
        }
        let pairs = if still_agree { last } else { self.by_evidence(&uses, &last, allowance)? };
        self.places.insert(kernel, pairs.iter().map(|pair| pair.map(|it| it.place)).collect());
        Ok(pairs)
    }

    pub fn note_agreement(&mut self, [theirs, own]: [Use; 2]) {
        self.arrays.insert(own.buffer().array, theirs.buffer().array);
    }

    fn by_evidence<'a>(
        &self,
        uses: &[Vec<Use<'a>>; 2],
        last: &[[Use; 2]],
        allowance: &Allowance,
    ) -> Result<Vec<[Use<'a>; 2]>> {
        let of_size =
            |side: usize, bytes| uses[side].iter().filter(move |it| it.buffer().bytes == bytes);
        let mut scored = Vec::new();
        for &own in &uses[1] {
            let bytes = own.buffer().bytes;
            for pair in of_size(0, bytes).map(|&theirs| [theirs, own]) {
                let [before, after] =
                    [Moment::Before, Moment::After].map(|it| agree(pair, it, allowance));
                let (before, after, is_named) = (before?, after?, have_one_name(pair));
                let is_known =
                    self.arrays.get(&own.buffer().array) == Some(&pair[0].buffer().array);
                let is_alike =
                    pair[0].is_written().zip(own.is_written()).is_none_or(|(a, b)| a == b);
                let was_paired =
                    last.iter().any(|it| it.map(|it| it.place) == pair.map(|it| it.place));
                let is_one_to_one = of_size(0, bytes).count() == of_size(1, bytes).count();
                let types = pair.map(Use::declared_float);
                let is_possible = types[0].zip(types[1]).is_none_or(|(a, b)| a == b);
                let is_likely = is_named
                    || is_known && (before || was_paired)
                    || is_one_to_one && (before || is_alike);
                if after || is_possible && is_likely {
                    let clues = [
                        (after, 6),
                        (before, 3),
                        (is_named, 2),
                        (is_known, 2),
                        (is_alike, 3),
                        (was_paired, 1),
                    ];
                    scored.push((
                        clues.iter().filter(|clue| clue.0).map(|clue| clue.1).sum::<u32>(),
                        pair,
                    ));
                }
            }
        }
        scored.sort_by_key(|&(score, _)| std::cmp::Reverse(score));
        let mut pairs = Vec::<[Use; 2]>::new();
        for (_, pair) in scored {
            if pairs.iter().all(|taken| (0..2).all(|side| taken[side].place != pair[side].place)) {
                pairs.push(pair);
            }
        }
        pairs.sort_by_key(|pair| pair[1].place);
        Ok(pairs)
    }
}

/// Gives each copy of the variant that has fewer of its size the likeliest one of the other's.
pub fn copies<'a>(processes: [&'a Process; 2], allowance: &Allowance) -> Result<Vec<[Use<'a>; 2]>> {
    let mut by_size = HashMap::<u64, [Vec<Use>; 2]>::new();
    for (side, process) in processes.into_iter().enumerate() {
        let copies = process
            .steps
            .iter()
            .filter(|step| step.kernel.is_none())
            .flat_map(|it| process.uses(it));
        for copy in copies.filter(|copy| copy.snapshot(Moment::After).is_some()) {
            by_size.entry(copy.buffer().bytes).or_default()[side].push(copy);
        }
    }
    let mut pairs = Vec::new();
    for (bytes, sides) in by_size {
        let fewer = usize::from(sides[1].len() <= sides[0].len());
        let (own, other) = (&sides[fewer], &sides[1 - fewer]);
        let mut found = Vec::new();
        let (mut is_taken, mut anchor) = (vec![false; other.len()], 0usize);
        for &copy in own {
            let paired = |at: usize| if fewer == 1 { [other[at], copy] } else { [copy, other[at]] };
            let end = other.len().min(anchor + NEARBY_COPIES + other.len() - own.len());
            let mut best = None::<((bool, bool, f64), usize)>;
            for at in (anchor.saturating_sub(NEARBY_COPIES)..end).filter(|&at| !is_taken[at]) {
                let (error, agrees) =
                    error(paired(at), Moment::After, allowance)?.unwrap_or((f64::INFINITY, false));
                let rank = (!agrees, !have_one_name(paired(at)), error);
                best = Some(best.filter(|best| best.0 <= rank).unwrap_or((rank, at)));
                if agrees {
                    break;
                }
            }
            if let Some(((differs, ..), at)) = best {
                found.push((paired(at), differs));
                (is_taken[at], anchor) = (true, if differs { anchor + 1 } else { at + 1 });
            }
        }
        // Single numbers that one variant fetches more often may be anything.
        let is_telling = bytes > 8 || own.len() == other.len();
        pairs.extend(
            found.into_iter().filter(|&(_, differs)| is_telling || !differs).map(|(pair, _)| pair),
        );
    }
    pairs.sort_by_key(|pair| pair[1].step.launch);
    Ok(pairs)
}
