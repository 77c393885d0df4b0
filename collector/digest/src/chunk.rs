//! The digest of one chunk of memory, whose type is not known yet.
//!
//! Every part is a sum of the elements with random weights. So for floating-point numbers, the
//! difference of two sums estimates the Euclidean norm of the differences of the elements: rounding
//! stays small, and one wrong or misplaced element does not. And bytes that two runs leave alone
//! drop out of the difference between a digest before a kernel and one after it.

use serde::{Deserialize, Serialize};

use crate::float_mode::quietly;

/// One wrong `float` in so many is still far above their rounding.
pub const CHUNK_BYTES: usize = 32 << 10;
/// New device memory is filled with it, so that a run repeats. As any kind of number it is finite
/// and not zero, so a kernel that relies on what it finds there goes visibly wrong.
pub const UNWRITTEN: u8 = 0x3f;
/// The weights of a block stay in the first cache, and each block has a factor of its own.
const BLOCK_BYTES: usize = 2 << 10;
const BLOCKS: usize = CHUNK_BYTES / BLOCK_BYTES;

type Block = [u8; BLOCK_BYTES];

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Digest {
    pub hash: u64,
    /// As an array of `double`, and as one of `float`.
    pub sketches: [Sketch; 2],
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Sketch {
    pub sum: f64,
    /// At least the Euclidean norm, and close to it unless few elements are far above the others.
    pub norm: f64,
    /// The weights of the elements that are left out above: NaN, infinite or next to that.
    pub not_finite: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Float {
    Double,
    Single,
}

/// SplitMix64.
const fn random(index: usize) -> u64 {
    let mut bits = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

/// Of either sign, and never so small as to hide an element.
const fn weight(index: usize) -> f64 {
    let size = 0.6 + 0.8 * (random(index) >> 40) as f64 / (1 << 24) as f64;
    if random(index) & 1 == 0 { size } else { -size }
}

macro_rules! table {
    ($length:expr, |$index:ident| $value:expr) => {{
        let (mut table, mut $index) = ([0 as _; $length], 0);
        while $index < table.len() {
            table[$index] = $value;
            $index += 1;
        }
        table
    }};
}

static BLOCK_KEYS: [u64; BLOCKS] = table!(BLOCKS, |index| random(BLOCK_BYTES + index) | 1);
static BLOCK_WEIGHTS: [f64; BLOCKS] = table!(BLOCKS, |index| weight(BLOCK_BYTES + index));

/// With zeros after the end of the chunk, which add nothing.
#[inline(always)]
fn each_block(chunk: &[u8], mut visit: impl FnMut(usize, &Block)) {
    let (blocks, rest) = chunk.as_chunks();
    for (index, block) in blocks.iter().enumerate() {
        visit(index, block);
    }
    if !rest.is_empty() {
        let mut last = [0; BLOCK_BYTES];
        last[..rest.len()].copy_from_slice(rest);
        visit(blocks.len(), &last);
    }
}

#[inline(always)]
fn hash_of(chunk: &[u8]) -> u64 {
    static KEYS: [u64; BLOCK_BYTES / 8] =
        table!(BLOCK_BYTES / 8, |index| random(index) | 1 << 32 | 1);
    let mut hash = 0u64;
    each_block(
        chunk,
        #[inline(always)]
        |index, block| {
            let mut sum = 0u64;
            for (word, key) in block.as_chunks().0.iter().zip(&KEYS) {
                let (word, low) = (u64::from_ne_bytes(*word), u64::from(u32::MAX));
                sum = sum.wrapping_add((word & low) * (key & low));
                sum = sum.wrapping_add((word >> 32) * (key >> 32));
            }
            hash = hash.wrapping_add(sum.wrapping_mul(BLOCK_KEYS[index]));
        },
    );
    hash
}

/// The lanes are what lets the compiler use vectors, as it may not reorder a sum.
macro_rules! sketch {
    ($name:ident, $float:ty, $lanes:literal, $largest:literal) => {
        #[inline(always)]
        fn $name(chunk: &[u8]) -> Sketch {
            const BYTES: usize = size_of::<$float>();
            static WEIGHTS: [$float; BLOCK_BYTES / BYTES] =
                table!(BLOCK_BYTES / BYTES, |index| weight(index) as $float);
            let (mut sketch, mut total, mut most) = (Sketch::default(), 0.0, 0.0f64);
            each_block(
                chunk,
                #[inline(always)]
                |index, block| {
                    let [mut sums, mut odd, mut totals, mut largest] = [[0.0 as $float; $lanes]; 4];
                    let rows = block.as_chunks::<BYTES>().0.as_chunks::<$lanes>().0;
                    for (row, weights) in rows.iter().zip(WEIGHTS.as_chunks::<$lanes>().0) {
                        for lane in 0..$lanes {
                            let value = <$float>::from_ne_bytes(row[lane]);
                            let is_finite = value.abs() < $largest;
                            let value = if is_finite { value } else { 0.0 };
                            odd[lane] += if is_finite { 0.0 } else { weights[lane] };
                            sums[lane] += value * weights[lane];
                            let size = value.abs();
                            totals[lane] += size;
                            largest[lane] = if size > largest[lane] { size } else { largest[lane] };
                        }
                    }
                    let add = |a: $float, b: $float| a + b;
                    let larger = |a: $float, b: $float| if a > b { a } else { b };
                    sketch.sum += BLOCK_WEIGHTS[index] * f64::from(fold(sums, add));
                    sketch.not_finite += BLOCK_WEIGHTS[index] * f64::from(fold(odd, add));
                    total += f64::from(fold(totals, add));
                    most = most.max(fold(largest, larger).into());
                },
            );
            Sketch { norm: total.sqrt() * most.sqrt(), ..sketch }
        }
    };
}

/// Half onto half, as vectors can.
#[inline(always)]
fn fold<T: Copy, const LANES: usize>(mut lanes: [T; LANES], join: impl Fn(T, T) -> T) -> T {
    for half in (0..LANES.ilog2()).rev().map(|power| 1 << power) {
        for lane in 0..half {
            lanes[lane] = join(lanes[lane], lanes[lane + half]);
        }
    }
    lanes[0]
}

sketch!(sketch_doubles, f64, 8, 1e300);
sketch!(sketch_singles, f32, 16, 1e35);

#[inline(always)]
fn digest(chunk: &[u8], earlier: Option<&Digest>) -> Digest {
    let hash = hash_of(chunk);
    match earlier.filter(|earlier| earlier.hash == hash) {
        Some(earlier) => *earlier,
        None => Digest { hash, sketches: [sketch_doubles(chunk), sketch_singles(chunk)] },
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn digest_with_avx2(chunk: &[u8], earlier: Option<&Digest>) -> Digest {
    digest(chunk, earlier)
}

impl Digest {
    pub const BYTES: usize = 56;

    /// Of at most `CHUNK_BYTES`. It is quicker if they are still those of `earlier`.
    pub fn compute(chunk: &[u8], earlier: Option<&Self>) -> Self {
        quietly(|| {
            #[cfg(target_arch = "x86_64")]
            if is_x86_feature_detected!("avx2") {
                // SAFETY: the processor has it.
                return unsafe { digest_with_avx2(chunk, earlier) };
            }
            digest(chunk, earlier)
        })
    }

    /// For each `Float`. It compares bits, since arithmetic could raise the program's flags.
    pub fn greatest_norms(digests: &[Self]) -> [f64; 2] {
        [0, 1].map(|float| {
            f64::from_bits(
                digests.iter().map(|it| it.sketches[float].norm.to_bits()).max().unwrap_or(0),
            )
        })
    }

    pub fn sketch(&self, float: Float) -> Sketch {
        self.sketches[float as usize]
    }

    pub fn write(&self, bytes: &mut Vec<u8>) {
        bytes.extend(self.hash.to_le_bytes());
        for Sketch { sum, norm, not_finite } in self.sketches {
            bytes.extend([sum, norm, not_finite].map(f64::to_le_bytes).as_flattened());
        }
    }

    pub fn read(bytes: &[u8; Self::BYTES]) -> Self {
        let words = bytes.as_chunks().0;
        let sketches = [1, 4].map(|first| {
            let [sum, norm, not_finite] = [0, 1, 2].map(|at| f64::from_le_bytes(words[first + at]));
            Sketch { sum, norm, not_finite }
        });
        Self { hash: u64::from_le_bytes(words[0]), sketches }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const COUNT: usize = CHUNK_BYTES / 4 - 3;

    fn digest(value: impl Fn(usize) -> f32) -> Digest {
        Digest::compute(&Vec::from_iter((0..COUNT).flat_map(|at| value(at).to_ne_bytes())), None)
    }

    fn error(a: Digest, b: Digest) -> f64 {
        let [a, b] = [a, b].map(|it| it.sketch(Float::Single));
        (a.sum - b.sum).abs() / a.norm
    }

    #[test]
    fn rounding_everywhere_is_far_less_than_one_wrong_element_anywhere() {
        let value = |at: usize| 1.0 + (at as f32).sin() / 2.0;
        let right = digest(value);
        let rounded = digest(|at| f32::from_bits(value(at).to_bits() + 2));
        assert!(rounded.hash != right.hash && error(right, rounded) < 1e-6);
        for wrong in (0..COUNT).step_by(97).chain([COUNT - 1]) {
            let changed = digest(|at| value(at) + if at == wrong { 0.05 } else { 0.0 });
            assert!(error(right, changed) > 1e-4, "{wrong}");
        }
        assert!(error(right, digest(|at| value(at ^ 1))) > 1e-2);
    }

    #[test]
    fn a_nan_is_told_by_its_place_and_hides_nothing_beside_it() {
        let with_nan = |place, others| digest(|at| if at == place { f32::NAN } else { others });
        let places = |digest: Digest| digest.sketch(Float::Single).not_finite;
        assert_eq!(places(with_nan(5, 1.0)), places(with_nan(5, 2.0)));
        assert_ne!(places(with_nan(5, 1.0)), places(with_nan(6, 1.0)));
        assert!(error(with_nan(5, 1.0), with_nan(5, 2.0)) > 1e-2);
    }

    #[test]
    fn bytes_that_stay_as_they_were_drop_out_of_the_change_in_the_hash() {
        let change = |garbage: f32| {
            let with = |first| digest(|at| if at == 0 { first } else { garbage }).hash;
            with(2.0).wrapping_sub(with(1.0))
        };
        assert!(change(0.25) == change(f32::NAN) && change(0.25) != 0);
    }

    #[test]
    fn a_digest_survives_its_bytes() {
        let (digest, mut bytes) = (digest(|at| at as f32), Vec::new());
        digest.write(&mut bytes);
        assert_eq!(Digest::read(&bytes.try_into().unwrap()), digest);
    }
}
