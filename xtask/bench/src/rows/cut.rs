//! Takes and drops cuts of sessions of different sizes.

use std::hint::black_box;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use sessile::{PartId, Session, Store};
use tempfile::TempDir;

use super::Settings;
use super::stream::open_part;
use crate::folders;
use crate::input::Deltas;
use crate::race::{OURS, Race, timed};
use crate::table::{Line, Target, Unit};

/// How many cuts a body takes.
pub const CUTS: u64 = 50_000;

/// A name, the bytes of text, and the open messages that share them.
pub const SHAPES: [(&str, u64, u64); 4] = [
    ("1 MB, 1 open", 1_000_000, 1),
    ("1 MB, 1,000 open", 1_000_000, 1_000),
    ("1 GB, 1 open", 1_000_000_000, 1),
    ("1 GB, 1,000 open", 1_000_000_000, 1_000),
];

const AFTER_DELTA: &str = "sessile after a delta";
const INTERLEAVED: &str = "sessile after a delta to each part in turn";
const ARC: &str = "`Arc` clone";

/// A session whose messages are all streaming.
pub struct Streaming {
    session: Session,
    parts: Vec<PartId>,
    _folder: TempDir,
}

pub fn run(settings: &Settings) -> Result<()> {
    let mut all = Vec::new();
    for (name, len_bytes, open) in SHAPES {
        let streaming = Streaming::new(len_bytes, open)?;
        let figures = streaming.race().run(settings.rounds)?.best_each(CUTS);
        for (entrant, work) in [(OURS, "unchanged"), (AFTER_DELTA, "with a delta before each")] {
            Line::new("cut", format!("{name}, {work}"), Unit::Seconds, figures.of(entrant))
                .beside(figures.best_of(&[ARC]))
                .print(Target::Within(20.0));
        }
        if open > 1 {
            let work = format!("{name}, with a delta to the next open message before each");
            Line::new("cut", work, Unit::Seconds, figures.of(INTERLEAVED)).print(Target::None);
        }
        all.push(figures);
    }
    for (entrant, work) in [(OURS, "unchanged"), (AFTER_DELTA, "with a delta before each")] {
        let slowest = all.iter().map(|figures| figures.of(entrant)).fold(0.0, f64::max);
        Line::new("cut", format!("Flat: the slowest shape, {work}"), Unit::Seconds, slowest)
            .beside(Some(("the smallest", all[0].of(entrant))))
            .print(Target::Within(2.0));
    }
    Ok(())
}

impl Streaming {
    pub fn new(len_bytes: u64, open: u64) -> Result<Self> {
        let folder = folders::scratch()?;
        let session = Store::open(folder.path())?.create("cut")?;
        let parts = (0..open).map(|_| open_part(&session)).collect::<Result<Vec<_>>>()?;
        let deltas = Deltas { each_bytes: 512, count: (len_bytes / open).div_ceil(512) };
        for &part in &parts {
            deltas.iter().try_for_each(|delta| session.append(part, delta))?;
        }
        session.commit()?;
        Ok(Self { session, parts, _folder: folder })
    }

    pub fn race(&self) -> Race<'_> {
        let mut race = Race::new(|| {
            timed(|| Ok((0..CUTS).try_for_each(|_| black_box(self.session.cut()).map(drop))?))
        });
        race.add(AFTER_DELTA, || self.cut_after_deltas(&self.parts[..1]));
        race.add(INTERLEAVED, || self.cut_after_deltas(&self.parts));
        let shared = Arc::new(0_u64);
        race.add(ARC, move || {
            timed(|| {
                (0..CUTS).for_each(|_| drop(black_box(Arc::clone(black_box(&shared)))));
                Ok(())
            })
        });
        race
    }

    /// The deltas go round `parts`, and are timed too. They are of one byte, so that the session
    /// keeps its size.
    fn cut_after_deltas(&self, parts: &[PartId]) -> Result<Duration> {
        let before = self.len_bytes()?;
        let time = timed(|| {
            for &part in parts.iter().cycle().take(CUTS as usize) {
                self.session.append(part, "x")?;
                black_box(self.session.cut()?);
            }
            Ok(())
        })?;
        ensure!(self.len_bytes()? == before + CUTS, "a cut lacks deltas");
        Ok(time)
    }

    fn len_bytes(&self) -> Result<u64> {
        let cut = self.session.cut()?;
        self.parts.iter().map(|&part| Ok(cut.part(part)?.len.bytes)).sum()
    }
}
