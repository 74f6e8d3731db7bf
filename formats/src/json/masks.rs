//! Finds bytes sixteen at a time. Bit `n` of a mask stands for byte `n`.

use wide::u8x16;

/// The `N` bytes at `at`, with NULs for those past the end.
#[inline(always)]
pub(super) fn load<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    let rest = bytes.get(at..).unwrap_or_default();
    rest.first_chunk().copied().unwrap_or_else(|| padded(rest))
}

#[cold]
fn padded<const N: usize>(rest: &[u8]) -> [u8; N] {
    let mut block = [0; N];
    block[..rest.len()].copy_from_slice(rest);
    block
}

/// The mask of the bytes that pass `test`, for up to 64 bytes.
#[inline(always)]
pub(super) fn mask<const N: usize>(block: &[u8; N], test: impl Fn(u8x16) -> u8x16) -> u64 {
    let mut mask = 0;
    for (n, lane) in block.as_chunks::<16>().0.iter().enumerate() {
        mask |= u64::from(test(u8x16::from_array(*lane)).to_bitmask()) << (16 * n);
    }
    mask
}

#[inline(always)]
pub(super) fn is(lane: u8x16, byte: u8) -> u8x16 {
    lane.simd_eq(u8x16::splat(byte))
}

#[inline(always)]
pub(super) fn is_control(lane: u8x16) -> u8x16 {
    is(lane & u8x16::splat(0xE0), 0)
}

/// Whether a byte cannot stand for itself in a JSON string.
#[inline(always)]
pub(super) fn is_special(lane: u8x16) -> u8x16 {
    is(lane, b'"') | is(lane, b'\\') | is_control(lane)
}

/// Of the backslashes in a block, those that start an escape. The first byte must not be escaped.
///
/// The subtraction borrows through each run of backslashes, which sorts the runs by whether they
/// start on an odd or an even bit. The method is simdjson's.
#[inline(always)]
pub(super) fn escape_starts(backslashes: u64) -> u64 {
    const ODD: u64 = 0xAAAA_AAAA_AAAA_AAAA;
    ((backslashes << 1 | ODD).wrapping_sub(backslashes) ^ ODD) & backslashes
}
