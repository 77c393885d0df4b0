//! Tells floating-point arrays from others by a sample, where no debug information does.

use serde::{Deserialize, Serialize};

use crate::chunk::{Float, UNWRITTEN};

/// Counts of words of eight bytes that are not zero.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Census {
    words: u64,
    /// Small integers and addresses would be minute as numbers, and negative ones NaN.
    doubles: u64,
    /// Those with a number of moderate size in the lower half, which of a `double` is noise.
    singles: u64,
    /// Those with anything in the lower half.
    low_halves: u64,
}

impl Census {
    const MOST_WORDS: u64 = 256;
    const WORDS_PER_CHUNK: usize = 8;

    /// Samples a chunk, unless it has seen enough.
    pub fn add_chunk(&mut self, chunk: &[u8]) {
        if self.words >= Self::MOST_WORDS {
            return;
        }
        // A lone `float` counts as two.
        if let Ok(&half) = <&[u8; 4]>::try_from(chunk) {
            return self.add_chunk([half; 2].as_flattened());
        }
        let words = chunk.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word));
        let written = words.filter(|&word| word != 0 && word != u64::from_ne_bytes([UNWRITTEN; 8]));
        written.take(Self::WORDS_PER_CHUNK).for_each(|word| self.add_word(word));
    }

    fn add_word(&mut self, word: u64) {
        let is_single = |half: u32| (127 - 48..127 + 40).contains(&(half >> 23 & 0xff));
        let (low, high) = (word as u32, (word >> 32) as u32);
        self.words += 1;
        self.doubles += u64::from((1023 - 600..1023 + 400).contains(&(word >> 52 & 0x7ff)));
        self.singles += u64::from(is_single(low) && (high == 0 || is_single(high)));
        self.low_halves += u64::from(low != 0);
    }

    pub fn add(&mut self, other: Self) {
        self.words += other.words;
        self.doubles += other.doubles;
        self.singles += other.singles;
        self.low_halves += other.low_halves;
    }

    /// `None` for integers, structures and whatever else must be equal bit for bit.
    pub fn float(self, bytes: u64) -> Option<Float> {
        let is_most = |part: u64, whole: u64| part > 0 && part * 8 >= whole * 7;
        let is_double = bytes.is_multiple_of(8) && is_most(self.doubles, self.words);
        let is_single = bytes.is_multiple_of(4) && is_most(self.singles, self.low_halves);
        // A third of all doubles pass for two floats, so one of them proves nothing.
        match (is_double, is_single) {
            (true, true) if bytes == 8 => Some(Float::Double),
            (_, true) => Some(Float::Single),
            (true, false) => Some(Float::Double),
            (false, false) => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn guess<const N: usize>(element: impl Fn(u32) -> [u8; N]) -> Option<Float> {
        let (bytes, mut census) = (Vec::from_iter((0..4000).flat_map(element)), Census::default());
        bytes.chunks(800).for_each(|chunk| census.add_chunk(chunk));
        census.float(bytes.len() as u64)
    }

    #[test]
    fn numbers_are_told_from_integers_addresses_and_each_other() {
        let double = Some(Float::Double);
        assert_eq!(guess(|at| f64::from(at).sin().to_ne_bytes()), double);
        assert_eq!(guess(|at| f64::from(at).to_ne_bytes()), double);
        assert_eq!(guess(|_| 0.1f64.to_ne_bytes()), double);
        assert_eq!(guess(|at| (at as f32).sin().to_ne_bytes()), Some(Float::Single));
        assert_eq!(guess(|at| (at as f32).to_ne_bytes()), Some(Float::Single));
        assert_eq!(guess(|at| (at as i32 - 2000).to_ne_bytes()), None);
        assert_eq!(guess(|at| at.wrapping_mul(0x9e37_79b9).to_ne_bytes()), None);
        assert_eq!(guess(|at| (0x7f12_3456_0000 + u64::from(at) * 8).to_ne_bytes()), None);
    }
}
