//! A store on a simulated disk, beside the model of what it must hold.

use std::sync::Arc;

use anyhow::Context;
use fastrand::Rng;
use sessile::{Cut, Error, MIN_MEMORY_BYTES, Options, Session, Store};
use sessile_spool::sim::SimDisk;
use sessile_spool::{FileSystem, Tuning};

use super::content::Content;
use super::model::{Crash, Timeline};

pub const FOLDER: &str = "/data/store";

/// All that a seed decides before the first operation.
#[derive(Clone, Copy)]
pub struct Setup {
    pub seed: u64,
    pub tuning: Tuning,
    /// The longest text or attachment that an operation writes at once.
    pub longest_bytes: usize,
    /// Keeps sessions small, and so recoveries cheap, while their files keep turning over.
    pub most_messages: usize,
    /// What stands between a store and the disk.
    pub mount: fn(SimDisk) -> Arc<dyn FileSystem>,
}

pub struct World {
    pub setup: Setup,
    pub rng: Rng,
    pub disk: SimDisk,
    pub store: Store,
    /// The writer of `live`.
    pub session: Option<Session>,
    /// Whether that writer has reported a failed sync.
    pub has_failed_sync: bool,
    /// Cuts from this store and from others, with what they must go on showing.
    pub held: Vec<(Cut, Arc<Content>)>,
    /// The session that operations write.
    pub live: Timeline,
    /// The session that is only imported and removed.
    pub imported: Timeline,
}

impl Setup {
    pub fn new(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(!seed);
        let tuning = Tuning {
            segment_bytes: pick(rng, &[256, 4 << 10, 16 << 10, 64 << 10]),
            journal_bytes: pick(rng, &[200, 2 << 10, 64 << 10]),
            open_files: pick(rng, &[1, 3, 128]),
        };
        // Values go out of line above 4 KiB, a leaf holds 32 KiB, and the budget is 1 MiB.
        let longest_bytes = match rng.u8(..64) {
            0 => 900 << 10,
            1..12 => 80 << 10,
            _ => 10 << 10,
        };
        let most_messages = pick(rng, &[4, 8, 8, 24]);
        Self { seed, tuning, longest_bytes, most_messages, mount: |disk| Arc::new(disk) }
    }

    /// A store that acts as a process of its own.
    pub fn open(self, disk: &SimDisk) -> Result<Store, Error> {
        let options = Options::default().memory_bytes(MIN_MEMORY_BYTES).without_threads();
        options.file_system((self.mount)(disk.clone()), self.tuning).open(FOLDER)
    }
}

impl World {
    pub fn new(setup: Setup) -> anyhow::Result<Self> {
        Self::on(SimDisk::default(), setup, ["live", "imported"].map(Timeline::new))
    }

    /// Starts again on the `disk` that `crash` left. Checks, as a reader, that it holds a state that
    /// the `timelines` allow.
    pub fn after(
        crash: Crash,
        disk: SimDisk,
        setup: Setup,
        timelines: [Timeline; 2],
    ) -> anyhow::Result<Self> {
        let mut world = Self::on(disk, setup, timelines)?;
        for timeline in [&mut world.live, &mut world.imported] {
            timeline.resume(&timeline.read(&world.store).context("a reader fails")?, crash)?;
        }
        Ok(world)
    }

    pub fn timelines(&self) -> [Timeline; 2] {
        [self.live.clone(), self.imported.clone()]
    }

    pub fn session(&self) -> &Session {
        self.session.as_ref().expect("an operation on a session comes after `open`")
    }

    pub fn content(&self) -> &Arc<Content> {
        self.live.current().as_ref().expect("an open session exists")
    }

    /// Notes that the session accepted a change.
    pub fn accept(&mut self, change: impl FnOnce(&mut Content)) {
        let mut content = Content::clone(self.content());
        change(&mut content);
        self.live.accept(Some(content.into()));
    }

    fn on(disk: SimDisk, setup: Setup, [live, imported]: [Timeline; 2]) -> anyhow::Result<Self> {
        let (rng, store) = (Rng::with_seed(setup.seed), setup.open(&disk)?);
        let (session, has_failed_sync, held) = Default::default();
        Ok(Self { setup, rng, disk, store, session, has_failed_sync, held, live, imported })
    }
}

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}
