//! Event records, which the program's threads encode straight into the ring.
//!
//! A record is `tag, length, start, duration, mask, fields…`. The start is the difference from the
//! record before. Bit n of the mask says that the n-th field below is present, so **a field may only
//! be added at the end of its event**; an older reader skips it by the length.

use crate::definition::{DeviceId, SiteId};
pub use crate::field::EventBuffer;
use crate::field::{Field, Output, factors, take_varint};
use crate::vocabulary::{CallKind, MemoryKind, TransferKind};

pub trait Encode {
    fn start_ns(&self) -> u64;
    /// Returns the number of bytes written.
    fn encode(&self, previous_ns: u64, buffer: &mut EventBuffer) -> usize;
}

/// An event that a [`Repeat`](crate::shape::Repeat) can stand for.
pub trait Shaped: Encode + Copy + Into<Event> {
    fn end_ns(&self) -> u64;
    fn correlation(&self) -> Option<u64>;
    /// Of all but the times and the correlation id.
    fn shape_hash(&self) -> u64;
}

/// `$then` for the field that is named `correlation`, and `$otherwise` for any other.
macro_rules! if_correlation {
    (correlation, $then:expr, $otherwise:expr) => {
        $then
    };
    ($other:ident, $then:expr, $otherwise:expr) => {
        $otherwise
    };
}

macro_rules! events {
    ($($(#[$meta:meta])* $name:ident = $tag:literal {
        $($(#[$doc:meta])* $field:ident: $type:ty,)*
    })*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Event { $($name($name),)* }

        impl Event {
            /// `None` for a tag from a later release, or a body that ends early.
            #[inline(always)]
            #[allow(unused_mut, unused_variables, unused_assignments)]
            pub fn decode(record: Record) -> Option<Self> {
                let Record { tag, start_ns, mut body } = record;
                let end_ns = start_ns.checked_add(take_varint(&mut body)?)?;
                let mut mask = take_varint(&mut body)?;
                match tag {
                    $($tag => Some(Self::$name($name {
                        start_ns,
                        end_ns,
                        $($field: {
                            let present = mask & 1 != 0;
                            mask >>= 1;
                            if present { Field::take(&mut body)? } else { Default::default() }
                        },)*
                    })),)*
                    _ => None,
                }
            }

            pub fn encode(&self, previous_ns: u64, buffer: &mut EventBuffer) -> usize {
                match self { $(Self::$name(event) => event.encode(previous_ns, buffer),)* }
            }

            #[inline(always)]
            #[allow(unused_variables)]
            pub fn set_correlation(&mut self, id: Option<u64>) {
                match self {
                    $(Self::$name(event) => { $(if_correlation!($field, event.$field = id, ());)* })*
                }
            }

            /// Its start and its end.
            pub fn times_mut(&mut self) -> (&mut u64, &mut u64) {
                match self { $(Self::$name(event) => (&mut event.start_ns, &mut event.end_ns),)* }
            }
        }

        $(
            $(#[$meta])*
            #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
            pub struct $name {
                /// On the trace clock: nanoseconds since the collector was loaded.
                pub start_ns: u64,
                pub end_ns: u64,
                $($(#[$doc])* pub $field: $type,)*
            }

            impl $name {
                pub const TAG: u8 = $tag;
            }

            impl From<$name> for Event {
                fn from(event: $name) -> Self {
                    Self::$name(event)
                }
            }

            impl Shaped for $name {
                #[inline(always)]
                fn end_ns(&self) -> u64 {
                    self.end_ns
                }

                #[inline(always)]
                fn correlation(&self) -> Option<u64> {
                    None$(.or(if_correlation!($field, self.$field, None)))*
                }

                /// A sum of products with random factors: a field that a back end never sets costs
                /// nothing, and any other one multiplication.
                #[inline(always)]
                fn shape_hash(&self) -> u64 {
                    const { factors(stringify!($name))[0] }
                    $(.wrapping_add(if_correlation!(
                        $field,
                        0,
                        self.$field.weigh(const { factors(stringify!($field)) })
                    )))*
                }
            }

            impl Encode for $name {
                #[inline(always)]
                fn start_ns(&self) -> u64 {
                    self.start_ns
                }

                // Inlined so that the fields a back end never sets cost nothing.
                #[inline(always)]
                #[allow(unused_mut, unused_variables, unused_assignments)]
                fn encode(&self, previous_ns: u64, buffer: &mut EventBuffer) -> usize {
                    let (mut mask, mut bit) = (0u64, 0);
                    $(
                        mask |= u64::from(self.$field.is_present()) << bit;
                        bit += 1;
                    )*
                    let mut output = Output::begin(buffer, previous_ns, self.start_ns, self.end_ns);
                    output.varint(mask);
                    $(self.$field.put(&mut output);)*
                    output.finish($tag)
                }
            }
        )*
    };
}

events! {
    Launch = 1 {
        site: Option<SiteId>,
        thread: Option<u32>,
        device: Option<DeviceId>,
        /// It was meant for a device and ran on the host.
        host_fallback: bool,
        /// The size it ran with. Leave these three out where `grid` and `block` say it.
        gangs: Option<u64>,
        workers: Option<u32>,
        vector: Option<u32>,
        /// What a directive's clauses asked for.
        requested_gangs: Option<u64>,
        requested_workers: Option<u32>,
        requested_vector: Option<u32>,
        trip_count: Option<u64>,
        /// It was meant for the host.
        on_host: bool,
        /// The device's clock measured it, not the host's.
        device_timed: bool,
        /// The enclosing directive or label, which then names the row.
        origin: Option<SiteId>,
        queue: Option<u64>,
        correlation: Option<u64>,
        /// In blocks, never in work-items.
        grid: Option<[u32; 3]>,
        block: Option<[u32; 3]>,
        registers: Option<u32>,
        /// Per block, static and dynamic.
        shared_bytes: Option<u32>,
        /// Per thread.
        private_bytes: Option<u32>,
        scalar_registers: Option<u32>,
        simd_width: Option<u32>,
        asynchronous: bool,
        /// The host clock saw only the enqueueing.
        enqueue_only: bool,
        in_graph: bool,
        /// It happened, but its times are unknown; the start is only when we learned of it.
        untimed: bool,
        /// Under `GPUCOLLECT_STACKS`, as in a transfer and a call: the id of its call stack.
        stack: Option<u32>,
    }

    Transfer = 2 {
        kind: Option<TransferKind>,
        /// The variable and source line.
        site: Option<SiteId>,
        thread: Option<u32>,
        /// The destination, for a copy between devices.
        device: Option<DeviceId>,
        bytes: Option<u64>,
        source_address: Option<u64>,
        destination_address: Option<u64>,
        device_timed: bool,
        queue: Option<u64>,
        correlation: Option<u64>,
        source_device: Option<DeviceId>,
        content_hash: Option<u64>,
        enqueue_only: bool,
        untimed: bool,
        stack: Option<u32>,
    }

    /// An allocation or a release.
    Memory = 3 {
        release: bool,
        site: Option<SiteId>,
        thread: Option<u32>,
        device: Option<DeviceId>,
        bytes: Option<u64>,
        address: Option<u64>,
        host_address: Option<u64>,
        /// Device memory where absent.
        kind: Option<MemoryKind>,
        correlation: Option<u64>,
        untimed: bool,
    }

    /// Time that a host thread spent inside a runtime.
    Call = 4 {
        kind: Option<CallKind>,
        site: Option<SiteId>,
        thread: Option<u32>,
        correlation: Option<u64>,
        device: Option<DeviceId>,
        queue: Option<u64>,
        stack: Option<u32>,
    }

    /// A range that the program named.
    Region = 5 {
        site: Option<SiteId>,
        thread: Option<u32>,
    }

    /// From `gpucollect_stop` to `gpucollect_start`.
    Pause = 6 {}

    /// A region that had not ended by `end_ns`. A `Region` with the same start replaces it.
    OpenRegion = 7 {
        site: Option<SiteId>,
        thread: Option<u32>,
    }

    /// A call of MPI. Its site has the function's name. Ranks are those of `MPI_COMM_WORLD`.
    Mpi = 8 {
        site: Option<SiteId>,
        thread: Option<u32>,
        destination: Option<u32>,
        sent_bytes: Option<u64>,
        send_address: Option<u64>,
        source: Option<u32>,
        /// For a call that has not yet received, the room that it has.
        received_bytes: Option<u64>,
        receive_address: Option<u64>,
        /// The handle of a request that it makes, starts or completes.
        request: Option<u64>,
        /// It is no call of its own, but a further request of the one before.
        continues: bool,
        /// Of a collective: the same in all the ranks of its communicator.
        group: Option<u32>,
        root: Option<u32>,
        /// It stands for so many polls. It ends with the last, and is as long as they are together.
        calls: Option<u64>,
    }
}

/// While a process runs, only regions that have been open this long get an `OpenRegion`.
pub const LONG_REGION_NS: u64 = 500_000_000;

/// An event whose start is known and whose fields are not yet decoded.
#[derive(Debug, Clone, Copy)]
pub struct Record<'a> {
    pub tag: u8,
    pub start_ns: u64,
    body: &'a [u8],
}

impl<'a> Record<'a> {
    /// 1, or 0 for the note of an open region, which the program did not cause and may come often.
    pub fn events(&self) -> u64 {
        (self.tag != OpenRegion::TAG).into()
    }

    /// Its end, and the bytes of all else that it says.
    #[inline]
    pub fn end_and_fields(mut self) -> Option<(u64, &'a [u8])> {
        Some((self.start_ns.checked_add(take_varint(&mut self.body)?)?, self.body))
    }

    #[inline]
    pub fn end_ns(mut self) -> u64 {
        self.start_ns.saturating_add(take_varint(&mut self.body).unwrap_or(0))
    }
}

/// The records in `bytes`, where `previous_ns` is the start of the record before them.
#[inline]
pub fn records(mut bytes: &[u8], mut previous_ns: u64) -> impl Iterator<Item = Record<'_>> {
    std::iter::from_fn(move || {
        let (&[tag, length], rest) = bytes.split_first_chunk()?;
        let (mut body, rest) = rest.split_at_checked(length.into())?;
        bytes = rest;
        let zigzag = take_varint(&mut body)?;
        previous_ns = previous_ns.wrapping_add((zigzag >> 1) ^ (zigzag & 1).wrapping_neg());
        Some(Record { tag, start_ns: previous_ns, body })
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn encoded(event: &impl Encode, previous_ns: u64) -> Vec<u8> {
        let mut buffer = [0; 256];
        let length = event.encode(previous_ns, &mut buffer);
        buffer[..length].to_vec()
    }

    fn decoded(bytes: &[u8], previous_ns: u64) -> Vec<Event> {
        records(bytes, previous_ns).filter_map(Event::decode).collect()
    }

    #[test]
    fn the_largest_launch_fits_its_buffer() {
        let (small, large) = (Some(u32::MAX), Some(u64::MAX));
        let launch = Launch {
            stack: Some(u32::MAX),
            start_ns: u64::MAX / 2,
            end_ns: u64::MAX,
            site: Some(SiteId(u32::MAX)),
            thread: small,
            device: Some(DeviceId(u32::MAX)),
            host_fallback: true,
            gangs: large,
            workers: small,
            vector: small,
            requested_gangs: large,
            requested_workers: small,
            requested_vector: small,
            trip_count: large,
            on_host: true,
            device_timed: true,
            origin: Some(SiteId(u32::MAX)),
            queue: large,
            correlation: large,
            grid: Some([u32::MAX; 3]),
            block: Some([u32::MAX; 3]),
            registers: small,
            shared_bytes: small,
            private_bytes: small,
            scalar_registers: small,
            simd_width: small,
            asynchronous: true,
            enqueue_only: true,
            in_graph: true,
            untimed: true,
        };
        assert_eq!(decoded(&encoded(&launch, 0), 0), [Event::Launch(launch)]);
    }

    #[test]
    fn later_tags_and_fields_are_skipped_without_losing_the_time() {
        let later_tag = [99, 3, 20, 1, 0];
        let later_field = [5, 5, 10, 7, 0b101, 3, 42];
        let region = Region { start_ns: 15, end_ns: 22, site: Some(SiteId(3)), thread: None };
        assert_eq!(decoded(&[&later_tag[..], &later_field].concat(), 0), [Event::Region(region)]);
    }

    proptest! {
        #[test]
        fn a_transfer_survives_any_step_in_time(
            previous_ns: u64, a: u64, b: u64, bytes: Option<u64>, thread: Option<u32>, untimed: bool,
        ) {
            let (start_ns, end_ns) = (a.min(b), a.max(b));
            let transfer = Transfer { start_ns, end_ns, bytes, thread, untimed, ..Default::default() };
            let events = decoded(&encoded(&transfer, previous_ns), previous_ns);
            prop_assert_eq!(events, [Event::Transfer(transfer)]);
        }

        #[test]
        fn noise_gives_no_more_events_than_it_has_room_for(noise: Vec<u8>) {
            prop_assert!(decoded(&noise, 0).len() <= noise.len() / 5);
        }
    }
}
