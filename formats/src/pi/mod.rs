//! pi's session files and event streams.
//!
//! One decoder reads both: a stream opens with a file's header, and their types do not clash.

mod calls;
mod deltas;
mod fields;
mod kind;
mod lines;
mod message;
mod salvage;
mod stream;
mod update;

use bytes::Bytes;
use sessile_context::{NewMessage, NewPart, Wtf8Buf};

use crate::Problem;
pub(crate) use lines::parse;
pub(crate) use salvage::holds_record;
pub(crate) use stream::Stream;

/// What a record means, as far as that can be told from the record alone.
#[derive(Debug)]
pub(crate) enum Step {
    /// A message that no later record changes.
    Whole(NewMessage),
    /// The start of a streamed message.
    Open(NewMessage),
    /// The final form of a streamed message.
    Close(NewMessage),
    /// A change to a block of the streamed message.
    Update(Update),
    /// News of a call that has no result yet.
    Call(calls::News),
    Problem(Problem),
}

#[derive(Debug)]
pub(crate) struct Update {
    index: u32,
    change: Change,
}

#[derive(Debug)]
enum Change {
    /// The block's start or its final form.
    Set(NewPart),
    /// One delta, or several that were adjacent.
    Delta(BlockKind, Wtf8Buf),
}

/// The blocks that take deltas.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum BlockKind {
    Text,
    Thinking,
    ToolCall,
}

impl BlockKind {
    /// A part of this kind. A call gets no id or name.
    fn part(self, text: Wtf8Buf) -> NewPart {
        match self {
            Self::Text => NewPart::text(text),
            Self::Thinking => NewPart::thinking(text),
            Self::ToolCall => NewPart::tool_call("", "", text),
        }
    }
}

/// A message that only keeps `record`.
fn meta(record: Bytes) -> NewMessage {
    let source = Some(crate::carve::whole(record));
    NewMessage { source, ..NewMessage::new(sessile_context::Role::Meta, []) }
}
