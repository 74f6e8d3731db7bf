//! What the spool needs of a file system.
//!
//! Nothing is durable until it is synced: a file's bytes by [`File::sync`] on the file, and a
//! create, rename or removal by [`File::sync`] on the folder.

use std::io::{self, IoSlice};
use std::path::Path;

/// Files and folders, private to their user.
pub trait FileSystem: Send + Sync {
    /// Opens `path`. Does not follow a link in its last component.
    fn open(&self, path: &Path, how: Open) -> io::Result<Box<dyn File>>;

    /// Creates one folder. Fails if the name is taken.
    fn create_folder(&self, path: &Path) -> io::Result<()>;

    /// The names in a folder, in any order.
    fn list(&self, path: &Path) -> io::Result<Vec<String>>;

    /// Renames at once. Replaces a file, or an empty folder.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;

    /// Removes a file's name. Whoever has it open can still read it.
    fn remove_file(&self, path: &Path) -> io::Result<()>;

    /// Removes an empty folder.
    fn remove_folder(&self, path: &Path) -> io::Result<()>;
}

/// An open file or folder. Dropping it ends its lock.
pub trait File: Send + Sync {
    /// Reads at `offset_bytes`. May read less; 0 means the end.
    fn read_at(&self, offset_bytes: u64, into: &mut [u8]) -> io::Result<usize>;

    /// Writes at `offset_bytes`. May write less.
    fn write_at(&self, offset_bytes: u64, pieces: &[IoSlice<'_>]) -> io::Result<usize>;

    /// The file's length.
    fn len_bytes(&self) -> io::Result<u64>;

    /// Returns once a power loss can no longer undo earlier changes.
    fn sync(&self) -> io::Result<()>;

    /// Takes an advisory lock, and says whether it got it. It ends with its process.
    fn lock(&self, lock: Lock) -> io::Result<bool>;
}

/// How to open a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Open {
    /// An existing file, to read.
    Read,
    /// An existing file, to read and write.
    Write,
    /// An empty file, in place of any that is there.
    Create,
    /// A folder, to sync.
    Folder,
}

/// An advisory lock on a whole file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lock {
    /// Shared, if nobody has it exclusively.
    TryShared,
    /// Exclusive, if nobody has it.
    TryExclusive,
    /// Exclusive, waiting for it.
    Exclusive,
}

impl dyn File + '_ {
    /// Fills `into`, or fails with [`io::ErrorKind::UnexpectedEof`].
    pub fn read_exact_at(&self, mut offset_bytes: u64, mut into: &mut [u8]) -> io::Result<()> {
        while !into.is_empty() {
            match self.read_at(offset_bytes, into)? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                count => {
                    offset_bytes += count as u64;
                    into = &mut into[count..];
                }
            }
        }
        Ok(())
    }

    /// Writes all of `pieces`.
    pub fn write_all_at(
        &self,
        mut offset_bytes: u64,
        mut pieces: &mut [IoSlice<'_>],
    ) -> io::Result<()> {
        IoSlice::advance_slices(&mut pieces, 0);
        while !pieces.is_empty() {
            match self.write_at(offset_bytes, pieces)? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                count => {
                    offset_bytes += count as u64;
                    IoSlice::advance_slices(&mut pieces, count);
                }
            }
        }
        Ok(())
    }

    /// Reads the file up to its present length, or its first `limit_bytes` if it is longer.
    pub fn read_up_to(&self, limit_bytes: u64) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.len_bytes()?.min(limit_bytes) as usize];
        self.read_exact_at(0, &mut bytes)?;
        Ok(bytes)
    }
}
