//! Strings that hold any JavaScript string: UTF-8, extended with lone surrogates (WTF-8).
//!
//! Invariant: a high surrogate is never directly followed by a low one. Such a pair is always
//! one four-byte character, so equal strings have equal bytes.

use std::borrow::Cow;
use std::fmt::{self, Write};

use bytes::Bytes;

/// Borrowed text that may hold lone surrogates.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Wtf8<'a>(&'a [u8]);

/// Owned text that may hold lone surrogates. Clones share the bytes.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Wtf8Buf(pub(crate) Bytes);

/// Bytes that are not WTF-8.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("invalid UTF-8 at byte {offset_bytes}")]
pub struct InvalidWtf8 {
    /// Where the first bad sequence starts.
    pub offset_bytes: usize,
}

/// A stretch of a [`Wtf8`] string.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Piece<'a> {
    /// Ordinary text.
    Str(&'a str),
    /// A lone surrogate.
    Surrogate(u16),
}

impl<'a> Wtf8<'a> {
    /// Checks that `bytes` are WTF-8.
    ///
    /// # Errors
    /// On invalid UTF-8 other than a lone surrogate, and on a pair encoded as two surrogates.
    pub fn from_bytes(bytes: &'a [u8]) -> Result<Self, InvalidWtf8> {
        let mut at = 0;
        while let Err(error) = simdutf8::compat::from_utf8(&bytes[at..]) {
            at += error.valid_up_to();
            match (surrogate(&bytes[at..]), bytes.get(at + 3..).and_then(surrogate)) {
                (None, _) | (Some(..=0xDBFF), Some(0xDC00..)) => {
                    return Err(InvalidWtf8 { offset_bytes: at });
                }
                _ => at += 3,
            }
        }
        Ok(Self(bytes))
    }

    /// The encoded bytes.
    #[inline]
    pub fn as_bytes(self) -> &'a [u8] {
        self.0
    }

    /// Whether there is no text.
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// The length that JavaScript reports. Linear.
    pub fn len_units(self) -> u64 {
        crate::Len::of(self.0).units
    }

    /// The text, unless it holds a lone surrogate.
    pub fn to_str(self) -> Option<&'a str> {
        simdutf8::basic::from_utf8(self.0).ok()
    }

    /// The text with U+FFFD for each lone surrogate.
    pub fn to_string_lossy(self) -> Cow<'a, str> {
        self.to_str().map_or_else(|| Cow::Owned(self.to_string()), Cow::Borrowed)
    }

    /// The UTF-16 units of the text.
    pub fn to_utf16(self) -> Vec<u16> {
        let mut units = Vec::new();
        for piece in self.pieces() {
            match piece {
                Piece::Str(text) => units.extend(text.encode_utf16()),
                Piece::Surrogate(unit) => units.push(unit),
            }
        }
        units
    }

    /// Splits the text at its lone surrogates.
    pub fn pieces(self) -> impl Iterator<Item = Piece<'a>> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            if let Some(unit) = surrogate(rest) {
                rest = &rest[3..];
                return Some(Piece::Surrogate(unit));
            }
            let text = simdutf8::compat::from_utf8(rest)
                .or_else(|error| simdutf8::compat::from_utf8(&rest[..error.valid_up_to()]))
                .ok()
                .filter(|text| !text.is_empty())?;
            rest = &rest[text.len()..];
            Some(Piece::Str(text))
        })
    }
}

impl Wtf8Buf {
    /// Checks that `bytes` are WTF-8, and keeps them without a copy.
    ///
    /// # Errors
    /// As [`Wtf8::from_bytes`].
    pub fn from_bytes(bytes: Bytes) -> Result<Self, InvalidWtf8> {
        Wtf8::from_bytes(&bytes)?;
        Ok(Self(bytes))
    }

    /// Encodes any sequence of UTF-16 units.
    pub fn from_utf16(units: &[u16]) -> Self {
        let mut bytes = Vec::with_capacity(units.len());
        for decoded in char::decode_utf16(units.iter().copied()) {
            match decoded {
                Ok(c) => bytes.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
                Err(lone) => bytes.extend(encode_surrogate(lone.unpaired_surrogate())),
            }
        }
        Self(bytes.into())
    }

    /// Borrows the text.
    #[inline]
    pub fn as_wtf8(&self) -> Wtf8<'_> {
        Wtf8(&self.0)
    }

    /// The encoded bytes.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The encoded bytes, without a copy.
    pub fn into_bytes(self) -> Bytes {
        self.0
    }
}

/// The surrogate that `bytes` start with, if any.
#[inline]
pub(crate) fn surrogate(bytes: &[u8]) -> Option<u16> {
    match *bytes {
        [0xED, middle @ 0xA0..=0xBF, last @ 0x80..=0xBF, ..] => {
            Some(0xD000 | u16::from(middle & 0x3F) << 6 | u16::from(last & 0x3F))
        }
        _ => None,
    }
}

pub(crate) fn encode_surrogate(unit: u16) -> [u8; 3] {
    [0xED, 0x80 | (unit >> 6 & 0x3F) as u8, 0x80 | (unit & 0x3F) as u8]
}

impl<'a> From<&'a str> for Wtf8<'a> {
    #[inline]
    fn from(text: &'a str) -> Self {
        Self(text.as_bytes())
    }
}

impl<'a> From<&'a String> for Wtf8<'a> {
    #[inline]
    fn from(text: &'a String) -> Self {
        Self(text.as_bytes())
    }
}

impl<'a> From<&'a Wtf8Buf> for Wtf8<'a> {
    #[inline]
    fn from(text: &'a Wtf8Buf) -> Self {
        text.as_wtf8()
    }
}

impl From<Wtf8<'_>> for Wtf8Buf {
    fn from(text: Wtf8<'_>) -> Self {
        Self(Bytes::copy_from_slice(text.0))
    }
}

impl From<&str> for Wtf8Buf {
    fn from(text: &str) -> Self {
        Wtf8::from(text).into()
    }
}

impl From<String> for Wtf8Buf {
    fn from(text: String) -> Self {
        Self(text.into())
    }
}

impl PartialEq<&str> for Wtf8Buf {
    fn eq(&self, other: &&str) -> bool {
        self.0 == other.as_bytes()
    }
}

/// Shows U+FFFD for each lone surrogate.
impl fmt::Display for Wtf8<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pieces().try_for_each(|piece| match piece {
            Piece::Str(text) => f.write_str(text),
            Piece::Surrogate(_) => f.write_char(char::REPLACEMENT_CHARACTER),
        })
    }
}

impl fmt::Debug for Wtf8<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        self.pieces().try_for_each(|piece| match piece {
            Piece::Str(text) => write!(f, "{}", text.escape_debug()),
            Piece::Surrogate(unit) => write!(f, "\\u{{{unit:x}}}"),
        })?;
        f.write_char('"')
    }
}

impl fmt::Display for Wtf8Buf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.as_wtf8(), f)
    }
}

impl fmt::Debug for Wtf8Buf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.as_wtf8(), f)
    }
}
