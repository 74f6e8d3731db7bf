//! Where the fields that we use stand in a record, found in one pass and in any key order.
//!
//! A field of the wrong type counts as absent. Of two with one key the later counts.

use super::kind::Kind;
use crate::MAX_BLOCKS;
use crate::json::{Fault, Scanner, Span, Str};

#[derive(Default)]
pub(super) struct Record {
    pub kind: Kind,
    pub id: Option<Str>,
    /// `Some(None)` for a null parent.
    pub parent_id: Option<Option<Str>>,
    pub has_timestamp: bool,
    pub command: Option<Str>,
    pub has_cwd: bool,
    pub message: Option<Message>,
    pub summary: Option<Str>,
    pub content: Content,
    /// The summary in a `result`.
    pub result_summary: Option<Str>,
    pub update: Option<UpdateFields>,
    pub tool_call_id: Option<Str>,
    pub delta: Option<Str>,
}

#[derive(Default)]
pub(super) struct Message {
    pub role: Option<Str>,
    /// Providers' messages have a `type`, and pi's do not.
    pub has_type: bool,
    pub content: Content,
    pub stop_reason: Option<Str>,
    pub tool_call_id: Option<Str>,
    pub is_error: bool,
    pub summary: Option<Str>,
    pub command: Option<Str>,
    pub output: Option<Str>,
}

#[derive(Default)]
pub(super) enum Content {
    #[default]
    Absent,
    Text(Str),
    Blocks(Vec<Block>),
    TooManyBlocks(Span),
    Other(Span),
}

#[derive(Default, Clone, Copy)]
pub(super) struct Block {
    pub span: Span,
    pub kind: Option<Str>,
    pub text: Option<Str>,
    pub thinking: Option<Str>,
    pub id: Option<Str>,
    pub name: Option<Str>,
    pub arguments: Option<Span>,
    pub data: Option<Str>,
    pub mime_type: Option<Str>,
}

/// An `assistantMessageEvent`.
#[derive(Default)]
pub(super) struct UpdateFields {
    pub kind: Option<Str>,
    pub index: Option<u32>,
    pub delta: Option<Str>,
    pub content: Option<Str>,
    pub id: Option<Str>,
    pub tool_name: Option<Str>,
    pub tool_call: Option<Block>,
    /// The message so far, which is seldom needed.
    pub partial: Option<Span>,
}

impl Record {
    /// Scans the object at the scanner's position in `line`.
    pub fn scan(scanner: &mut Scanner<'_>, line: &[u8]) -> Result<Self, Fault> {
        if scanner.peek() != b'{' {
            return Err(Fault::Syntax);
        }
        let mut record = Self::default();
        scanner.object(|value, key| {
            match key {
                b"type" => {
                    let name = value.string()?;
                    record.kind = name.map(|name| Kind::of(&name.text(line))).unwrap_or_default();
                }
                b"id" => record.id = value.string()?,
                b"parentId" => record.parent_id = Some(value.string()?),
                b"timestamp" => record.has_timestamp = value.string()?.is_some(),
                b"command" => record.command = value.string()?,
                b"cwd" => record.has_cwd = value.string()?.is_some(),
                b"message" => record.message = Message::scan(value)?,
                b"summary" => record.summary = value.string()?,
                b"content" => record.content = Content::scan(value)?,
                b"result" => record.result_summary = scan_summary(value)?,
                b"assistantMessageEvent" => record.update = UpdateFields::scan(value)?,
                b"toolCallId" => record.tool_call_id = value.string()?,
                b"delta" => record.delta = value.string()?,
                _ => value.skip()?,
            }
            Ok(())
        })?;
        Ok(record)
    }

    /// Whether this is surely pi's, and neither another program's record nor a nested value.
    pub fn is_pi(&self) -> bool {
        let is_linked = self.id.is_some() && self.parent_id.is_some();
        match self.kind {
            Kind::Header => self.id.is_some() && (self.has_timestamp || self.has_cwd),
            Kind::Message | Kind::MessageStart | Kind::MessageEnd => self
                .message
                .as_ref()
                .is_some_and(|message| message.role.is_some() && !message.has_type),
            Kind::CustomMessage | Kind::Summary | Kind::Note => is_linked || self.has_timestamp,
            Kind::MessageUpdate => self.update.is_some(),
            Kind::CompactionEnd | Kind::Repeat | Kind::Status => true,
            Kind::ToolOutput | Kind::BashOutput => true,
            Kind::Response => self.command.is_some(),
            Kind::Unknown => false,
        }
    }
}

fn scan_summary(scanner: &mut Scanner<'_>) -> Result<Option<Str>, Fault> {
    let mut summary = None;
    scanner.object(|value, key| match key {
        b"summary" => value.string().map(|string| summary = string),
        _ => value.skip(),
    })?;
    Ok(summary)
}

impl Message {
    pub fn scan(scanner: &mut Scanner<'_>) -> Result<Option<Self>, Fault> {
        let mut message = Self::default();
        let is_object = scanner.object(|value, key| {
            match key {
                b"role" => message.role = value.string()?,
                b"type" => message.has_type = value.string()?.is_some(),
                b"content" => message.content = Content::scan(value)?,
                b"stopReason" => message.stop_reason = value.string()?,
                b"toolCallId" => message.tool_call_id = value.string()?,
                b"isError" => message.is_error = value.raw()? == b"true",
                b"summary" => message.summary = value.string()?,
                b"command" => message.command = value.string()?,
                b"output" => message.output = value.string()?,
                _ => value.skip()?,
            }
            Ok(())
        })?;
        Ok(is_object.then_some(message))
    }
}

impl Content {
    fn scan(scanner: &mut Scanner<'_>) -> Result<Self, Fault> {
        match scanner.peek() {
            b'"' | b'n' => Ok(scanner.string()?.map_or(Self::Absent, Self::Text)),
            b'[' => {
                let mut blocks = Vec::new();
                let span = scanner.spanned(|array| {
                    array.array(|element| match blocks.len() {
                        ..=MAX_BLOCKS => Block::scan(element).map(|block| blocks.push(block)),
                        _ => element.skip(),
                    })
                })?;
                let fits = blocks.len() <= MAX_BLOCKS;
                Ok(if fits { Self::Blocks(blocks) } else { Self::TooManyBlocks(span) })
            }
            _ => scanner.spanned(Scanner::skip).map(Self::Other),
        }
    }
}

impl Block {
    fn scan(scanner: &mut Scanner<'_>) -> Result<Self, Fault> {
        let mut block = Self::default();
        let member = |value: &mut Scanner<'_>, key: &[u8]| {
            match key {
                b"type" => block.kind = value.string()?,
                b"text" => block.text = value.string()?,
                b"thinking" => block.thinking = value.string()?,
                b"id" => block.id = value.string()?,
                b"name" => block.name = value.string()?,
                b"arguments" => block.arguments = Some(value.spanned(Scanner::skip)?),
                b"data" => block.data = value.string()?,
                b"mimeType" => block.mime_type = value.string()?,
                _ => value.skip()?,
            }
            Ok(())
        };
        block.span = scanner.spanned(|object| object.object(member).map(drop))?;
        Ok(block)
    }
}

impl UpdateFields {
    fn scan(scanner: &mut Scanner<'_>) -> Result<Option<Self>, Fault> {
        let mut update = Self::default();
        let is_object = scanner.object(|value, key| {
            match key {
                b"type" => update.kind = value.string()?,
                b"contentIndex" => {
                    update.index = str::from_utf8(value.raw()?).ok().and_then(|n| n.parse().ok());
                }
                b"delta" => update.delta = value.string()?,
                b"content" => update.content = value.string()?,
                b"id" => update.id = value.string()?,
                b"toolName" => update.tool_name = value.string()?,
                b"toolCall" if value.peek() == b'{' => update.tool_call = Some(Block::scan(value)?),
                b"partial" => update.partial = Some(value.spanned(Scanner::skip)?),
                _ => value.skip()?,
            }
            Ok(())
        })?;
        Ok(is_object.then_some(update))
    }
}
