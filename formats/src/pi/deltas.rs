//! Merges adjacent deltas, and reads most of them without parsing their line.
//!
//! Within a block, pi's delta events differ only in the delta. A line that has the last one's
//! bytes before and after one valid string therefore means the same but for that string.

use super::{BlockKind, Change, Update};
use crate::carve::checked_text;
use crate::json::{Spelling, Str, scan_string, unescape_onto};

/// A longer delta is decoded where it lies and not copied.
pub(super) const MAX_MERGED_DELTA_BYTES: usize = 64 << 10;

/// A longer line carries a copy of the message, and the next will not match it.
const MAX_TEMPLATE_BYTES: usize = 2048;

/// Adjacent deltas for one block.
pub(super) struct Run {
    pub first_line: u64,
    kind: BlockKind,
    index: u32,
    text: Vec<u8>,
    /// The last line up to the delta's body. Empty if there is no template.
    before: Vec<u8>,
    /// The last line from the delta's closing quote on, with its line ending.
    after: Vec<u8>,
}

impl Run {
    pub fn new(first_line: u64, kind: BlockKind, index: u32) -> Self {
        Self { first_line, kind, index, text: Vec::new(), before: Vec::new(), after: Vec::new() }
    }

    pub fn is_for(&self, kind: BlockKind, index: u32) -> bool {
        (self.kind, self.index) == (kind, index)
    }

    /// Adds a delta that stands in `line`, a checked line with its line ending.
    pub fn push(&mut self, delta: Str, line: &[u8]) {
        self.append(delta, line);
        self.before.clear();
        self.after.clear();
        if line.len() - delta.body.len() <= MAX_TEMPLATE_BYTES {
            self.before.extend_from_slice(&line[..delta.body.start]);
            self.after.extend_from_slice(&line[delta.body.end..]);
        }
    }

    /// Adds the first line of `input` if it is like the last one, and returns its length.
    #[inline]
    pub fn push_alike(&mut self, input: &[u8]) -> Option<usize> {
        if self.before.is_empty() || !input.starts_with(&self.before) {
            return None;
        }
        let delta = scan_string(input, self.before.len()).ok()?;
        let body = delta.body.of(input);
        let is_alike = input[delta.body.end..].starts_with(&self.after)
            && body.len() <= MAX_MERGED_DELTA_BYTES
            && (body.is_ascii() || simdutf8::basic::from_utf8(body).is_ok());
        is_alike.then(|| {
            self.append(delta, input);
            delta.body.end + self.after.len()
        })
    }

    fn append(&mut self, delta: Str, line: &[u8]) {
        match delta.spelling {
            Spelling::Plain => self.text.extend_from_slice(delta.body.of(line)),
            _ => unescape_onto(delta.body.of(line), &mut self.text),
        }
    }

    pub fn finish(self) -> Update {
        let change = Change::Delta(self.kind, checked_text(self.text.into()));
        Update { index: self.index, change }
    }
}
