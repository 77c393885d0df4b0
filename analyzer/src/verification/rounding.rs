//! How far apart two right results may be.

use gpucollect_digest::chunk::{CHUNK_BYTES, Digest, Float};
use gpucollect_digest::log::Moment;

use super::layout::Number;
use super::recording::Use;

/// One kernel may magnify the error of its input so many times.
const GROWTH: f64 = 100.0;
/// An output of at most so many elements, beside an input far larger, is taken for a reduction's.
const MOST_REDUCED: u64 = 64;

/// The relative error that is rounding whatever came before.
pub fn usual(float: Float) -> f64 {
    match float {
        Float::Double => 1e-9,
        Float::Single => 2e-5,
    }
}

/// Beyond it, a wrong element could hide in the rounding.
fn greatest(float: Float) -> f64 {
    match float {
        Float::Double => 1e-4,
        Float::Single => 2e-3,
    }
}

fn epsilon(float: Float) -> f64 {
    match float {
        Float::Double => f64::EPSILON,
        Float::Single => f32::EPSILON.into(),
    }
}

/// The type that two partners have, if they hold nothing but floating-point numbers.
pub fn float_of(pair: [Use; 2]) -> Option<Float> {
    let [first, second] = pair;
    // What a wrong port has left in it must not outvote the reference.
    let voter = if first.census() == <_>::default() { second } else { first };
    let declared = first.declared_float().or(second.declared_float());
    declared.unwrap_or_else(|| voter.census().float(first.buffer().bytes))
}

fn elements(used: Use, float: Float) -> u64 {
    used.buffer().bytes / Number::Float(float).bytes() as u64
}

/// How one buffer is compared at one launch.
#[derive(Debug, Clone, Copy, Default)]
pub struct Measure {
    /// Without it, any change is an infinite error.
    pub float: Option<Float>,
    pub limit: f64,
    /// A smaller error that is new is looked at too: it may be a small element that is wholly wrong.
    pub notable: f64,
    /// The error of a smaller element is measured against this.
    pub floor: f64,
    pub is_reduction: bool,
    bytes: usize,
}

/// What the launches so far allow.
#[derive(Default)]
pub struct Allowance {
    tolerance: Option<f64>,
    /// The greatest errors that were rounding: of arrays, and of reductions.
    worst: [f64; 2],
}

impl Allowance {
    pub fn new(tolerance: Option<f64>) -> Self {
        Self { tolerance, ..Self::default() }
    }

    pub fn note(&mut self, measure: Measure, error: f64) {
        let worst = &mut self.worst[usize::from(measure.is_reduction)];
        *worst = worst.max(error);
    }

    /// The error that rounding may have grown to by now.
    fn grown(&self) -> f64 {
        // A sum is often only printed, and is no more than a factor of what uses it.
        (GROWTH * self.worst[0]).max(4.0 * self.worst[1])
    }

    /// Whether an error past the limit is only the next step of one that has grown up to it.
    pub fn is_drift(&self, measure: Measure, error: f64) -> bool {
        let is_at_most = measure.float.is_some_and(|float| measure.limit >= greatest(float));
        self.tolerance.is_none()
            && is_at_most
            && error > measure.limit
            && error <= 10.0 * self.worst[0]
    }

    /// `floor` is that of the array so far, as noise stays in it.
    pub fn measure(&self, pair: [Use; 2], floor: f64) -> Measure {
        let (own, bytes) = (pair[0], pair[0].buffer().bytes as usize);
        let Some(float) = float_of(pair) else { return Measure { bytes, ..Measure::default() } };
        let inputs = own
            .process
            .uses(own.step)
            .filter(|it| it.place != own.place && float_of([*it; 2]) == Some(float));
        let (length, longest) =
            (elements(own, float), inputs.clone().map(|it| elements(it, float)).max().unwrap_or(0));
        let is_reduction = length <= MOST_REDUCED && longest >= 16 * length
            || own.step.kernel.is_none() && length == 1;
        // Differences of large numbers leave only their rounding. One input may hold a sentinel.
        let mut sizes = Vec::from_iter(
            inputs.filter(|it| elements(*it, float) >= length.max(2)).filter_map(|it| {
                let in_chunk =
                    elements(it, float).min((CHUNK_BYTES / Number::Float(float).bytes()) as u64);
                Some(it.snapshot(Moment::Before)?.norms[float as usize] / (in_chunk as f64).sqrt())
                    .filter(|&size| size > 0.0)
            }),
        );
        sizes.sort_by(f64::total_cmp);
        let rounding =
            epsilon(float) * sizes.get(sizes.len().saturating_sub(1) / 2).unwrap_or(&0.0);
        // Of a copy we do not know how many terms its sum had.
        let terms = if own.step.kernel.is_none() { 1e6 } else { longest as f64 };
        let (noise, by_order) = match is_reduction {
            false => (8.0 * rounding, 0.0),
            // Each addition rounds a partial sum, which may be far above the total.
            true => (
                rounding * terms * (terms.sqrt() / 8.0).max(1.0),
                (terms * epsilon(float) / 4.0).min(0.02),
            ),
        };
        let limit = self.grown().clamp(usual(float), greatest(float)).max(by_order);
        let floor = floor.max(noise / usual(float).max(by_order));
        let notable =
            if is_reduction { limit } else { self.grown().max(1e4 * epsilon(float)).min(limit) };
        let [limit, notable] = [limit, notable].map(|it| self.tolerance.unwrap_or(it));
        Measure { float: Some(float), limit, notable, floor, is_reduction, bytes }
    }
}

impl Measure {
    /// What the error of a chunk is relative to, unless its own norm is greater.
    pub fn least_norm(self, chunk: usize) -> f64 {
        let bytes = CHUNK_BYTES.min(self.bytes - chunk * CHUNK_BYTES);
        self.floor
            * self.float.map_or(0.0, |float| (bytes / Number::Float(float).bytes()) as f64).sqrt()
    }

    pub fn error(self, chunk: usize, digests: [&Digest; 2]) -> f64 {
        self.change_of_error(chunk, digests, [&Digest::default(); 2])
    }

    /// The part of a pair's difference that an `earlier` pair did not have.
    pub fn change_of_error(self, chunk: usize, [a, b]: [&Digest; 2], earlier: [&Digest; 2]) -> f64 {
        if a.hash.wrapping_sub(b.hash) == earlier[0].hash.wrapping_sub(earlier[1].hash) {
            return 0.0;
        }
        let Some(float) = self.float else { return f64::INFINITY };
        let [a, b, c, d] = [a, b, earlier[0], earlier[1]].map(|digest| digest.sketch(float));
        if ((a.not_finite - b.not_finite) - (c.not_finite - d.not_finite)).abs() > 1e-3 {
            return f64::INFINITY;
        }
        let norm = a.norm.max(b.norm).max(self.least_norm(chunk)).max(f64::MIN_POSITIVE);
        ((a.sum - b.sum) - (c.sum - d.sum)).abs() / norm
    }

    /// As if the bytes were numbers of this type.
    pub fn as_if(self, float: Float) -> Self {
        let limit = self.limit.max(usual(float));
        Self { float: Some(float), limit, notable: limit, ..self }
    }

    pub fn errors(self, [first, second]: &[Vec<Digest>; 2]) -> impl Iterator<Item = f64> {
        first
            .iter()
            .zip(second)
            .enumerate()
            .map(move |(chunk, pair)| self.error(chunk, pair.into()))
    }
}
