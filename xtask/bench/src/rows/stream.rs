//! Deltas through a `Session`, flushed in batches or one by one.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use sessile::{NewMessage, NewPart, PartId, Role, Session, Store};

use super::Settings;
use crate::input::{Deltas, Digest};
use crate::race::{OURS, Race, timed};
use crate::table::{Line, Target, Unit, size};
use crate::{KIB, MIB, folders};

pub const SQLITE_ROWS: &str = "SQLite by rows";
pub const SQLITE_CHUNKS: &str = "SQLite by chunks";

const NAME: &str = "stream";

/// What is streamed, and how safely.
#[derive(Clone, Copy)]
pub struct Work {
    pub deltas: Deltas,
    pub flush_every: u64,
    /// Whether a sync at the end is part of the time.
    pub ends_synced: bool,
}

/// Somewhere to stream to.
pub trait Sink: Sized {
    fn create(folder: &Path) -> Result<Self>;
    fn append(&mut self, delta: &str) -> Result<()>;
    /// Makes the deltas so far outlive the process.
    fn flush(&mut self) -> Result<()>;
    /// Makes them outlive a power loss.
    fn sync(&mut self) -> Result<()>;
    fn read_back(&self) -> Result<Digest>;
}

struct Ours {
    session: Session,
    part: PartId,
    reader: Store,
}

pub fn run(settings: &Settings) -> Result<()> {
    let small = [(SQLITE_ROWS, 10.0), (SQLITE_CHUNKS, 2.0)];
    let large = [(SQLITE_CHUNKS, 3.0), ("redb", 2.0)];
    for (each_bytes, peers) in [(16, small), (KIB, large)] {
        let deltas = Deltas::up_to(256 * MIB, each_bytes);
        let work = Work { deltas, flush_every: 1_000, ends_synced: true };
        let figures = work
            .race(&peers.map(|peer| peer.0))
            .run(settings.rounds)?
            .best_each(deltas.len_bytes());
        for (peer, factor) in peers {
            let work = format!("{} deltas to 256 MiB", size(each_bytes));
            Line::versus("stream", work, Unit::SecondsPerByte, &figures, &[peer])
                .print(Target::Beats(factor));
        }
    }
    Ok(())
}

pub fn run_flushing_each(settings: &Settings) -> Result<()> {
    let deltas = Deltas { each_bytes: 16, count: 100_000 };
    let work = Work { deltas, flush_every: 1, ends_synced: false };
    let figures = work.race(&["fjall", SQLITE_ROWS]).run(settings.rounds)?.best_each(deltas.count);
    for (peer, target) in [("fjall", Target::Beats(2.0)), (SQLITE_ROWS, Target::None)] {
        Line::versus("flush-each", "A 16 B delta", Unit::Seconds, &figures, &[peer]).print(target);
    }
    Ok(())
}

/// Starts a streaming message with one empty text.
pub fn open_part(session: &Session) -> Result<PartId> {
    Ok(session.start(NewMessage::streaming(Role::Assistant, [NewPart::text("")]))?.part(0))
}

impl Work {
    fn race(self, peers: &[&str]) -> Race<'static> {
        let mut race = Race::new(move || self.time::<Ours>());
        #[cfg(feature = "peers")]
        crate::peers::logs::enter(&mut race, self);
        race.entrants.retain(|(name, _)| *name == OURS || peers.contains(name));
        race
    }

    pub fn time<S: Sink>(self) -> Result<Duration> {
        let folder = folders::scratch()?;
        let mut sink = S::create(folder.path())?;
        let time = timed(|| {
            let mut unflushed = 0;
            for delta in self.deltas.iter() {
                sink.append(delta)?;
                unflushed += 1;
                if unflushed == self.flush_every {
                    sink.flush()?;
                    unflushed = 0;
                }
            }
            sink.flush()?;
            if self.ends_synced { sink.sync() } else { Ok(()) }
        })?;
        sink.read_back()?.check(self.deltas.digest())?;
        Ok(time)
    }
}

impl Sink for Ours {
    fn create(folder: &Path) -> Result<Self> {
        let session = Store::open(folder)?.create(NAME)?;
        Ok(Self { part: open_part(&session)?, session, reader: Store::open(folder)? })
    }

    #[inline]
    fn append(&mut self, delta: &str) -> Result<()> {
        Ok(self.session.append(self.part, delta)?)
    }

    fn flush(&mut self) -> Result<()> {
        Ok(self.session.flush()?)
    }

    fn sync(&mut self) -> Result<()> {
        Ok(self.session.commit()?)
    }

    /// A second store sees only what has reached the files.
    fn read_back(&self) -> Result<Digest> {
        Digest::of(self.reader.cut(NAME)?.reader(self.part)?)
    }
}
