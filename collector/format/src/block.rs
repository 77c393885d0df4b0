//! The file header, and the checksummed blocks that follow it. Numbers are little-endian.

use crate::definition::{Definition, Exit, Kept, Status};
use crate::event::records;
use crate::shape::Repeat;

pub const MAGIC: &[u8; 8] = b"GPUTRACE";
/// Rises only when an older reader would misread the file.
pub const VERSION: u32 = 3;
pub const FILE_HEADER_BYTES: usize = 20;

pub(crate) const MARKER: &[u8; 4] = b"\xf5GB\xc1";
pub(crate) const HEADER_BYTES: usize = 40;
pub(crate) const MAX_BLOCK_BYTES: usize = 4 << 20;
pub(crate) const DEFINITIONS: u16 = 1;
pub(crate) const EVENTS: u16 = 2;
pub(crate) const PLAIN: u16 = 0;
pub(crate) const LZ4: u16 = 1;

const DEFINITION_BLOCK_BYTES: usize = 16 << 10;
/// Every status takes the same room, so a full disk cannot refuse the last one.
const STATUS_BYTES: usize = 32;
const EXIT_BYTES: usize = 7;
const KEPT_BYTES: usize = 48;
const RECORD_HEADER_BYTES: usize = 5;
/// What `status` and `kept` add to a file.
pub const TRAILER_BYTES: usize = 2 * HEADER_BYTES + STATUS_BYTES + KEPT_BYTES;
/// The size of one segment of a flight recording.
pub const SEGMENT_BYTES: u64 = 128 << 10;
pub const LEAST_PADDING_BYTES: usize = HEADER_BYTES + RECORD_HEADER_BYTES;

/// `trace_id` ties the file to its ring.
pub fn file_header(trace_id: u64) -> Vec<u8> {
    [MAGIC.as_slice(), &VERSION.to_le_bytes(), &trace_id.to_le_bytes()].concat()
}

/// Which part of which ring chunk a block of events holds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Piece {
    /// Counts up from 1 within a process.
    pub chunk: u64,
    pub offset: u32,
    /// The start of the event before this piece, or 0.
    pub previous_ns: u64,
}

impl Piece {
    /// The piece that follows this one's `events`.
    pub fn after(self, events: &[u8]) -> Self {
        let last = records(events, self.previous_ns).last();
        Self {
            offset: self.offset + events.len() as u32,
            previous_ns: last.map_or(self.previous_ns, |record| record.start_ns),
            ..self
        }
    }
}

/// Blocks on their way to a file.
#[derive(Default)]
pub struct Blocks {
    pub bytes: Vec<u8>,
    compressed: Vec<u8>,
}

impl Blocks {
    pub fn events(&mut self, piece: Piece, events: &[u8]) {
        // Repeats are little but times. Compressing them would save a quarter, and cost as much as
        // recording them did.
        const SAMPLE: usize = 32;
        let repeats = records(events, 0).take(SAMPLE).filter(|record| record.tag == Repeat::TAG);
        if repeats.count() > SAMPLE * 3 / 4 {
            append(&mut self.bytes, [EVENTS, PLAIN], piece, events.len(), events);
        } else {
            self.compress(EVENTS, piece, events);
        }
    }

    pub fn definitions<'a>(&mut self, definitions: impl IntoIterator<Item = &'a Definition>) {
        let mut records = Vec::new();
        let mut definitions = definitions.into_iter().peekable();
        while let Some(definition) = definitions.next() {
            definition.encode(&mut records);
            if records.len() >= DEFINITION_BLOCK_BYTES || definitions.peek().is_none() {
                self.compress(DEFINITIONS, Piece::default(), &records);
                records.clear();
            }
        }
    }

    pub fn status(&mut self, status: Status) {
        self.record_of_size(Some(Definition::Status(status)), STATUS_BYTES);
    }

    /// The last status. The exit shares its room, so that no full disk or cap can refuse it.
    pub fn closing_status(&mut self, status: Status, exit: Exit) {
        let mut records = padded(Some(Definition::Status(status)), STATUS_BYTES - EXIT_BYTES);
        records.extend(padded(Some(Definition::Exit(exit)), EXIT_BYTES));
        append(&mut self.bytes, [DEFINITIONS, PLAIN], Piece::default(), STATUS_BYTES, &records);
    }

    pub fn kept(&mut self, kept: Kept) {
        self.record_of_size(Some(Definition::Kept(kept)), KEPT_BYTES);
    }

    /// A block of this many bytes that says nothing, at least `LEAST_PADDING_BYTES`.
    pub fn padding(&mut self, bytes: usize) {
        self.record_of_size(None, bytes - HEADER_BYTES);
    }

    fn record_of_size(&mut self, definition: Option<Definition>, bytes: usize) {
        let record = padded(definition, bytes);
        append(&mut self.bytes, [DEFINITIONS, PLAIN], Piece::default(), bytes, &record);
    }

    fn compress(&mut self, kind: u16, piece: Piece, records: &[u8]) {
        let room = lz4_flex::block::get_maximum_output_size(records.len());
        self.compressed.resize(room.max(self.compressed.len()), 0);
        let (codec, stored) = match lz4_flex::compress_into(records, &mut self.compressed) {
            Ok(length) if length < records.len() => (LZ4, &self.compressed[..length]),
            _ => (PLAIN, records),
        };
        append(&mut self.bytes, [kind, codec], piece, records.len(), stored);
    }
}

fn padded(definition: Option<Definition>, bytes: usize) -> Vec<u8> {
    let mut record = Vec::new();
    definition.inspect(|definition| definition.encode(&mut record));
    record.resize(bytes, 0);
    let length = (bytes - RECORD_HEADER_BYTES) as u32;
    record[1..RECORD_HEADER_BYTES].copy_from_slice(&length.to_le_bytes());
    record
}

fn append(file: &mut Vec<u8>, [kind, codec]: [u16; 2], piece: Piece, plain: usize, stored: &[u8]) {
    let start = file.len();
    file.extend(MARKER);
    file.extend([0; 4]);
    file.extend(kind.to_le_bytes());
    file.extend(codec.to_le_bytes());
    file.extend((stored.len() as u32).to_le_bytes());
    file.extend((plain as u32).to_le_bytes());
    file.extend(piece.offset.to_le_bytes());
    file.extend(piece.chunk.to_le_bytes());
    file.extend(piece.previous_ns.to_le_bytes());
    file.extend(stored);
    let checksum = crc32fast::hash(&file[start + 8..]);
    file[start + 4..start + 8].copy_from_slice(&checksum.to_le_bytes());
}

/// The little-endian number of `N` bytes at `offset`.
pub(crate) fn number<const N: usize>(bytes: &[u8], offset: usize) -> Option<u64> {
    let mut wide = [0; 8];
    wide[..N].copy_from_slice(bytes.get(offset..)?.first_chunk::<N>()?);
    Some(u64::from_le_bytes(wide))
}
