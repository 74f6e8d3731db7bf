//! Results on stdout; notes and progress on stderr.

mod notes;
mod text;

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::os::fd::AsFd;

use indicatif::HumanCount;

pub use self::notes::Notes;
pub use self::text::{Block, harmless, lossy};

const BUFFER_BYTES: usize = 64 * 1024;

/// Buffered stdout, without the search for line ends that the standard library's does.
pub struct Stdout {
    writer: BufWriter<File>,
    /// Whether the user asked for JSON.
    pub is_json: bool,
    pub is_terminal: bool,
}

impl Stdout {
    pub fn open(is_json: bool) -> io::Result<Self> {
        let file = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        let is_terminal = file.is_terminal();
        Ok(Self { writer: BufWriter::with_capacity(BUFFER_BYTES, file), is_json, is_terminal })
    }

    pub fn json_line(&mut self, value: &impl serde::Serialize) -> io::Result<()> {
        serde_json::to_writer(&mut *self, value)?;
        self.write_all(b"\n")
    }

    /// Writes one line for a person to read.
    pub fn line(&mut self, text: impl Display) -> io::Result<()> {
        writeln!(self, "{}", harmless(&text.to_string()))
    }

    /// Writes `value` or `text`, whichever the user asked for.
    pub fn result(&mut self, value: &impl serde::Serialize, text: impl Display) -> io::Result<()> {
        if self.is_json { self.json_line(value) } else { self.line(text) }
    }

    /// Writes `,"key":"text"`. Lone surrogates become escapes.
    pub fn json_field(&mut self, key: &str, text: &[u8]) -> io::Result<()> {
        write!(self, ",\"{key}\":\"")?;
        sessile::write_json_string_body(self, text)?;
        self.write_all(b"\"")
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.writer.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

/// Writes a line in one call. A failure is ignored, as there is nowhere left to report it.
pub fn write_stderr(line: &str) {
    _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

/// "1 message", "1,200 messages".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}
