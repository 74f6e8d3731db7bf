//! The tree of messages, kept as runs.
//!
//! Nearly every message follows the one before it, so the tree is stored as *runs*: stretches of
//! message numbers in which each message follows the nearest earlier one that still exists. Only
//! a fork starts a new run. The current branch is then a short list of runs, which streams from
//! either end, and a switch of branch costs as many steps as it passes forks.
//!
//! Invariant: a parent's number is below its child's, so there are no cycles.

use sessile_context::{MessageId, Role};
use sessile_index::Direction::{Backward, Forward};
use sessile_ownership::Error;

use crate::header::message_id;
use crate::key::{IDS_PER_BUCKET, Key, Table};
use crate::state::Tables;

#[derive(Clone, Copy)]
pub(crate) struct Run {
    pub first: u64,
    pub parent: Option<MessageId>,
}

impl Tables<'_> {
    /// The run that the number of a message lies in.
    pub fn run_of(self, id: MessageId) -> Result<Run, Error> {
        let (first, entry) =
            self.seek(Table::Runs, id.0, Backward)?.ok_or_else(|| self.damage())?;
        let parent: u64 = self.decode(&entry, |input| input.int())?;
        if parent >= first {
            return Err(self.damage());
        }
        Ok(Run { first, parent: message_id(parent) })
    }

    /// `id` if it exists, and otherwise its nearest ancestor that does.
    pub fn surviving(self, id: Option<MessageId>) -> Result<Option<MessageId>, Error> {
        let Some(id) = id else { return Ok(None) };
        self.nearest(self.run_of(id)?, id.0)
    }

    /// The message of `run` at or below `number`, or else the run's nearest ancestor that exists.
    pub fn nearest(self, mut run: Run, mut number: u64) -> Result<Option<MessageId>, Error> {
        loop {
            let below = self.seek(Table::Messages, number, Backward)?.map(|(found, _)| found);
            if let Some(found) = below.filter(|&found| found >= run.first) {
                return Ok(Some(MessageId(found)));
            }
            let Some(parent) = run.parent else { return Ok(None) };
            (run, number) = (self.run_of(parent)?, parent.0);
        }
    }

    /// The parent that readers see: the nearest ancestor that exists and is not meta.
    pub fn spoken_parent(self, mut parent: Option<MessageId>) -> Result<Option<MessageId>, Error> {
        while let Some(id) = parent {
            parent = match self.message(id)? {
                Some(row) if row.role != Role::Meta => break,
                Some(row) => row.parent,
                None => match self.surviving(parent)? {
                    // Its parts are there and its row is not.
                    same if same == parent => return Err(self.damage()),
                    other => other,
                },
            };
        }
        Ok(parent)
    }

    /// The latest message with this id from its source.
    pub fn by_source_id(self, source_id: &[u8]) -> Result<Option<MessageId>, Error> {
        for bucket in (0..=self.header.last_number / IDS_PER_BUCKET).rev() {
            if let Some(number) = self.number(&Key::source_id(bucket, source_id))? {
                return Ok(message_id(number));
            }
        }
        Ok(None)
    }

    /// The first and last number of the stretch of the current branch that holds `number`, or else
    /// of the next stretch in `direction`.
    pub fn stretch(
        self,
        number: u64,
        direction: sessile_index::Direction,
    ) -> Result<Option<(u64, u64)>, Error> {
        let tip = self.header.tip.map_or(0, |tip| tip.0);
        let read = |direction, number| -> Result<_, Error> {
            let Some((first, entry)) = self.seek(Table::Branch, number, direction)? else {
                return Ok(None);
            };
            let last: u64 = self.decode(&entry, |input| input.int())?;
            if last < first {
                return Err(self.damage());
            }
            Ok((first <= tip).then_some((first, last.min(tip))))
        };
        match read(Backward, number.min(tip))? {
            Some((_, last)) if direction == Forward && last < number => read(Forward, number),
            None if direction == Forward => read(Forward, number),
            found => Ok(found),
        }
    }
}
