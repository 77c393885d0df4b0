//! Where the numbers are in an element of an array.

use gpucollect_digest::chunk::Float;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Layout {
    pub bytes: usize,
    /// By offset. Pointers and padding are not among them.
    pub fields: Vec<(usize, Number)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Number {
    Float(Float),
    /// Of so many bytes.
    Integer(usize),
}

impl Number {
    pub fn bytes(self) -> usize {
        match self {
            Self::Float(Float::Double) => 8,
            Self::Float(Float::Single) => 4,
            Self::Integer(bytes) => bytes,
        }
    }

    pub fn value(self, bytes: &[u8]) -> f64 {
        let mut word = [0; 8];
        word[..bytes.len()].copy_from_slice(bytes);
        let (bits, unused) = (u64::from_le_bytes(word), 64 - 8 * bytes.len());
        match self {
            Self::Float(Float::Double) => f64::from_bits(bits),
            Self::Float(Float::Single) => f32::from_bits(bits as u32).into(),
            Self::Integer(_) => ((bits << unused) as i64 >> unused) as f64,
        }
    }
}

impl Layout {
    pub fn plain(number: Number) -> Self {
        Self { bytes: number.bytes(), fields: vec![(0, number)] }
    }

    pub fn has(&self, float: Float) -> bool {
        self.fields.iter().any(|field| field.1 == Number::Float(float))
    }

    /// If it is made of nothing else.
    pub fn float(&self) -> Option<Float> {
        let &(_, number @ Number::Float(float)) = self.fields.first()? else { return None };
        let is_dense = self.fields.len() * number.bytes() == self.bytes;
        (is_dense && self.fields.iter().all(|field| field.1 == number)).then_some(float)
    }

    /// The numbers that lie wholly in so many bytes from `start`, with their offsets from there.
    pub fn numbers(&self, start: usize, bytes: usize) -> impl Iterator<Item = (usize, Number)> {
        let elements = (start / self.bytes * self.bytes..start + bytes).step_by(self.bytes);
        let all = elements.flat_map(|element| {
            self.fields.iter().map(move |&(at, number)| (element + at, number))
        });
        all.filter_map(move |(at, number)| Some((at.checked_sub(start)?, number)))
            .filter(move |(at, number)| at + number.bytes() <= bytes)
    }
}
