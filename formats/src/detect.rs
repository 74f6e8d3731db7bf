//! Tells a format from its records, and says what other input seems to be.

use std::fmt;

use crate::json::Scanner;
use crate::{Batch, Format, MAX_DETECT_LINES, ReadError, pi};

/// Input in no format that can be decoded.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("not a pi session or event stream: it seems to be {seems}")]
pub struct NotASession {
    /// What it is more like.
    pub seems: Seems,
}

/// What refused input seems to be. `Display` says it in words, such as "a PNG image".
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "`Display` below gives each variant's meaning")]
pub enum Seems {
    ClaudeCodeTranscript,
    ClaudeCodeStream,
    CodexRollout,
    CodexStream,
    ProviderEvents,
    ServerSentEvents,
    PrettyJson,
    JsonArray,
    OtherJsonLines,
    CutJson,
    Utf16,
    Gzip,
    Zip,
    Zstd,
    Tar,
    Png,
    Jpeg,
    Pdf,
    Sqlite,
    Binary,
    PlainText,
}

/// Why [`Batches::detect`](crate::Batches::detect) found no format.
#[derive(Debug, thiserror::Error)]
pub enum DetectError {
    /// The input could not be read.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// The input is something else.
    #[error(transparent)]
    NotASession(#[from] NotASession),
}

/// Tells the format from the first record that shows one. `None` means that the batch is blank.
///
/// Banners and damage are passed over, for up to [`MAX_DETECT_LINES`] lines.
///
/// # Errors
/// If no record of this batch shows a format. Unless the error
/// [is certain](NotASession::is_certain), a later batch still may.
pub fn detect(batch: &Batch) -> Result<Option<Format>, NotASession> {
    if let Some(seems) = by_signature(batch.as_bytes()).filter(|_| batch.first_line() == 1) {
        return Err(seems.into());
    }
    let mut guess = None;
    for line in batch.records().take(MAX_DETECT_LINES) {
        let seems = by_line(line);
        let is_telling = NotASession { seems }.is_certain();
        // A lone bracket past the first line says nothing: a banner may print a list.
        if is_telling && (seems != Seems::JsonArray || guess.is_none()) {
            return Err(seems.into());
        }
        // Text that quotes a record, such as a log, is no session.
        if matches!(line[0], b'{' | 0) && pi::holds_record(line) {
            return Ok(Some(Format::Pi));
        }
        guess = match (guess, seems) {
            (None, _) | (Some(Seems::PlainText | Seems::CutJson), Seems::OtherJsonLines) => {
                Some(seems)
            }
            (Some(Seems::PlainText), Seems::Binary) => Some(seems),
            _ => guess,
        };
    }
    guess.map_or(Ok(None), |seems| Err(seems.into()))
}

fn by_signature(start: &[u8]) -> Option<Seems> {
    Some(match start {
        [0x1F, 0x8B, ..] => Seems::Gzip,
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Seems::Zip,
        [0x28, 0xB5, 0x2F, 0xFD, ..] => Seems::Zstd,
        [0x89, b'P', b'N', b'G', ..] => Seems::Png,
        [0xFF, 0xD8, 0xFF, ..] => Seems::Jpeg,
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => Seems::Utf16,
        [b' '..=b'~', 0, b' '..=b'~', 0, ..] | [0, b' '..=b'~', 0, b' '..=b'~', ..] => Seems::Utf16,
        _ if start.starts_with(b"%PDF-") => Seems::Pdf,
        _ if start.starts_with(b"SQLite format 3\0") => Seems::Sqlite,
        _ if start.get(256..262) == Some(b"\0ustar") => Seems::Tar,
        _ => return None,
    })
}

/// What a trimmed line seems to be, if it is not pi's.
fn by_line(line: &[u8]) -> Seems {
    if line.starts_with(b"data: {") || line.starts_with(b"data:{") {
        return Seems::ServerSentEvents;
    }
    let sample = &line[..line.len().min(4096)];
    let is_cut_utf8 = |error: std::str::Utf8Error| error.error_len().is_none();
    let is_text = !sample.contains(&0) && str::from_utf8(sample).err().is_none_or(is_cut_utf8);
    let mut scanner = Scanner::new(line, 0);
    match (line[0], line[1..].trim_ascii_start().first()) {
        (b'{', None) => Seems::PrettyJson,
        (b'{', Some(b'"' | b'}')) => by_keys(line).unwrap_or(Seems::CutJson),
        (b'[', None | Some(b'{')) => Seems::JsonArray,
        (b'[', _) if scanner.skip().is_ok() && scanner.position() == line.len() => Seems::JsonArray,
        _ if is_text => Seems::PlainText,
        _ => Seems::Binary,
    }
}

/// Whose record `line` is, or `None` if it is no whole object.
fn by_keys(line: &[u8]) -> Option<Seems> {
    let mut by_key = None;
    let mut kind = None;
    let mut is_from_provider = false;
    let mut scanner = Scanner::new(line, 0);
    let scanned = scanner.object(|value, key| {
        match key {
            b"type" => return value.string().map(|string| kind = string),
            b"message" => {
                let note_type = |value: &mut Scanner<'_>, key: &[u8]| {
                    is_from_provider |= key == b"type";
                    value.skip()
                };
                return value.object(note_type).map(drop);
            }
            b"parentUuid" | b"leafUuid" | b"isSidechain" => {
                by_key = Some(Seems::ClaudeCodeTranscript)
            }
            b"choices" => by_key = Some(Seems::ProviderEvents),
            b"parent_tool_use_id" => by_key = Some(Seems::ClaudeCodeStream),
            _ => {}
        }
        value.skip()
    });
    scanned.ok()?;
    let has = |text: &str| memchr::memmem::find(line, text.as_bytes()).is_some();
    let kind = kind.map(|kind| kind.text(line)).unwrap_or_default();
    Some(by_key.unwrap_or_else(|| match &*kind {
        b"file-history-snapshot" | b"queue-operation" | b"permission-mode" => {
            Seems::ClaudeCodeTranscript
        }
        b"system" | b"result" if has("\"session_id\"") => Seems::ClaudeCodeStream,
        b"session_meta" | b"response_item" | b"event_msg" | b"turn_context" => Seems::CodexRollout,
        b"thread.started" | b"turn.started" | b"item.completed" => Seems::CodexStream,
        b"" if has("\"method\":\"thread/") || has("\"method\":\"item/") => Seems::CodexStream,
        b"message_start" if is_from_provider => Seems::ProviderEvents,
        kind if kind.starts_with(b"content_block_") || kind.starts_with(b"response.") => {
            Seems::ProviderEvents
        }
        _ => Seems::OtherJsonLines,
    }))
}

impl NotASession {
    /// Whether more input cannot change the answer. A banner or a damaged line is not certain.
    pub fn is_certain(&self) -> bool {
        use Seems::{Binary, CutJson, OtherJsonLines, PlainText, PrettyJson};
        !matches!(self.seems, Binary | CutJson | OtherJsonLines | PlainText | PrettyJson)
    }
}

impl From<Seems> for NotASession {
    fn from(seems: Seems) -> Self {
        Self { seems }
    }
}

impl fmt::Display for Seems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ClaudeCodeTranscript => "a Claude Code transcript",
            Self::ClaudeCodeStream => "a Claude Code event stream",
            Self::CodexRollout => "a Codex rollout",
            Self::CodexStream => "a Codex event stream",
            Self::ProviderEvents => "events from a model provider's API",
            Self::ServerSentEvents => "server-sent events from a model provider",
            Self::PrettyJson => "pretty-printed JSON",
            Self::JsonArray => "a JSON array",
            Self::OtherJsonLines => "JSON lines of another kind",
            Self::CutJson => "damaged JSON with no whole record",
            Self::Utf16 => "UTF-16 text",
            Self::Gzip => "a gzip file",
            Self::Zip => "a zip archive",
            Self::Zstd => "a zstd file",
            Self::Tar => "a tar archive",
            Self::Png => "a PNG image",
            Self::Jpeg => "a JPEG image",
            Self::Pdf => "a PDF document",
            Self::Sqlite => "an SQLite database",
            Self::Binary => "binary data",
            Self::PlainText => "plain text",
        })
    }
}
