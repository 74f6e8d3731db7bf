//! The body of a checked JSON string to WTF-8.
//!
//! Invariant: the text is never longer than the body, so it can be written over it.

use super::masks::{escape_starts, is, load, mask};
use super::string::unit_escape;

const BLOCK_BYTES: usize = 64;

/// How much is decoded before it is copied out.
const STEP_BYTES: usize = 1024;

/// A step's text, and slack for a last block and for copies of a fixed size.
type Scratch = [u8; STEP_BYTES + 3 * BLOCK_BYTES];

/// What the byte after a backslash stands for. Zero for `u`.
const SHORT_ESCAPES: [u8; 256] = {
    let mut table = [0; 256];
    let (letters, bytes) = (b"\"\\/bfnrt", b"\"\\/\x08\x0C\n\r\t");
    let mut n = 0;
    while n < letters.len() {
        table[letters[n] as usize] = bytes[n];
        n += 1;
    }
    table
};

/// Writes the text over the start of `body`, and returns its length.
pub(crate) fn unescape_in_place(body: &mut [u8]) -> usize {
    let mut scratch = [0; _];
    let (mut read, mut written) = (0, 0);
    while read < body.len() {
        let len = step(body, &mut read, &mut scratch);
        body[written..written + len].copy_from_slice(&scratch[..len]);
        written += len;
    }
    written
}

/// Adds the text to `text`, joining a surrogate pair that meets at the seam.
pub(crate) fn unescape_onto(body: &[u8], text: &mut Vec<u8>) {
    let mut read = 0;
    if let (Some(low @ 0xDC00..=0xDFFF), &[.., 0xED, middle @ 0xA0..=0xAF, last]) =
        (unit_escape(body), text.as_slice())
    {
        let high = 0xD000 | u32::from(middle & 0x3F) << 6 | u32::from(last & 0x3F);
        let mut pair = [0; 4];
        encode(join(high, low), &mut pair);
        text.truncate(text.len() - 3);
        text.extend(pair);
        read = 6;
    }
    let mut scratch = [0; _];
    while read < body.len() {
        let len = step(body, &mut read, &mut scratch);
        text.extend_from_slice(&scratch[..len]);
    }
}

/// Decodes from `read` on until `scratch` is full, and returns how much it holds.
fn step(body: &[u8], read: &mut usize, scratch: &mut Scratch) -> usize {
    let (mut at, mut len) = (*read, 0);
    let mut tail: [u8; 2 * BLOCK_BYTES];
    'blocks: while at < body.len() && len < STEP_BYTES {
        let window = match body[at..].first_chunk() {
            Some(window) => window,
            None => {
                tail = load(body, at);
                &tail
            }
        };
        let block = load::<BLOCK_BYTES>(window, 0);
        let mut starts = escape_starts(mask(&block, |lane| is(lane, b'\\')));
        let mut from = 0;
        // Each run is copied as a whole block: a copy of a fixed size has no branch.
        while starts != 0 {
            let backslash = starts.trailing_zeros() as usize;
            scratch[len..len + BLOCK_BYTES].copy_from_slice(&window[from..from + BLOCK_BYTES]);
            len += backslash - from;
            let byte = SHORT_ESCAPES[usize::from(window[backslash + 1])];
            if byte == 0 {
                let (point, escape_bytes) = code_point(&body[at + backslash..]);
                len += encode(point, &mut scratch[len..]);
                at += backslash + escape_bytes;
                continue 'blocks;
            }
            scratch[len] = byte;
            len += 1;
            from = backslash + 2;
            starts &= starts - 1;
        }
        let end = BLOCK_BYTES.min(body.len() - at);
        if from < end {
            scratch[len..len + BLOCK_BYTES].copy_from_slice(&window[from..from + BLOCK_BYTES]);
            len += end - from;
        }
        at += end.max(from);
    }
    *read = at;
    len
}

/// The code point of the one or two `\uXXXX` that `rest` starts with, and their length.
fn code_point(rest: &[u8]) -> (u32, usize) {
    let unit = unit_escape(rest).expect("the string was checked");
    match (unit, unit_escape(&rest[6..])) {
        (0xD800..=0xDBFF, Some(low @ 0xDC00..=0xDFFF)) => (join(unit, low), 12),
        _ => (unit, 6),
    }
}

fn join(high: u32, low: u32) -> u32 {
    0x10000 + ((high & 0x3FF) << 10 | low & 0x3FF)
}

fn encode(point: u32, out: &mut [u8]) -> usize {
    if let Some(character) = char::from_u32(point) {
        return character.encode_utf8(out).len();
    }
    let surrogate = [0xED, 0x80 | (point >> 6 & 0x3F) as u8, 0x80 | (point & 0x3F) as u8];
    out[..3].copy_from_slice(&surrogate);
    3
}
