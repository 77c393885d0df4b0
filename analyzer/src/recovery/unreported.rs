//! Work that a dead process had started and has no record of. A vendor's tracer holds its records
//! for a while, and they die with the process.

use std::collections::{HashMap, HashSet};

use gpucollect_format::block::Piece;
use gpucollect_format::event::{Call, Event, Launch, Transfer, records};
use gpucollect_format::shape::Shapes;
use gpucollect_format::vocabulary::CallKind;

/// Vendors' buffers are flushed once a second.
const OUT_OF_ORDER_NS: u64 = 2_000_000_000;

#[derive(Default)]
pub struct Unreported {
    /// The start of each call that has no record yet, by correlation id.
    waiting: HashMap<u64, u64>,
    /// Records that came before their call, or after its first record.
    early: HashSet<u64>,
    last_reported: Option<u64>,
    last_call_ns: u64,
}

impl Unreported {
    pub fn read(&mut self, piece: Piece, events: &[u8], shapes: &Shapes) {
        for event in records(events, piece.previous_ns).filter_map(|record| shapes.decode(record)) {
            match event {
                Event::Call(Call {
                    kind: Some(CallKind::Launch | CallKind::Transfer),
                    correlation: Some(id),
                    start_ns,
                    ..
                }) => {
                    self.last_call_ns = self.last_call_ns.max(start_ns);
                    if !self.early.remove(&id) {
                        self.waiting.insert(id, start_ns);
                    }
                }
                Event::Launch(Launch { correlation: Some(id), .. })
                | Event::Transfer(Transfer { correlation: Some(id), .. }) => {
                    self.last_reported = self.last_reported.max(Some(id));
                    if self.waiting.remove(&id).is_none() {
                        self.early.insert(id);
                    }
                }
                _ => {}
            }
        }
    }

    /// A call that was passed over long ago failed, or only built a graph. In a trace that
    /// `has_drops`, any that was passed over may have been counted already.
    pub fn count(&self, has_drops: bool) -> u64 {
        let is_lost = |&(&id, &start_ns): &(&u64, &u64)| {
            Some(id) > self.last_reported
                || !has_drops && self.last_call_ns - start_ns < OUT_OF_ORDER_NS
        };
        self.waiting.iter().filter(is_lost).count() as u64
    }
}
