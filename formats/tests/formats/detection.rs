use sessile_formats::{Batches, DetectError, Format, Seems, detect};

use crate::files::TREE;
use crate::model::Trickle;
use crate::streams::STREAM;

fn verdict(input: impl AsRef<[u8]>) -> Result<Option<Format>, Seems> {
    let batch = Batches::new(input.as_ref()).next_batch().unwrap().unwrap();
    detect(&batch).map_err(|refusal| refusal.seems)
}

#[test]
fn pi_is_accepted_from_any_line_and_behind_noise() {
    for line in STREAM.lines().chain(TREE.lines().take(13)) {
        assert_eq!(verdict(line), Ok(Some(Format::Pi)), "{line}");
    }
    for noise in
        ["\u{FEFF}", "[info] pi 1.0\n", "\0\0\0\n", "{\n", "{\"type\":\"ses", "{\"a\":1}\n"]
    {
        assert_eq!(verdict(format!("{noise}{TREE}")), Ok(Some(Format::Pi)), "{noise}");
    }
    assert_eq!(verdict("\n \r\n"), Ok(None));
}

#[test]
fn other_input_is_named() {
    let cases: [(&[u8], Seems); _] = [
        (br#"{"parentUuid":null,"type":"user"}"#, Seems::ClaudeCodeTranscript),
        (br#"{"type":"system","session_id":"s"}"#, Seems::ClaudeCodeStream),
        (br#"{"type":"session_meta","payload":{}}"#, Seems::CodexRollout),
        (br#"{"type":"thread.started"}"#, Seems::CodexStream),
        (
            br#"{"type":"message_start","message":{"type":"message","role":"assistant"}}"#,
            Seems::ProviderEvents,
        ),
        (b"event: ping\ndata: {}\n", Seems::ServerSentEvents),
        (b"{\n  \"type\": \"session\"\n}\n", Seems::PrettyJson),
        (b"[\n{\"type\":\"agent_start\"}\n]\n", Seems::JsonArray),
        (br#"{"type":"message","text":"from a chat log"}"#, Seems::OtherJsonLines),
        (br#"{"type":"sess"#, Seems::CutJson),
        (b"\xFF\xFE{\0\"\0", Seems::Utf16),
        (b"{\0\"\0t\0", Seems::Utf16),
        (b"\x1F\x8B\x08", Seems::Gzip),
        (b"PK\x03\x04", Seems::Zip),
        (b"\x28\xB5\x2F\xFD", Seems::Zstd),
        (b"\x89PNG\r\n", Seems::Png),
        (b"%PDF-1.7\n", Seems::Pdf),
        (b"SQLite format 3\0", Seems::Sqlite),
        (b"\x7FELF\x02\x01\0", Seems::Binary),
        (b"# Notes\nSend {\"type\":\"agent_start\"}\n", Seems::PlainText),
    ];
    for (input, seems) in cases {
        assert_eq!(verdict(input), Err(seems));
    }
}

#[test]
fn detection_waits_past_a_banner_on_a_pipe_and_loses_nothing() {
    let input = format!("\n\nStarting\n\n{STREAM}");
    let mut batches = Batches::new(Trickle(input.as_bytes(), 1));
    assert_eq!(batches.detect().unwrap(), Some(Format::Pi));
    let mut seen = Vec::new();
    while let Some(batch) = batches.next_batch().unwrap() {
        seen.extend_from_slice(batch.as_bytes());
    }
    assert_eq!(seen, input.as_bytes());

    let refusal = Batches::new(Trickle(b"only\ntext\n", 1)).detect();
    assert!(matches!(refusal, Err(DetectError::NotASession(e)) if e.seems == Seems::PlainText));
}

#[test]
fn a_format_is_found_by_its_name() {
    assert_eq!(Format::Pi.name().parse(), Ok(Format::Pi));
    assert_eq!("x".parse::<Format>().unwrap_err().to_string(), "unknown format `x`: expected pi");
}
