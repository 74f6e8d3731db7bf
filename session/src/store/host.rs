//! Hosts, and which of them writes a session.
//!
//! A host holds one lock file for all its sessions, and each session's `host` file names it. The
//! system drops the lock when the process ends, so a dead host's claims mean nothing and need no
//! clean-up. For the same reason none of these files is synced.

use std::io::IoSlice;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use sessile_ownership::StorageError;
use sessile_spool::{File, Lock, Open};

use super::layout::Layout;
use crate::Error;

const CLAIM: &str = "host";
const MAX_CLAIM_BYTES: u64 = 512;

pub(super) struct Host {
    /// `<process>-<epoch>`.
    pub id: String,
    pub epoch: u64,
    staged: AtomicU64,
    _lock: Box<dyn File>,
}

/// A live host's claim on a session.
pub(super) struct Holder {
    pub host_id: String,
    pub process: u32,
    /// The name as that host spelled it. Some file systems ignore case.
    pub name: String,
}

impl Host {
    /// Makes the store if need be, and clears away what dead hosts left.
    pub fn start(layout: &Layout) -> Result<Self, Error> {
        static LAST_EPOCH: AtomicU64 = AtomicU64::new(0);
        let _lock = layout.establish()?;
        sweep(layout)?;

        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64;
        LAST_EPOCH.fetch_max(now, Ordering::Relaxed);
        let epoch = LAST_EPOCH.fetch_add(1, Ordering::Relaxed);
        let id = format!("{}-{epoch}", std::process::id());
        let path = layout.hosts().join(&id);
        let file = layout.disk.open(&path, Open::Create)?;
        file.lock(Lock::Exclusive).map_err(StorageError::io("lock", &path))?;
        Ok(Self { id, epoch, staged: AtomicU64::new(0), _lock: file })
    }

    /// A name for a folder that the next host removes if this one does not.
    pub fn staging_path(&self, layout: &Layout) -> PathBuf {
        layout.staging().join(format!(
            "{}.{}",
            self.id,
            self.staged.fetch_add(1, Ordering::Relaxed)
        ))
    }

    /// Names this host in the session's folder. Call it under the store's lock.
    pub fn claim(&self, layout: &Layout, folder: &Path, name: &str) -> Result<(), Error> {
        let path = folder.join(CLAIM);
        let claim = format!("{}\n{name}", self.id);
        let written = layout
            .disk
            .open(&path, Open::Create)?
            .write_all_at(0, &mut [IoSlice::new(claim.as_bytes())]);
        Ok(written.map_err(StorageError::io("write", &path))?)
    }
}

pub(super) fn unclaim(layout: &Layout, folder: &Path) -> Result<(), StorageError> {
    layout.disk.remove_file(&folder.join(CLAIM))
}

/// Who has claimed the session in `folder`, if that host is alive.
pub(super) fn holder(layout: &Layout, folder: &Path) -> Result<Option<Holder>, Error> {
    let path = folder.join(CLAIM);
    let Some(file) = layout.disk.open_if_present(&path, Open::Read)? else { return Ok(None) };
    let claim = match file.read_up_to(MAX_CLAIM_BYTES) {
        // Another host is replacing a dead one's claim right now.
        Err(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => return Ok(None),
        other => other.map_err(StorageError::io("read", &path))?,
    };
    let claim = String::from_utf8_lossy(&claim);
    let Some((id, name)) = claim.split_once('\n') else { return Ok(None) };
    let Some(process) = process_of(id) else { return Ok(None) };
    Ok(is_alive(layout, id)?.then(|| Holder { host_id: id.into(), process, name: name.into() }))
}

fn process_of(id: &str) -> Option<u32> {
    let (process, epoch) = id.split_once('-')?;
    epoch.parse::<u64>().ok().and(process.parse().ok())
}

fn is_alive(layout: &Layout, id: &str) -> Result<bool, Error> {
    let path = layout.hosts().join(id);
    let Some(file) = layout.disk.open_if_present(&path, Open::Read)? else { return Ok(false) };
    Ok(!file.lock(Lock::TryShared).map_err(StorageError::io("lock", &path))?)
}

/// Call it under the store's lock. What cannot be removed now is left for the next host.
fn sweep(layout: &Layout) -> Result<(), Error> {
    let disk = &layout.disk;
    for name in disk.list(&layout.staging())? {
        let path = layout.staging().join(&name);
        let owner = name.split_once('.').map(|(id, _)| id).filter(|id| process_of(id).is_some());
        if let Some(id) = owner
            && !is_alive(layout, id)?
            && layout.is_folder(&path)?
        {
            // Its host may have died while removing a session. Until that rename is durable, a
            // power loss would bring the session back without its files.
            _ = disk.sync_folder(&layout.sessions()).and_then(|()| disk.remove_folder(&path));
        }
    }
    for id in disk.list(&layout.hosts())? {
        if process_of(&id).is_some() && !is_alive(layout, &id)? {
            _ = disk.remove_file(&layout.hosts().join(id));
        }
    }
    Ok(())
}
