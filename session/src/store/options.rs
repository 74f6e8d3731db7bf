//! How a store is opened.

use std::path::PathBuf;
use std::sync::Arc;

use sessile_ownership::{Budget, Limits};
use sessile_spool::{Disk, FileSystem, OsFileSystem, Tuning};

use crate::{Error, Store};

/// The memory budget unless another is given: 16 MiB.
pub const DEFAULT_MEMORY_BYTES: u64 = 16 << 20;

/// The smallest memory budget: 1 MiB.
pub const MIN_MEMORY_BYTES: u64 = 1 << 20;

/// Sealed leaves must reach the disk anyway, so they go early, while they are still in the
/// processor's cache, and in writes that are just large enough to be cheap.
const SPILL_ABOVE_BYTES: u64 = 256 * 1024;

/// The settings of a [`Store`].
#[derive(Clone)]
pub struct Options {
    memory_bytes: u64,
    pub(super) has_threads: bool,
    fs: Arc<dyn FileSystem>,
    tuning: Tuning,
}

impl Default for Options {
    fn default() -> Self {
        let (fs, tuning) = (Arc::new(OsFileSystem), Tuning::default());
        Self { memory_bytes: DEFAULT_MEMORY_BYTES, has_threads: true, fs, tuning }
    }
}

impl Options {
    /// Sets the one budget for all the store's sessions and cuts.
    #[must_use]
    pub fn memory_bytes(mut self, bytes: u64) -> Self {
        self.memory_bytes = bytes;
        self
    }

    /// Starts no background threads. The budget still holds, but nothing is flushed, synced or
    /// reclaimed until it is asked for or [`Store::settle`] is called.
    #[must_use]
    pub fn without_threads(mut self) -> Self {
        self.has_threads = false;
        self
    }

    /// Uses another file system and other file sizes, as a simulation does.
    #[must_use]
    pub fn file_system(mut self, fs: Arc<dyn FileSystem>, tuning: Tuning) -> Self {
        (self.fs, self.tuning) = (fs, tuning);
        self
    }

    /// Opens the store in `folder`. It is created when it first gets a session.
    ///
    /// # Errors
    /// [`Error::NewerFormat`], [`Error::NotAStore`], [`Error::BudgetTooSmall`], or a failure to read
    /// the folder.
    pub fn open(self, folder: impl Into<PathBuf>) -> Result<Store, Error> {
        Store::new(self, folder.into())
    }

    pub(super) fn disk(&self) -> Result<Disk, Error> {
        let limit_bytes = self.memory_bytes;
        if limit_bytes < MIN_MEMORY_BYTES {
            return Err(Error::BudgetTooSmall { requested_bytes: limit_bytes });
        }
        let limits =
            Limits { limit_bytes, spill_above_bytes: SPILL_ABOVE_BYTES, spill_down_to_bytes: 0 };
        Ok(Disk::with(self.fs.clone(), &Budget::new(limits), self.tuning))
    }
}
