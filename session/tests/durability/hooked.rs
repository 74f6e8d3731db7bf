//! A file system that lets a test act between two calls.

use std::io::{self, IoSlice};
use std::path::Path;
use std::sync::Arc;

use sessile_spool::{File, FileSystem, Lock, Open};

pub struct Hooked<T> {
    inner: T,
    hook: Arc<dyn Fn(bool) + Send + Sync>,
}

impl<T> Hooked<T> {
    /// `hook` runs before each call, and is told whether that will wait for a lock.
    pub fn new(inner: T, hook: impl Fn(bool) + Send + Sync + 'static) -> Self {
        Self { inner, hook: Arc::new(hook) }
    }

    fn call(&self) -> &T {
        (self.hook)(false);
        &self.inner
    }
}

impl<F: FileSystem> FileSystem for Hooked<F> {
    fn open(&self, path: &Path, how: Open) -> io::Result<Box<dyn File>> {
        Ok(Box::new(Hooked { inner: self.call().open(path, how)?, hook: self.hook.clone() }))
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        self.call().create_folder(path)
    }

    fn list(&self, path: &Path) -> io::Result<Vec<String>> {
        self.call().list(path)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.call().rename(from, to)
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        self.call().remove_file(path)
    }

    fn remove_folder(&self, path: &Path) -> io::Result<()> {
        self.call().remove_folder(path)
    }
}

impl File for Hooked<Box<dyn File>> {
    fn read_at(&self, offset_bytes: u64, into: &mut [u8]) -> io::Result<usize> {
        self.call().read_at(offset_bytes, into)
    }

    fn write_at(&self, offset_bytes: u64, pieces: &[IoSlice<'_>]) -> io::Result<usize> {
        self.call().write_at(offset_bytes, pieces)
    }

    fn len_bytes(&self) -> io::Result<u64> {
        self.call().len_bytes()
    }

    fn sync(&self) -> io::Result<()> {
        self.call().sync()
    }

    fn lock(&self, lock: Lock) -> io::Result<bool> {
        if lock == Lock::Exclusive && !self.inner.lock(Lock::TryExclusive)? {
            (self.hook)(true);
        }
        self.call().lock(lock)
    }
}
