//! Finds and checks a JSON string without decoding it.

use std::borrow::Cow;

use super::masks::{escape_starts, is, is_control, is_special, load, mask};
use super::{Span, unescape_onto};

/// A checked string in a line.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Str {
    /// What stands between the quotes.
    pub body: Span,
    pub spelling: Spelling,
}

/// How a string's body relates to its text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Spelling {
    /// No escapes: the body is the text.
    Plain,
    /// Only the escapes that `JSON.stringify` writes, so the text gives the body again.
    Canonical,
    /// Some other escape, such as `\/` or `\u00e9`.
    Other,
}

impl Str {
    /// The text as WTF-8.
    #[inline]
    pub fn text(self, line: &[u8]) -> Cow<'_, [u8]> {
        let body = self.body.of(line);
        if self.spelling == Spelling::Plain {
            return Cow::Borrowed(body);
        }
        let mut text = Vec::with_capacity(body.len());
        unescape_onto(body, &mut text);
        Cow::Owned(text)
    }
}

/// Scans the string whose body starts at `start`. An error says where it stops being one.
#[inline(always)]
pub(crate) fn scan_string(line: &[u8], start: usize) -> Result<Str, usize> {
    let mut at = start;
    loop {
        let special = mask(&load::<16>(line, at), is_special);
        if special != 0 {
            at += special.trailing_zeros() as usize;
            break;
        }
        at += 16;
    }
    if line.get(at) == Some(&b'"') {
        return Ok(Str { body: Span { start, end: at }, spelling: Spelling::Plain });
    }
    scan_escaped(line, start, at)
}

/// Source code has an escape every dozen bytes or so. The usual four cost no branch here.
fn scan_escaped(line: &[u8], start: usize, mut at: usize) -> Result<Str, usize> {
    let mut spelling = Spelling::Canonical;
    loop {
        let block = load::<64>(line, at);
        let backslashes = mask(&block, |lane| is(lane, b'\\'));
        let quotes = mask(&block, |lane| is(lane, b'"'));
        let starts = escape_starts(backslashes);
        let escaped = starts << 1;
        let stops = quotes & !escaped | mask(&block, is_control);
        let inside = stops.wrapping_sub(1) & !stops;
        let usual = backslashes | quotes | mask(&block, |lane| is(lane, b'n') | is(lane, b't'));

        let mut unusual = escaped & !usual & inside;
        while unusual != 0 {
            let backslash = at + unusual.trailing_zeros() as usize - 1;
            match is_canonical(&line[backslash..]) {
                Some(true) => {}
                Some(false) => spelling = Spelling::Other,
                None if line.len() - backslash < 6 => return Err(line.len()),
                None => return Err(backslash),
            }
            unusual &= unusual - 1;
        }
        if stops != 0 {
            let end = at + stops.trailing_zeros() as usize;
            return match line.get(end) {
                Some(b'"') => Ok(Str { body: Span { start, end }, spelling }),
                _ => Err(end),
            };
        }
        // An escape that starts on the last byte opens the next block.
        at += 64 - (starts >> 63) as usize;
    }
}

/// Whether `JSON.stringify` writes the escape that `rest` starts with. `None` if it is invalid.
fn is_canonical(rest: &[u8]) -> Option<bool> {
    match rest.get(1)? {
        b'b' | b'f' | b'r' => Some(true),
        b'/' => Some(false),
        _ => {
            let is_needed = match unit_escape(rest)? {
                0x08..=0x0A | 0x0C | 0x0D => false,
                0xD800..=0xDBFF => !matches!(unit_escape(&rest[6..]), Some(0xDC00..=0xDFFF)),
                unit => matches!(unit, ..0x20 | 0xDC00..=0xDFFF),
            };
            Some(is_needed && !rest[2..6].iter().any(u8::is_ascii_uppercase))
        }
    }
}

/// Whether Python's `json.dumps` spells the text of a checked string as `body`.
pub(crate) fn is_ascii_spelling(body: &[u8]) -> bool {
    if body.iter().fold(0, |highest, &byte| byte.max(highest)) >= 0x7F {
        return false;
    }
    let mut rest = body;
    while let Some(at) = memchr::memchr(b'\\', rest) {
        let escape = &rest[at..];
        let is_written = match unit_escape(escape) {
            Some(0x08..=0x0A | 0x0C | 0x0D | 0x20..0x7F) => false,
            Some(_) => !escape[2..6].iter().any(u8::is_ascii_uppercase),
            None => escape[1] != b'/',
        };
        if !is_written {
            return false;
        }
        rest = &escape[2..];
    }
    true
}

/// The unit of the `\uXXXX` that `rest` starts with.
pub(super) fn unit_escape(rest: &[u8]) -> Option<u32> {
    let digits = rest.strip_prefix(b"\\u")?.first_chunk::<4>()?;
    digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)?))
}
