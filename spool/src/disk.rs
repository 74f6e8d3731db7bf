//! What all spools of a store share: a file system, a budget and a pool of open files.

use std::collections::HashMap;
use std::io::{self, IoSlice};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use sessile_ownership::sync::Mutex;
use sessile_ownership::{Budget, SegmentId, StorageError};

use crate::head::Generation;
use crate::segment::Packing;
use crate::{File, FileSystem, Open, OsFileSystem};

/// A file system with a pool of open files, so that any number of spools need few descriptors.
/// Clones share the pool.
#[derive(Clone)]
pub struct Disk(Arc<Shared>);

/// Sizes that tests shrink, so that short workloads reach every step.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Tuning {
    /// A segment takes no further write once it is this long.
    pub segment_bytes: u32,
    /// A journal of this length asks for a checkpoint. Bounds what a reader replays in memory.
    pub journal_bytes: u32,
    /// How many files stay open between uses.
    pub open_files: usize,
}

struct Shared {
    fs: Arc<dyn FileSystem>,
    budget: Budget,
    tuning: Tuning,
    pool: Mutex<Pool>,
    spools: AtomicU64,
}

#[derive(Default)]
struct Pool {
    files: HashMap<(SpoolId, FileId), (Arc<Pooled>, u64)>,
    uses: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct SpoolId(u64);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum FileId {
    Segment(SegmentId),
    Journal(Generation),
}

pub(crate) struct Pooled {
    pub file: Box<dyn File>,
    /// Present for a segment that was rewritten.
    pub packing: Option<Packing>,
}

impl Default for Tuning {
    fn default() -> Self {
        Self { segment_bytes: 16 << 20, journal_bytes: 4 << 20, open_files: 128 }
    }
}

impl Disk {
    /// The operating system's files.
    pub fn new(budget: &Budget) -> Self {
        Self::with(Arc::new(OsFileSystem), budget, Tuning::default())
    }

    /// Any file system. Segments are held to 1 GiB and journals to 32 MiB.
    pub fn with(fs: Arc<dyn FileSystem>, budget: &Budget, mut tuning: Tuning) -> Self {
        tuning.segment_bytes = tuning.segment_bytes.min(1 << 30);
        tuning.journal_bytes = tuning.journal_bytes.min(32 << 20);
        let (pool, spools) = Default::default();
        Self(Arc::new(Shared { fs, budget: budget.clone(), tuning, pool, spools }))
    }

    /// The file system.
    pub fn fs(&self) -> &dyn FileSystem {
        &*self.0.fs
    }

    /// The budget that pays for the spools' tables.
    pub fn budget(&self) -> &Budget {
        &self.0.budget
    }

    /// The sizes in force.
    pub fn tuning(&self) -> Tuning {
        self.0.tuning
    }

    /// Opens `path`, outside the pool.
    pub fn open(&self, path: &Path, how: Open) -> Result<Box<dyn File>, StorageError> {
        let action = if how == Open::Create { "create" } else { "open" };
        self.fs().open(path, how).map_err(StorageError::io(action, path))
    }

    /// Opens `path` if it exists.
    pub fn open_if_present(
        &self,
        path: &Path,
        how: Open,
    ) -> Result<Option<Box<dyn File>>, StorageError> {
        unless_absent(self.fs().open(path, how)).map_err(StorageError::io("open", path))
    }

    /// The names in a folder, sorted. None if it does not exist.
    pub fn list(&self, path: &Path) -> Result<Vec<String>, StorageError> {
        let names = unless_absent(self.fs().list(path)).map_err(StorageError::io("list", path))?;
        let mut names = names.unwrap_or_default();
        names.sort_unstable();
        Ok(names)
    }

    /// Makes a folder's creates, renames and removals durable.
    pub fn sync_folder(&self, path: &Path) -> Result<(), StorageError> {
        self.open(path, Open::Folder)?.sync().map_err(StorageError::io(SYNC, path))
    }

    /// Gives `path` new content, all at once, by way of `<path>.new`. Durable once the folder is
    /// synced.
    pub fn replace(&self, path: &Path, bytes: &[u8]) -> Result<(), StorageError> {
        let new = path.with_added_extension(NEW_EXTENSION);
        let file = self.open(&new, Open::Create)?;
        file.write_all_at(0, &mut [IoSlice::new(bytes)])
            .map_err(StorageError::io("write", &new))?;
        file.sync().map_err(StorageError::io(SYNC, &new))?;
        self.rename(&new, path)
    }

    /// Renames `from`.
    pub fn rename(&self, from: &Path, to: &Path) -> Result<(), StorageError> {
        self.fs().rename(from, to).map_err(StorageError::io("rename", from))
    }

    /// Removes a file, unless it is gone already.
    pub fn remove_file(&self, path: &Path) -> Result<(), StorageError> {
        unless_absent(self.fs().remove_file(path))
            .map(drop)
            .map_err(StorageError::io("remove", path))
    }

    /// Removes a folder and the files in it, unless it is gone already.
    pub fn remove_folder(&self, path: &Path) -> Result<(), StorageError> {
        self.list(path)?.iter().try_for_each(|name| self.remove_file(&path.join(name)))?;
        let removed = unless_absent(self.fs().remove_folder(path));
        removed.map(drop).map_err(StorageError::io("remove", path))
    }

    pub(crate) fn next_spool(&self) -> SpoolId {
        SpoolId(self.0.spools.fetch_add(1, Ordering::Relaxed))
    }

    /// A file from the pool, or from `open` in place of the one that was used least recently.
    pub(crate) fn pooled(
        &self,
        key: (SpoolId, FileId),
        open: impl FnOnce() -> Result<Pooled, StorageError>,
    ) -> Result<Arc<Pooled>, StorageError> {
        let mut pool = self.0.pool.lock();
        pool.uses += 1;
        let now = pool.uses;
        if let Some((file, used)) = pool.files.get_mut(&key) {
            *used = now;
            return Ok(file.clone());
        }
        drop(pool);
        let file = Arc::new(open()?);
        let mut pool = self.0.pool.lock();
        let replaced = pool.files.insert(key, (file.clone(), now));
        let oldest = (pool.files.len() > self.0.tuning.open_files)
            .then(|| pool.files.iter().min_by_key(|(_, (_, used))| *used).map(|(key, _)| *key));
        let evicted = oldest.flatten().and_then(|key| pool.files.remove(&key));
        // Closing a file can take a while, so it happens outside the lock.
        drop((pool, replaced, evicted));
        Ok(file)
    }

    pub(crate) fn close(&self, spool: SpoolId, file: Option<FileId>) {
        let is_meant =
            |key: &(SpoolId, FileId)| key.0 == spool && file.is_none_or(|id| id == key.1);
        let closed: Vec<_> = self.0.pool.lock().files.extract_if(|key, _| is_meant(key)).collect();
        drop(closed);
    }
}

/// The action that an error names when a sync failed.
pub(crate) const SYNC: &str = "sync";

/// Marks a file that is still being written. One that is left over is garbage.
pub(crate) const NEW_EXTENSION: &str = "new";

fn unless_absent<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
