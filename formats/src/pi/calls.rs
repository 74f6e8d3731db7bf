//! The output of calls that have no result yet.
//!
//! A result repeats its call's output, so that is stored only if the result never comes.
//!
//! Invariant: what is held is within [`MAX_OPEN_CALLS`] and [`MAX_OPEN_CALL_BYTES`], and is a copy,
//! since a slice would hold its whole batch. What does not fit becomes a meta message.

use std::collections::VecDeque;

use bytes::{Bytes, BytesMut};
use sessile_context::{NewMessage, NewPart, PartKind, Role, Status, Wtf8Buf};

use super::fields::{Content, Message, Record};
use super::kind::Kind;
use super::{Step, message};
use crate::carve::{self, checked_text};
use crate::json::{Scanner, Str, unescape_onto};
use crate::{MAX_OPEN_CALL_BYTES, MAX_OPEN_CALLS};

/// The open calls, the one that has been silent longest first.
#[derive(Debug, Default)]
pub(super) struct Calls {
    open: VecDeque<Call>,
    len_bytes: usize,
}

/// What a record says of an open call.
#[derive(Debug)]
pub(crate) enum News {
    /// A record that replaces the call's last.
    Tool { id: Wtf8Buf, record: BytesMut },
    /// The body of a JSON string that adds to a shell command's output.
    Bash { id: Wtf8Buf, delta: Bytes },
    /// The end of a shell command. A `bashExecution` message does not say of which.
    BashResult { id: Option<Wtf8Buf> },
}

#[derive(Debug)]
struct Call {
    id: Wtf8Buf,
    output: Output,
}

#[derive(Debug)]
enum Output {
    /// A tool's last record.
    Record(BytesMut),
    /// A shell command's text, as WTF-8.
    Text(Vec<u8>),
}

impl News {
    /// `record` is a tool's or a shell command's output, and was scanned from `bytes`.
    pub(super) fn output(record: &Record, bytes: BytesMut) -> Self {
        if record.kind == Kind::ToolOutput {
            return Self::Tool { id: name(record.tool_call_id, &bytes), record: bytes };
        }
        let body = record.delta.map(|delta| delta.body).unwrap_or_default();
        Self::Bash {
            id: name(record.id, &bytes),
            delta: bytes.freeze().slice(body.start..body.end),
        }
    }

    /// The end of a shell command, if `record` holds its result.
    pub(super) fn bash_result(record: &Record, bytes: &[u8]) -> Option<Self> {
        match record.kind {
            Kind::Response if *record.command?.text(bytes) == *b"bash" => {
                Some(Self::BashResult { id: Some(name(record.id, bytes)) })
            }
            Kind::MessageStart | Kind::MessageEnd => {
                let role = record.message.as_ref()?.role?.text(bytes);
                (*role == *b"bashExecution").then_some(Self::BashResult { id: None })
            }
            _ => None,
        }
    }
}

impl Calls {
    /// Gives `spill` what cannot be held.
    pub fn take(&mut self, news: News, mut spill: impl FnMut(NewMessage)) {
        let mut call = match news {
            News::Tool { id, record } => {
                self.remove(|call| !call.is_bash() && call.id == id);
                Call { id, output: Output::Record(record) }
            }
            News::Bash { id, delta } => {
                let mut text = match self.remove(|call| call.is_bash() && call.id == id) {
                    Some(Call { output: Output::Text(text), .. }) => text,
                    _ => Vec::new(),
                };
                unescape_onto(&delta, &mut text);
                Call { id, output: Output::Text(text) }
            }
            News::BashResult { id } => {
                self.remove(|call| call.is_bash() && id.as_ref().is_none_or(|id| call.id == *id));
                return;
            }
        };
        if call.len_bytes() > MAX_OPEN_CALL_BYTES {
            return spill(call.into_meta());
        }
        while (self.open.len() == MAX_OPEN_CALLS
            || self.len_bytes + call.len_bytes() > MAX_OPEN_CALL_BYTES)
            && let Some(oldest) = self.remove(|_| true)
        {
            spill(oldest.into_meta());
        }
        if let Output::Record(record) = &mut call.output {
            *record = BytesMut::from(&record[..]);
        }
        self.len_bytes += call.len_bytes();
        self.open.push_back(call);
    }

    /// Forgets the call that `message` is the result of, if it is one.
    pub fn answer(&mut self, message: &NewMessage) {
        if let Some(PartKind::ToolResult { call_id, .. }) = message.parts.first().map(NewPart::kind)
        {
            self.remove(|call| !call.is_bash() && call.id == *call_id);
        }
    }

    /// A message for each call that is still open.
    pub fn drain(&mut self) -> impl Iterator<Item = NewMessage> {
        std::mem::take(self).open.into_iter().map(Call::into_failed)
    }

    fn remove(&mut self, is_meant: impl FnMut(&Call) -> bool) -> Option<Call> {
        let call = self.open.remove(self.open.iter().position(is_meant)?)?;
        self.len_bytes -= call.len_bytes();
        Some(call)
    }
}

impl Call {
    fn is_bash(&self) -> bool {
        matches!(self.output, Output::Text(_))
    }

    fn len_bytes(&self) -> usize {
        let output_bytes = match &self.output {
            Output::Record(record) => record.len(),
            Output::Text(text) => text.len(),
        };
        self.id.as_bytes().len() + output_bytes
    }

    /// For a call whose result may still come.
    fn into_meta(self) -> NewMessage {
        match self.output {
            Output::Record(record) => decode(None, record),
            Output::Text(text) => {
                NewMessage::new(Role::Meta, [NewPart::text(checked_text(text.into()))])
            }
        }
    }

    fn into_failed(self) -> NewMessage {
        let mut message = match self.output {
            Output::Record(record) => decode(result(&record), record),
            Output::Text(text) => {
                let text = NewPart::text(checked_text(text.into())).nested();
                NewMessage::new(Role::Tool, [NewPart::tool_result(self.id, true), text])
            }
        };
        if message.role == Role::Tool {
            message.status = Status::Failed;
        }
        message
    }
}

/// The result in a tool's record, if it has content. One that is only partial is an error.
fn result(record: &[u8]) -> Option<Message> {
    let (mut result, mut tool_call_id, mut is_error) = (None, None, true);
    let scanned = Scanner::new(record, 0).object(|value, key| {
        match key {
            b"result" | b"partialResult" => result = Message::scan(value)?,
            b"toolCallId" => tool_call_id = value.string()?,
            b"isError" => is_error = value.raw()? == b"true",
            _ => value.skip()?,
        }
        Ok(())
    });
    let result = scanned.ok().and(result)?;
    match &result.content {
        Content::Absent => None,
        Content::Blocks(blocks) if blocks.is_empty() => None,
        _ => Some(Message { tool_call_id, is_error, ..result }),
    }
}

/// A tool message for the `result` that was scanned from `bytes`, or else a meta message.
fn decode(result: Option<Message>, bytes: BytesMut) -> NewMessage {
    let record = Record { kind: Kind::ToolOutput, message: result, ..Record::default() };
    let mut decoded = None;
    message::decode(&record, bytes, |step| {
        if let Step::Whole(message) = step {
            decoded = Some(message);
        }
    });
    decoded.expect("a record that neither starts nor ends a message gives a whole one")
}

fn name(string: Option<Str>, bytes: &[u8]) -> Wtf8Buf {
    string.map(|string| carve::name(string, bytes)).unwrap_or_default()
}
