//! The close look: two chunks, number by number.

use gpucollect_digest::chunk::{CHUNK_BYTES, Float, UNWRITTEN};
use gpucollect_digest::log::Moment;

use super::layout::{Layout, Number};
use super::recording::Use;
use super::rounding::{self, Measure};

/// Where a difference is, counted from 0 at the start of what is mapped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Element(u64),
    /// Where the size of an element is unknown.
    Byte(u64),
}

/// The first wrong number of a buffer.
#[derive(Debug, Clone, Copy)]
pub struct Wrong {
    pub place: Place,
    pub chunk: u32,
    /// `None` for a NaN.
    pub error: Option<f64>,
    /// For each side: it is still as we filled it.
    pub is_unwritten: [bool; 2],
    /// For each side: the host's copy has the other side's value.
    pub is_right_on_host: [bool; 2],
    /// For each side: the launch changed it.
    pub is_changed: [bool; 2],
}

#[derive(Debug, Clone, Copy)]
pub enum Seen {
    /// The run did not get there.
    Nothing,
    Equal,
    /// Rounding, pointers, padding, or what the launch left alone.
    Harmless,
    /// Different parts of one total.
    PartialSums,
    Wrong(Wrong),
}

/// After a launch only what it wrote counts, and before it everything.
pub fn look(pair: [Use; 2], moment: Moment, chunks: &[u32], measure: Measure) -> Seen {
    let declared = pair.iter().find_map(|it| it.variable().layout.clone());
    let guessed = rounding::float_of(pair).map(|float| Layout::plain(Number::Float(float)));
    let layout = declared.or(guessed);
    let mut seen = Seen::Nothing;
    for &chunk in chunks {
        let [Some(first), Some(second)] = pair.map(|it| it.bytes(moment, chunk)) else { continue };
        if first == second {
            seen = if matches!(seen, Seen::Nothing) { Seen::Equal } else { seen };
            continue;
        }
        let chunks = Chunks { pair, moment, chunk, bytes: [first, second], measure };
        match chunks.first_wrong(layout.as_ref()) {
            Some(_) if chunks.are_partial_sums() => return Seen::PartialSums,
            Some(wrong) => return Seen::Wrong(wrong),
            None => seen = Seen::Harmless,
        }
    }
    seen
}

struct Chunks<'a> {
    pair: [Use<'a>; 2],
    moment: Moment,
    chunk: u32,
    bytes: [&'a [u8]; 2],
    measure: Measure,
}

impl Chunks<'_> {
    fn first_wrong(&self, layout: Option<&Layout>) -> Option<Wrong> {
        let (start, length) = (self.chunk as usize * CHUNK_BYTES, self.bytes[0].len());
        let unknown = Layout::plain(Number::Integer(if length % 4 == 0 { 4 } else { 1 }));
        let numbers = Vec::from_iter(layout.unwrap_or(&unknown).numbers(start, length));
        // A number is measured against those of its kind around it, as in a digest.
        let typical = [Float::Double, Float::Single].map(|float| {
            let of_kind = numbers.iter().filter(|it| it.1 == Number::Float(float));
            let values = Vec::from_iter(
                of_kind.map(|&it| self.values(it)[0].abs()).filter(|it| it.is_finite()),
            );
            values.iter().sum::<f64>() / values.len().max(1) as f64
        });
        let (at, number, error) = numbers.iter().find_map(|&(at, number)| {
            let ([first, second], [a, b]) = (self.slices((at, number)), self.values((at, number)));
            (first != second && self.counts((at, number))).then_some(())?;
            let error = (a - b).abs() / a.abs().max(b.abs());
            let is_harmless = match number {
                Number::Float(_) if a == b || a.is_nan() && b.is_nan() => true,
                Number::Float(float) => {
                    let Measure { limit, notable, floor, .. } =
                        self.measure.float.map_or(self.measure.as_if(float), |_| self.measure);
                    let allowed =
                        (limit * a.abs().max(floor)).max(notable * typical[float as usize]);
                    (a - b).abs() <= allowed && a.is_finite()
                }
                Number::Integer(_) => {
                    layout.is_none()
                        && self.pair[0].declared_float().is_none()
                        && self.may_be_harmless(at)
                }
            };
            (!is_harmless).then_some((at, number, error))
        })?;
        let (field, offset) = ((at, number), (start + at) as u64);
        let on_host = |side: usize| {
            Some(number.value(
                self.pair[side].bytes(Moment::OnHost, self.chunk)?.get(at..at + number.bytes())?,
            ))
        };
        let values = self.values(field);
        Some(Wrong {
            place: layout
                .map_or(Place::Byte(offset), |layout| Place::Element(offset / layout.bytes as u64)),
            chunk: self.chunk,
            error: Some(error).filter(|error| error.is_finite()),
            is_unwritten: self.slices(field).map(is_unwritten),
            is_right_on_host: [0, 1].map(|side| {
                on_host(side).is_some_and(|host| {
                    (host - values[1 - side]).abs() < 1e-3 * (values[0] - values[1]).abs()
                })
            }),
            is_changed: [0, 1].map(|side| self.is_changed(side, field) != Some(false)),
        })
    }

    fn slices(&self, (at, number): (usize, Number)) -> [&[u8]; 2] {
        self.bytes.map(|bytes| &bytes[at..at + number.bytes()])
    }

    fn values(&self, field: (usize, Number)) -> [f64; 2] {
        self.slices(field).map(|bytes| field.1.value(bytes))
    }

    fn is_changed(&self, side: usize, field @ (at, number): (usize, Number)) -> Option<bool> {
        let before = self.pair[side].bytes(Moment::Before, self.chunk)?;
        Some(before[at..at + number.bytes()] != *self.slices(field)[side])
    }

    fn counts(&self, field: (usize, Number)) -> bool {
        let is_late = self.pair[0].step.ending.is_some_and(|ending| ending.is_late);
        match [0, 1].map(|side| self.is_changed(side, field)) {
            _ if self.moment == Moment::Before => true,
            [_, port] if is_late => port == Some(true),
            // In a copy, memory that nobody wrote is zero or as we filled it.
            [None, None] => !self
                .slices(field)
                .iter()
                .all(|it| is_unwritten(it) || it.iter().all(|&byte| byte == 0)),
            changes => changes.contains(&Some(true)),
        }
    }

    /// For bytes of no known type: whether they look like two addresses, or like rounding.
    fn may_be_harmless(&self, at: usize) -> bool {
        let is_rounding = |float, at: usize, sizes: std::ops::Range<f64>| {
            let number = Number::Float(float);
            (at + number.bytes() <= self.bytes[0].len())
                .then(|| self.values((at, number)))
                .is_some_and(|[a, b]| {
                    sizes.contains(&a.abs()) && (a - b).abs() <= rounding::usual(float) * a.abs()
                })
        };
        let (word, number) = (at / 8 * 8, Number::Integer(8));
        let is_address = |value: &f64| (2f64.powi(46)..2f64.powi(48)).contains(value);
        word + 8 <= self.bytes[0].len() && self.values((word, number)).iter().all(is_address)
            || is_rounding(Float::Double, word, 1e-30..1e30)
            || at.is_multiple_of(4) && is_rounding(Float::Single, at, 1e-9..1e6)
    }

    /// A reduction that leaves a sum for each group may share the terms out in any way.
    fn are_partial_sums(&self) -> bool {
        let own = self.pair[0];
        let Some(float) = self.measure.float.filter(|_| self.moment == Moment::After) else {
            return false;
        };
        let steps = own
            .process
            .steps
            .iter()
            .filter(|step| own.step.kernel.is_none() || step.id == own.step.id);
        let is_small = steps
            .flat_map(|it| own.process.uses(it))
            .any(|it| it.buffer().bytes >= 2 * own.buffer().bytes);
        let layout = Layout::plain(Number::Float(float));
        let [first, second] = [0, 1].map(|side| {
            let mut values = Vec::from_iter(
                layout.numbers(0, self.bytes[0].len()).map(|it| self.values(it)[side]),
            );
            values.sort_by(f64::total_cmp);
            values
        });
        let [total, other] = [&first, &second].map(|values| values.iter().sum::<f64>());
        let allowed = 4.0 * self.measure.limit * total.abs();
        // The same numbers in other places are a mistake in an index.
        let is_reordered = first.iter().zip(&second).all(|(a, b)| (a - b).abs() <= allowed);
        own.buffer().bytes <= CHUNK_BYTES as u64
            && is_small
            && (total - other).abs() < allowed
            && !is_reordered
    }
}

fn is_unwritten(bytes: &[u8]) -> bool {
    bytes.len() > 1 && bytes.iter().all(|&byte| byte == UNWRITTEN)
}
