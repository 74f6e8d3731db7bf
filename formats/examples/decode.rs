//! Decodes a pi session or event stream, and prints a line for each event and problem.
//!
//! `cargo run -p sessile-formats --example decode [FILE]`

use std::error::Error;
use std::fs::File;
use std::io::{self, Read, Write};

use sessile_context::Event;
use sessile_formats::{Batches, Decoded, Decoder, Item, parse};

const SAMPLE: &str = r#"{"type":"session","version":3,"id":"s","cwd":"/tmp"}
{"type":"message_end","message":{"role":"user","content":"Say hello."}}
{"type":"message_start","message":{"role":"assistant","content":[]}}
{"type":"message_update","assistantMessageEvent":{"type":"text_start","contentIndex":0}}
{"type":"message_update","assistantMessageEvent":{"type":"text_delta","contentIndex":0,"delta":"Hel"}}
{"type":"message_upd"#;

fn main() -> Result<(), Box<dyn Error>> {
    let input: Box<dyn Read> = match std::env::args_os().nth(1) {
        Some(path) => Box::new(File::open(path)?),
        None => Box::new(SAMPLE.as_bytes()),
    };
    let mut batches = Batches::new(input);
    let format = batches.detect().map_err(|error| error.to_string())?.ok_or("blank input")?;
    let mut decoder = Decoder::new(format);
    let mut decoded = Vec::new();
    while let Some(batch) = batches.next_batch()? {
        decoder.fold(parse(format, batch), &mut decoded);
        decoded.drain(..).try_for_each(print)?;
    }
    decoder.finish(&mut decoded);
    Ok(decoded.into_iter().try_for_each(print)?)
}

fn print(Decoded { line, item }: Decoded) -> io::Result<()> {
    let what = match item {
        Item::Problem(problem) => format!("problem: {problem}"),
        Item::Event(Event::Start(message)) => {
            let kinds: Vec<_> = message.parts.iter().map(|part| part.kind().name()).collect();
            format!("start {} ({}) {kinds:?}", message.role.name(), message.status.name())
        }
        Item::Event(Event::SetPart { index, part, .. }) => {
            format!("set part {} to {}", index.0, part.kind().name())
        }
        Item::Event(Event::Append { index, text, .. }) => format!("part {} += {text:?}", index.0),
        Item::Event(Event::Settle { status, .. } | Event::Mark { status, .. }) => {
            format!("end ({})", status.name())
        }
        Item::Event(other) => format!("{other:?}"),
    };
    writeln!(io::stdout(), "{line}: {what}")
}
