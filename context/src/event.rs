//! Changes to a session.

use sessile_text_roots::Wtf8Buf;

use crate::{MessageId, NewPart, PartIndex, Role, Skeleton, Status};

/// One change to a session. It applies whole or not at all.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Event {
    /// Adds a message, which becomes the end of the current branch.
    Start(NewMessage),
    /// Replaces the part at `index`, or adds one if `index` is the number of parts.
    SetPart {
        /// The message.
        message: MessageRef,
        /// The position.
        index: PartIndex,
        /// The new part.
        part: NewPart,
    },
    /// Adds a delta to a text part of a streaming message.
    Append {
        /// The message.
        message: MessageRef,
        /// The part.
        index: PartIndex,
        /// The delta. It may start or end with half a surrogate pair.
        text: Wtf8Buf,
    },
    /// Replaces all of a streaming or pending message with its final form.
    Settle {
        /// The message.
        message: MessageRef,
        /// Its parts.
        parts: Vec<NewPart>,
        /// Its status.
        status: Status,
        /// The record that gave the final form.
        source: Option<Skeleton>,
    },
    /// Moves a message on to another status.
    Mark {
        /// The message.
        message: MessageRef,
        /// Its status.
        status: Status,
    },
    /// Removes a message. Its children then follow its parent.
    Remove {
        /// The message.
        message: MessageRef,
    },
}

/// Names the message that an event changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MessageRef {
    /// By its id.
    Id(MessageId),
    /// The message most recently started as [`Status::Streaming`], for streams without ids.
    Streamed,
}

/// A message on its way into a session.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NewMessage {
    /// Who it is from.
    pub role: Role,
    /// [`Status::Streaming`] if deltas will follow.
    pub status: Status,
    /// The message that it follows.
    pub parent: Parent,
    /// Its parts so far.
    pub parts: Vec<NewPart>,
    /// The source's id for it. If two messages share one, the later one is meant from then on.
    pub source_id: Option<Wtf8Buf>,
    /// The record that it came from.
    pub source: Option<Skeleton>,
}

/// The message that a new one follows.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Parent {
    /// The end of the current branch.
    Tip,
    /// None: it starts a tree.
    Root,
    /// A message by its id.
    Id(MessageId),
    /// A message by the source's id. If there is none, the new message follows the end of the
    /// current branch, so that the history before it stays there.
    Source(Wtf8Buf),
}

impl NewMessage {
    /// A finished message at the end of the current branch.
    pub fn new(role: Role, parts: impl IntoIterator<Item = NewPart>) -> Self {
        Self {
            role,
            status: Status::Appended,
            parent: Parent::Tip,
            parts: parts.into_iter().collect(),
            source_id: None,
            source: None,
        }
    }

    /// A message at the end of the current branch whose parts take deltas.
    pub fn streaming(role: Role, parts: impl IntoIterator<Item = NewPart>) -> Self {
        Self { status: Status::Streaming, ..Self::new(role, parts) }
    }
}

impl From<MessageId> for MessageRef {
    fn from(id: MessageId) -> Self {
        Self::Id(id)
    }
}
