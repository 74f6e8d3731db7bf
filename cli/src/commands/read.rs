//! `sessile read`: one part's content, or a range of its text.

use std::io::{self, Write};
use std::ops::Range;

use base64::prelude::BASE64_STANDARD;
use base64::write::EncoderWriter;
use sessile::{Attachment, Cut, Part, PartId, PartKind, ReadLimits, Span, Store};

use super::{for_each_piece, pointer, show};
use crate::failure::Failure;
use crate::output::{Block, Stdout, counted, lossy};

/// One step of a range. A leaf holds at least one unit, so no step can pass the count limit.
const STEP: ReadLimits = ReadLimits { size: 32_768, segments: 32_768 };

#[derive(clap::Args)]
pub struct Args {
    /// The session
    name: String,
    /// The part's id from `sessile show`, such as p7.0
    part: PartId,
    /// Where to start, in UTF-16 units [default: 0]
    #[arg(long, value_name = "UNITS")]
    start: Option<u64>,
    /// How much to read, in UTF-16 units [default: to the end]
    #[arg(long, value_name = "UNITS")]
    length: Option<u64>,
    /// Print the value at this JSON Pointer, such as /edits/0, of a part that holds JSON
    #[arg(long, conflicts_with_all = ["start", "length"])]
    pointer: Option<String>,
}

pub fn run(args: &Args, store: &Store, out: &mut Stdout) -> Result<(), Failure> {
    let cut = store.cut(&args.name)?;
    let part = cut.part(args.part)?;
    let id = part.id;
    match &part.kind {
        PartKind::ToolResult { .. } => {
            Err(Failure::new(format_args!("{id} is a tool result, which only holds other parts"))
                .hint("read one of the parts that `sessile show` lists beneath it"))
        }
        PartKind::Attachment(_) if args.pointer.is_some() => {
            Err(Failure::new(format_args!("{id} is an attachment, and only text is read as JSON"))
                .hint("leave out --pointer"))
        }
        PartKind::Attachment(_) if args.start.or(args.length).is_some() => {
            Err(Failure::new(format_args!("{id} is an attachment, and only text has ranges"))
                .hint("leave out --start and --length"))
        }
        PartKind::Attachment(attachment) => write_attachment(&cut, id, attachment, out),
        _ => match &args.pointer {
            Some(pointer) => pointer::write(&cut, id, pointer, out),
            None => write_text(&cut, &part, range(args, &part)?, out),
        },
    }
}

fn range(args: &Args, part: &Part) -> Result<Range<u64>, Failure> {
    let (start, len_units) = (args.start.unwrap_or(0), part.len.units);
    let end = args.length.map_or(len_units.max(start), |length| start.saturating_add(length));
    if end <= len_units {
        return Ok(start..end);
    }
    let length = counted(len_units, "UTF-16 unit");
    let message =
        format!("the range {start}..{end} is past the end of {}, which has {length}", part.id);
    Err(Failure::new(message).hint(if start > len_units {
        format!("give a --start of at most {len_units}")
    } else {
        format!("give a --length of at most {}, or none", len_units - start)
    }))
}

fn write_attachment(
    cut: &Cut,
    id: PartId,
    attachment: &Attachment,
    out: &mut Stdout,
) -> Result<(), Failure> {
    if out.is_json {
        write!(out, r#"{{"id":"{id}","type":"attachment""#)?;
        show::write_attachment_fields(attachment, out)?;
        out.write_all(br#","base64":""#)?;
        let mut encoder = EncoderWriter::new(&mut *out, &BASE64_STANDARD);
        for_each_piece(cut, id, |piece| encoder.write_all(piece))?;
        Ok(encoder.finish()?.write_all(b"\"}\n")?)
    } else if out.is_terminal {
        let what = show::describe_attachment(attachment);
        Err(Failure::new(format_args!("{id} is an attachment ({what}), and stdout is a terminal"))
            .hint("send it to a file by adding: > FILE"))
    } else {
        for_each_piece(cut, id, |piece| out.write_all(piece))
    }
}

fn write_text(cut: &Cut, part: &Part, range: Range<u64>, out: &mut Stdout) -> Result<(), Failure> {
    if out.is_json {
        let (id, kind, units) = (part.id, part.kind.name(), part.len.units);
        let (start, length) = (range.start, range.end - range.start);
        write!(out, r#"{{"id":"{id}","type":"{kind}","units":{units},"#)?;
        write!(out, r#""start":{start},"length":{length},"text":""#)?;
        for_each_step(cut, part, range, |text| sessile::write_json_string_body(out, text))?;
        Ok(out.write_all(b"\"}\n")?)
    } else if out.is_terminal {
        let mut block = Block::new("");
        for_each_step(cut, part, range, |text| block.write(&lossy(text), out))?;
        Ok(block.finish(out)?)
    } else {
        for_each_step(cut, part, range, |text| out.write_all(lossy(text).as_bytes()))
    }
}

/// Reads a range of any length in bounded steps. No step ends inside a surrogate pair.
fn for_each_step(
    cut: &Cut,
    part: &Part,
    mut range: Range<u64>,
    mut write: impl FnMut(&[u8]) -> io::Result<()>,
) -> Result<(), Failure> {
    if range == (0..part.len.units) {
        return for_each_piece(cut, part.id, write);
    }
    while !range.is_empty() {
        let end = range.end.min(range.start + STEP.size);
        let text = cut.read(part.id, Span::Units(range.start..end), STEP)?;
        let (bytes, next) = match text.as_bytes() {
            // A high surrogate is left to the next step, where its other half may be.
            [before @ .., 0xED, 0xA0..=0xAF, _] if end < range.end => (before, end - 1),
            all => (all, end),
        };
        write(bytes)?;
        range.start = next;
    }
    Ok(())
}
