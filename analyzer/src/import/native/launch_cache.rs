//! Launches that were decoded before. Most launches differ from an earlier one only in their times.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::trace::{Event, Launch, Time};

const SLOTS: usize = 1024;

/// A record's tag, and the bytes of its fields.
pub type Key<'a> = (u8, &'a [u8]);

/// By their keys. A launch takes the place of any other with the same hash.
pub struct LaunchCache(Vec<Option<Box<Shape>>>);

struct Shape {
    tag: u8,
    fields: Vec<u8>,
    launch: Event,
}

impl Default for LaunchCache {
    fn default() -> Self {
        Self(std::iter::repeat_with(|| None).take(SLOTS).collect())
    }
}

impl LaunchCache {
    #[inline(always)]
    fn slot(&mut self, fields: &[u8]) -> &mut Option<Box<Shape>> {
        &mut self.0[FxBuildHasher.hash_one(fields) as usize % SLOTS]
    }

    /// The launch with these fields, at `time`.
    #[inline(always)]
    pub fn find(&mut self, (tag, fields): Key, time: Time) -> Option<&Event> {
        let shape = self
            .slot(fields)
            .as_mut()
            .filter(|shape| shape.tag == tag && shape.fields == fields)?;
        if let Event::Launch(launch) = &mut shape.launch {
            launch.time = time;
        }
        Some(&shape.launch)
    }

    /// Passes over an untimed launch, and one whose correlation id makes it unlike any other.
    #[inline(always)]
    pub fn remember(&mut self, (tag, fields): Key, launch: &Launch) {
        if launch.track.correlation.is_none() && launch.time != Time::Unknown {
            let blank =
                || Box::new(Shape { tag, fields: Vec::new(), launch: Event::Launch(*launch) });
            let shape = self.slot(fields).get_or_insert_with(blank);
            fields.clone_into(&mut shape.fields);
            (shape.tag, shape.launch) = (tag, Event::Launch(*launch));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_launch_that_lost_its_place_is_never_taken_for_another() {
        let launch =
            |number: u64, time| Launch { trip_count: Some(number), time, ..<_>::default() };
        let mut launch_cache = LaunchCache::default();
        let numbers = 0..3 * SLOTS as u64;
        numbers.clone().for_each(|at| {
            launch_cache.remember((1, &at.to_le_bytes()), &launch(at, Time::Lasting(1)))
        });
        let found = numbers.filter(|&at| {
            let found = launch_cache.find((1, &at.to_le_bytes()), Time::Lasting(2));
            found
                .inspect(|&found| assert_eq!(*found, Event::Launch(launch(at, Time::Lasting(2)))))
                .is_some()
        });
        assert!((SLOTS / 2..=SLOTS).contains(&found.count()));
    }
}
