//! Takes parts' content out of a record, and leaves its skeleton.
//!
//! Invariant: content is decoded over its own bytes only where it leaves a hole, so the bytes
//! outside the holes are always the record's.

use bytes::{Bytes, BytesMut};
use sessile_context::{Blob, Encoding, Filler, Hole, PartIndex, Skeleton, Wtf8Buf};

use crate::base64;
use crate::json::{Span, Spelling, Str, is_ascii_spelling, unescape_in_place};

/// Shorter content costs less to keep twice than a hole does.
const MIN_HOLE_BYTES: usize = 32;

/// Shorter base64 outside the parts is not worth an attachment's rows.
const MIN_ATTACHMENT_CHARS: usize = 4 << 10;

/// A record that is being carved. Values may be taken in any order, and must not overlap.
pub(crate) struct Carver {
    record: BytesMut,
    holes: Vec<(Span, Taken, Encoding)>,
    min_hole_bytes: usize,
}

/// What left a hole.
enum Taken {
    Part(PartIndex),
    /// Its bytes lie at the start of the hole.
    Attachment {
        len_bytes: usize,
    },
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
        let has_hole = match spelling {
            Spelling::Plain | Spelling::Canonical => self.hole(body, part, Encoding::JsonString),
            Spelling::Other => {
                is_ascii_spelling(body.of(&self.record))
                    && self.hole(body, part, Encoding::AsciiJsonString)
            }
        };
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

    /// Takes the long base64 strings that no part took. It must come after all parts.
    pub fn attachments(&mut self) {
        // Without holes, a part's content cannot be told from the rest.
        if self.record.len() < MIN_ATTACHMENT_CHARS.max(self.min_hole_bytes) {
            return;
        }
        self.holes.sort_unstable_by_key(|(span, ..)| span.start);
        let mut start = 0;
        for n in 0..self.holes.len() {
            let (hole, ..) = self.holes[n];
            self.attachments_in(Span { start, end: hole.start });
            start = hole.end;
        }
        self.attachments_in(Span { start, end: self.record.len() });
    }

    fn attachments_in(&mut self, mut rest: Span) {
        // A string that is long enough covers a probe, so most bytes are never looked at.
        while rest.len() > MIN_ATTACHMENT_CHARS {
            let (before, after) = rest.of(&self.record).split_at(MIN_ATTACHMENT_CHARS);
            let Some(close) = memchr::memchr(b'"', after) else { return };
            let end = rest.start + before.len() + close;
            let start = memchr::memrchr(b'"', before).map_or(end, |open| rest.start + open + 1);
            if end - start >= MIN_ATTACHMENT_CHARS
                && !is_signature(&self.record[..start])
                && let Some(len_bytes) = base64::decode_in_place(&mut self.record[start..end])
            {
                let taken = Taken::Attachment { len_bytes };
                self.holes.push((Span { start, end }, taken, Encoding::Base64));
            }
            rest.start = end;
        }
    }

    fn hole(&mut self, span: Span, part: usize, encoding: Encoding) -> bool {
        let is_worthwhile = span.len() >= self.min_hole_bytes;
        if is_worthwhile {
            self.holes.push((span, Taken::Part(PartIndex(part as u32)), encoding));
        }
        is_worthwhile
    }

    pub fn finish(mut self) -> (Carved, Skeleton) {
        let record = self.record.freeze();
        self.holes.sort_unstable_by_key(|(span, ..)| span.start);
        let mut bytes = Vec::with_capacity(self.holes.len() + 1);
        let mut holes = Vec::with_capacity(self.holes.len());
        let (mut at, mut offset_bytes) = (0, 0);
        for (span, taken, encoding) in self.holes {
            bytes.push(record.slice(at..span.start));
            offset_bytes += (span.start - at) as u64;
            let filler = match taken {
                Taken::Part(part) => Filler::Part(part),
                Taken::Attachment { len_bytes } => {
                    let bytes = record.slice(span.start..span.start + len_bytes);
                    Filler::Attachment(Box::new(Blob::new(bytes)))
                }
            };
            holes.push(Hole { offset_bytes, filler, encoding });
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

/// Whether the string that `before` opens is under a key such as `thinkingSignature`. Those are
/// often long base64, but they are no files and they do not repeat.
fn is_signature(before: &[u8]) -> bool {
    let key = before.strip_suffix(b"\"").and_then(|rest| rest.trim_ascii_end().strip_suffix(b":"));
    key.is_some_and(|key| key.trim_ascii_end().ends_with(b"ignature\""))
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
