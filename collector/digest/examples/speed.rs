//! Prints the bytes a second of digests and of `memcpy`, on an array that fits no cache.

use std::hint::black_box;
use std::time::Instant;

use gpucollect_digest::chunk::{CHUNK_BYTES, Digest};

const ELEMENTS: usize = 1 << 25;

fn main() {
    let data = Vec::from_iter((0..ELEMENTS).flat_map(|at| (at as f64).sin().to_ne_bytes()));
    let mut copy = data.clone();
    let digests = || data.chunks(CHUNK_BYTES).map(|chunk| Digest::compute(chunk, None));
    let earlier = Vec::from_iter(digests());
    let mut least_s = [f64::MAX; 3];
    for _ in 0..9 {
        let contenders: [&mut dyn FnMut(); 3] = [
            &mut || black_box(&mut copy).copy_from_slice(&data),
            &mut || digests().for_each(|digest| _ = black_box(digest)),
            &mut || {
                for (chunk, earlier) in data.chunks(CHUNK_BYTES).zip(&earlier) {
                    black_box(Digest::compute(chunk, Some(earlier)));
                }
            },
        ];
        for (contender, least_s) in contenders.into_iter().zip(&mut least_s) {
            let start = Instant::now();
            contender();
            *least_s = start.elapsed().as_secs_f64().min(*least_s);
        }
    }
    let [copied, changed, unchanged] = least_s.map(|seconds| data.len() as f64 / seconds);
    println!("{copied} {changed} {unchanged}");
}
