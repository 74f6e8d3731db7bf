//! WTF-8 to the body of a JSON string.

use std::io::{self, Write};

use super::masks::{is, is_special, load, mask};

const LANE_BYTES: usize = 32;
const BUFFER_BYTES: usize = 2048;

/// Writes text as `JSON.stringify` does, without the quotes. A lone surrogate becomes `\udXXX`.
///
/// A long text may be written in pieces, if they are cut between characters.
///
/// ```
/// let mut out = Vec::new();
/// sessile_formats::write_json_string_body(&mut out, b"a\"\n\xED\xA0\xBD")?;
/// assert_eq!(out, br#"a\"\n\ud83d"#);
/// # Ok::<(), std::io::Error>(())
/// ```
///
/// # Errors
/// Those of `out`.
pub fn write_json_string_body(out: &mut impl Write, wtf8_bytes: &[u8]) -> io::Result<()> {
    let mut buffer = [0; BUFFER_BYTES];
    let mut rest = wtf8_bytes;
    while !rest.is_empty() {
        let len = fill(&mut rest, &mut buffer);
        out.write_all(&buffer[..len])?;
    }
    Ok(())
}

/// Writes whole characters of WTF-8 as Python's `json.dumps` does, without the quotes.
pub(crate) fn write_ascii_string_body(out: &mut impl Write, wtf8_bytes: &[u8]) -> io::Result<()> {
    let mut body = Vec::with_capacity(2 * wtf8_bytes.len());
    write_json_string_body(&mut body, wtf8_bytes)?;
    // With lone surrogates escaped, the rest is UTF-8.
    let body = str::from_utf8(&body).map_err(|e| io::Error::new(io::ErrorKind::InvalidData, e))?;
    let mut ascii = Vec::with_capacity(body.len());
    for character in body.chars() {
        if character < '\x7F' {
            ascii.push(character as u8);
            continue;
        }
        for &mut unit in character.encode_utf16(&mut [0; 2]) {
            let mut escape = [0; 6];
            escape_unit(unit.into(), &mut escape);
            ascii.extend(escape);
        }
    }
    out.write_all(&ascii)
}

/// Escapes the start of `rest` into `buffer`, and returns how much that holds.
fn fill(rest: &mut &[u8], buffer: &mut [u8; BUFFER_BYTES]) -> usize {
    let mut len = 0;
    while !rest.is_empty() && len + 2 * LANE_BYTES <= BUFFER_BYTES {
        let block = load::<LANE_BYTES>(rest, 0);
        buffer[len..len + LANE_BYTES].copy_from_slice(&block);
        let special = mask(&block, |lane| is_special(lane) | is(lane, 0xED));
        // Padding is special, so this stays within `rest`.
        let plain = LANE_BYTES.min(special.trailing_zeros() as usize);
        len += plain;
        *rest = &rest[plain..];
        if special != 0 {
            let (read, written) = escape_first(rest, &mut buffer[len..]);
            len += written;
            *rest = &rest[read..];
        }
    }
    len
}

/// Returns the bytes read and the bytes written.
#[inline]
fn escape_first(rest: &[u8], out: &mut [u8]) -> (usize, usize) {
    let letter = match *rest {
        [] => return (0, 0),
        [byte @ (b'"' | b'\\'), ..] => byte,
        [b'\n', ..] => b'n',
        [b'\t', ..] => b't',
        [b'\r', ..] => b'r',
        [0x08, ..] => b'b',
        [0x0C, ..] => b'f',
        [control @ ..0x20, ..] => return (1, escape_unit(control.into(), out)),
        [0xED, middle @ 0xA0..=0xBF, last, ..] => {
            let unit = 0xD000 | usize::from(middle & 0x3F) << 6 | usize::from(last & 0x3F);
            return (3, escape_unit(unit, out));
        }
        [byte, ..] => {
            out[0] = byte;
            return (1, 1);
        }
    };
    out[..2].copy_from_slice(&[b'\\', letter]);
    (1, 2)
}

fn escape_unit(unit: usize, out: &mut [u8]) -> usize {
    let digit = |shift: u32| b"0123456789abcdef"[unit >> shift & 0xF];
    out[..6].copy_from_slice(&[b'\\', b'u', digit(12), digit(8), digit(4), digit(0)]);
    6
}
