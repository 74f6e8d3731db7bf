//! Making users' text safe to print.
//!
//! Invariant: no character that a terminal would act on gets through, but for tabs and, in a
//! [`Block`], line feeds. The others appear as escapes such as `\x1b`.

use std::borrow::Cow;
use std::io::{self, Write};

use sessile::Wtf8;

/// `text` as part of one line.
pub fn harmless(text: &str) -> Cow<'_, str> {
    // Most text is printable ASCII, and this loop vectorises.
    let is_plain = text.bytes().fold(true, |all, byte| all & matches!(byte, b' '..=b'~' | b'\t'));
    if is_plain || !text.contains(is_harmful) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            c if !is_harmful(c) => safe.push(c),
            '\n' | '\r' => safe.extend(c.escape_default()),
            c if c.is_ascii() => safe.push_str(&format!("\\x{:02x}", c as u8)),
            c => safe.extend(c.escape_unicode()),
        }
    }
    safe.into()
}

/// Controls, line separators, and the marks that reorder the text after them.
fn is_harmful(c: char) -> bool {
    (c.is_control() && c != '\t') || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A piece of a part's text, with U+FFFD for each lone surrogate.
pub fn lossy(piece: &[u8]) -> Cow<'_, str> {
    Wtf8::from_bytes(piece).map_or_else(|_| String::from_utf8_lossy(piece), Wtf8::to_string_lossy)
}

/// Prints a text that arrives in pieces as harmless, indented lines.
pub struct Block {
    indent: &'static str,
    is_in_line: bool,
    /// The last piece ended in a carriage return, which may be half a line ending.
    holds_return: bool,
}

impl Block {
    pub fn new(indent: &'static str) -> Self {
        Self { indent, is_in_line: false, holds_return: false }
    }

    pub fn write(&mut self, piece: &str, out: &mut impl Write) -> io::Result<()> {
        for line in piece.split_inclusive('\n') {
            if std::mem::take(&mut self.holds_return) && line != "\n" {
                self.write_in_line("\r", out)?;
            }
            let ended = line.strip_suffix('\n');
            let line = ended.unwrap_or(line);
            let before_return = line.strip_suffix('\r');
            self.write_in_line(before_return.unwrap_or(line), out)?;
            if ended.is_some() {
                out.write_all(b"\n")?;
                self.is_in_line = false;
            } else {
                self.holds_return = before_return.is_some();
            }
        }
        Ok(())
    }

    /// Ends the last line.
    pub fn finish(mut self, out: &mut impl Write) -> io::Result<()> {
        if self.holds_return {
            self.write_in_line("\r", out)?;
        }
        if self.is_in_line { out.write_all(b"\n") } else { Ok(()) }
    }

    fn write_in_line(&mut self, text: &str, out: &mut impl Write) -> io::Result<()> {
        if !text.is_empty() && !std::mem::replace(&mut self.is_in_line, true) {
            out.write_all(self.indent.as_bytes())?;
        }
        out.write_all(harmless(text).as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::Block;

    #[test]
    fn a_block_is_the_same_wherever_its_pieces_end() {
        let text = "a\r\n\r\nb\rc\r\r\n\x1b\r";
        for at in 0..=text.len() {
            let (mut block, mut out) = (Block::new("> "), Vec::new());
            block.write(&text[..at], &mut out).unwrap();
            block.write(&text[at..], &mut out).unwrap();
            block.finish(&mut out).unwrap();
            assert_eq!(String::from_utf8(out).unwrap(), "> a\n\n> b\\rc\\r\n> \\x1b\\r\n", "{at}");
        }
    }
}
