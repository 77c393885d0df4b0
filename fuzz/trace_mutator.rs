//! Mutates a trace inside its blocks, where a plain fuzzer would only ever break the checksums.
//! What it makes is an ordinary trace file, so a case can be given to `gpucollect` as it is.

use gpucollect_format::block::{Blocks, FILE_HEADER_BYTES, Piece, file_header};
use gpucollect_format::reader::{Block, Reader};
use libfuzzer_sys::fuzzer_mutate;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

// Offsets in a block, from docs/formats/trace.md.
const CHECKSUM: usize = 4;
const KIND: usize = 8;
const STORED_BYTES: usize = 12;
const PAYLOAD: usize = 40;

/// An event's record, whose length is one byte, or a definition's, whose length is four.
#[derive(Clone)]
struct Record {
    is_event: bool,
    tag: u8,
    body: Vec<u8>,
}

pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut random = ChaCha8Rng::seed_from_u64(seed.into());
    let mut records = unpack(&data[..size]);
    if !records.is_empty() && random.random_ratio(7, 8) {
        change_one(&mut records, &mut random);
        let file = pack(&records);
        if file.len() <= max_size {
            data[..file.len()].copy_from_slice(&file);
            return file.len();
        }
    }
    // Damage to headers and to compressed bytes, behind a valid checksum or not.
    let size = fuzzer_mutate(data, size, max_size);
    if random.random_ratio(3, 4) {
        seal(data[..size].get_mut(FILE_HEADER_BYTES..).unwrap_or_default());
    }
    size
}

fn change_one(records: &mut Vec<Record>, random: &mut ChaCha8Rng) {
    let [at, other] = [(); 2].map(|()| random.random_range(0..records.len()));
    match random.random_range(0..12) {
        0 => drop(records.remove(at)),
        1 | 2 => records.insert(other, records[at].clone()),
        3 => records[at].tag = random.random_range(0..28),
        4..=6 => replace_number(&mut records[at], random),
        _ => {
            let body = &mut records[at].body;
            let size = body.len();
            body.resize(size + 32, 0);
            let size = fuzzer_mutate(body, size, size + 32);
            body.truncate(size);
        }
    }
}

/// Puts a number of any size in the place of another, and leaves the fields after it aligned.
fn replace_number(record: &mut Record, random: &mut ChaCha8Rng) {
    let shift = [0, 0, 1, 32, random.random_range(0..64)][random.random_range(0..5)];
    let mut number = if random.random_ratio(1, 8) { 0 } else { u64::MAX >> shift };
    let start = random.random_range(0..=record.body.len());
    let rest = &record.body[start..];
    let (old_length, new) = if record.is_event {
        let mut varint = Vec::new();
        while number >= 0x80 {
            varint.push(number as u8 | 0x80);
            number >>= 7;
        }
        varint.push(number as u8);
        (rest.iter().take_while(|&&byte| byte >= 0x80).count() + 1, varint)
    } else {
        let (mark, width) = if number > u32::MAX.into() { (253, 8) } else { (252, 4) };
        let old_width = rest.first().and_then(|mark| mark.checked_sub(251)).map_or(0, |n| 2 << n);
        (1 + old_width, [&[mark], &number.to_le_bytes()[..width]].concat())
    };
    record.body.splice(start..start + old_length.min(rest.len()), new);
}

fn unpack(file: &[u8]) -> Vec<Record> {
    let mut records = Vec::new();
    let Ok(mut reader) = Reader::open(file) else { return records };
    while let Ok(Some(block)) = reader.next_block(true) {
        let (is_event, mut bytes) = match block {
            Block::Definitions(bytes) => (false, bytes),
            Block::Events(_, bytes) => (true, bytes),
            Block::Skipped => continue,
        };
        records.extend(std::iter::from_fn(|| {
            let tag = *bytes.split_off_first()?;
            let length = little_endian(bytes.split_off(..if is_event { 1 } else { 4 })?);
            Some(Record { is_event, tag, body: bytes.split_off(..length)?.into() })
        }));
    }
    records
}

fn pack(records: &[Record]) -> Vec<u8> {
    let mut blocks = Blocks::default();
    for (chunk, alike) in (1..).zip(records.chunk_by(|a, b| a.is_event == b.is_event)) {
        let mut payload = Vec::new();
        for Record { is_event, tag, body } in alike {
            let (length, width) =
                if *is_event { (body.len().min(255), 1) } else { (body.len(), 4) };
            payload.extend([&[*tag], &length.to_le_bytes()[..width], &body[..length]].concat());
        }
        let start = blocks.bytes.len();
        blocks.events(Piece { chunk, ..Piece::default() }, &payload);
        blocks.bytes[start + KIND] = if alike[0].is_event { 2 } else { 1 };
    }
    seal(&mut blocks.bytes);
    [file_header(1), blocks.bytes].concat()
}

/// Corrects the checksums, for as long as the lengths lead from block to block.
fn seal(mut blocks: &mut [u8]) {
    while let Some(stored) = blocks.get(STORED_BYTES..STORED_BYTES + 4).map(little_endian)
        && let Some(block) = blocks.split_off_mut(..PAYLOAD + stored)
    {
        let checksum = crc32fast::hash(&block[KIND..]);
        block[CHECKSUM..KIND].copy_from_slice(&checksum.to_le_bytes());
    }
}

fn little_endian(bytes: &[u8]) -> usize {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte))
}
