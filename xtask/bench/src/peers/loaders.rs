//! Peers that only parse, and store nothing.

use std::hint::black_box;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use txcript::Store;
use txcript::harness::pi::PiStore;

use crate::input::InputFile;
use crate::process::{Process, Usage};
use crate::race::{Race, timed};

/// Parses lines that are already split and in memory.
pub fn parse_values(lines: &[&str]) -> Result<Duration> {
    timed(|| {
        for line in lines {
            black_box(serde_json::from_str::<serde_json::Value>(line)?);
        }
        Ok(())
    })
}

pub fn with_txcript<'a>(mut race: Race<'a, Usage>, input: &'a InputFile) -> Race<'a, Usage> {
    race.add("txcript", || {
        let loaded = Process::own("txcript")?.arg(&input.path).run()?;
        let [records] = loaded.numbers()?;
        ensure!(records == input.messages + 1, "it loaded {records} records");
        Ok(loaded.usage)
    });
    race
}

/// The whole of txcript's process. It is spared converting the records and freeing them.
pub fn load_with_txcript(path: &Path) -> Result<()> {
    let transcript = PiStore::new(path.parent().context("no folder")?).load(&path.into())?;
    println!("[{}]", transcript.body.len());
    std::mem::forget(transcript);
    Ok(())
}
