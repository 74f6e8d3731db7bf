//! Counting text in bytes and in UTF-16 units.

use std::ops::{Add, AddAssign, Sub};

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i8x64, u8x64};
use sessile_ownership::codec::{Decoder, Encoder, Malformed, ensure};

/// A length, or an offset from the start, in both measures.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Len {
    /// WTF-8 bytes.
    pub bytes: u64,
    /// UTF-16 units, as JavaScript counts.
    pub units: u64,
}

/// No text is longer, so sums of decoded lengths cannot overflow.
const MAX_LEN: u64 = 1 << 50;

impl Len {
    /// Measures WTF-8.
    #[inline]
    pub fn of(bytes: &[u8]) -> Self {
        let units = if is_ascii(bytes) { bytes.len() as u64 } else { count_units(bytes) };
        Self { bytes: bytes.len() as u64, units }
    }

    /// Appends the length to `out`.
    pub fn encode(self, out: &mut Vec<u8>) {
        out.int(self.bytes);
        out.int(self.units);
    }

    /// Reads what [`encode`](Self::encode) wrote.
    pub fn decode(input: &mut Decoder<'_>) -> Result<Self, Malformed> {
        let len = Self { bytes: input.int()?, units: input.int()? };
        ensure(len.bytes <= MAX_LEN && len.units <= MAX_LEN)?;
        Ok(len)
    }
}

/// The standard library's check goes byte by byte below 32 bytes, which is where deltas are.
#[inline]
fn is_ascii(bytes: &[u8]) -> bool {
    match (bytes.len(), bytes.first_chunk(), bytes.last_chunk()) {
        (..=16, Some(&first), Some(&last)) => {
            (u64::from_ne_bytes(first) | u64::from_ne_bytes(last)) & 0x8080_8080_8080_8080 == 0
        }
        _ => bytes.is_ascii(),
    }
}

/// The units of the character that starts with `byte`, or 0 inside one.
#[inline]
fn units_of(byte: u8) -> u8 {
    u8::from(byte as i8 >= -0x40) + u8::from(byte >= 0xF0)
}

fn count_units(bytes: &[u8]) -> u64 {
    let (rows, rest) = bytes.as_chunks();
    let units = rest.iter().map(|&byte| u64::from(units_of(byte))).sum();
    if rows.is_empty() {
        units
    } else {
        units + dispatch!(Level::new(), simd => count_rows(simd, rows))
    }
}

/// Sums [`units_of`] in byte-wide lanes, with the widest vectors that the processor has.
#[inline(always)]
fn count_rows<S: Simd>(simd: S, rows: &[[u8; 64]]) -> u64 {
    const ROWS_BEFORE_OVERFLOW: usize = 127;
    let (zero, one) = (u8x64::splat(simd, 0), u8x64::splat(simd, 1));
    let mut units = 0;
    for block in rows.chunks(ROWS_BEFORE_OVERFLOW) {
        let mut lanes = zero;
        for row in block {
            let bytes = u8x64::from_slice(simd, row);
            let starts = bytes.bitcast::<i8x64<S>>().simd_ge(i8x64::splat(simd, -0x40));
            let pairs = bytes.simd_ge(u8x64::splat(simd, 0xF0));
            lanes += starts.select(one, zero) + pairs.select(one, zero);
        }
        units += u64::from(lanes.as_slice().iter().map(|&lane| u32::from(lane)).sum::<u32>());
    }
    units
}

/// One side of a place in a text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Before,
    After,
}

/// Finds unit `target` in `bytes`, which hold `units` in all. Returns the offset of the character
/// that holds it, and whether it is that character's second unit.
///
/// With `wanted`, the side that the caller is about to copy, it reads little of the other side.
pub(crate) fn seek(
    bytes: &[u8],
    units: u64,
    target: u64,
    mut wanted: Option<Side>,
) -> (usize, bool) {
    if target >= units {
        return (bytes.len(), false);
    }
    if units == bytes.len() as u64 {
        return (target as usize, false);
    }
    // Narrows `low..high`, whose ends have `before` and `after` units ahead of them. Each step
    // guesses from the average width and counts from the nearer end.
    let (mut low, mut before, mut high, mut after) = (0, 0, bytes.len(), units);
    while high - low > 64 {
        let guess = (high - low) as u64 * (target - before) / (after - before);
        let margin = ((high - low) / 32).max(16);
        let middle = (low + guess as usize).clamp(low + margin, high - margin);
        let nearer = if middle - low <= high - middle { Side::Before } else { Side::After };
        let count = if wanted.take().unwrap_or(nearer) == Side::Before {
            before + count_units(&bytes[low..middle])
        } else {
            after.saturating_sub(count_units(&bytes[middle..high]))
        };
        if count <= target {
            (low, before) = (middle, count);
        } else {
            (high, after) = (middle, count);
        }
    }
    for (at, &byte) in bytes.iter().enumerate().skip(low) {
        let next = before + u64::from(units_of(byte));
        if next > target {
            return (at, target > before);
        }
        before = next;
    }
    (bytes.len(), false)
}

/// Whether a character starts at `at`, or the bytes end there.
pub(crate) fn is_boundary(bytes: &[u8], at: usize) -> bool {
    bytes.get(at).is_none_or(|&byte| units_of(byte) > 0)
}

impl Add for Len {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self { bytes: self.bytes + other.bytes, units: self.units + other.units }
    }
}

impl AddAssign for Len {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Len {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self { bytes: self.bytes - other.bytes, units: self.units - other.units }
    }
}
