//! A store's folder, and the gate that keeps a build out of a format that it does not know.
//!
//! | Name | Holds |
//! |---|---|
//! | `FORMAT` | The ledger of format features: one `<number> <name>` a line, from 1 with no gap |
//! | `sessions/<name>/` | One session's spool, and a `host` file while it has a host |
//! | `hosts/<id>` | An empty file for each host, locked for as long as that lives |
//! | `staging/<id>.<n>/` | Sessions that the host `<id>` is making or removing |

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use sessile_ownership::StorageError;
use sessile_spool::{Disk, File, Lock, Open};

use crate::Error;

/// The format features that this build knows, in the order of their numbers.
const FEATURES: [&str; 1] = ["segments-journal-index"];

const MAX_LEDGER_BYTES: u64 = 64 * 1024;

const LEDGER: &str = "FORMAT";
const SESSIONS: &str = "sessions";
const HOSTS: &str = "hosts";
const STAGING: &str = "staging";

pub(crate) struct Layout {
    pub disk: Disk,
    pub root: PathBuf,
}

impl Layout {
    pub fn sessions(&self) -> PathBuf {
        self.root.join(SESSIONS)
    }

    pub fn hosts(&self) -> PathBuf {
        self.root.join(HOSTS)
    }

    pub fn staging(&self) -> PathBuf {
        self.root.join(STAGING)
    }

    /// Whether `path` is a folder, and not a link to one.
    pub fn is_folder(&self, path: &Path) -> Result<bool, Error> {
        match self.disk.open_if_present(path, Open::Folder) {
            Err(StorageError::Io { source, .. }) if source.kind() == ErrorKind::NotADirectory => {
                Ok(false)
            }
            other => Ok(other?.is_some()),
        }
    }

    /// Says whether the folder is a store yet. Changes nothing.
    pub fn check_format(&self) -> Result<bool, Error> {
        let path = self.root.join(LEDGER);
        let mut file = self.disk.open_if_present(&path, Open::Read)?;
        if file.is_none() {
            let is_ours = |name: &String| [SESSIONS, HOSTS, STAGING].contains(&name.as_str());
            let Some(found) = self.disk.list(&self.root)?.into_iter().find(is_ours) else {
                return Ok(false);
            };
            // The ledger is made first, so another process that is making the store has it by now.
            file = self.disk.open_if_present(&path, Open::Read)?;
            if file.is_none() {
                return Err(Error::NotAStore { path: self.root.clone(), found });
            }
        }
        let bytes = file.map(|file| file.read_up_to(MAX_LEDGER_BYTES)).transpose();
        let bytes = bytes.map_err(StorageError::io("read", &path))?.unwrap_or_default();

        let (mut offset, mut unknown) = (0, None);
        for (index, line) in String::from_utf8_lossy(&bytes).split_inclusive('\n').enumerate() {
            let feature = line.trim_end().strip_prefix(&format!("{} ", index + 1));
            let gap =
                || StorageError::damaged(&path, offset, "the ledger of format features has a gap");
            let feature = feature.ok_or_else(gap)?;
            if FEATURES.get(index) != Some(&feature) {
                unknown.get_or_insert(feature.to_owned());
            }
            offset += line.len() as u64;
        }
        match unknown {
            Some(feature) => Err(Error::NewerFormat { path: self.root.clone(), feature }),
            None if offset == 0 => Err(StorageError::damaged(path, 0, "the file is empty").into()),
            None => Ok(true),
        }
    }

    /// Fails if one of the store's own folders is a link, which paths beneath it would follow.
    pub fn check_folders(&self) -> Result<(), Error> {
        for name in [SESSIONS, HOSTS, STAGING] {
            self.disk.open_if_present(&self.root.join(name), Open::Folder)?;
        }
        Ok(())
    }

    /// Waits for the store's lock, which guards claims and is held only briefly. Checks the format
    /// under it, since a newer build may have held it before us, and says whether the folder is a
    /// store yet.
    pub fn lock(&self) -> Result<(Box<dyn File>, bool), Error> {
        let folder = self.disk.open(&through_link(&self.root), Open::Folder)?;
        folder.lock(Lock::Exclusive).map_err(StorageError::io("lock", &self.root))?;
        Ok((folder, self.check_format()?))
    }

    /// Makes the folder a store, durably, if it is not one yet. Returns the store's lock.
    pub fn establish(&self) -> Result<Box<dyn File>, Error> {
        if !self.check_format()? {
            self.create_folders(&self.root)?;
        }
        let (lock, is_store) = self.lock()?;
        let root = through_link(&self.root);
        if !is_store {
            let lines =
                (1..).zip(FEATURES).map(|(number, feature)| format!("{number} {feature}\n"));
            self.disk.replace(&self.root.join(LEDGER), lines.collect::<String>().as_bytes())?;
        }
        // Whoever made the ledger or the folders may have died before syncing them.
        self.disk.sync_folder(&root)?;
        [SESSIONS, HOSTS, STAGING]
            .iter()
            .try_for_each(|name| self.create_folder(&self.root.join(name)))?;
        self.disk.sync_folder(&root)?;
        Ok(lock)
    }

    /// Syncs the folders that are there too: an earlier attempt may have made them and died.
    fn create_folders(&self, path: &Path) -> Result<(), Error> {
        let Some(parent) = path.parent() else { return Ok(()) };
        self.create_folders(parent)?;
        if !self.is_folder(&through_link(path))? {
            self.create_folder(path)?;
        }
        match self.disk.sync_folder(&through_link(parent)) {
            // A folder that we may not read, or that takes no sync, is not one that we have changed.
            Err(StorageError::Io { source, .. })
                if matches!(
                    source.kind(),
                    ErrorKind::PermissionDenied
                        | ErrorKind::ReadOnlyFilesystem
                        | ErrorKind::InvalidInput
                        | ErrorKind::Unsupported
                ) =>
            {
                Ok(())
            }
            other => Ok(other?),
        }
    }

    fn create_folder(&self, path: &Path) -> Result<(), Error> {
        match self.disk.fs().create_folder(path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
            other => Ok(other.map_err(StorageError::io("create", path))?),
        }
    }
}

/// The user chooses where the store is, links included. Inside it, no link is followed.
fn through_link(path: &Path) -> PathBuf {
    path.join(".")
}
