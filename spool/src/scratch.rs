//! A spool that lasts no longer than its process needs it.

use std::io;
use std::path::Path;
use std::sync::Arc;

use sessile_ownership::{Space, StorageError};

use crate::spool::Kind;
use crate::{Disk, Spool};

/// A place to spill: a private folder that is never synced, and is removed at retirement or drop.
pub struct Scratch {
    spool: Arc<Spool>,
    space: Space,
}

impl Scratch {
    /// Makes a new folder in `parent`.
    ///
    /// # Errors
    /// If it cannot be created.
    pub fn create(disk: &Disk, parent: &Path) -> Result<Self, StorageError> {
        let mut number = 0_u64;
        let folder = loop {
            let folder = parent.join(format!("sessile-scratch-{}-{number}", std::process::id()));
            match disk.fs().create_folder(&folder) {
                Ok(()) => break folder,
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
                Err(error) => return Err(StorageError::io("create", &folder)(error)),
            }
        };
        let spool = Spool::new(disk, &folder, Kind::Scratch);
        Ok(Self { space: Space::new(disk.budget(), spool.clone()), spool })
    }

    /// The space that spills here.
    pub fn space(&self) -> &Space {
        &self.space
    }

    /// The folder.
    pub fn folder(&self) -> &Path {
        self.spool.folder()
    }

    /// Retires the space, waits for its reads to unwind, and removes the folder.
    ///
    /// # Errors
    /// If a file cannot be removed. Calling again tries again.
    pub fn retire(&self) -> Result<(), StorageError> {
        self.space.retire();
        *self.spool.reclaiming.lock() = true;
        self.spool.disk.close(self.spool.id, None);
        self.spool.disk.remove_folder(self.spool.folder())
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // Whoever cares about the outcome calls `retire`.
        _ = self.retire();
    }
}
