//! A session that this process writes: its writer, its journal, and the claim on it.

use std::path::Path;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Weak};

use sessile_context::{Event, PartId, Wtf8};
use sessile_index::View;
use sessile_ownership::sync::Mutex;
use sessile_ownership::{Space, StorageError, Wait};
use sessile_spool::{Access, Journal, Recovery};

use crate::header::Header;
use crate::lock::{Guard, Lock};
use crate::reducer::{Applied, resolve};
use crate::store::{Clock, Shared};
use crate::writer::{Rows, Writer};
use crate::{Error, Report};

pub(crate) struct Hosted {
    writer: Lock<Writer>,
    pub journal: Journal,
    pub space: Space,
    /// Whether the holder of the writer's lock may be waiting for the disk.
    is_on_disk: AtomicBool,
    /// Requests for a visit since the last one ended. Only the first joins the clock's queue, so a
    /// session never takes up more than one of its threads.
    visit_requests: AtomicU64,
    /// An import is flushed only at its end.
    is_bulk: bool,
    /// Why the last visit failed.
    fault: Mutex<Option<Arc<StorageError>>>,
    clock: Arc<Clock>,
    this: Weak<Self>,
}

/// This process's right to write a session. It ends with the last session handle or cut.
pub(crate) struct Claim {
    pub hosted: Arc<Hosted>,
    pub name: String,
    /// Whether a [`Session`](crate::Session) exists, rather than cuts alone.
    pub has_writer: AtomicBool,
    pub is_given_up: AtomicBool,
    pub store: Arc<Shared>,
}

/// The writer, locked for work that may wait for the disk.
struct OnDisk<'a> {
    writer: Guard<'a, Writer>,
    flag: &'a AtomicBool,
}

impl Hosted {
    /// Starts an empty session in a new folder, for an import. Nothing in it counts before
    /// [`close`](Self::close).
    pub fn create(store: &Shared, folder: &Path, epoch: u64) -> Result<Arc<Self>, Error> {
        let (journal, space) = Journal::create(store.disk(), folder)?;
        let mut writer = Writer::new(
            Rows::new(&space, View::default(), Header::default()),
            epoch,
            store.allowance.share(),
        );
        writer.stop_logging();
        writer.rows.defers_branch = true;
        Ok(Self::new(writer, journal, &store.clock, true))
    }

    /// Recovers a session that the caller has claimed.
    pub fn open(store: &Shared, folder: &Path, epoch: u64) -> Result<Arc<Self>, Error> {
        let recovery = Recovery::open(store.disk(), folder, Access::Write)?;
        let mut writer = Writer::new(Rows::recover(&recovery)?, epoch, store.allowance.share());
        let (journal, needs_checkpoint) = recovery.finish_writing();
        if needs_checkpoint {
            // It comes with the first flush, so that a full disk does not keep the session shut.
            writer.stop_logging();
        }
        let hosted = Self::new(writer, journal, &store.clock, false);
        hosted.with_writer(|_, _| Ok(()))?;
        Ok(hosted)
    }

    fn new(writer: Writer, journal: Journal, clock: &Arc<Clock>, is_bulk: bool) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            space: writer.rows.space.clone(),
            writer: Lock::new(writer),
            journal,
            is_on_disk: AtomicBool::new(false),
            visit_requests: AtomicU64::new(0),
            is_bulk,
            fault: Mutex::default(),
            clock: clock.clone(),
            this: this.clone(),
        })
    }

    #[inline]
    pub fn append(&self, part: PartId, text: Wtf8<'_>, wait: Wait) -> Result<(), Error> {
        let mut locked = match wait {
            Wait::Yes => self.lock(),
            Wait::No => self.try_lock()?,
        };
        if let Some(result) = locked.writer.append_hot(part, text, wait) {
            return result;
        }
        self.run(&mut locked.writer, |writer, journal| writer.append(journal, part, text, wait))
    }

    pub fn apply(&self, event: &Event) -> Result<Applied, Error> {
        self.with_writer(|writer, journal| apply(writer, journal, event))
    }

    #[inline]
    pub fn with_writer<R>(
        &self,
        work: impl FnOnce(&mut Writer, &Journal) -> Result<R, Error>,
    ) -> Result<R, Error> {
        self.run(&mut self.lock().writer, work)
    }

    pub fn commit(&self) -> Result<(), Error> {
        self.with_writer(Writer::flush)?;
        Ok(self.journal.sync()?)
    }

    /// Makes everything durable, leaves nothing to replay, and gives back what space it can.
    pub fn close(&self) -> Result<(), Error> {
        let (writer, journal) = (&mut self.lock().writer, &self.journal);
        writer.rest();
        writer.flush(journal)?;
        // What was accepted is safe from here on, even if there is no room for the checkpoint.
        journal.sync()?;
        if journal.has_records() || journal.has_space_to_release(false) {
            writer.checkpoint(journal)?;
            journal.sync()?;
        }
        let before = self.space.usage();
        // What cannot be reclaimed now stays as debt for the next host.
        if self.space.reclaim().is_ok() && self.space.usage() != before {
            writer.checkpoint(journal)?;
            journal.sync()?;
            _ = self.space.reclaim();
        }
        Ok(())
    }

    pub fn report(&self) -> Result<Report, Error> {
        self.space.check()?;
        let writer = self.writer.lock();
        let unsynced_bytes = writer.unflushed_bytes() + self.journal.unsynced_bytes();
        let report =
            Report::new(&writer.rows.header, &self.space, unsynced_bytes, Some(std::process::id()));
        Ok(Report { fault: self.fault.lock().clone().or(report.fault.clone()), ..report })
    }

    /// What the clock does for a session: flush, sync, and see to its space.
    pub fn visit(&self) {
        let requests = self.visit_requests.load(Acquire);
        let result = self.tend();
        *self.fault.lock() = match result {
            Err(Error::Storage(cause) | Error::BudgetFull { cause: Some(cause), .. }) => {
                Some(cause)
            }
            _ => None,
        };
        if self.visit_requests.fetch_sub(requests, AcqRel) > requests {
            self.clock.visit_soon(self.this.clone());
        }
    }

    /// Says whether the clock must keep coming back, and forgets the clock if not.
    pub fn stays_watched(&self) -> bool {
        let Some(mut writer) = self.writer.try_lock() else { return true };
        let journal = &self.journal;
        let has_work = writer.is_dirty()
            || journal.unsynced_bytes() > 0
            || journal.has_files_to_reclaim()
            || journal.has_space_to_release(false)
            || self.space.pinned_bytes() > 0
            || !self.space.is_swept()
            || self.space.fault().is_some();
        writer.is_watched = has_work && self.space.check().is_ok() && journal.check().is_ok();
        if !writer.is_watched {
            writer.rest();
        }
        writer.is_watched
    }

    /// Has the clock visit soon.
    pub fn request_visit(&self) {
        if self.visit_requests.fetch_add(1, AcqRel) == 0 {
            self.clock.visit_soon(self.this.clone());
        }
    }

    /// Ends all work on the folder. Returns once nothing is writing there.
    pub fn retire(&self) {
        let writer = self.writer.lock();
        self.space.retire();
        drop(writer);
        self.journal.shut();
    }

    pub fn is_being_visited(&self) -> bool {
        self.visit_requests.load(Acquire) > 0
    }

    pub fn tend(&self) -> Result<(), Error> {
        self.space.check()?;
        let journal = &self.journal;
        if self.is_bulk {
            return Ok(journal.sync()?);
        }
        if journal.is_behind() {
            journal.sync()?;
        }
        let flushed = (|| {
            let writer = &mut self.lock().writer;
            writer.flush(journal)?;
            writer.prepare(journal)?;
            if journal.has_space_to_release(false) {
                writer.checkpoint(journal)?;
            }
            writer.wants_sync = false;
            writer.rest();
            Ok(())
        })();
        // What did reach the journal is synced even if the rest could not.
        journal.sync()?;
        if journal.has_files_to_reclaim() || self.space.fault().is_some() {
            self.space.request_reclaim();
        }
        flushed
    }

    #[inline]
    fn run<R>(
        &self,
        writer: &mut Writer,
        work: impl FnOnce(&mut Writer, &Journal) -> Result<R, Error>,
    ) -> Result<R, Error> {
        let result = work(writer, &self.journal);
        if !self.is_bulk && !std::mem::replace(&mut writer.is_watched, true) {
            self.clock.watch(self.this.clone());
        }
        if std::mem::take(&mut writer.wants_sync) {
            self.request_visit();
        }
        result
    }

    #[inline]
    fn lock(&self) -> OnDisk<'_> {
        let mut writer = self.writer.lock();
        if writer.is_checkpoint_due() {
            writer = self.catch_up(writer);
        }
        self.is_on_disk.store(true, Relaxed);
        OnDisk { writer, flag: &self.is_on_disk }
    }

    /// Waits for the disk if it has fallen behind, without keeping cuts and reports waiting too.
    #[cold]
    fn catch_up<'a>(&'a self, writer: Guard<'a, Writer>) -> Guard<'a, Writer> {
        if !self.journal.is_behind() {
            return writer;
        }
        drop(writer);
        // A failure comes up again in the checkpoint.
        _ = self.journal.sync();
        self.writer.lock()
    }

    /// Waits out a cut, which takes no time, but not another thread that is writing.
    fn try_lock(&self) -> Result<OnDisk<'_>, Error> {
        loop {
            if let Some(writer) = self.writer.try_lock() {
                return Ok(OnDisk { writer, flag: &self.is_on_disk });
            }
            if self.is_on_disk.load(Relaxed) {
                return Err(Error::WouldBlock);
            }
            std::thread::yield_now();
        }
    }
}

impl Claim {
    /// Lets another host have the session. It must be retired.
    pub fn give_up(&self) {
        if !self.is_given_up.swap(true, AcqRel) {
            self.store.give_up(&self.name);
        }
    }

    #[inline]
    pub fn cut(self: &Arc<Self>) -> Result<crate::Cut, Error> {
        let hosted = &self.hosted;
        let (frozen, ends) = hosted.run(&mut hosted.writer.lock(), |writer, _| writer.cut())?;
        Ok(crate::Cut::new(frozen, ends, Some(self.clone())))
    }
}

/// Applies any event under a lock that the caller holds.
pub(crate) fn apply(
    writer: &mut Writer,
    journal: &Journal,
    event: &Event,
) -> Result<Applied, Error> {
    let Event::Append { message, index, text } = event else {
        return writer.change(journal, |plan| plan.event(event));
    };
    let part = PartId { message: resolve(&writer.rows.header, *message)?, index: *index };
    writer.append(journal, part, text.as_wtf8(), Wait::Yes)?;
    Ok(part.message.into())
}

impl Drop for OnDisk<'_> {
    #[inline]
    fn drop(&mut self) {
        self.flag.store(false, Relaxed);
    }
}

impl Drop for Hosted {
    fn drop(&mut self) {
        // Dropping the rows must not count as removing them.
        self.space.detach();
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // The session handle reported on its own close. This one frees what the last cuts held.
        _ = self.hosted.close();
        self.hosted.retire();
        self.give_up();
    }
}
