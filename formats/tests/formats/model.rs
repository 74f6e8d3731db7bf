//! A plain reducer that panics on any event that a session would reject.

use std::io::{self, Read};

use sessile_context::{
    Event, Filler, MessageRef, NewMessage, NewPart, PartKind, Role, Status, Wtf8, Wtf8Buf,
};
use sessile_formats::{Batches, Decoded, Decoder, Format, Item, Problem, parse, rebuild};

#[derive(Debug, Default, PartialEq)]
pub struct Session {
    pub messages: Vec<NewMessage>,
    pub problems: Vec<(u64, Problem)>,
}

/// Gives at most a number of bytes for each read, as a pipe does.
pub struct Trickle<'a>(pub &'a [u8], pub usize);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.1.min(buffer.len());
        self.0.read(&mut buffer[..len])
    }
}

pub fn decode(reader: impl Read) -> Vec<Decoded> {
    let mut batches = Batches::new(reader);
    let mut decoder = Decoder::new(Format::Pi);
    let mut decoded = Vec::new();
    while let Some(batch) = batches.next_batch().unwrap() {
        decoder.fold(parse(Format::Pi, batch), &mut decoded);
    }
    decoder.finish(&mut decoded);
    decoded
}

/// Folds `input`, and checks that the result does not depend on where batches end.
pub fn load(input: impl AsRef<[u8]>) -> Session {
    let session = fold(decode(input.as_ref()));
    assert_eq!(session, fold(decode(Trickle(input.as_ref(), 7))));
    session
}

pub fn fold(decoded: Vec<Decoded>) -> Session {
    let mut session = Session::default();
    for Decoded { line, item } in decoded {
        match item {
            Item::Problem(problem) => session.problems.push((line, problem)),
            Item::Event(event) => session.apply(event),
        }
    }
    assert!(session.messages.iter().all(|message| message.status != Status::Streaming));
    session
}

impl Session {
    fn apply(&mut self, event: Event) {
        match event {
            Event::Start(message) => self.messages.push(message),
            Event::SetPart { message, index, part } => {
                let parts = &mut self.streaming(message).parts;
                match index.0 as usize {
                    at if at == parts.len() => parts.push(part),
                    at => parts[at] = part,
                }
            }
            Event::Append { message, index, text } => {
                let part = &mut self.streaming(message).parts[index.0 as usize];
                let units = [text_of(part).to_utf16(), text.as_wtf8().to_utf16()].concat();
                let text = Wtf8Buf::from_utf16(&units);
                *part = match part.kind().clone() {
                    PartKind::Text => NewPart::text(text),
                    PartKind::Thinking => NewPart::thinking(text),
                    PartKind::ToolCall { call_id, name } => NewPart::tool_call(call_id, name, text),
                    other => panic!("a delta for {other:?}"),
                };
            }
            Event::Settle { message, parts, status, source } => {
                let message = self.streaming(message);
                (message.parts, message.status, message.source) = (parts, status, source);
            }
            Event::Mark { message, status } => self.streaming(message).status = status,
            Event::Remove { .. } => panic!("pi removes nothing"),
        }
    }

    fn streaming(&mut self, message: MessageRef) -> &mut NewMessage {
        assert_eq!(message, MessageRef::Streamed);
        self.messages.iter_mut().rfind(|message| message.status == Status::Streaming).unwrap()
    }

    /// A line for each message, such as `user: text("hi")`.
    pub fn outline(&self) -> Vec<String> {
        let outline = |message: &NewMessage| {
            let failed = if message.status == Status::Failed { " failed" } else { "" };
            let colon =
                if message.role == Role::Meta && message.parts.is_empty() { "" } else { ":" };
            let parts: String = message.parts.iter().map(describe).collect();
            format!("{}{failed}{colon}{parts}", message.role.name())
        };
        self.messages.iter().map(outline).collect()
    }

    /// The source records, rebuilt.
    pub fn records(&self) -> Vec<Vec<u8>> {
        let record = |message: &NewMessage| {
            let mut record = Vec::new();
            let skeleton = message.source.as_ref()?;
            let content = |filler: &Filler| match filler {
                Filler::Part(n) => {
                    Ok(io::Cursor::new(message.parts[n.0 as usize].content().clone()))
                }
                Filler::Attachment(blob) => Ok(io::Cursor::new(blob.bytes().clone())),
            };
            rebuild(skeleton, content, &mut record).unwrap();
            Some(record)
        };
        self.messages.iter().filter_map(record).collect()
    }
}

pub fn text_of(part: &NewPart) -> Wtf8<'_> {
    Wtf8::from_bytes(part.content()).unwrap()
}

fn describe(part: &NewPart) -> String {
    let inside = match part.kind() {
        PartKind::ToolCall { call_id, name } => format!("{call_id} {name} {}", text_of(part)),
        PartKind::ToolResult { call_id, is_error } => format!("{call_id} error={is_error}"),
        PartKind::Attachment(file) => format!("{} {}", file.media_type, file.len_bytes),
        _ => text_of(part).to_string(),
    };
    format!(" {}{}({inside})", if part.is_nested() { ">" } else { "" }, part.kind().name())
}

/// A version 1 entry for a user message with this JSON as its content.
pub fn user(content: &str) -> String {
    format!(r#"{{"type":"message","message":{{"role":"user","content":{content}}}}}"#)
}

/// A delta-only update with these further fields.
pub fn update(kind: &str, index: usize, fields: &str) -> String {
    let event = format!(r#"{{"type":"{kind}","contentIndex":{index}{fields}}}"#);
    format!(r#"{{"type":"message_update","usage":{{"input":1}},"assistantMessageEvent":{event}}}"#)
}

/// A delta-only update with this string body as its delta.
pub fn delta(block: &str, index: usize, body: &str) -> String {
    update(&format!("{block}_delta"), index, &format!(r#","delta":"{body}""#))
}
