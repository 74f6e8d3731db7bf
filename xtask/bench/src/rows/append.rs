//! Appends to one text, with and without a frozen version after each.

use std::hint::black_box;
use std::time::Duration;

use anyhow::{Result, ensure};
use sessile_ownership::Limits;
use sessile_text_roots::Text;

use super::Settings;
use super::space::{RESIDENT, ScratchSpace};
use crate::input::{Deltas, Digest};
use crate::race::{Race, timed};
use crate::table::{Line, Target, Unit, size};
use crate::{KIB, MIB};

/// How long the text grows.
pub const TEXT_BYTES: u64 = 64 * MIB;

const ROPES: &[&str] = &["crop", "ropey"];
const SPILLING: &str = "sessile spilling";

pub fn run(settings: &Settings) -> Result<()> {
    for (each_bytes, factor) in [(16, 10.0), (KIB, 3.0)] {
        let deltas = Deltas::up_to(TEXT_BYTES, each_bytes);
        let figures = race(deltas).run(settings.rounds)?.best_each(deltas.count);
        let work = format!("{} deltas to 64 MiB", size(each_bytes));
        Line::versus("append", format!("{work}, resident"), Unit::Seconds, &figures, ROPES)
            .print(Target::Beats(factor));
        Line::new("append", format!("{work}, spilling"), Unit::Seconds, figures.of(SPILLING))
            .beside(figures.best_of(ROPES))
            .print(Target::None);
    }
    Ok(())
}

pub fn run_freezing(settings: &Settings) -> Result<()> {
    let deltas = Deltas::up_to(TEXT_BYTES, 16);
    let figures = freezing_race(deltas).run(settings.rounds)?.best_each(deltas.count);
    Line::versus("append-freeze", "16 B deltas to 64 MiB", Unit::Seconds, &figures, ROPES)
        .print(Target::Beats(20.0));
    Ok(())
}

pub fn race(deltas: Deltas) -> Race<'static> {
    let mut race = Race::new(move || append(deltas, RESIDENT));
    race.add(SPILLING, move || append(deltas, Limits::default()));
    #[cfg(feature = "peers")]
    crate::peers::ropes::enter_append(&mut race, deltas);
    race
}

pub fn freezing_race(deltas: Deltas) -> Race<'static> {
    let race = Race::new(move || append_and_freeze(deltas));
    #[cfg(feature = "peers")]
    let race = crate::peers::ropes::with_freezing(race, deltas);
    race
}

fn append(deltas: Deltas, limits: Limits) -> Result<Duration> {
    let space = ScratchSpace::new(limits)?;
    let mut text = Text::new(space.get());
    let time = timed(|| Ok(deltas.iter().try_for_each(|delta| text.append(delta))?))?;
    let ledger = space.get().budget().ledger();
    ensure!(limits != RESIDENT || ledger.spilled_live_bytes == 0, "the resident text spilled");
    Digest::of(text.freeze().reader())?.check(deltas.digest())?;
    Ok(time)
}

/// Each version lives until the next one has been taken.
fn append_and_freeze(deltas: Deltas) -> Result<Duration> {
    let space = ScratchSpace::new(RESIDENT)?;
    let mut text = Text::new(space.get());
    let mut version = text.freeze();
    let time = timed(|| {
        for delta in deltas.iter() {
            text.append(delta)?;
            version = text.freeze();
            black_box(&version);
        }
        Ok(())
    })?;
    Digest::of(version.reader())?.check(deltas.digest())?;
    Ok(time)
}
