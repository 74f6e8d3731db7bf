//! A long coding session: importing it, the disk that it takes, and opening it again.

use std::time::Duration;

use anyhow::Result;

use super::Settings;
use crate::MIB;
use crate::cli::Cli;
use crate::input::{InputFile, Kind};
use crate::process::Usage;
use crate::race::{OURS, Race};
use crate::table::{Line, Target, Unit, size};

const SESSION_MIB: u64 = 256;
const LARGE_MIB: u64 = 10 * SESSION_MIB;

/// A process that takes milliseconds needs more turns to show its best.
const SHOWS_EACH_ROUND: u32 = 10;

/// Prints import and import-memory.
pub fn run(settings: &Settings) -> Result<()> {
    let input = InputFile::cached(Kind::Session, SESSION_MIB)?;
    let race = Race::new(|| Cli::new()?.import(&input));
    #[cfg(feature = "peers")]
    let race = crate::peers::loaders::with_txcript(race, &input);
    let samples = race.run(settings.rounds)?;
    let work = format!("{}, synced", size(SESSION_MIB * MIB));
    Line::versus("import", &work, Unit::Seconds, &samples.best(Usage::seconds), &["txcript"])
        .print(Target::Beats(4.0));
    Line::new("import-memory", work, Unit::Bytes, samples.our_worst(Usage::peak))
        .beside(samples.best(Usage::peak).best_of(&["txcript"]))
        .print(Target::at_most_mib(40));
    if settings.large {
        let usage = Cli::new()?.import(&InputFile::cached(Kind::Session, LARGE_MIB)?)?;
        let work = format!("{}, synced", size(LARGE_MIB * MIB));
        Line::new("import", &work, Unit::Seconds, usage.seconds()).print(Target::None);
        Line::new("import-memory", work, Unit::Bytes, usage.peak()).print(Target::at_most_mib(40));
    }
    Ok(())
}

pub fn run_disk() -> Result<()> {
    let (cli, input) = (Cli::new()?, InputFile::cached(Kind::Session, SESSION_MIB)?);
    let usage = cli.import(&input)?;
    let figures =
        [("stored", Some(cli.stored_bytes()?), 1.1), ("written", usage.written_bytes, 1.3)];
    for (what, bytes, most) in figures {
        let Some(bytes) = bytes else { continue };
        Line::new("disk", format!("Bytes {what} by an import"), Unit::Bytes, bytes as f64)
            .beside(Some(("the source", input.len_bytes as f64)))
            .print(Target::Within(most));
    }
    Ok(())
}

/// At ten times the size, the peer is still pi on the smaller file: our time must not grow.
pub fn run_reopen(settings: &Settings) -> Result<()> {
    const LARGE: &str = "sessile at ten times the size";
    let input = InputFile::cached(Kind::Session, SESSION_MIB)?;
    let mut race = Race::new(tail_of(&input)?);
    if settings.large {
        race.add(LARGE, tail_of(&InputFile::cached(Kind::Session, LARGE_MIB)?)?);
    }
    #[cfg(feature = "peers")]
    race.add("pi", || crate::peers::pi::load(&input));
    let figures = race.run(settings.rounds)?.best_each(1);
    for (entrant, mib) in [(OURS, SESSION_MIB), (LARGE, LARGE_MIB)] {
        let Some((_, ours)) = figures.best_of(&[entrant]) else { continue };
        Line::new(
            "reopen",
            format!("`show --tail 20` of {}", size(mib * MIB)),
            Unit::Seconds,
            ours,
        )
        .beside(figures.best_of(&["pi"]))
        .print(Target::Beats(200.0));
    }
    Ok(())
}

fn tail_of(input: &InputFile) -> Result<impl Fn() -> Result<Duration> + use<>> {
    let cli = Cli::new()?;
    cli.import(input)?;
    Ok(move || {
        (0..SHOWS_EACH_ROUND)
            .try_fold(Duration::MAX, |best, _| Ok(best.min(cli.show(&["--tail", "20"], 20)?.time)))
    })
}
