//! A record that holds a whole message.

use bytes::BytesMut;
use sessile_context::{NewMessage, NewPart, Parent, Role, Status, Wtf8Buf};

use super::Step;
use super::fields::{Block, Content, Message, Record};
use super::kind::Kind;
use crate::Problem;
use crate::carve::{self, Carved, Carver};
use crate::json::{Span, Str};

/// Gives the steps of any record but an update. `record` was scanned from `bytes`.
pub(super) fn decode(record: &Record, bytes: BytesMut, mut emit: impl FnMut(Step)) {
    let (source_id, parent) = links(record, &bytes);
    let (speech, problem) = match speech(record, &bytes) {
        Ok(speech) => (speech, None),
        Err(field) => (Speech::Silent, Some(Problem::MissingField { field })),
    };
    let role = speech.role();
    let stop_reason = record.message.as_ref().and_then(|message| message.stop_reason);
    let has_failed = role == Role::Assistant
        && stop_reason.is_some_and(|reason| matches!(&*reason.text(&bytes), b"error" | b"aborted"));

    let takes_deltas = record.kind == Kind::MessageStart && role == Role::Assistant;
    let carver = if takes_deltas { Carver::without_holes(bytes) } else { Carver::new(bytes) };
    let mut parts = Parts { carver, drafts: Vec::new(), problem };
    parts.speech(speech);
    parts.carver.attachments();

    let (carved, skeleton) = parts.carver.finish();
    let finish = |(n, draft): (usize, Draft)| {
        let part = draft.finish(&carved);
        if role == Role::Tool && n > 0 { part.nested() } else { part }
    };
    let message = NewMessage {
        role,
        status: if has_failed { Status::Failed } else { Status::Appended },
        parent,
        parts: parts.drafts.into_iter().enumerate().map(finish).collect(),
        source_id,
        source: Some(skeleton),
    };
    emit(match record.kind {
        Kind::MessageStart if problem.is_none() => Step::Open(message),
        Kind::MessageEnd if problem.is_none() => Step::Close(message),
        _ => Step::Whole(message),
    });
    if let Some(problem) = parts.problem {
        emit(Step::Problem(problem));
    }
}

/// A record's own id and its parent. The ids of headers and of responses name no entry.
pub(super) fn links(record: &Record, bytes: &[u8]) -> (Option<Wtf8Buf>, Parent) {
    let is_linked = record.kind == Kind::Unknown && record.parent_id.is_some();
    if !record.kind.is_entry() && !is_linked {
        return (None, Parent::Tip);
    }
    let parent = match record.parent_id {
        None => Parent::Tip,
        Some(None) => Parent::Root,
        Some(Some(id)) => Parent::Source(carve::name(id, bytes)),
    };
    (record.id.map(|id| carve::name(id, bytes)), parent)
}

/// The fields that a record speaks with.
enum Speech<'a> {
    Silent,
    Content(Role, &'a Content),
    ToolResult(&'a Message),
    Bash(&'a Message),
    Summary(Str),
}

impl Speech<'_> {
    fn role(&self) -> Role {
        match self {
            Self::Silent => Role::Meta,
            Self::Content(role, _) => *role,
            Self::ToolResult(_) => Role::Tool,
            Self::Bash(_) => Role::User,
            Self::Summary(_) => Role::Summary,
        }
    }
}

/// An error names the field that is missing.
fn speech<'a>(record: &'a Record, bytes: &[u8]) -> Result<Speech<'a>, &'static str> {
    let message = match record.kind {
        Kind::Message | Kind::MessageStart | Kind::MessageEnd => {
            record.message.as_ref().ok_or("message")?
        }
        Kind::ToolOutput => {
            return Ok(record.message.as_ref().map_or(Speech::Silent, Speech::ToolResult));
        }
        Kind::CustomMessage => return Ok(Speech::Content(Role::User, &record.content)),
        Kind::Summary => return record.summary.map(Speech::Summary).ok_or("summary"),
        Kind::CompactionEnd => {
            return Ok(record.result_summary.map_or(Speech::Silent, Speech::Summary));
        }
        _ => return Ok(Speech::Silent),
    };
    Ok(match &*message.role.ok_or("role")?.text(bytes) {
        b"assistant" => Speech::Content(Role::Assistant, &message.content),
        b"user" | b"custom" | b"hookMessage" => Speech::Content(Role::User, &message.content),
        b"system" => Speech::Content(Role::System, &message.content),
        b"toolResult" => Speech::ToolResult(message),
        b"bashExecution" => Speech::Bash(message),
        b"compactionSummary" | b"branchSummary" => {
            Speech::Summary(message.summary.ok_or("summary")?)
        }
        _ => Speech::Silent,
    })
}

/// A part whose content cannot be shared until the whole record is carved.
enum Draft {
    Text(carve::Content),
    Thinking(carve::Content),
    ToolCall { id: Wtf8Buf, name: Wtf8Buf, arguments: carve::Content },
    ToolResult { id: Wtf8Buf, is_error: bool },
    Image { media_type: Wtf8Buf, bytes: carve::Content },
    Unknown(carve::Content),
}

impl Draft {
    fn finish(self, carved: &Carved) -> NewPart {
        match self {
            Self::Text(text) => NewPart::text(carved.text(text)),
            Self::Thinking(text) => NewPart::thinking(carved.text(text)),
            Self::ToolCall { id, name, arguments } => {
                NewPart::tool_call(id, name, carved.text(arguments))
            }
            Self::ToolResult { id, is_error } => NewPart::tool_result(id, is_error),
            Self::Image { media_type, bytes } => {
                NewPart::attachment(media_type, carved.bytes(bytes))
            }
            Self::Unknown(json) => NewPart::unknown(carved.text(json)),
        }
    }
}

struct Parts {
    carver: Carver,
    drafts: Vec<Draft>,
    problem: Option<Problem>,
}

impl Parts {
    fn speech(&mut self, speech: Speech<'_>) {
        match speech {
            Speech::Silent => {}
            Speech::Content(_, content) => self.content(content),
            Speech::ToolResult(message) => {
                let id = self.carver.name(message.tool_call_id);
                self.drafts.push(Draft::ToolResult { id, is_error: message.is_error });
                self.content(&message.content);
            }
            Speech::Bash(message) => {
                message.command.into_iter().chain(message.output).for_each(|text| self.text(text));
            }
            Speech::Summary(summary) => self.text(summary),
        }
    }

    fn content(&mut self, content: &Content) {
        match content {
            Content::Absent => {}
            Content::Text(text) => self.text(*text),
            Content::Blocks(blocks) => {
                for block in blocks {
                    match self.known_block(block) {
                        Some(draft) => self.drafts.push(draft),
                        None => self.unknown(block.span),
                    }
                }
            }
            Content::TooManyBlocks(span) => {
                self.problem = Some(Problem::TooManyBlocks);
                self.unknown(*span);
            }
            Content::Other(span) => self.unknown(*span),
        }
    }

    fn text(&mut self, text: Str) {
        self.drafts.push(Draft::Text(self.carver.text(text, self.drafts.len())));
    }

    fn unknown(&mut self, json: Span) {
        self.drafts.push(Draft::Unknown(self.carver.json(json, self.drafts.len())));
    }

    fn known_block(&mut self, block: &Block) -> Option<Draft> {
        let (carver, part) = (&mut self.carver, self.drafts.len());
        const KNOWN: [&str; 4] = ["text", "thinking", "toolCall", "image"];
        Some(match carver.one_of(block.kind?, &KNOWN)? {
            "text" => Draft::Text(carver.text(block.text?, part)),
            "thinking" => Draft::Thinking(carver.text(block.thinking?, part)),
            "toolCall" => Draft::ToolCall {
                id: carver.name(block.id),
                name: carver.name(block.name),
                arguments: carver.json(block.arguments.unwrap_or_default(), part),
            },
            "image" => {
                let Some(bytes) = carver.base64(block.data?, part) else {
                    self.problem = Some(Problem::InvalidBase64);
                    return None;
                };
                let media_type = match block.mime_type {
                    Some(_) => carver.name(block.mime_type),
                    None => "application/octet-stream".into(),
                };
                Draft::Image { media_type, bytes }
            }
            _ => return None,
        })
    }
}
