//! Takes parts' content out of a record, and leaves its skeleton.
//!
//! Invariant: content is decoded over its own bytes only where it leaves a hole, so the bytes
//! outside the holes are always the record's.

use bytes::{Bytes, BytesMut};
use sessile_context::{Encoding, Hole, PartIndex, Skeleton, Wtf8Buf};

use crate::base64;
use crate::json::{Span, Spelling, Str, unescape_in_place};

/// Shorter content costs less to keep twice than a hole does.
const MIN_HOLE_BYTES: usize = 32;

/// A record that is being carved. Values may be taken in any order, and must not overlap.
pub(crate) struct Carver {
    record: BytesMut,
    holes: Vec<(Span, PartIndex, Encoding)>,
    min_hole_bytes: usize,
}

/// Content that was taken.
pub(crate) enum Content {
    /// It lies in the record's buffer.
    At(Span),
    Copied(Vec<u8>),
}

/// A record that no longer changes, and so can be shared.
pub(crate) struct Carved(Bytes);

impl Carver {
    pub fn new(record: BytesMut) -> Self {
        Self { record, holes: Vec::new(), min_hole_bytes: MIN_HOLE_BYTES }
    }

    /// For a record whose parts will change, and so cannot fill holes.
    pub fn without_holes(record: BytesMut) -> Self {
        Self { min_hole_bytes: usize::MAX, ..Self::new(record) }
    }

    /// A copy of a name or an id. Those live long, and a slice would hold the whole batch.
    pub fn name(&self, string: Option<Str>) -> Wtf8Buf {
        string.map(|string| name(string, &self.record)).unwrap_or_default()
    }

    /// Which of `words` a string is.
    pub fn one_of(&self, string: Str, words: &[&'static str]) -> Option<&'static str> {
        let text = string.text(&self.record);
        words.iter().copied().find(|word| word.as_bytes() == &*text)
    }

    /// A string's text.
    pub fn text(&mut self, string: Str, part: usize) -> Content {
        let Str { body, spelling } = string;
        let has_hole = spelling != Spelling::Other && self.hole(body, part, Encoding::JsonString);
        if spelling == Spelling::Plain {
            Content::At(body)
        } else if has_hole {
            let len = unescape_in_place(&mut self.record[body.start..body.end]);
            Content::At(Span { start: body.start, end: body.start + len })
        } else {
            Content::Copied(string.text(&self.record).into_owned())
        }
    }

    /// A value's JSON text.
    pub fn json(&mut self, value: Span, part: usize) -> Content {
        self.hole(value, part, Encoding::Verbatim);
        Content::At(value)
    }

    /// The bytes that a string holds as base64. If it does not, nothing is taken.
    pub fn base64(&mut self, string: Str, part: usize) -> Option<Content> {
        let body = string.body;
        if body.len() >= self.min_hole_bytes
            && let Some(len) = base64::decode_in_place(&mut self.record[body.start..body.end])
        {
            self.hole(body, part, Encoding::Base64);
            return Some(Content::At(Span { start: body.start, end: body.start + len }));
        }
        base64::decode_loosely(string.text(&self.record).into_owned()).map(Content::Copied)
    }

    fn hole(&mut self, span: Span, part: usize, encoding: Encoding) -> bool {
        let is_worthwhile = span.len() >= self.min_hole_bytes;
        if is_worthwhile {
            self.holes.push((span, PartIndex(part as u32), encoding));
        }
        is_worthwhile
    }

    pub fn finish(mut self) -> (Carved, Skeleton) {
        let record = self.record.freeze();
        self.holes.sort_unstable_by_key(|(span, ..)| span.start);
        let mut bytes = Vec::with_capacity(self.holes.len() + 1);
        let mut holes = Vec::with_capacity(self.holes.len());
        let (mut at, mut offset_bytes) = (0, 0);
        for (span, part, encoding) in self.holes {
            bytes.push(record.slice(at..span.start));
            offset_bytes += (span.start - at) as u64;
            holes.push(Hole { offset_bytes, part, encoding });
            at = span.end;
        }
        bytes.push(record.slice(at..));
        (Carved(record), Skeleton { bytes, holes })
    }
}

impl Carved {
    pub fn bytes(&self, content: Content) -> Bytes {
        match content {
            Content::At(span) => self.0.slice(span.start..span.end),
            Content::Copied(bytes) => bytes.into(),
        }
    }

    pub fn text(&self, content: Content) -> Wtf8Buf {
        checked_text(self.bytes(content))
    }
}

/// A copy of the text of a string in a record that is UTF-8.
pub(crate) fn name(string: Str, record: &[u8]) -> Wtf8Buf {
    checked_text(string.text(record).into_owned().into())
}

/// Text that was unescaped from UTF-8.
pub(crate) fn checked_text(bytes: Bytes) -> Wtf8Buf {
    Wtf8Buf::from_bytes(bytes).expect("unescaping UTF-8 gives WTF-8")
}

/// The skeleton of a record that is kept as it is.
pub(crate) fn whole(record: Bytes) -> Skeleton {
    Skeleton { bytes: vec![record], holes: Vec::new() }
}
