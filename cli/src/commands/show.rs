//! `sessile show`: a session's messages, for a person or as JSON lines.
//!
//! Memory is one page of messages and one leaf of text, at any size.

use std::io::{self, Write};

use indicatif::HumanBytes;
use sessile::{
    Attachment, Cut, Direction, Message, MessageId, Part, PartKind, Scope, Status, Store,
};

use super::for_each_piece;
use crate::failure::Failure;
use crate::output::{Block, Stdout, harmless, lossy, write_stderr};

#[derive(clap::Args)]
pub struct Args {
    /// The session
    name: String,
    /// Only the last K messages
    #[arg(long, value_name = "K")]
    tail: Option<u64>,
    /// Every branch, in order of arrival, not only the current one
    #[arg(long)]
    all: bool,
}

pub fn run(args: &Args, store: &Store, out: &mut Stdout) -> Result<(), Failure> {
    let cut = store.cut(&args.name)?;
    let scope = if args.all { Scope::All } else { Scope::Branch };
    let total = cut.summary()?.messages;
    let mut messages = cut.messages(scope, Direction::Forward);
    match args.tail {
        Some(0) => return Ok(()),
        Some(count) if count < total => {
            messages = messages.starting_at(start_of_tail(&cut, scope, count)?);
        }
        _ if total == 0 && !out.is_json => write_stderr("note: the session has no messages"),
        _ => {}
    }
    let (style, mut previous) = (Style::of(out), None);
    for message in messages {
        let message = message?;
        if out.is_json {
            write_json(&cut, &message, out)?;
        } else {
            write_human(&cut, &message, previous, style, out)?;
        }
        previous = Some(message.id);
    }
    Ok(())
}

fn start_of_tail(cut: &Cut, scope: Scope, count: u64) -> Result<MessageId, sessile::Error> {
    let mut last_ones = (0..count).zip(cut.messages(scope, Direction::Backward));
    last_ones.try_fold(MessageId(0), |_, (_, message)| Ok(message?.id))
}

fn write_json(cut: &Cut, message: &Message, out: &mut Stdout) -> Result<(), Failure> {
    write!(out, r#"{{"id":"{}","parent":"#, message.id)?;
    match message.parent {
        Some(parent) => write!(out, r#""{parent}""#)?,
        None => out.write_all(b"null")?,
    }
    let (role, status) = (message.role.name(), message.status.name());
    write!(out, r#","role":"{role}","status":"{status}","parts":["#)?;
    let (mut is_in_result, mut is_first) = (false, true);
    for part in cut.parts(message) {
        let part = part?;
        if is_in_result && !part.nested {
            out.write_all(b"]}")?;
            (is_in_result, is_first) = (false, false);
        }
        if !std::mem::take(&mut is_first) {
            out.write_all(b",")?;
        }
        write!(out, r#"{{"id":"{}","type":"{}""#, part.id, part.kind.name())?;
        match &part.kind {
            PartKind::Text | PartKind::Thinking => write_json_text(cut, &part, "text", out)?,
            PartKind::Unknown => write_json_text(cut, &part, "json", out)?,
            PartKind::ToolCall { call_id, name } => {
                out.json_field("call_id", call_id.as_bytes())?;
                out.json_field("name", name.as_bytes())?;
                write_json_text(cut, &part, "arguments", out)?;
            }
            PartKind::Attachment(attachment) => write_attachment_fields(attachment, out)?,
            PartKind::ToolResult { call_id, is_error } => {
                out.json_field("call_id", call_id.as_bytes())?;
                write!(out, r#","is_error":{is_error},"parts":["#)?;
                (is_in_result, is_first) = (true, true);
                continue;
            }
        }
        out.write_all(b"}")?;
    }
    Ok(out.write_all(if is_in_result { b"]}]}\n" } else { b"]}\n" })?)
}

fn write_json_text(cut: &Cut, part: &Part, key: &str, out: &mut Stdout) -> Result<(), Failure> {
    write!(out, r#","{key}":""#)?;
    for_each_piece(cut, part.id, |piece| sessile::write_json_string_body(out, piece))?;
    Ok(out.write_all(b"\"")?)
}

pub(super) fn write_attachment_fields(attachment: &Attachment, out: &mut Stdout) -> io::Result<()> {
    out.json_field("media_type", attachment.media_type.as_bytes())?;
    let hash = blake3::Hash::from_bytes(attachment.hash.0);
    write!(out, r#","bytes":{},"blake3":"{hash}""#, attachment.len_bytes)?;
    if let Some((width, height)) = attachment.dimensions {
        write!(out, r#","width":{width},"height":{height}"#)?;
    }
    for (key, text) in
        [("filename", &attachment.filename), ("description", &attachment.description)]
    {
        if let Some(text) = text {
            out.json_field(key, text.as_bytes())?;
        }
    }
    Ok(())
}

/// The only escape sequences that we print.
#[derive(Clone, Copy, Default)]
struct Style {
    bold: &'static str,
    dim: &'static str,
    reset: &'static str,
}

impl Style {
    fn of(out: &Stdout) -> Self {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let is_capable = variable("TERM").is_some_and(|term| term != "dumb");
        if out.is_terminal && is_capable && variable("NO_COLOR").is_none() {
            Self { bold: "\x1b[1m", dim: "\x1b[2m", reset: "\x1b[0m" }
        } else {
            Self::default()
        }
    }
}

fn write_human(
    cut: &Cut,
    message: &Message,
    previous: Option<MessageId>,
    Style { bold, dim, reset }: Style,
    out: &mut Stdout,
) -> Result<(), Failure> {
    let gap = if previous.is_some() { "\n" } else { "" };
    write!(out, "{gap}{bold}{} {}{reset}", message.id, message.role.name())?;
    if message.status != Status::Appended {
        write!(out, " ({})", message.status.name())?;
    }
    match message.parent {
        parent if parent == previous => writeln!(out)?,
        Some(parent) => writeln!(out, ", after {parent}")?,
        None => writeln!(out, ", a new start")?,
    }
    for part in cut.parts(message) {
        let part = part?;
        let (indent, text_indent) = if part.nested { ("    ", "      ") } else { ("  ", "    ") };
        writeln!(out, "{indent}{dim}{} {}{reset}", part.id, harmless(&describe(&part.kind)))?;
        if part.kind.has_text() {
            let mut block = Block::new(text_indent);
            for_each_piece(cut, part.id, |piece| block.write(&lossy(piece), out))?;
            block.finish(out)?;
        }
    }
    Ok(())
}

fn describe(kind: &PartKind) -> String {
    match kind {
        PartKind::ToolCall { call_id, name } => format!("call of {name} ({call_id})"),
        PartKind::ToolResult { call_id, is_error: false } => format!("result ({call_id})"),
        PartKind::ToolResult { call_id, is_error: true } => format!("error result ({call_id})"),
        PartKind::Attachment(attachment) => {
            format!("attachment ({})", describe_attachment(attachment))
        }
        PartKind::Text | PartKind::Thinking | PartKind::Unknown => kind.name().into(),
    }
}

pub(super) fn describe_attachment(attachment: &Attachment) -> String {
    let facts = [
        attachment.filename.as_ref().map(ToString::to_string),
        Some(attachment.media_type.to_string()),
        attachment.dimensions.map(|(width, height)| format!("{width}x{height}")),
        Some(HumanBytes(attachment.len_bytes).to_string()),
        attachment.description.as_ref().map(ToString::to_string),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
