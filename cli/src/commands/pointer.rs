//! `sessile read --pointer`: one value within the JSON that a part holds.

use std::io::{self, Write};

use sessile::{Cut, Error, PartId};

use crate::failure::Failure;
use crate::output::{Block, Stdout, lossy};

pub fn write(cut: &Cut, id: PartId, pointer: &str, out: &mut Stdout) -> Result<(), Failure> {
    let value = cut.value(id)?;
    let mut reader = value.json(value.pointer(pointer)?);
    let mut block = (out.is_terminal && !out.is_json).then(|| Block::new(""));
    if out.is_json {
        write!(out, r#"{{"id":"{id}""#)?;
        out.json_field("pointer", pointer.as_bytes())?;
        out.write_all(br#","value":"#)?;
    }
    while let Some(piece) = reader.next_piece().map_err(Error::from)? {
        match &mut block {
            Some(block) => {
                let mut escaped = Vec::new();
                write_as_utf8(&piece, &mut escaped)?;
                block.write(&lossy(&escaped), out)?;
            }
            // In valid JSON, a line break can only be whitespace between two tokens.
            None if out.is_json => (piece.split(|byte| matches!(byte, b'\n' | b'\r')))
                .try_for_each(|line| write_as_utf8(line, out))?,
            None => write_as_utf8(&piece, out)?,
        }
    }
    if out.is_json {
        out.write_all(b"}\n")?;
    }
    Ok(block.map_or(Ok(()), |block| block.finish(out))?)
}

/// A lone surrogate can only be inside a string, where its escape means the same.
fn write_as_utf8(mut json: &[u8], out: &mut impl Write) -> io::Result<()> {
    while let Err(error) = str::from_utf8(json) {
        let (valid, rest) = json.split_at(error.valid_up_to());
        let (surrogate, rest) = rest.split_at(rest.len().min(3));
        out.write_all(valid)?;
        sessile::write_json_string_body(out, surrogate)?;
        json = rest;
    }
    out.write_all(json)
}
