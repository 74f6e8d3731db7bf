//! A file system in memory that keeps only the promises of [`FileSystem`](crate::FileSystem).
//!
//! A [`Snapshot`] is the disk and the system's cache at one instant. It shares their bytes, so one
//! run can take a snapshot at every step and crash each of them later.
//!
//! ```
//! use std::io::IoSlice;
//! use std::path::Path;
//!
//! use sessile_spool::sim::SimDisk;
//! use sessile_spool::{FileSystem, Open};
//!
//! let (disk, path) = (SimDisk::default(), Path::new("/note"));
//! let file = disk.open(path, Open::Create)?;
//! file.write_all_at(0, &mut [IoSlice::new(b"synced")])?;
//! file.sync()?;
//! // Its folder was never synced, so a power loss may still take the name.
//! let snapshot = disk.snapshot();
//! assert!(snapshot.after_kill().open(path, Open::Read).is_ok());
//! assert!((0..20).any(|seed| snapshot.after_power_loss(seed).open(path, Open::Read).is_err()));
//! # Ok::<(), std::io::Error>(())
//! ```

mod calls;
mod contents;
mod fault;
mod names;
mod snapshot;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sessile_ownership::sync::{Condvar, Mutex};

use self::fault::Injector;
pub use self::fault::{Failure, Fault};
use self::names::Inode;
pub use self::snapshot::Snapshot;

/// A simulated disk with its cache. Clones are the same disk. Paths are absolute, and there are no
/// links.
#[derive(Clone, Default)]
pub struct SimDisk(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    unlocked: Condvar,
}

#[derive(Default)]
struct State {
    now: Snapshot,
    /// By open file: what it has locked, and whether exclusively.
    locks: BTreeMap<u64, (Inode, bool)>,
    opened: u64,
    injector: Injector,
    steps: Option<Vec<Snapshot>>,
    reads: Option<Vec<(Inode, Range<u64>)>>,
}

impl SimDisk {
    /// The disk and the cache as they are now.
    pub fn snapshot(&self) -> Snapshot {
        self.0.state.lock().now.named()
    }

    /// Runs `work`, and also returns a snapshot after each call that changed or synced anything.
    pub fn with_steps<R>(&self, work: impl FnOnce() -> R) -> (R, Vec<Snapshot>) {
        self.0.state.lock().steps = Some(Vec::new());
        let result = work();
        (result, self.0.state.lock().steps.take().unwrap_or_default())
    }

    /// Runs `work`, and also returns what it read of the files that still exist.
    pub fn with_reads<R>(
        &self,
        work: impl FnOnce() -> R,
    ) -> (R, BTreeMap<PathBuf, Vec<Range<u64>>>) {
        self.0.state.lock().reads = Some(Vec::new());
        let result = work();
        let mut state = self.0.state.lock();
        let reads = state.reads.take().unwrap_or_default();
        let ranges = |inode| reads.iter().filter(move |read| read.0 == inode).map(|r| r.1.clone());
        let files = state.now.names.files_beneath(Path::new("/")).into_iter();
        (result, files.map(|(path, inode)| (path, ranges(inode).collect())).collect())
    }

    /// Every file beneath `folder`, as the cache shows it. No fault applies.
    pub fn files(&self, folder: &Path) -> BTreeMap<PathBuf, Arc<Vec<u8>>> {
        let now = &self.0.state.lock().now;
        let files = now.names.files_beneath(folder).into_iter();
        files.map(|(path, inode)| (path, now.files[&inode].cached.clone())).collect()
    }

    /// Makes calls fail from now on, in place of any earlier fault.
    pub fn inject(&self, fault: Fault) {
        self.0.state.lock().injector.arm(Some(fault));
    }

    /// Ends the fault.
    pub fn heal(&self) {
        self.0.state.lock().injector.arm(None);
    }

    /// How many calls have met a fault.
    pub fn failed_calls(&self) -> u64 {
        self.0.state.lock().injector.failed_calls
    }

    fn starting_from(now: Snapshot) -> Self {
        let state = Mutex::new(State { now, ..State::default() });
        Self(Arc::new(Shared { state, unlocked: Condvar::default() }))
    }
}

impl State {
    fn note_step(&mut self) {
        if let Some(steps) = &mut self.steps {
            steps.push(self.now.named());
        }
    }
}
