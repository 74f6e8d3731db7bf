//! The real file system, on Linux and macOS.
//!
//! The standard library's syncs use `F_FULLFSYNC` on macOS, so nothing here differs by system.

use std::fs::{self, DirBuilder, TryLockError};
use std::io::{self, IoSlice};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::io::retry_on_intr;

use crate::{File, FileSystem, Lock, Open};

/// The operating system's files. Creates folders as 0700 and files as 0600.
#[derive(Debug, Clone, Copy, Default)]
pub struct OsFileSystem;

struct OsFile {
    file: fs::File,
    how: Open,
}

impl FileSystem for OsFileSystem {
    fn open(&self, path: &Path, how: Open) -> io::Result<Box<dyn File>> {
        let flags = match how {
            Open::Read => OFlags::RDONLY,
            Open::Write => OFlags::RDWR,
            Open::Create => OFlags::RDWR | OFlags::CREATE | OFlags::TRUNC,
            Open::Folder => OFlags::RDONLY | OFlags::DIRECTORY,
        };
        let flags = flags | OFlags::CLOEXEC | OFlags::NOFOLLOW;
        let file = retry_on_intr(|| rustix::fs::open(path, flags, Mode::RUSR | Mode::WUSR))?.into();
        Ok(Box::new(OsFile { file, how }))
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        DirBuilder::new().mode(0o700).create(path)
    }

    fn list(&self, path: &Path) -> io::Result<Vec<String>> {
        let name =
            |entry: io::Result<fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into());
        fs::read_dir(path)?.map(name).collect()
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }

    fn remove_folder(&self, path: &Path) -> io::Result<()> {
        fs::remove_dir(path)
    }
}

impl File for OsFile {
    fn read_at(&self, offset_bytes: u64, into: &mut [u8]) -> io::Result<usize> {
        Ok(retry_on_intr(|| rustix::io::pread(&self.file, &mut *into, offset_bytes))?)
    }

    fn write_at(&self, offset_bytes: u64, pieces: &[IoSlice<'_>]) -> io::Result<usize> {
        Ok(retry_on_intr(|| match pieces {
            [piece] => rustix::io::pwrite(&self.file, piece, offset_bytes),
            _ => rustix::io::pwritev(&self.file, pieces, offset_bytes),
        })?)
    }

    fn len_bytes(&self) -> io::Result<u64> {
        Ok(self.file.metadata()?.len())
    }

    fn sync(&self) -> io::Result<()> {
        if self.how == Open::Folder { self.file.sync_all() } else { self.file.sync_data() }
    }

    fn lock(&self, lock: Lock) -> io::Result<bool> {
        let result = match lock {
            Lock::TryShared => self.file.try_lock_shared(),
            Lock::TryExclusive => self.file.try_lock(),
            Lock::Exclusive => self.file.lock().map_err(TryLockError::Error),
        };
        match result {
            Ok(()) => Ok(true),
            Err(TryLockError::WouldBlock) => Ok(false),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}
