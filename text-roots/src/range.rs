//! Bounded reads.
//!
//! Invariant: both limits are checked before any leaf is read. Past a limit the answer is an
//! error, never a shorter text.

use std::ops::{ControlFlow, Range};

use sessile_ownership::{Cache, Error};

use crate::len::{Side, is_boundary, seek};
use crate::tree::HELD_LEN;
use crate::wtf8::encode_surrogate;
use crate::{Len, Tree, Wtf8, Wtf8Buf};

/// A range of a text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Span {
    /// In bytes. Unless it is empty, both ends must lie between characters.
    Bytes(Range<u64>),
    /// In UTF-16 units. An end inside a pair gives a lone surrogate, as in JavaScript.
    Units(Range<u64>),
}

/// The most that one read may take.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ReadLimits {
    /// The longest span, in the span's own measure.
    pub size: u64,
    /// The most leaves that it may touch.
    pub segments: usize,
}

/// 32,768 units or bytes, in up to 256 leaves.
impl Default for ReadLimits {
    fn default() -> Self {
        Self { size: 32_768, segments: 256 }
    }
}

/// A range read gave no text.
#[derive(Debug, Clone, thiserror::Error)]
pub enum RangeError {
    /// The span is longer than [`ReadLimits::size`].
    #[error("a range of {requested} is over the size limit of {limit}")]
    SizeLimit {
        /// The span's length.
        requested: u64,
        /// The limit.
        limit: u64,
    },
    /// The span touches more leaves than [`ReadLimits::segments`].
    #[error("the range lies in more segments than the limit of {limit}")]
    CountLimit {
        /// The limit.
        limit: usize,
    },
    /// The span runs backwards or past the end.
    #[error("the range {start}..{end} is outside a text of length {len}")]
    OutOfBounds {
        /// The span's start.
        start: u64,
        /// The span's end.
        end: u64,
        /// The text's length, in the span's measure.
        len: u64,
    },
    /// A span in bytes starts or ends inside a character.
    #[error("the range starts or ends inside a character")]
    InsideCharacter,
    /// The text could not be reached.
    #[error(transparent)]
    Access(#[from] Error),
}

impl Span {
    fn range(&self) -> &Range<u64> {
        let (Self::Bytes(range) | Self::Units(range)) = self;
        range
    }

    fn measure(&self, len: Len) -> u64 {
        match self {
            Self::Bytes(_) => len.bytes,
            Self::Units(_) => len.units,
        }
    }

    fn check(&self, len: Len, limits: ReadLimits) -> Result<(), RangeError> {
        let (Range { start, end }, len) = (self.range().clone(), self.measure(len));
        let requested = end.saturating_sub(start);
        if requested > limits.size {
            return Err(RangeError::SizeLimit { requested, limit: limits.size });
        }
        if start > end || end > len {
            return Err(RangeError::OutOfBounds { start, end, len });
        }
        Ok(())
    }

    /// Appends the span's share of `bytes`, a stretch of the text of `len` that begins at `start`.
    fn copy(
        &self,
        bytes: &[u8],
        start: Len,
        len: Len,
        out: &mut Vec<u8>,
    ) -> Result<(), RangeError> {
        // Counting what is copied anyway costs less than fetching bytes outside the span.
        let is_long = self.range().end - self.range().start >= self.measure(len) / 2;
        let locate = |offset: u64, wanted: Side| {
            let offset = offset.saturating_sub(self.measure(start)).min(self.measure(len));
            match self {
                Self::Units(_) if offset == 0 => Ok((0, false)),
                Self::Units(_) => Ok(seek(bytes, len.units, offset, is_long.then_some(wanted))),
                Self::Bytes(_) if is_boundary(bytes, offset as usize) => {
                    Ok((offset as usize, false))
                }
                Self::Bytes(_) => Err(RangeError::InsideCharacter),
            }
        };
        let (from, starts_in_pair) = locate(self.range().start, Side::After)?;
        let (to, ends_in_pair) = locate(self.range().end, Side::Before)?;
        if (from, starts_in_pair) == (to, ends_in_pair) {
            return Ok(());
        }
        let half = |at: usize, which: usize| {
            let pair = bytes.get(at..at + 4).and_then(|pair| str::from_utf8(pair).ok());
            let unit = pair.and_then(|pair| pair.encode_utf16().nth(which));
            unit.map(encode_surrogate).ok_or(RangeError::InsideCharacter)
        };
        if starts_in_pair {
            out.extend(half(from, 1)?);
        }
        let from = if starts_in_pair { from + 4 } else { from };
        out.extend_from_slice(bytes.get(from..to).unwrap_or_default());
        if ends_in_pair {
            out.extend(half(to, 0)?);
        }
        Ok(())
    }
}

impl Tree {
    /// Copies a span of the text. The work is proportional to the span, not to the text.
    ///
    /// # Errors
    /// See [`RangeError`].
    pub fn read(&self, span: Span, limits: ReadLimits) -> Result<Wtf8Buf, RangeError> {
        span.check(self.len(), limits)?;
        let Range { start, end } = *span.range();
        if start == end {
            return Ok(Wtf8Buf::default());
        }
        let mut leaves = Vec::with_capacity(4);
        self.leaves(
            |leaf_end| span.measure(leaf_end) > start,
            |leaf| {
                let is_last = span.measure(leaf.end()) >= end;
                leaves.push(leaf);
                if is_last || leaves.len() > limits.segments {
                    return ControlFlow::Break(());
                }
                ControlFlow::Continue(())
            },
        )?;
        if leaves.len() > limits.segments {
            return Err(RangeError::CountLimit { limit: limits.segments });
        }

        // A unit takes one byte, plus at most what its leaf has beyond one for each.
        let wide: u64 =
            leaves.iter().map(|l| l.len.bytes.saturating_sub(span.measure(l.len))).sum();
        let mut out = Vec::with_capacity((end - start + wide.min(2 * (end - start))) as usize);
        for leaf in leaves {
            let bytes = leaf.read(Cache::Keep)?;
            span.copy(&bytes[..leaf.len.bytes as usize], leaf.start, leaf.len, &mut out)?;
        }
        if let Some(held) = self.held_bytes() {
            span.copy(&held, self.leaves_len(), HELD_LEN, &mut out)?;
        }
        Ok(Wtf8Buf(out.into()))
    }
}

/// Reads a span of a text that is already in memory, by the same rules as a tree.
///
/// # Errors
/// See [`RangeError`].
pub fn slice(text: Wtf8<'_>, span: Span, limits: ReadLimits) -> Result<Wtf8Buf, RangeError> {
    let len = Len::of(text.as_bytes());
    span.check(len, limits)?;
    let mut out = Vec::new();
    if !span.range().is_empty() {
        span.copy(text.as_bytes(), Len::default(), len, &mut out)?;
    }
    Ok(Wtf8Buf(out.into()))
}
