//! A source record from its skeleton and its parts.

use std::io::{self, Read, Write};

use base64::write::EncoderWriter;
use sessile_context::{Encoding, Filler, Skeleton};

use crate::base64::STANDARD;
use crate::json::write_ascii_string_body;
use crate::write_json_string_body;

const STEP_BYTES: usize = 8 << 10;

/// Writes the record that `skeleton` was made from, without a line ending.
///
/// `content_of` opens what fills a hole; a `&[u8]` will do. The
/// content is streamed, so memory does not grow with it.
///
/// # Errors
/// Those of the content and of `out`, and [`io::ErrorKind::InvalidData`] if the holes are out of
/// order or past the skeleton's end.
pub fn rebuild<'a, A, R: Read>(
    skeleton: &'a Skeleton<A>,
    mut content_of: impl FnMut(&'a Filler<A>) -> io::Result<R>,
    mut out: impl Write,
) -> io::Result<()> {
    let misplaced = || io::Error::new(io::ErrorKind::InvalidData, "a hole is out of place");
    let mut pieces = skeleton.bytes.iter();
    let mut piece: &[u8] = &[];
    let mut offset_bytes = 0;
    for hole in &skeleton.holes {
        let mut before = hole.offset_bytes.checked_sub(offset_bytes).ok_or_else(misplaced)?;
        while before > piece.len() as u64 {
            out.write_all(piece)?;
            before -= piece.len() as u64;
            piece = pieces.next().ok_or_else(misplaced)?;
        }
        let (head, tail) = piece.split_at(before as usize);
        out.write_all(head)?;
        piece = tail;
        offset_bytes = hole.offset_bytes;
        fill(content_of(&hole.filler)?, hole.encoding, &mut out)?;
    }
    out.write_all(piece)?;
    pieces.try_for_each(|piece| out.write_all(piece))
}

fn fill(mut content: impl Read, encoding: Encoding, out: &mut impl Write) -> io::Result<()> {
    match encoding {
        Encoding::Verbatim => io::copy(&mut content, out).map(drop),
        Encoding::Base64 => {
            let mut encoder = EncoderWriter::new(out, &*STANDARD);
            io::copy(&mut content, &mut encoder)?;
            encoder.finish().map(drop)
        }
        Encoding::JsonString => by_characters(content, |text| write_json_string_body(out, text)),
        Encoding::AsciiJsonString => {
            by_characters(content, |text| write_ascii_string_body(out, text))
        }
    }
}

/// Gives `write` the text in steps that end between characters, as an escape needs all of one.
fn by_characters(
    mut content: impl Read,
    mut write: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let mut text = Vec::with_capacity(STEP_BYTES + 3);
    while content.by_ref().take(STEP_BYTES as u64).read_to_end(&mut text)? > 0 {
        let held = text.iter().rev().take(3).position(|&byte| byte >= 0xC0);
        let whole = text.len() - held.map_or(0, |from_end| from_end + 1);
        write(&text[..whole])?;
        text.drain(..whole);
    }
    write(&text)
}
