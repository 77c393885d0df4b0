//! How the optional fields of an event become varints.

use xxhash_rust::const_xxh3::xxh3_64_with_seed;

use crate::numbered::Numbered;

/// Room for any event. A `u8` position cannot leave it, so writing needs no bounds checks.
pub type EventBuffer = [u8; 256];

pub struct Output<'a> {
    pub bytes: &'a mut EventBuffer,
    pub position: u8,
}

impl<'a> Output<'a> {
    /// Writes an event's times, after room for its tag and length.
    #[inline(always)]
    pub fn begin(bytes: &'a mut EventBuffer, previous_ns: u64, start_ns: u64, end_ns: u64) -> Self {
        let step = start_ns.wrapping_sub(previous_ns) as i64;
        let mut output = Self { bytes, position: 2 };
        output.varint(((step << 1) ^ (step >> 63)) as u64);
        output.varint(end_ns.saturating_sub(start_ns));
        output
    }

    /// Returns the record's length.
    #[inline(always)]
    pub fn finish(self, tag: u8) -> usize {
        (self.bytes[0], self.bytes[1]) = (tag, self.position.wrapping_sub(2));
        self.position.into()
    }

    #[inline(always)]
    pub fn varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.byte(value as u8 | 0x80);
            value >>= 7;
        }
        self.byte(value as u8);
    }

    #[inline(always)]
    fn byte(&mut self, byte: u8) {
        self.bytes[usize::from(self.position)] = byte;
        self.position = self.position.wrapping_add(1);
    }
}

#[inline(always)]
pub fn take_varint(input: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let (&byte, rest) = input.split_first()?;
        *input = rest;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

/// Odd numbers that look random, and differ from name to name.
pub const fn factors(name: &str) -> [u64; 4] {
    let mut factors = [0; 4];
    let mut index = 0;
    while index < factors.len() {
        factors[index] = xxh3_64_with_seed(name.as_bytes(), index as u64) | 1;
        index += 1;
    }
    factors
}

/// A field has one bit in its event's mask, and bytes only where that bit is set.
pub trait Field: Sized {
    fn is_present(&self) -> bool;
    fn put(&self, output: &mut Output);
    /// Its term in the hash of a shape: 0 if it is absent.
    fn weigh(&self, factors: [u64; 4]) -> u64;
    /// Reads a field whose bit is set.
    fn take(input: &mut &[u8]) -> Option<Self>;
}

impl Field for bool {
    #[inline(always)]
    fn is_present(&self) -> bool {
        *self
    }

    #[inline(always)]
    fn put(&self, _: &mut Output) {}

    #[inline(always)]
    fn weigh(&self, [present, ..]: [u64; 4]) -> u64 {
        if *self { present } else { 0 }
    }

    #[inline(always)]
    fn take(_: &mut &[u8]) -> Option<Self> {
        Some(true)
    }
}

impl<T: Numbered> Field for Option<T> {
    #[inline(always)]
    fn is_present(&self) -> bool {
        self.is_some()
    }

    #[inline(always)]
    fn put(&self, output: &mut Output) {
        if let Some(value) = self {
            output.varint(value.code());
        }
    }

    #[inline(always)]
    fn weigh(&self, [present, factor, ..]: [u64; 4]) -> u64 {
        self.map_or(0, |value| value.code().wrapping_mul(factor).wrapping_add(present))
    }

    #[inline(always)]
    fn take(input: &mut &[u8]) -> Option<Self> {
        take_varint(input).map(T::decode)
    }
}

impl Field for Option<[u32; 3]> {
    #[inline(always)]
    fn is_present(&self) -> bool {
        self.is_some()
    }

    #[inline(always)]
    fn put(&self, output: &mut Output) {
        // No iterator: taking an address would keep the whole event in memory, absent fields too.
        if let Some([x, y, z]) = *self {
            output.varint(x.into());
            output.varint(y.into());
            output.varint(z.into());
        }
    }

    #[inline(always)]
    fn weigh(&self, [present, a, b, c]: [u64; 4]) -> u64 {
        let times = |side: u32, factor: u64| factor.wrapping_mul(side.into());
        self.map_or(0, |[x, y, z]| {
            present.wrapping_add(times(x, a)).wrapping_add(times(y, b)).wrapping_add(times(z, c))
        })
    }

    #[inline(always)]
    fn take(input: &mut &[u8]) -> Option<Self> {
        let mut side = || take_varint(input).and_then(u32::decode);
        Some(Some([side()?, side()?, side()?]))
    }
}

impl Numbered for u64 {
    #[inline(always)]
    fn code(self) -> u64 {
        self
    }

    #[inline(always)]
    fn decode(code: u64) -> Option<Self> {
        Some(code)
    }
}

impl Numbered for u32 {
    #[inline(always)]
    fn code(self) -> u64 {
        self.into()
    }

    #[inline(always)]
    fn decode(code: u64) -> Option<Self> {
        code.try_into().ok()
    }
}
