//! A `message_update`, in any of its three forms.
//!
//! The copies of the message that older streams carry may run ahead of the deltas, or be null.
//! They give nothing but the id and name of a call.

use bytes::BytesMut;
use sessile_context::{NewPart, Wtf8Buf};

use super::fields::{Content, Message, Record, UpdateFields};
use super::{BlockKind, Change, Update};
use crate::MAX_BLOCKS;
use crate::carve::{self, Carver};
use crate::json::{Scanner, Span, Str};

/// What an update does to which block.
#[derive(Clone, Copy)]
pub(super) struct Action {
    pub kind: BlockKind,
    pub index: u32,
    pub phase: Phase,
}

#[derive(Clone, Copy)]
pub(super) enum Phase {
    Start,
    Delta(Str),
    End(Str),
    CallEnd(Span),
}

/// Why an update changes no block.
pub(super) enum Inert {
    /// `message_start` or `message_end` says the same.
    Repeat,
    Unknown,
    Missing(&'static str),
}

impl Action {
    pub fn of(record: &Record, bytes: &[u8]) -> Result<Self, Inert> {
        let update = record.update.as_ref().ok_or(Inert::Missing("assistantMessageEvent"))?;
        let name = update.kind.ok_or(Inert::Missing("type"))?.text(bytes);
        let cut = memchr::memchr(b'_', &name).unwrap_or(name.len());
        let (kind, phase) = match name.split_at(cut) {
            (b"text", phase) => (BlockKind::Text, phase),
            (b"thinking", phase) => (BlockKind::Thinking, phase),
            (b"toolcall", phase) => (BlockKind::ToolCall, phase),
            (b"start" | b"done" | b"error", b"") => return Err(Inert::Repeat),
            _ => return Err(Inert::Unknown),
        };
        let phase = match (phase, kind) {
            (b"_start", _) => Phase::Start,
            (b"_delta", _) => Phase::Delta(update.delta.ok_or(Inert::Missing("delta"))?),
            (b"_end", BlockKind::ToolCall) => {
                let arguments = update.tool_call.and_then(|call| call.arguments);
                Phase::CallEnd(arguments.ok_or(Inert::Repeat)?)
            }
            (b"_end", _) => Phase::End(update.content.ok_or(Inert::Repeat)?),
            _ => return Err(Inert::Unknown),
        };
        let index = update.index.filter(|&index| (index as usize) < MAX_BLOCKS);
        Ok(Self { kind, index: index.ok_or(Inert::Missing("contentIndex"))?, phase })
    }

    /// Decodes the content where it lies. `record` was scanned from `bytes`.
    pub fn decode(self, record: &Record, bytes: BytesMut) -> Update {
        let call = match (self.kind, self.phase) {
            (BlockKind::ToolCall, Phase::Start | Phase::CallEnd(_)) => self.call(record, &bytes),
            _ => None,
        };
        let mut carver = Carver::new(bytes);
        let content = match self.phase {
            Phase::Start => None,
            Phase::Delta(text) | Phase::End(text) => Some(carver.text(text, 0)),
            Phase::CallEnd(arguments) => Some(carver.json(arguments, 0)),
        };
        let text = content.map(|content| carver.finish().0.text(content)).unwrap_or_default();
        let change = match (self.phase, call) {
            (Phase::Delta(_), _) => Change::Delta(self.kind, text),
            (_, Some((id, name))) => Change::Set(NewPart::tool_call(id, name, text)),
            (_, None) => Change::Set(self.kind.part(text)),
        };
        Update { index: self.index, change }
    }

    /// The id and name of the call, from wherever this form of the stream has them.
    fn call(self, record: &Record, bytes: &[u8]) -> Option<(Wtf8Buf, Wtf8Buf)> {
        let UpdateFields { id, tool_name, tool_call, partial, .. } = *record.update.as_ref()?;
        let in_copy = |copy: &Message| match &copy.content {
            Content::Blocks(blocks) => blocks.get(self.index as usize).copied(),
            _ => None,
        };
        let in_partial =
            || in_copy(&Message::scan(&mut Scanner::new(bytes, partial?.start)).ok()??);
        let (id, name) = match tool_call {
            None if id.is_some() || tool_name.is_some() => (id, tool_name),
            _ => {
                let in_message = || in_copy(record.message.as_ref()?);
                tool_call
                    .or_else(in_message)
                    .or_else(in_partial)
                    .map(|call| (call.id, call.name))?
            }
        };
        let copy = |string: Option<Str>| string.map(|s| carve::name(s, bytes)).unwrap_or_default();
        Some((copy(id), copy(name)))
    }
}
