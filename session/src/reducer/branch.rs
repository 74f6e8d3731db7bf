//! Keeping the runs and the current branch as messages come and go. See [`crate::lineage`].

use sessile_context::MessageId;

use super::Plan;
use crate::Error;
use crate::key::Table;

impl Plan<'_> {
    /// Makes the new message `id` a child of `parent`, and the end of the current branch.
    pub(super) fn attach(&mut self, id: MessageId, parent: Option<MessageId>) -> Result<(), Error> {
        let continues = self.header.tip_ends_last_run && parent == self.header.tip;
        (self.header.tip, self.header.tip_ends_last_run) = (Some(id), true);
        if continues {
            return Ok(());
        }
        self.batch.put_number(&Table::Runs.at(id.0), parent.map_or(0, |parent| parent.0));
        if self.defers_branch {
            return Ok(());
        }

        // The new branch, from its end back to the first run that the old one has too.
        let mut stretches = vec![(id.0, u64::MAX)];
        let (mut next, mut shared) = (parent, 0);
        while let Some(last) = next {
            let run = self.tables.run_of(last)?;
            stretches.push((run.first, last.0));
            if self.tables.number(&Table::Branch.at(run.first))?.is_some() {
                shared = run.first;
                break;
            }
            next = run.parent;
        }
        self.batch.delete_range(&Table::Branch.at(shared), &Table::Branch.prefix().end());
        for (first, last) in stretches.into_iter().rev() {
            self.batch.put_number(&Table::Branch.at(first), last);
        }
        Ok(())
    }

    /// Puts `from` and some of its ancestry on a branch that was deferred. Returns where to go on.
    pub fn list_branch(&mut self, from: MessageId) -> Result<Option<MessageId>, Error> {
        const RUNS_AT_ONCE: usize = 4096;
        let mut next = Some(from);
        for _ in 0..RUNS_AT_ONCE {
            let Some(last) = next else { break };
            let run = self.tables.run_of(last)?;
            let is_open = self.header.tip_ends_last_run && next == self.header.tip;
            self.batch
                .put_number(&Table::Branch.at(run.first), if is_open { u64::MAX } else { last.0 });
            next = run.parent;
        }
        Ok(next)
    }

    /// Moves the end of the branch off a message that is being removed.
    pub(super) fn detach(&mut self, id: MessageId) -> Result<(), Error> {
        if self.header.tip != Some(id) {
            return Ok(());
        }
        let run = self.tables.run_of(id)?;
        self.header.tip = self.tables.nearest(run, id.0 - 1)?;
        if self.header.tip.is_none_or(|tip| tip.0 < run.first) {
            // No run hangs off the last one, so once that is empty nothing needs it.
            if std::mem::take(&mut self.header.tip_ends_last_run) {
                self.batch.delete(&Table::Runs.at(run.first));
                self.batch.delete(&Table::Branch.at(run.first));
            }
        }
        Ok(())
    }
}
