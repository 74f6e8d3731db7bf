//! A stored value, and the nodes that reads of it give.

use std::fmt;
use std::ops::Range;

use sessile_text_roots::Pieces;

use super::ReadError;
use super::rows::{Rows, Version};
use super::walk::Walk;
use crate::{Snapshot, View};

/// A JSON text and its navigation rows. Making one reads nothing.
pub struct Value<'a, P> {
    pub(super) text: P,
    rows: Rows<'a>,
}

/// A part of a value: what it is and where. It holds no content, and serves only with the
/// [`Value`] that gave it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Node {
    pub(super) kind: Kind,
    pub(super) start: u64,
    pub(super) end: u64,
    /// Known if the node has rows.
    pub(super) members: Option<u64>,
}

/// The types of JSON.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// `null`.
    Null,
    /// `true` or `false`.
    Bool,
    /// A number, of any length and precision.
    Number,
    /// A string.
    String,
    /// An array.
    Array,
    /// An object.
    Object,
}

impl<'a, P: Pieces> Value<'a, P> {
    /// The value with this `text`, whose rows, if it has any, are in `view` under `prefix`.
    pub fn new(text: P, view: &'a View, prefix: &[u8]) -> Self {
        Self { text, rows: Rows { version: Version::View(view), prefix: prefix.to_vec() } }
    }

    /// As [`new`](Self::new), with each read of a row under a lease of `snapshot`.
    pub fn in_snapshot(text: P, snapshot: &'a Snapshot, prefix: &[u8]) -> Self {
        Self { text, rows: Rows { version: Version::Snapshot(snapshot), prefix: prefix.to_vec() } }
    }

    /// The value with this `text`, which every read scans.
    pub fn without_rows(text: P) -> Self {
        Self { text, rows: Rows { version: Version::Empty, prefix: Vec::new() } }
    }

    /// The text that it was made with.
    pub fn text(&self) -> &P {
        &self.text
    }

    /// The whole value, without the whitespace around it. A text that has no rows is scanned and
    /// checked to its end.
    ///
    /// # Errors
    /// If the text is not JSON, does not match its rows, or cannot be reached.
    pub fn root(&self) -> Result<Node, ReadError> {
        self.walk().root()
    }

    /// How many members an array or object has. Duplicate keys each count.
    ///
    /// # Errors
    /// As [`root`](Self::root), or [`ReadError::WrongKind`].
    pub fn count(&self, container: Node) -> Result<u64, ReadError> {
        Ok(self.walk().seek(container.container()?, u64::MAX)?.position)
    }

    pub(super) fn walk(&self) -> Walk<'_> {
        Walk::new(&self.text, &self.rows)
    }
}

impl Node {
    /// Its type.
    pub fn kind(self) -> Kind {
        self.kind
    }

    /// Its bytes in the value's text.
    pub fn range(self) -> Range<u64> {
        self.start..self.end
    }

    /// The length of its JSON.
    pub fn len_bytes(self) -> u64 {
        self.end - self.start
    }

    /// The bytes between a string's quotes.
    pub(super) fn inside(self) -> Range<u64> {
        self.start + 1..self.end - 1
    }

    pub(super) fn container(self) -> Result<Self, ReadError> {
        if !self.kind.is_container() {
            return Err(ReadError::WrongKind {
                expected: "an array or an object",
                found: self.kind,
            });
        }
        Ok(self)
    }
}

impl Kind {
    /// Whether it is an array or an object.
    pub fn is_container(self) -> bool {
        matches!(self, Self::Array | Self::Object)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Null => "null",
            Self::Bool => "a boolean",
            Self::Number => "a number",
            Self::String => "a string",
            Self::Array => "an array",
            Self::Object => "an object",
        })
    }
}
