//! Adds two mutations that a plain fuzzer seldom hits on, and that together make sums overflow:
//! an extreme number in the place of another, and a line written twice.

use libfuzzer_sys::fuzzer_mutate;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const EXTREMES: [&str; 12] = [
    "0",
    "1",
    "-1",
    "4294967295",
    "4294967296",
    "9223372036854775807",
    "18446744073709551615",
    // The most microseconds and seconds that fit.
    "18446744073709551",
    "18446744073",
    "1e99",
    "1e308",
    "1e-308",
];

pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut random = ChaCha8Rng::seed_from_u64(seed.into());
    let text = &data[..size];
    let (replaced, new) = match random.random_range(0..8) {
        0..3 => {
            let pieces = text.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
            let number = pieces.filter(|piece| piece[0].is_ascii_digit()).choose(&mut random);
            (number, EXTREMES.choose(&mut random).map(|extreme| extreme.as_bytes().to_vec()))
        }
        3 => {
            let line = text.split_inclusive(|&byte| byte == b'\n').choose(&mut random);
            (line, line.map(|line| line.repeat(2)))
        }
        _ => (None, None),
    };
    let changed = replaced.zip(new).and_then(|(old, new)| {
        let start = text.element_offset(&old[0])?;
        Some([&text[..start], &new, &text[start + old.len()..]].concat())
    });
    match changed.filter(|changed| changed.len() <= max_size) {
        Some(changed) => {
            data[..changed.len()].copy_from_slice(&changed);
            changed.len()
        }
        None => fuzzer_mutate(data, size, max_size),
    }
}
