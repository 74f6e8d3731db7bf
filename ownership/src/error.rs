//! What can go wrong with a chunk.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// An operation on chunks gave no result. It changed nothing.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// The frozen version was released before or during the operation.
    #[error("the cut was released")]
    Released,
    /// The store was retired before or during the operation.
    #[error("the store was retired")]
    Retired,
    /// The budget is full, and the caller asked not to wait for the disk.
    #[error("the memory budget is full until the disk catches up")]
    WouldBlock,
    /// The budget is full, and no spill can make room.
    #[error("the memory budget of {limit_bytes} bytes is full and nothing more can be spilled")]
    BudgetFull {
        /// The budget.
        limit_bytes: u64,
        /// Why a spill failed, if one did.
        #[source]
        cause: Option<Arc<StorageError>>,
    },
    /// The backing failed.
    #[error(transparent)]
    Storage(Arc<StorageError>),
}

/// A backing could not do what was asked.
#[derive(Debug, thiserror::Error)]
pub enum StorageError {
    /// A call to the file system failed.
    #[error("cannot {action} {}", path.display())]
    Io {
        /// What was tried, as a verb.
        action: &'static str,
        /// The file or folder.
        path: PathBuf,
        /// The system's answer.
        source: io::Error,
    },
    /// Stored bytes are not what was written.
    #[error("{} is damaged at byte {offset_bytes}: {what}", path.display())]
    Damaged {
        /// The file.
        path: PathBuf,
        /// Where the damaged unit starts.
        offset_bytes: u64,
        /// What is wrong there.
        what: &'static str,
    },
    /// An earlier sync failed, so nothing more is acknowledged until the session is reopened.
    #[error("an earlier sync failed, so what reached the disk is unknown")]
    SyncFailed(#[source] Arc<StorageError>),
    /// The backing was opened for reading.
    #[error("the session is open for reading only")]
    ReadOnly,
}

impl StorageError {
    /// For `map_err`: names the action and the file that an I/O error belongs to.
    pub fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action, path: path.to_owned(), source }
    }

    /// Damage in `path` at `offset_bytes`.
    pub fn damaged(path: impl Into<PathBuf>, offset_bytes: u64, what: &'static str) -> Self {
        Self::Damaged { path: path.into(), offset_bytes, what }
    }
}

impl From<StorageError> for Error {
    fn from(error: StorageError) -> Self {
        Self::Storage(Arc::new(error))
    }
}

impl From<Arc<StorageError>> for Error {
    fn from(error: Arc<StorageError>) -> Self {
        Self::Storage(error)
    }
}
