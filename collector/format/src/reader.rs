//! Streams the intact blocks of a trace, stepping over whatever is damaged.

use std::fmt;
use std::io::{self, Read};

use crate::block::*;

const READ_BYTES: usize = 64 << 10;

#[derive(Debug)]
pub enum OpenError {
    Empty,
    Foreign,
    CutInHeader,
    Version(u32),
    Io(io::Error),
}

impl fmt::Display for OpenError {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Empty => write!(to, "the file is empty"),
            Self::Foreign => write!(to, "not a gpucollect trace"),
            Self::CutInHeader => write!(to, "the trace is cut off inside its header"),
            Self::Version(version) if *version > VERSION => write!(
                to,
                "trace format version {version} is newer than the {VERSION} that this gpucollect reads; upgrade it"
            ),
            Self::Version(version) => write!(to, "damaged header: there is no version {version}"),
            Self::Io(error) => error.fmt(to),
        }
    }
}

impl std::error::Error for OpenError {}

pub enum Block<'a> {
    Definitions(&'a [u8]),
    Events(Piece, &'a [u8]),
    /// From a later release, or events that the caller did not ask for.
    Skipped,
}

pub struct Reader<R> {
    source: R,
    pub trace_id: u64,
    pub version: u32,
    /// Bytes before `intact_end` that belong to no intact block.
    pub damaged_bytes: u64,
    /// Where the last intact block ends.
    pub intact_end: u64,
    /// Blocks from a later release.
    pub unknown_blocks: u64,
    buffer: Vec<u8>,
    /// The offset of `buffer[0]` in the file.
    buffer_offset: u64,
    position: usize,
    plain: Vec<u8>,
}

struct Header {
    kind: u16,
    codec: u16,
    stored_bytes: usize,
    plain_bytes: usize,
    piece: Piece,
}

impl<R: Read> Reader<R> {
    pub fn open(source: R) -> Result<Self, OpenError> {
        let mut reader = Self {
            source,
            trace_id: 0,
            version: 0,
            damaged_bytes: 0,
            intact_end: FILE_HEADER_BYTES as u64,
            unknown_blocks: 0,
            buffer: Vec::new(),
            buffer_offset: 0,
            position: 0,
            plain: Vec::new(),
        };
        let head = reader.peek(FILE_HEADER_BYTES).map_err(OpenError::Io)?;
        if head.is_empty() {
            return Err(OpenError::Empty);
        }
        if !head.starts_with(MAGIC) {
            return Err(OpenError::Foreign);
        }
        let version = number::<4>(head, 8).ok_or(OpenError::CutInHeader)? as u32;
        if !(1..=VERSION).contains(&version) {
            return Err(OpenError::Version(version));
        }
        reader.trace_id = number::<8>(head, 12).ok_or(OpenError::CutInHeader)?;
        reader.version = version;
        reader.position = FILE_HEADER_BYTES;
        Ok(reader)
    }

    /// After the last block: the bytes that follow it, as in a file that was cut.
    pub fn trailing_bytes(&self) -> u64 {
        self.buffer_offset + self.buffer.len() as u64 - self.intact_end
    }

    pub fn next_block(&mut self, want_events: bool) -> io::Result<Option<Block<'_>>> {
        let Some(header) = self.find_intact_block()? else { return Ok(None) };
        self.damaged_bytes += self.buffer_offset + self.position as u64 - self.intact_end;
        let start = self.position + HEADER_BYTES;
        self.position = start + header.stored_bytes;
        self.intact_end = self.buffer_offset + self.position as u64;
        if !matches!((header.kind, header.codec), (DEFINITIONS | EVENTS, PLAIN | LZ4)) {
            self.unknown_blocks += 1;
            return Ok(Some(Block::Skipped));
        }
        if header.kind == EVENTS && !want_events {
            return Ok(Some(Block::Skipped));
        }
        let mut records = &self.buffer[start..self.position];
        if header.codec == LZ4 {
            self.plain.resize(header.plain_bytes, 0);
            if lz4_flex::decompress_into(records, &mut self.plain).ok() != Some(header.plain_bytes)
            {
                self.damaged_bytes += records.len() as u64;
                return Ok(Some(Block::Skipped));
            }
            records = &self.plain;
        }
        Ok(Some(match header.kind {
            EVENTS => Block::Events(header.piece, records),
            _ => Block::Definitions(records),
        }))
    }

    /// Leaves `position` at the block.
    fn find_intact_block(&mut self) -> io::Result<Option<Header>> {
        loop {
            let head = self.peek(HEADER_BYTES)?;
            if head.len() < HEADER_BYTES {
                return Ok(None);
            }
            if let Some(header) = parse_header(head) {
                let length = HEADER_BYTES + header.stored_bytes;
                let block = self.peek(length)?;
                if block.len() == length
                    && number::<4>(block, 4) == Some(crc32fast::hash(&block[8..]).into())
                {
                    return Ok(Some(header));
                }
            }
            self.position += 1;
        }
    }

    /// The next `length` bytes, or fewer at the end of the file.
    fn peek(&mut self, length: usize) -> io::Result<&[u8]> {
        if self.buffer.len() - self.position < length {
            self.buffer.drain(..self.position);
            self.buffer_offset += std::mem::take(&mut self.position) as u64;
            let wanted = length.max(READ_BYTES) as u64;
            self.source.by_ref().take(wanted).read_to_end(&mut self.buffer)?;
        }
        let rest = &self.buffer[self.position..];
        Ok(&rest[..length.min(rest.len())])
    }
}

fn parse_header(head: &[u8]) -> Option<Header> {
    if !head.starts_with(MARKER) {
        return None;
    }
    let header = Header {
        kind: number::<2>(head, 8)? as u16,
        codec: number::<2>(head, 10)? as u16,
        stored_bytes: number::<4>(head, 12)? as usize,
        plain_bytes: number::<4>(head, 16)? as usize,
        piece: Piece {
            offset: number::<4>(head, 20)? as u32,
            chunk: number::<8>(head, 24)?,
            previous_ns: number::<8>(head, 32)?,
        },
    };
    (header.stored_bytes.max(header.plain_bytes) <= MAX_BLOCK_BYTES).then_some(header)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A file of five blocks, and where each ends.
    fn sample() -> (Vec<u8>, Vec<usize>) {
        let mut blocks = Blocks::default();
        blocks.bytes = file_header(9);
        let ends = (1..=5)
            .map(|chunk| {
                blocks.events(Piece { chunk, ..Piece::default() }, &[chunk as u8; 100]);
                blocks.bytes.len()
            })
            .collect();
        (blocks.bytes, ends)
    }

    fn chunks_and_lost_bytes(file: &[u8]) -> (Vec<u64>, u64) {
        let mut reader = Reader::open(file).unwrap();
        let mut chunks = Vec::new();
        while let Some(Block::Events(piece, events)) = reader.next_block(true).unwrap() {
            assert_eq!(events, [piece.chunk as u8; 100]);
            chunks.push(piece.chunk);
        }
        (chunks, reader.damaged_bytes + reader.trailing_bytes())
    }

    #[test]
    fn a_file_cut_anywhere_gives_every_whole_block() {
        let (file, ends) = sample();
        for cut in FILE_HEADER_BYTES..=file.len() {
            let whole = ends.iter().filter(|&&end| end <= cut).count();
            let (chunks, lost) = chunks_and_lost_bytes(&file[..cut]);
            assert_eq!(chunks, (1..=whole as u64).collect::<Vec<_>>());
            assert_eq!(lost == 0, cut == FILE_HEADER_BYTES || ends.contains(&cut));
        }
    }

    #[test]
    fn a_flipped_byte_costs_only_its_block() {
        let (file, ends) = sample();
        for at in FILE_HEADER_BYTES..file.len() {
            let mut damaged = file.clone();
            damaged[at] ^= 0x10;
            let hit = ends.iter().position(|&end| at < end).unwrap() as u64 + 1;
            let (chunks, lost) = chunks_and_lost_bytes(&damaged);
            assert_eq!(chunks, (1..=5).filter(|&chunk| chunk != hit).collect::<Vec<_>>());
            assert!(lost > 0);
        }
    }
}
