//! Names for messages, parts and points in a session's history.

use std::fmt;
use std::str::FromStr;

/// A message's number in its session, written `m7`. Given by arrival from 1 and never reused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MessageId(pub u64);

/// A part's position in its message, from 0. Nested parts count too.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PartIndex(pub u32);

/// A part of a message, written `p7.0` for the first part of `m7`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PartId {
    /// The message that holds the part.
    pub message: MessageId,
    /// Its position there.
    pub index: PartIndex,
}

/// Counts a session's changes. Text deltas do not advance it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Revision(pub u64);

/// Text that is not an id of the expected kind.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("expected an id such as {example}")]
pub struct InvalidId {
    /// A valid id of that kind.
    pub example: &'static str,
}

impl MessageId {
    /// The part at `index` of this message.
    pub fn part(self, index: u32) -> PartId {
        PartId { message: self, index: PartIndex(index) }
    }
}

impl fmt::Display for MessageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "m{}", self.0)
    }
}

impl fmt::Display for PartId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "p{}.{}", self.message.0, self.index.0)
    }
}

impl FromStr for MessageId {
    type Err = InvalidId;

    fn from_str(text: &str) -> Result<Self, InvalidId> {
        let number = text.strip_prefix('m').and_then(|digits| digits.parse().ok());
        number.map(Self).ok_or(InvalidId { example: "m7" })
    }
}

impl FromStr for PartId {
    type Err = InvalidId;

    fn from_str(text: &str) -> Result<Self, InvalidId> {
        let parse = || {
            let (message, index) = text.strip_prefix('p')?.split_once('.')?;
            Some(MessageId(message.parse().ok()?).part(index.parse().ok()?))
        };
        parse().ok_or(InvalidId { example: "p7.0" })
    }
}
