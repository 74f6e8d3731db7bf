//! Giving disk space back.
//!
//! Invariant: bytes go only when the durable checkpoint has them as dead and every older journal
//! that could name them is gone. A journal goes only when no reader has it locked. Whatever
//! fails stays in the table, as debt, for the next attempt.

use sessile_ownership::{SegmentId, StorageError};

use crate::disk::{FileId, SYNC};
use crate::head::Generation;
use crate::spool::Kind;
use crate::{Lock, Open, Spool};

impl Spool {
    /// Tries everything that is due, and reports the first failure.
    pub(crate) fn reclaim_files(&self) -> Result<(), StorageError> {
        let has_ended = self.reclaiming.lock();
        if *has_ended {
            return Ok(());
        }
        let mut result = Ok(());
        let superseded: Vec<_> =
            self.with_table(|table| table.journals.range(..table.published).copied().collect());
        for generation in superseded {
            result = result.and(self.remove_journal(generation));
        }
        loop {
            if self.kind == Kind::Scratch && self.with_table(|table| table.has_sparse) {
                let _appending = self.appending.lock();
                self.with_table(|table| {
                    table.plan(table.published, self.disk.tuning().segment_bytes)
                });
            }
            let due = self.with_table(|table| table.due());
            for &id in &due {
                result = result.and(self.carry_out(id));
            }
            if due.is_empty() || result.is_err() {
                return result;
            }
        }
    }

    fn remove_journal(&self, generation: Generation) -> Result<(), StorageError> {
        let path = generation.path(self.folder());
        self.disk.close(self.id, Some(FileId::Journal(generation)));
        if let Some(file) = self.disk.open_if_present(&path, Open::Write)? {
            if !file.lock(Lock::TryExclusive).map_err(StorageError::io("lock", &path))? {
                return Ok(());
            }
            self.disk.remove_file(&path)?;
        }
        self.disk.remove_file(&generation.note_path(self.folder()))?;
        self.with_table(|table| table.journals.remove(&generation));
        Ok(())
    }

    fn carry_out(&self, id: SegmentId) -> Result<(), StorageError> {
        let (plan, end_bytes) =
            self.with_table(|table| table.update(id, |row| (row.plan.clone(), row.end_bytes)));
        let plan = plan.expect("only the reclaimer ends a plan");
        let segment = self.segment(id);
        if plan.everything {
            segment.remove()?;
            self.with_table(|table| table.remove(id));
        } else {
            let durable = self.kind == Kind::Durable;
            let rewritten = segment.rewrite(end_bytes, durable, |run| plan.holes.gaps(run));
            let kept_bytes = rewritten.map_err(|error| self.note_failure(error))?;
            let segment_bytes = self.disk.tuning().segment_bytes;
            self.with_table(|table| table.rewritten(id, &plan, kept_bytes, segment_bytes));
        }
        self.disk.close(self.id, Some(FileId::Segment(id)));
        Ok(())
    }

    /// A copy that fails to sync is thrown away. The folder also holds the journal's new names, and
    /// the system may report their loss only once.
    fn note_failure(&self, error: StorageError) -> StorageError {
        match &error {
            StorageError::Io { action: SYNC, path, .. } if path == self.folder() => {
                StorageError::SyncFailed(self.failed_sync.get_or_init(|| error.into()).clone())
            }
            _ => error,
        }
    }
}
