//! Appends to a trace what only its ring still has.

use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::FileExt;

use anyhow::Result;
use gpucollect_format::block::{Blocks, LEAST_PADDING_BYTES, Piece, SEGMENT_BYTES};
use gpucollect_format::definition::{Definition, Status};
use gpucollect_format::event::records;
use gpucollect_format::ring::{FOLDER, RingContents};
use gpucollect_format::shape::Shapes;

use super::unreported::Unreported;
use crate::import::native::index::Index;
use crate::units::counted;

/// Returns how many events it added.
pub fn append(file: &File, contents: &RingContents) -> Result<u64> {
    let mut in_file: HashMap<u64, usize> =
        contents.chunks.iter().map(|chunk| (chunk.number, 0)).collect();
    let mut unreported = Unreported::default();
    let mut visit = |piece: Piece, events: &[u8], shapes: &Shapes| {
        unreported.read(piece, events, shapes);
        if let Some(bytes) = in_file.get_mut(&piece.chunk) {
            *bytes = (*bytes).max(piece.offset as usize + events.len());
        }
    };
    let mut index = Index::read_beside(file, Some(&mut visit))?;
    for definition in &contents.definitions {
        if let Definition::Shape(shape) = definition {
            index.shapes.define(shape);
        }
    }
    clear_torn_segment(file, &index)?;

    let mut blocks = Blocks::default();
    blocks.definitions(&contents.definitions);
    let kept = index.kept.max(contents.header.kept);
    if let Some(lost_from_file) = kept.filter(|_| kept != index.kept) {
        blocks.kept(lost_from_file);
    }
    let mut added = 0;
    for chunk in &contents.chunks {
        // Under a size limit, what the file lacks may have been counted as discarded.
        let dealt_with = kept.map_or(0, |kept| chunk.dealt_with(kept));
        let parts = chunk.events.split_at_checked(in_file[&chunk.number].max(dealt_with));
        if let Some((before, rest @ [_, ..])) = parts {
            let piece = Piece { chunk: chunk.number, ..Piece::default() }.after(before);
            added += records(rest, 0).map(|record| record.events()).sum::<u64>();
            unreported.read(piece, rest, &index.shapes);
            blocks.events(piece, rest);
        }
    }
    let is_capped = kept.is_some_and(|kept| kept.until_ns.is_some());
    let lost = if is_capped || index.status.closed {
        0
    } else {
        unreported.count(contents.header.dropped > 0)
    };
    if lost > 0 {
        blocks.definitions([&Definition::Warning(format!(
            "when the process ended, the device's runtime had not yet reported on {}; \
             that work counts as dropped",
            counted(lost, "launch or copy", "launches or copies")
        ))]);
    }
    let spilled = if index.status.closed { 0 } else { contents.header.spilled };
    if spilled > 0 {
        blocks.definitions([&Definition::Warning(format!(
            "the process ended with a backlog beyond its share of {FOLDER}; up to {} died with it",
            counted(spilled, "event", "events")
        ))]);
    }
    let dropped = contents.header.dropped.saturating_add(lost).saturating_add(spilled);
    blocks.status(Status { dropped, recovered: true, ..index.status });
    // What follows the last intact block is a write that death cut short; the ring still has it.
    file.write_all_at(&blocks.bytes, index.intact_end)?;
    file.set_len(index.intact_end + blocks.bytes.len() as u64)?;
    file.sync_data()?;
    Ok(added)
}

/// Past a write that death cut short, a flight recording's segment has events that it has already
/// counted as overwritten.
fn clear_torn_segment(file: &File, index: &Index) -> Result<()> {
    if let Some((torn_at, end)) =
        index.first_damage.zip(index.kept.and_then(|kept| kept.segment_end))
        && end <= index.intact_end
        && (LEAST_PADDING_BYTES as u64..SEGMENT_BYTES).contains(&end.saturating_sub(torn_at))
    {
        let mut blocks = Blocks::default();
        blocks.padding((end - torn_at) as usize);
        file.write_all_at(&blocks.bytes, torn_at)?;
    }
    Ok(())
}
