//! Input files, made once and kept.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Digest, events, session};
use crate::folders;

/// The generators' source names the cache, so that a change to them cannot leave a stale input.
const SOURCES: [&str; 4] = [
    include_str!("conversation.rs"),
    include_str!("events.rs"),
    include_str!("prose.rs"),
    include_str!("session.rs"),
];

/// What an input holds, and what its amount counts.
#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub enum Kind {
    /// A pi session file like a coding session's, of so many MiB
    Session,
    /// A pi stream of delta-only events, of so many MiB
    Events,
    /// A pi session file of so many short messages
    Short,
    /// A pi session file with one image on so many lines of 20 MB
    Images,
}

pub struct InputFile {
    pub path: PathBuf,
    pub len_bytes: u64,
    /// How many messages a session made from it has.
    pub messages: u64,
}

/// Writes lines and counts them.
pub(super) struct Lines {
    out: BufWriter<File>,
    pub len_bytes: u64,
    pub messages: u64,
}

impl InputFile {
    /// The input from the cache, written first if it is not there.
    pub fn cached(kind: Kind, amount: u64) -> Result<Self> {
        let name = format!("{kind:?}-{amount}-{}", Digest::of_pieces(SOURCES)).to_lowercase();
        let path = folders::cache("inputs")?.join(name).with_extension("jsonl");
        // The count is written last, so it also says that the input is whole.
        let count_path = path.with_extension("messages");
        let count = fs::read_to_string(&count_path).ok().and_then(|count| count.parse().ok());
        if let (Some(messages), Ok(metadata)) = (count, path.metadata()) {
            return Ok(Self { path, len_bytes: metadata.len(), messages });
        }
        let input = Self::write(kind, amount, &path)?;
        fs::write(count_path, input.messages.to_string())?;
        Ok(input)
    }

    pub fn write(kind: Kind, amount: u64, path: &Path) -> Result<Self> {
        let out = BufWriter::with_capacity(1 << 20, File::create(path)?);
        let mut lines = Lines { out, len_bytes: 0, messages: 0 };
        lines.other(r#"{"type":"session","version":3,"id":"0194f3a2-7c1e-7b55-9d04-6e2f8a1c3b70","timestamp":"2026-01-01T00:00:00.000Z","cwd":"/project"}"#)?;
        match kind {
            Kind::Session => session::coding(&mut lines, amount << 20)?,
            Kind::Events => events::write(&mut lines, amount << 20)?,
            Kind::Short => session::short(&mut lines, amount)?,
            Kind::Images => session::images(&mut lines, amount)?,
        }
        // Otherwise its writeback would slow the first run.
        lines.out.into_inner()?.sync_all()?;
        Ok(Self { path: path.into(), len_bytes: lines.len_bytes, messages: lines.messages })
    }
}

impl Lines {
    /// Writes a line that completes a message.
    pub fn message(&mut self, line: &str) -> Result<()> {
        self.messages += 1;
        self.other(line)
    }

    pub fn other(&mut self, line: &str) -> Result<()> {
        self.len_bytes += line.len() as u64 + 1;
        Ok(writeln!(self.out, "{line}")?)
    }
}
