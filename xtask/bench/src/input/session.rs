//! pi session files of version 3.

use std::collections::HashSet;

use anyhow::Result;
use base64::Engine;
use fastrand::Rng;

use super::conversation::{Conversation, quoted};
use super::file::Lines;
use super::{Alphabet, Prose};

/// The size of the repeated image, which is 20 MB in base64.
pub const IMAGE_BYTES: usize = 15_000_000;

const TURNS_BETWEEN_COMPACTIONS: usize = 240;

/// A chain of entries with random ids.
struct Entries<'a> {
    lines: &'a mut Lines,
    rng: Rng,
    used: HashSet<u32>,
    /// The last id, as JSON.
    tip: String,
}

pub fn coding(lines: &mut Lines, len_bytes: u64) -> Result<()> {
    let (mut entries, mut conversation) = (Entries::new(lines), Conversation::new());
    let mut first_kept = String::new();
    for number in (1..=TURNS_BETWEEN_COMPACTIONS).cycle() {
        if entries.lines.len_bytes >= len_bytes {
            break;
        }
        let turn = conversation.turn();
        turn.prompt.iter().try_for_each(|prompt| entries.message(prompt))?;
        entries.message(&turn.reply.json(turn.reply.blocks.len()))?;
        if number == TURNS_BETWEEN_COMPACTIONS - 20 {
            first_kept = entries.tip.clone();
        }
        turn.results.iter().try_for_each(|result| entries.message(result))?;
        if number == TURNS_BETWEEN_COMPACTIONS {
            let summary = quoted(&conversation.prose.text(4_000, Alphabet::Ascii));
            let fields = format!(
                r#""summary":{summary},"firstKeptEntryId":{first_kept},"tokensBefore":170000"#
            );
            entries.add("compaction", &fields)?;
        }
    }
    Ok(())
}

pub fn short(lines: &mut Lines, count: u64) -> Result<()> {
    let (mut entries, mut prose) = (Entries::new(lines), Prose::new(4));
    for role in ["user", "assistant"].iter().cycle().take(count as usize) {
        let len_bytes = prose.rng.usize(10..80);
        let text = quoted(&prose.text(len_bytes, Alphabet::Ascii));
        entries.message(&format!(
            r#"{{"role":"{role}","content":[{{"type":"text","text":{text}}}]}}"#
        ))?;
    }
    Ok(())
}

pub fn images(lines: &mut Lines, count: u64) -> Result<()> {
    let mut image = vec![0; IMAGE_BYTES];
    Rng::with_seed(5).fill(&mut image);
    let data = base64::engine::general_purpose::STANDARD.encode(image);
    let message = format!(
        r#"{{"role":"user","content":[{{"type":"image","data":"{data}","mimeType":"image/png"}}]}}"#
    );
    let mut entries = Entries::new(lines);
    (0..count).try_for_each(|_| entries.message(&message))
}

impl<'a> Entries<'a> {
    fn new(lines: &'a mut Lines) -> Self {
        Self { lines, rng: Rng::with_seed(6), used: HashSet::new(), tip: "null".into() }
    }

    fn message(&mut self, message: &str) -> Result<()> {
        self.add("message", &format!(r#""message":{message}"#))
    }

    fn add(&mut self, kind: &str, fields: &str) -> Result<()> {
        let id = loop {
            let id = self.rng.u32(..);
            if self.used.insert(id) {
                break format!(r#""{id:08x}""#);
            }
        };
        let clock = self.used.len();
        let (hour, minute, second) = (clock / 3600 % 24, clock / 60 % 60, clock % 60);
        let (parent, milli) = (&self.tip, self.rng.u32(..1000));
        self.lines.message(&format!(
            r#"{{"type":"{kind}","id":{id},"parentId":{parent},"timestamp":"2026-01-01T{hour:02}:{minute:02}:{second:02}.{milli:03}Z",{fields}}}"#
        ))?;
        self.tip = id;
        Ok(())
    }
}
