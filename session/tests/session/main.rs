//! Stores, sessions and cuts, as their users meet them.

mod budget;
mod cuts;
mod hosts;
mod imports;
mod reducer;
mod scale;
mod space;
mod values;

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use sessile::{
    Cut, MIN_MEMORY_BYTES, MessageId, NewMessage, NewPart, Options, PartId, Role, Session, Store,
};
use sessile_spool::{GatedFileSystem, Tuning};
use tempfile::TempDir;

/// A session named "s" in a store with the smallest budget.
struct Fixture {
    session: Session,
    store: Store,
    gates: GatedFileSystem,
    folder: TempDir,
}

impl Fixture {
    fn new() -> Self {
        Self::with(Options::default())
    }

    /// Does nothing in the background, so that counts are exact.
    fn quiet() -> Self {
        Self::with(Options::default().without_threads())
    }

    fn with(options: Options) -> Self {
        let (folder, gates) = (tempfile::tempdir().unwrap(), GatedFileSystem::default());
        let options = options
            .memory_bytes(MIN_MEMORY_BYTES)
            .file_system(Arc::new(gates.clone()), Tuning::default());
        let store = options.open(folder.path()).unwrap();
        Self { session: store.create("s").unwrap(), store, gates, folder }
    }

    /// The store as another process has it.
    fn other(&self) -> Store {
        Options::default().memory_bytes(MIN_MEMORY_BYTES).open(self.folder.path()).unwrap()
    }

    fn say(&self, text: &str) -> MessageId {
        self.session.start(NewMessage::new(Role::User, [NewPart::text(text)])).unwrap()
    }

    fn stream(&self) -> PartId {
        stream(&self.session)
    }

    #[track_caller]
    fn assert_inside_budget(&self) {
        let ledger = self.store.ledger();
        assert!(ledger.peak_bytes <= ledger.limit_bytes, "{ledger:?}");
    }
}

fn stream(session: &Session) -> PartId {
    session.start(NewMessage::streaming(Role::Assistant, [NewPart::text("")])).unwrap().part(0)
}

fn content(cut: &Cut, part: PartId) -> Vec<u8> {
    let mut bytes = Vec::new();
    cut.reader(part).unwrap().read_to_end(&mut bytes).unwrap();
    bytes
}

/// The first part of each message of the current branch.
fn branch(cut: &Cut) -> Vec<String> {
    cut.branch().map(|message| cut.text(message.unwrap().id.part(0)).unwrap().to_string()).collect()
}

/// ASCII that differs from place to place and from seed to seed.
fn prose(seed: u64, len: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    let block: String = std::iter::repeat_with(|| rng.alphanumeric()).take(len.min(1021)).collect();
    block.repeat(len / 1021 + 1)[..len].into()
}

/// Files that go while we look count as gone.
fn folder_bytes(path: &Path) -> u64 {
    let size = |entry: std::fs::DirEntry| match entry.metadata() {
        Ok(metadata) if metadata.is_dir() => folder_bytes(&entry.path()),
        other => other.map_or(0, |metadata| metadata.len()),
    };
    std::fs::read_dir(path).unwrap().flatten().map(size).sum()
}

/// Waits for background work. The bound only keeps a broken build from hanging.
#[track_caller]
fn eventually(mut condition: impl FnMut() -> bool) {
    let met = (0..6000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        condition()
    });
    assert!(met, "it never happened");
}
