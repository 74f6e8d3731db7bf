//! The handle that writes a session.

use std::sync::Arc;
use std::sync::atomic::Ordering::Release;

use sessile_context::{Event, MessageId, NewMessage, NewPart, PartId, Status, Wtf8};
use sessile_index::Direction;
use sessile_ownership::{Activity, Wait};

use crate::hosted::{Claim, Hosted, apply};
use crate::key::Table;
use crate::writer::Writer;
use crate::{Applied, Cut, Error, Report};

/// The one handle that writes a session. It can be shared between threads.
///
/// A change shows in this process's next cut at once. [`flush`](Self::flush) shows it to other
/// processes and makes it outlive this one, and [`commit`](Self::commit) makes it outlive a power
/// loss. Both also happen unasked within a second.
///
/// A change that fails has changed nothing. Each can answer [`Error::Rejected`] if it does not fit
/// the session, [`Error::BudgetFull`] if no spill can make room, [`Error::Storage`] and
/// [`Error::Retired`].
pub struct Session {
    claim: Arc<Claim>,
}

impl Session {
    pub(crate) fn new(claim: Arc<Claim>) -> Self {
        Self { claim }
    }

    /// The session's name.
    pub fn name(&self) -> &str {
        &self.claim.name
    }

    /// Applies one event, whole or not at all.
    pub fn apply(&self, event: &Event) -> Result<Applied, Error> {
        self.hosted().apply(event)
    }

    /// Adds a message, which becomes the end of the current branch.
    pub fn start(&self, message: NewMessage) -> Result<MessageId, Error> {
        Ok(self.apply(&Event::Start(message))?.message)
    }

    /// Adds a delta to a text part of a streaming message. Waits for the disk if the budget is
    /// full. A surrogate pair may be split over two deltas.
    #[inline]
    pub fn append<'a>(&self, part: PartId, text: impl Into<Wtf8<'a>>) -> Result<(), Error> {
        self.hosted().append(part, text.into(), Wait::Yes)
    }

    /// As [`append`](Self::append), but never waits for a write.
    ///
    /// # Errors
    /// Also [`Error::WouldBlock`], if the budget is full or another thread is writing the session.
    #[inline]
    pub fn try_append<'a>(&self, part: PartId, text: impl Into<Wtf8<'a>>) -> Result<(), Error> {
        self.hosted().append(part, text.into(), Wait::No)
    }

    /// Replaces a part, or adds the next one. The work does not depend on the other parts.
    pub fn set_part(&self, id: PartId, part: NewPart) -> Result<(), Error> {
        self.apply(&Event::SetPart { message: id.message.into(), index: id.index, part }).map(drop)
    }

    /// Moves a message on to another status.
    pub fn mark(&self, id: MessageId, status: Status) -> Result<(), Error> {
        self.apply(&Event::Mark { message: id.into(), status }).map(drop)
    }

    /// Removes a message. Its children then follow its parent.
    pub fn remove(&self, id: MessageId) -> Result<(), Error> {
        self.apply(&Event::Remove { message: id.into() }).map(drop)
    }

    /// Marks every streaming message as failed, and says how many there were. For a host that
    /// cannot continue the streams of the one before it.
    pub fn fail_streaming(&self) -> Result<u64, Error> {
        let (mut count, mut last) = (0, None);
        let mut fail_first = |writer: &mut Writer, journal: &_| {
            writer.prepare(journal)?;
            let first = writer.rows.tables().seek(Table::Open, 0, Direction::Forward)?;
            let Some(id) = first.map(|(number, _)| MessageId(number)) else { return Ok(false) };
            if last.replace(id) == Some(id) {
                return Err(writer.rows.tables().damage().into());
            }
            apply(writer, journal, &Event::Mark { message: id.into(), status: Status::Failed })?;
            Ok(true)
        };
        while self.hosted().with_writer(&mut fail_first)? {
            count += 1;
        }
        Ok(count)
    }

    /// The session as it is now. Takes the same time at any size, and copies no content.
    ///
    /// It waits for a change, flush or checkpoint that another thread is in the middle of.
    #[inline]
    pub fn cut(&self) -> Result<Cut, Error> {
        self.claim.cut()
    }

    /// Hands every change so far to the operating system. They then survive `kill -9`, and other
    /// processes see them.
    #[inline]
    pub fn flush(&self) -> Result<(), Error> {
        self.hosted().with_writer(Writer::flush)
    }

    /// Makes every change so far durable. Other threads can go on writing meanwhile.
    ///
    /// # Errors
    /// After a failed sync, every commit fails until the session is opened again.
    pub fn commit(&self) -> Result<(), Error> {
        self.hosted().commit()
    }

    /// Commits, and leaves no journal to replay. The session does this unasked as it grows.
    pub fn checkpoint(&self) -> Result<(), Error> {
        self.hosted().with_writer(Writer::checkpoint)?;
        Ok(self.hosted().journal.sync()?)
    }

    /// Gives back the disk space that is free to go, and commits nothing. The store's threads do
    /// this unasked.
    pub fn reclaim(&self) -> Result<(), Error> {
        Ok(self.hosted().space.reclaim()?)
    }

    /// The session's totals and its place on disk, in constant time.
    pub fn report(&self) -> Result<Report, Error> {
        self.hosted().report()
    }

    /// Counts of the pages and leaves that the session and its cuts have loaded and made.
    pub fn activity(&self) -> Activity {
        self.hosted().space.activity()
    }

    /// Commits and gives the session up. Dropping it does the same, but cannot report a failure.
    pub fn close(self) -> Result<(), Error> {
        self.hosted().close()
    }

    #[inline]
    pub(crate) fn hosted(&self) -> &Hosted {
        &self.claim.hosted
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // Cuts may keep the claim for long, and the changes must not wait for them.
        if Arc::strong_count(&self.claim) > 1 {
            _ = self.hosted().commit();
        }
        self.claim.has_writer.store(false, Release);
    }
}
