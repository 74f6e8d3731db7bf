//! A folder of sessions, with one budget and one set of threads.

mod clock;
mod host;
mod layout;
mod name;
mod options;
mod shared;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sessile_ownership::{Ledger, StorageError};
use sessile_spool::{Access, Recovery};

pub(crate) use self::clock::Clock;
use self::layout::Layout;
pub use self::name::{MAX_NAME_BYTES, check_name, is_name_char, is_name_start};
pub use self::options::{DEFAULT_MEMORY_BYTES, MIN_MEMORY_BYTES, Options};
pub(crate) use self::shared::Shared;
use crate::hosted::Hosted;
use crate::writer::Rows;
use crate::{Cut, Error, Report, Session};

/// A folder of sessions. Clones share its memory budget, threads and open files.
///
/// Reading needs no thread and writes nothing. The threads start when the store first writes, and
/// end with its last handle.
///
/// Each method that takes a name can answer [`Error::InvalidName`], [`Error::Storage`],
/// [`Error::NewerFormat`] and [`Error::Retired`].
#[derive(Clone)]
pub struct Store(Arc<Shared>);

impl Store {
    /// Opens the store in `folder` with the default [`Options`].
    ///
    /// # Errors
    /// As [`Options::open`].
    pub fn open(folder: impl Into<PathBuf>) -> Result<Self, Error> {
        Options::default().open(folder)
    }

    fn new(options: Options, root: PathBuf) -> Result<Self, Error> {
        // Files are opened again as the pool needs, so a change of working folder must not matter.
        let root = std::path::absolute(&root).map_err(StorageError::io("open", &root))?;
        let layout = Layout { disk: options.disk()?, root };
        layout.check_format()?;
        layout.check_folders()?;
        Ok(Self(Arc::new(Shared::new(layout, options.has_threads))))
    }

    /// The store's folder.
    pub fn folder(&self) -> &Path {
        &self.0.layout.root
    }

    /// The names of its sessions, sorted.
    pub fn names(&self) -> Result<Vec<String>, Error> {
        let mut names = Vec::new();
        for name in self.0.layout.disk.list(&self.0.layout.sessions())? {
            if check_name(&name).is_ok() && self.contains(&name)? {
                names.push(name);
            }
        }
        Ok(names)
    }

    /// Whether it has a session of that name.
    pub fn contains(&self, name: &str) -> Result<bool, Error> {
        self.0.layout.is_folder(&self.0.folder_of(name)?)
    }

    /// Makes an empty session, durably, and becomes its host.
    ///
    /// # Errors
    /// [`Error::NameTaken`].
    pub fn create(&self, name: &str) -> Result<Session, Error> {
        self.build(name, |_| Ok(()))?;
        self.session(name)
    }

    /// Becomes the host of an existing session. After a crash, this recovers it.
    ///
    /// # Errors
    /// [`Error::NoSession`], or [`Error::Hosted`] if it has a writer, here or in another process.
    pub fn session(&self, name: &str) -> Result<Session, Error> {
        self.0.claim(name).map(Session::new)
    }

    /// [`session`](Self::session), or [`create`](Self::create) if there is none.
    pub fn session_or_create(&self, name: &str) -> Result<Session, Error> {
        match self.create(name) {
            Err(Error::NameTaken { .. }) => self.session(name),
            other => other,
        }
    }

    /// A session as it is now, whoever writes it. It never holds up that writer.
    ///
    /// # Errors
    /// [`Error::NoSession`].
    pub fn cut(&self, name: &str) -> Result<Cut, Error> {
        match self.0.claimed(name) {
            Some(claim) => claim.cut(),
            None => self.read(name).map(|(rows, _)| Cut::new(rows.freeze(), rows.ends(), None)),
        }
    }

    /// A session's totals, its place on disk and its host. Reads no message.
    ///
    /// # Errors
    /// [`Error::NoSession`].
    pub fn report(&self, name: &str) -> Result<Report, Error> {
        if let Some(claim) = self.0.claimed(name) {
            return claim.hosted.report();
        }
        let (rows, unsynced_bytes) = self.read(name)?;
        let holder = host::holder(&self.0.layout, &self.0.folder_of(name)?)?;
        Ok(Report::new(
            &rows.header,
            &rows.space,
            unsynced_bytes,
            holder.map(|holder| holder.process),
        ))
    }

    /// Deletes a session, durably and all at once. Works on a damaged session, and after
    /// retirement. Other processes that are reading it may then fail.
    ///
    /// # Errors
    /// [`Error::NoSession`] or [`Error::Hosted`].
    pub fn remove(&self, name: &str) -> Result<(), Error> {
        let (layout, folder) = (&self.0.layout, self.0.existing_folder(name)?);
        let staged = self.0.host()?.staging_path(layout);
        let (lock, _) = layout.lock()?;
        self.0.check_unclaimed(name, &folder, false)?;
        layout.disk.rename(&self.0.existing_folder(name)?, &staged)?;
        drop(lock);
        layout.disk.sync_folder(&layout.sessions())?;
        Ok(layout.disk.remove_folder(&staged)?)
    }

    /// Where the store's bytes are, in constant time.
    pub fn ledger(&self) -> Ledger {
        self.0.layout.disk.budget().ledger()
    }

    /// Does the background work that is due on the caller's thread: flushes, syncs, spills and
    /// reclaims. The ledger is then exact. Failures show in each session's [`Report`].
    pub fn settle(&self) {
        // Freeing makes a checkpoint due, and the checkpoint lets the files go.
        let budget = self.0.layout.disk.budget();
        budget.settle();
        self.0.clock.run_once();
        budget.settle();
    }

    /// Commits and gives up every session, then ends all reads: they answer [`Error::Retired`],
    /// those in flight too. Returns once they have unwound.
    ///
    /// # Errors
    /// The first failure to commit. The store is retired all the same.
    pub fn retire(&self) -> Result<(), Error> {
        self.0.retire()
    }

    /// Makes the session `name` out of sight, lets `fill` write it, and then shows it all at once.
    pub(crate) fn build<R>(
        &self,
        name: &str,
        fill: impl FnOnce(&Hosted) -> Result<R, Error>,
    ) -> Result<R, Error> {
        let (layout, folder) = (&self.0.layout, self.0.folder_of(name)?);
        let (disk, taken) = (&layout.disk, || Error::NameTaken { name: name.into() });
        if layout.is_folder(&folder)? {
            return Err(taken());
        }
        self.0.check()?;
        let host = self.0.host()?;
        let staged = host.staging_path(layout);
        let built = Hosted::create(&self.0, &staged, host.epoch).and_then(|hosted| {
            let result = (self.0.register(&hosted.space))
                .and_then(|()| fill(&hosted))
                .and_then(|result| hosted.close().map(|()| result));
            hosted.retire();
            let result = result?;
            let _lock = layout.lock()?;
            match disk.rename(&staged, &folder) {
                Err(StorageError::Io { source, .. })
                    if matches!(
                        source.kind(),
                        ErrorKind::DirectoryNotEmpty | ErrorKind::AlreadyExists
                    ) =>
                {
                    Err(taken())
                }
                other => Ok(other.map(|()| result)?),
            }
        });
        // If even this fails, the next host sweeps it.
        let result = built.inspect_err(|_| _ = disk.remove_folder(&staged))?;
        disk.sync_folder(&layout.sessions())?;
        disk.sync_folder(&layout.staging())?;
        Ok(result)
    }

    /// Makes sure that a session which is there now is there after a power loss.
    pub(crate) fn sync_names(&self) -> Result<(), Error> {
        Ok(self.0.layout.disk.sync_folder(&self.0.layout.sessions())?)
    }

    /// Reads a session straight from its files. Also returns how much of it is unsynced.
    fn read(&self, name: &str) -> Result<(Rows, u64), Error> {
        self.0.check()?;
        self.0.layout.check_format()?;
        let recovery =
            Recovery::open(&self.0.layout.disk, &self.0.existing_folder(name)?, Access::Read)?;
        let (rows, unsynced_bytes) = (Rows::recover(&recovery)?, recovery.unsynced_bytes());
        self.0.register(&recovery.finish_reading())?;
        Ok((rows, unsynced_bytes))
    }
}
