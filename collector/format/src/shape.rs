//! Events that repeat an earlier one but for their times and their correlation id.
//!
//! All else is the event's *shape*. A definition gives a shape once, and each repeat names it.

use crate::definition::Shape;
use crate::event::{Encode, Event, EventBuffer, Record, records};
pub use crate::field::factors;
use crate::field::{Output, take_varint};

/// The ids of a trace's shapes are below this.
pub const MOST_SHAPES: u32 = 2048;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Repeat {
    pub start_ns: u64,
    pub end_ns: u64,
    pub shape: u32,
    pub correlation: Option<u64>,
}

impl Repeat {
    pub const TAG: u8 = 9;

    /// `None` for any other record.
    #[inline(always)]
    pub fn decode(record: Record) -> Option<Self> {
        let (end_ns, mut rest) = (record.tag == Self::TAG).then(|| record.end_and_fields())??;
        let shape = take_varint(&mut rest)?.try_into().ok()?;
        Some(Self { start_ns: record.start_ns, end_ns, shape, correlation: take_varint(&mut rest) })
    }
}

impl Encode for Repeat {
    #[inline(always)]
    fn start_ns(&self) -> u64 {
        self.start_ns
    }

    #[inline(always)]
    fn encode(&self, previous_ns: u64, buffer: &mut EventBuffer) -> usize {
        let mut output = Output::begin(buffer, previous_ns, self.start_ns, self.end_ns);
        output.varint(self.shape.into());
        if let Some(correlation) = self.correlation {
            output.varint(correlation);
        }
        output.finish(Self::TAG)
    }
}

impl Shape {
    pub fn from_event(id: u32, mut event: Event) -> Self {
        let (start_ns, end_ns) = event.times_mut();
        (*start_ns, *end_ns) = (0, 0);
        event.set_correlation(None);
        let mut record: EventBuffer = [0; _];
        let length = event.encode(0, &mut record);
        Self { id, example: record[..length].to_vec() }
    }
}

/// The shapes of one trace, for reading its events.
#[derive(Default)]
pub struct Shapes(Vec<Option<Event>>);

impl Shapes {
    pub fn define(&mut self, shape: &Shape) {
        if shape.id < MOST_SHAPES {
            self.0.resize(self.0.len().max(shape.id as usize + 1), None);
            self.0[shape.id as usize] = records(&shape.example, 0).next().and_then(Event::decode);
        }
    }

    /// `None` also for a repeat whose shape was lost.
    #[inline(always)]
    pub fn decode(&self, record: Record) -> Option<Event> {
        let Some(repeat) = Repeat::decode(record) else { return Event::decode(record) };
        let mut event = (*self.0.get(repeat.shape as usize)?)?;
        let (start_ns, end_ns) = event.times_mut();
        (*start_ns, *end_ns) = (repeat.start_ns, repeat.end_ns);
        event.set_correlation(repeat.correlation);
        Some(event)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use proptest::prelude::*;

    use super::*;
    use crate::event::{Call, Launch, Region, Shaped};

    proptest! {
        #[test]
        fn a_repeat_reads_as_the_launch_that_it_stands_for(
            previous_ns: u64, a: u64, b: u64, correlation: Option<u64>, shape in 0..MOST_SHAPES,
            grid: Option<[u32; 3]>, registers: Option<u32>, in_graph: bool,
        ) {
            let first = Launch { correlation: Some(7), grid, registers, in_graph, ..Launch::default() };
            let (start_ns, end_ns) = (a.min(b), a.max(b));
            let later = Launch { start_ns, end_ns, correlation, ..first };
            prop_assert_eq!(first.shape_hash(), later.shape_hash());

            let mut buffer: EventBuffer = [0; _];
            let length = Repeat { start_ns, end_ns, shape, correlation }.encode(previous_ns, &mut buffer);
            let record = records(&buffer[..length], previous_ns).next().unwrap();
            let mut shapes = Shapes::default();
            prop_assert_eq!(shapes.decode(record), None);
            shapes.define(&Shape::from_event(shape, first.into()));
            prop_assert_eq!(shapes.decode(record), Some(Event::Launch(later)));
        }
    }

    #[test]
    fn shapes_that_differ_little_have_different_hashes() {
        let sizes = [None, Some(0), Some(1), Some(2), Some(1 << 31), Some(u32::MAX)];
        let mut hashes = vec![Call::default().shape_hash(), Region::default().shape_hash()];
        for case in 0..6usize.pow(6) * 2 {
            let [thread, workers, vector, x, y, trips] =
                std::array::from_fn(|place| sizes[case / 2 / 6usize.pow(place as u32) % 6]);
            let side = |size: Option<u32>| size.unwrap_or(3);
            let launch = Launch {
                thread,
                workers,
                vector,
                grid: Some([side(x), side(y), 1]),
                trip_count: trips.map(|trips| u64::from(trips) << 16),
                untimed: case % 2 == 1,
                ..Launch::default()
            };
            hashes.push(launch.shape_hash());
        }
        assert_eq!(hashes.iter().collect::<HashSet<_>>().len(), hashes.len());
    }
}
