//! The real file system behind gates, for tests that must hold a call instead of sleeping.

use std::io::{self, IoSlice};
use std::path::Path;
use std::sync::Arc;

use sessile_ownership::testing::Gate;

use crate::{File, FileSystem, Lock, Open, OsFileSystem};

/// An [`OsFileSystem`] whose calls can be held or failed. Clones share the gates.
#[derive(Clone, Default)]
pub struct GatedFileSystem {
    /// Before each read.
    pub reads: Arc<Gate>,
    /// Before each write.
    pub writes: Arc<Gate>,
    /// Before each sync.
    pub syncs: Arc<Gate>,
    /// Before each removal of a file.
    pub unlinks: Arc<Gate>,
}

struct GatedFile(Box<dyn File>, GatedFileSystem);

impl FileSystem for GatedFileSystem {
    fn open(&self, path: &Path, how: Open) -> io::Result<Box<dyn File>> {
        Ok(Box::new(GatedFile(OsFileSystem.open(path, how)?, self.clone())))
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        OsFileSystem.create_folder(path)
    }

    fn list(&self, path: &Path) -> io::Result<Vec<String>> {
        OsFileSystem.list(path)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        OsFileSystem.rename(from, to)
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        self.unlinks.pass().and_then(|()| OsFileSystem.remove_file(path))
    }

    fn remove_folder(&self, path: &Path) -> io::Result<()> {
        OsFileSystem.remove_folder(path)
    }
}

impl File for GatedFile {
    fn read_at(&self, offset_bytes: u64, into: &mut [u8]) -> io::Result<usize> {
        self.1.reads.pass().and_then(|()| self.0.read_at(offset_bytes, into))
    }

    fn write_at(&self, offset_bytes: u64, pieces: &[IoSlice<'_>]) -> io::Result<usize> {
        self.1.writes.pass().and_then(|()| self.0.write_at(offset_bytes, pieces))
    }

    fn len_bytes(&self) -> io::Result<u64> {
        self.0.len_bytes()
    }

    fn sync(&self) -> io::Result<()> {
        self.1.syncs.pass().and_then(|()| self.0.sync())
    }

    fn lock(&self, lock: Lock) -> io::Result<bool> {
        self.0.lock(lock)
    }
}
