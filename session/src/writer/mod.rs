//! The one write path of a session.
//!
//! An event is planned as a batch with reads alone, logged in the pending record, and only then
//! applied to the rows. Up to the logging, a failure changes nothing. After it the event is
//! accepted: if a page cannot be loaded, the rest of the batch waits, and every later call first
//! tries to finish it. So no cut and no checkpoint ever sees half an event.

mod allowance;
mod ops;
mod rows;

use sessile_context::{PartId, Wtf8};
use sessile_ownership::codec::Decoder;
use sessile_ownership::{self as ownership, Frozen, Wait};
use sessile_spool::{Continuity, Journal, Record};

pub(crate) use self::allowance::Allowance;
use self::allowance::Share;
pub(crate) use self::ops::Batch;
use self::ops::{log_extension, log_header};
pub(crate) use self::rows::{Rows, shape};
use crate::Error;
use crate::header::Header;
use crate::key::Key;
use crate::reducer::{Plan, Recent, check_append};
use crate::state::{Ends, HOT_TEXTS, State};

/// Changes are flushed unasked once the pending record or the unlogged text is this long. That
/// bounds a record, and so what a reader must replay at once.
const FLUSH_RECORD_BYTES: usize = 256 * 1024;
const FLUSH_TEXT_BYTES: usize = 2 << 20;

/// A checkpoint is due once this much in stored pages has been edited, since a replay holds them
/// all in memory.
const MAX_RENEWED_BYTES: u64 = 2 << 20;

pub(crate) struct Writer {
    pub rows: Rows,
    pending: Record,
    /// Whether `pending` and the hot texts hold every change since the last flush.
    is_logging: bool,
    /// Whether anything has changed since the last flush.
    is_dirty: bool,
    is_header_dirty: bool,
    unlogged_text_bytes: usize,
    is_checkpoint_due: bool,
    renewed_at_checkpoint: u64,
    /// What is left of an accepted event, from `applied_bytes` on.
    batch: Batch,
    applied_bytes: usize,
    recent: Recent,
    epoch: u64,
    /// The last cut, while only hot texts have changed.
    frozen: Option<Frozen<State>>,
    /// Set by a checkpoint, which should be synced soon. The host clears it.
    pub wants_sync: bool,
    /// Whether the store's clock knows of this session. The host sets and clears it.
    pub is_watched: bool,
    share: Share,
}

impl Writer {
    pub fn new(rows: Rows, epoch: u64, share: Share) -> Self {
        Self {
            share,
            rows,
            pending: Record::default(),
            is_logging: true,
            is_dirty: false,
            is_header_dirty: false,
            unlogged_text_bytes: 0,
            is_checkpoint_due: false,
            renewed_at_checkpoint: 0,
            batch: Batch::default(),
            applied_bytes: 0,
            recent: Recent::default(),
            epoch,
            frozen: None,
            wants_sync: false,
            is_watched: false,
        }
    }

    /// Keeps changes out of the journal until the next flush, which is then a checkpoint.
    pub fn stop_logging(&mut self) {
        (self.is_logging, self.is_dirty) = (false, true);
        self.pending.clear();
        self.unlogged_text_bytes = 0;
        self.rows.hot.iter_mut().for_each(|hot| hot.logged_bytes = None);
    }

    /// Appends to a hot part if nothing else needs doing first. Never touches the journal.
    #[inline]
    pub fn append_hot(
        &mut self,
        part: PartId,
        text: Wtf8<'_>,
        wait: Wait,
    ) -> Option<Result<(), Error>> {
        if self.needs_disk() || !self.is_watched {
            return None;
        }
        let place = self.rows.hot.iter().position(|hot| hot.part == Some(part))?;
        Some(self.append_at(place, text, wait))
    }

    pub fn append(
        &mut self,
        journal: &Journal,
        part: PartId,
        text: Wtf8<'_>,
        wait: Wait,
    ) -> Result<(), Error> {
        if wait == Wait::No && self.needs_disk() {
            self.wants_sync = true;
            return Err(Error::WouldBlock);
        }
        self.prepare(journal)?;
        if let Some(place) = self.rows.hot.iter().position(|hot| hot.part == Some(part)) {
            return self.append_at(place, text, wait);
        }
        check_append(self.rows.tables(), part)?;
        self.rows.space.admit(wait)?;
        self.frozen = None;
        if self.rows.hot.len() == HOT_TEXTS {
            self.log_hot(1, wait)?;
        }
        let place = self.rows.heat(&Key::text(part))?;
        self.rows.hot[place].part = Some(part);
        let appended = self.append_at(place, text, wait);
        self.keep_to_allowance(journal, wait);
        appended
    }

    #[inline]
    fn append_at(&mut self, place: usize, text: Wtf8<'_>, wait: Wait) -> Result<(), Error> {
        let hot = &mut self.rows.hot[place];
        let before = hot.text.tree().leaves_len().bytes;
        hot.text.append_with(text, wait)?;
        self.is_dirty = true;
        if self.is_logging {
            hot.logged_bytes.get_or_insert(before);
            self.unlogged_text_bytes += text.as_bytes().len();
        }
        if self.rows.header.epoch != self.epoch {
            self.set_header(self.rows.header);
        }
        Ok(())
    }

    /// Runs `plan`, and makes its changes if it succeeds.
    pub fn change<R>(
        &mut self,
        journal: &Journal,
        plan: impl FnOnce(&mut Plan<'_>) -> Result<R, Error>,
    ) -> Result<R, Error> {
        self.prepare(journal)?;
        self.frozen = None;
        self.cool()?;
        self.rows.space.admit(Wait::Yes)?;

        let mut planning = Plan::new(&self.rows, &mut self.batch, &self.recent);
        let planned = plan(&mut planning).and_then(|result| Ok((result, planning.finish()?)));
        let accepted = planned.and_then(|planned| Ok(self.log_batch().map(|()| planned)?));
        let (result, (header, recent)) = accepted.inspect_err(|_| self.batch.clear())?;

        if !self.batch.is_empty() || header != self.rows.header {
            self.set_header(header);
            self.recent = recent.unwrap_or_else(|| std::mem::take(&mut self.recent));
            // The event is accepted either way. A failure comes back from the next call.
            _ = self.finish_batch();
        }
        self.keep_to_allowance(journal, Wait::Yes);
        Ok(result)
    }

    #[inline]
    pub fn cut(&mut self) -> Result<(Frozen<State>, Ends), Error> {
        self.rows.space.check()?;
        if !self.batch.is_empty() {
            self.finish_batch()?;
        }
        let rows = &self.rows;
        self.frozen.take_if(|frozen| !frozen.peek().is_some_and(|state| rows.has_leaves_of(state)));
        Ok((self.frozen.get_or_insert_with(|| rows.freeze()).duplicate(), rows.ends()))
    }

    /// Hands every change to the operating system.
    pub fn flush(&mut self, journal: &Journal) -> Result<(), Error> {
        self.rows.space.check()?;
        if !self.is_dirty {
            return Ok(());
        }
        if !self.is_logging {
            return self.checkpoint(journal);
        }
        self.log_hot(HOT_TEXTS, Wait::Yes)?;
        let had_rows = std::mem::take(&mut self.is_header_dirty);
        if had_rows {
            log_header(&mut self.pending, &self.rows.header);
        }
        let may_keep_buffers = self.charge_buffers();
        if self.pending.len_bytes() > 0 {
            self.is_checkpoint_due |= journal.append(&mut self.pending)?;
        }
        self.pending.clear();
        if !may_keep_buffers {
            self.free_buffers();
        }
        (self.is_dirty, self.unlogged_text_bytes) = (false, 0);
        let renewed = self.rows.space.activity().renewed_bytes - self.renewed_at_checkpoint;
        self.is_checkpoint_due |=
            renewed > MAX_RENEWED_BYTES || (had_rows && journal.has_space_to_release(true));
        Ok(())
    }

    /// Stores all rows and starts a new journal.
    pub fn checkpoint(&mut self, journal: &Journal) -> Result<(), Error> {
        journal.check()?;
        if self.is_logging {
            self.flush(journal)?;
        }
        self.frozen = None;
        // A checkpoint adds little to memory and frees much, so it goes ahead even without room.
        _ = self.rows.space.admit(Wait::Yes);
        self.finish_batch()?;
        self.cool()?;
        self.rows.index.persist()?;
        let continuity =
            if self.is_logging { Continuity::Journaled } else { Continuity::Unjournaled };
        // If it fails, we cannot tell whether the journal starts before or after these leaves were
        // written, so no record may name them. Only a further checkpoint makes things clear.
        self.stop_logging();
        journal.checkpoint(&self.rows.space, &self.rows.encode(), continuity)?;
        self.renewed_at_checkpoint = self.rows.space.activity().renewed_bytes;
        (self.is_logging, self.is_dirty, self.is_header_dirty) = (true, false, false);
        (self.is_checkpoint_due, self.wants_sync) = (false, true);
        Ok(())
    }

    /// Does what must come before a further change.
    pub fn prepare(&mut self, journal: &Journal) -> Result<(), Error> {
        self.rows.space.check()?;
        journal.check()?;
        if self.needs_disk() {
            self.finish_batch()?;
            self.flush(journal)?;
            if self.is_checkpoint_due {
                self.checkpoint(journal)?;
            }
        }
        Ok(())
    }

    #[inline]
    pub fn is_checkpoint_due(&self) -> bool {
        self.is_checkpoint_due
    }

    pub fn is_dirty(&self) -> bool {
        self.is_dirty
    }

    /// What has been accepted and not yet handed to the operating system, as far as it is counted.
    pub fn unflushed_bytes(&self) -> u64 {
        (self.pending.len_bytes() + self.unlogged_text_bytes) as u64
    }

    /// Gives up buffers and the last cut, which an idle session has no use for.
    pub fn rest(&mut self) {
        self.frozen = None;
        self.free_buffers();
    }

    #[inline]
    fn needs_disk(&self) -> bool {
        self.is_checkpoint_due
            || self.unlogged_text_bytes >= FLUSH_TEXT_BYTES
            || self.pending.len_bytes() >= FLUSH_RECORD_BYTES
            || !self.batch.is_empty()
    }

    #[cold]
    fn set_header(&mut self, header: Header) {
        // A session that has changed is no longer what an import made of its input.
        let origin = header.origin.filter(|_| self.rows.header.origin.is_none());
        self.frozen = None;
        self.rows.header = Header { epoch: self.epoch, origin, ..header };
        (self.is_dirty, self.is_header_dirty) = (true, true);
    }

    fn log_batch(&mut self) -> Result<(), ownership::Error> {
        if self.batch.is_too_large_to_log() {
            self.stop_logging();
        }
        if !self.is_logging {
            return Ok(());
        }
        self.batch.log(&mut self.pending, &self.rows.space)?;
        let text_bytes: u64 = self.batch.texts.iter().map(|(_, text)| text.len().bytes).sum();
        self.unlogged_text_bytes += text_bytes as usize;
        Ok(())
    }

    fn finish_batch(&mut self) -> Result<(), ownership::Error> {
        let input = &mut Decoder(&self.batch.ops[self.applied_bytes..]);
        while !input.is_empty() {
            self.rows.apply_next(input)?;
            self.applied_bytes = self.batch.ops.len() - input.0.len();
        }
        while let Some((key, value)) = self.batch.shared.front() {
            self.rows.index.insert(key, value)?;
            self.batch.shared.pop_front();
        }
        while let Some((key, text)) = self.batch.texts.front_mut() {
            self.rows.index.insert_text(key, text)?;
            self.batch.texts.pop_front();
        }
        self.batch.clear();
        self.applied_bytes = 0;
        if self.batch.heap_bytes() > FLUSH_RECORD_BYTES {
            self.batch = Batch::default();
        }
        Ok(())
    }

    /// Logs what is new in the `count` oldest hot texts.
    #[inline]
    fn log_hot(&mut self, count: usize, wait: Wait) -> Result<(), ownership::Error> {
        let Rows { hot, space, .. } = &mut self.rows;
        for hot in hot.iter_mut().take(count) {
            if let Some(from) = hot.logged_bytes {
                log_extension(&mut self.pending, &hot.key, hot.text.tree(), from, space, wait)?;
                hot.logged_bytes = None;
            }
        }
        Ok(())
    }

    fn cool(&mut self) -> Result<(), ownership::Error> {
        self.log_hot(HOT_TEXTS, Wait::Yes)?;
        self.rows.cool_to(0)
    }

    /// Says whether the buffers may be kept.
    #[inline]
    fn charge_buffers(&mut self) -> bool {
        // A larger batch is an unfinished event. It counts as that event does, outside the budget,
        // or it could take up the very room that finishing it needs.
        let batch_bytes = self.batch.heap_bytes().min(FLUSH_RECORD_BYTES);
        self.share.resize((self.pending.heap_bytes() + batch_bytes) as u64)
    }

    /// Ends a change. It is accepted by now, so a failure to flush is for the next call to meet.
    fn keep_to_allowance(&mut self, journal: &Journal, wait: Wait) {
        if self.charge_buffers() {
            return;
        }
        match wait {
            Wait::Yes if self.pending.len_bytes() > 0 => _ = self.flush(journal),
            Wait::Yes => self.free_buffers(),
            Wait::No => self.wants_sync = true,
        }
    }

    fn free_buffers(&mut self) {
        if self.pending.len_bytes() == 0 {
            self.pending = Record::default();
        }
        if self.batch.is_empty() {
            self.batch = Batch::default();
        }
        self.charge_buffers();
    }
}
