//! Turns an event into changes to rows. It only reads, so a rejected event changes nothing.

mod branch;
mod navigation;
mod parts;

use std::collections::BTreeMap;

use bytes::Bytes;
use sessile_context::{
    Event, MessageId, MessageRef, NewMessage, NewPart, Parent, PartId, Revision, Role, Skeleton,
    Status,
};
use sessile_index::Direction;
use sessile_ownership::Space;
use smallvec::SmallVec;

use crate::header::Header;
use crate::key::{IDS_PER_BUCKET, Key, Table};
use crate::row::MessageRow;
use crate::state::Tables;
use crate::writer::{Batch, Rows};
use crate::{Error, Rejected};

/// How many removals are remembered for readers that are catching up.
const MAX_TOMBSTONES: u64 = 4096;

/// What an event did.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Applied {
    /// The message that it added or changed.
    pub message: MessageId,
    /// Whether it named a parent that was never seen, and so follows the end of the branch instead.
    pub parent_missing: bool,
}

/// The last message that came with an id from its source, which the next one nearly always names.
#[derive(Default)]
pub(crate) struct Recent {
    source_id: SmallVec<[u8; 36]>,
    message: Option<MessageId>,
}

/// One event's changes in the making.
pub(crate) struct Plan<'a> {
    /// As they were before the event.
    tables: Tables<'a>,
    space: &'a Space,
    batch: &'a mut Batch,
    pub header: Header,
    defers_branch: bool,
    recent: &'a Recent,
    new_recent: Option<Recent>,
    /// By hash: the change in the number of occurrences, and the bytes if the event has them.
    attachments: BTreeMap<[u8; 32], (i64, Option<Bytes>)>,
}

impl From<MessageId> for Applied {
    fn from(message: MessageId) -> Self {
        Self { message, parent_missing: false }
    }
}

impl<'a> Plan<'a> {
    pub fn new(rows: &'a Rows, batch: &'a mut Batch, recent: &'a Recent) -> Self {
        let (new_recent, attachments) = Default::default();
        let (tables, space, header) = (rows.tables(), &rows.space, rows.header);
        let defers_branch = rows.defers_branch;
        Self { tables, space, batch, header, defers_branch, recent, new_recent, attachments }
    }

    /// Any event but a delta.
    pub fn event(&mut self, event: &Event) -> Result<Applied, Error> {
        let id = match event {
            Event::Start(message) => return self.start(message),
            Event::SetPart { message, .. }
            | Event::Append { message, .. }
            | Event::Settle { message, .. }
            | Event::Mark { message, .. }
            | Event::Remove { message } => resolve(&self.header, *message)?,
        };
        let before = self.tables.message(id)?.ok_or(Rejected::NoMessage(id))?;
        let mut row = before.clone();
        match event {
            Event::SetPart { index, part, .. } => {
                self.set_part(PartId { message: id, index: *index }, part, &mut row)?;
            }
            Event::Settle { parts, status, source, .. } => {
                self.settle(id, parts, source.as_ref(), &mut row)?;
                row.status = *status;
            }
            Event::Mark { status, .. } if *status == row.status => return Ok(id.into()),
            Event::Mark { status, .. } => row.status = *status,
            Event::Remove { .. } => return self.remove(id, &mut row),
            Event::Start(_) | Event::Append { .. } => unreachable!("they take other paths"),
        }
        if !before.status.may_become(row.status) {
            return Err(
                Rejected::Backwards { message: id, from: before.status, to: row.status }.into()
            );
        }
        if before.status == Status::Streaming && matches!(event, Event::Mark { .. }) {
            self.survey_streamed(id, row.parts);
        }
        self.unlist(id, &before, row.status != Status::Streaming);
        self.put_message(id, &mut row);
        Ok(id.into())
    }

    /// The new header, and what to remember in place of the last [`Recent`].
    pub fn finish(mut self) -> Result<(Header, Option<Recent>), Error> {
        self.count_attachments()?;
        Ok((self.header, self.new_recent))
    }

    fn start(&mut self, message: &NewMessage) -> Result<Applied, Error> {
        let (parent, parent_missing) = self.parent(&message.parent)?;
        self.header.last_number += 1;
        let id = MessageId(self.header.last_number);
        if parent >= Some(id) {
            return Err(self.tables.damage().into());
        }
        self.attach(id, parent)?;

        let source_id = message.source_id.as_ref().map_or(&[][..], |id| id.as_bytes());
        let mut row = MessageRow {
            role: message.role,
            status: message.status,
            parent,
            revision: Revision::default(),
            parts: part_count(&message.parts)?,
            attachments: parts::attachment_count(&message.parts, message.source.as_ref()),
            source_id: SmallVec::from_slice(source_id),
        };
        // Rows go in in key order, which keeps the pages of a growing session full.
        self.put_message(id, &mut row);
        message.source.iter().try_for_each(|source| self.put_source(id, source))?;
        self.survey_source(id, message.source.as_ref(), row.parts)?;
        parts::check_nesting(id, &message.parts)?;
        for (index, part) in (0..).zip(&message.parts) {
            self.add_part(id.part(index), part)?;
        }

        *self.count_of(message.role) += 1;
        if message.status == Status::Streaming {
            self.batch.put(&Table::Open.at(id.0), &[]);
            self.header.streaming += 1;
            self.header.streamed = Some(id);
        }
        if !source_id.is_empty() {
            self.batch.put_number(&Key::source_id(id.0 / IDS_PER_BUCKET, source_id), id.0);
            self.new_recent = Some(Recent { source_id: source_id.into(), message: Some(id) });
        }
        Ok(Applied { message: id, parent_missing })
    }

    /// Also says whether the parent that was named is missing.
    fn parent(&self, parent: &Parent) -> Result<(Option<MessageId>, bool), Error> {
        let found = match parent {
            Parent::Root => None,
            Parent::Tip => self.header.tip,
            Parent::Id(id) => {
                self.tables.message(*id)?.map(|_| Some(*id)).ok_or(Rejected::NoMessage(*id))?
            }
            Parent::Source(source_id) => {
                let recent =
                    self.recent.message.filter(|_| *self.recent.source_id == *source_id.as_bytes());
                let found = recent.map_or_else(
                    || self.tables.by_source_id(source_id.as_bytes()),
                    |id| Ok(Some(id)),
                )?;
                return Ok((found.or(self.header.tip), found.is_none()));
            }
        };
        Ok((found, false))
    }

    fn settle(
        &mut self,
        id: MessageId,
        parts: &[NewPart],
        source: Option<&Skeleton>,
        row: &mut MessageRow,
    ) -> Result<(), Error> {
        if !matches!(row.status, Status::Streaming | Status::Pending) {
            return Err(Rejected::Closed { message: id, status: row.status }.into());
        }
        let count = part_count(parts)?;
        parts::check_nesting(id, parts)?;
        self.drop_parts(id, count, row)?;
        self.forget_source_attachments(id, row)?;
        for (index, part) in (0..).zip(parts) {
            if index < row.parts {
                self.replace_part(id.part(index), &self.tables.known_part(id.part(index))?, part)?;
            } else {
                self.add_part(id.part(index), part)?;
            }
        }
        (row.parts, row.attachments) = (count, parts::attachment_count(parts, source));
        self.forget_source(id)?;
        self.survey_source(id, source, count)?;
        match source {
            Some(source) => self.put_source(id, source)?,
            None => self.batch.delete(&Key::source(id)),
        }
        Ok(())
    }

    fn remove(&mut self, id: MessageId, row: &mut MessageRow) -> Result<Applied, Error> {
        self.drop_parts(id, 0, row)?;
        self.forget_source_attachments(id, row)?;
        self.batch.delete_range(&Key::message_prefix(id), &Key::message_prefix(id).end());
        self.unlist(id, row, true);
        self.detach(id)?;
        let count = self.count_of(row.role);
        *count = count.saturating_sub(1);

        let id_key = Key::source_id(id.0 / IDS_PER_BUCKET, &row.source_id);
        if !row.source_id.is_empty() && self.tables.number(&id_key)? == Some(id.0) {
            self.batch.delete(&id_key);
        }
        if self.recent.message == Some(id) {
            self.new_recent = Some(Recent::default());
        }

        self.header.revision.0 += 1;
        self.batch.put_number(&Table::Removals.at(self.header.revision.0), id.0);
        if self.header.tombstones < MAX_TOMBSTONES {
            self.header.tombstones += 1;
        } else if let Some((oldest, _)) =
            self.tables.seek(Table::Removals, 0, Direction::Forward)?
        {
            self.batch.delete(&Table::Removals.at(oldest));
            self.header.horizon = Revision(oldest);
        }
        Ok(id.into())
    }

    /// Takes a message's old row out of the revisions and, if it `closes`, the open messages.
    fn unlist(&mut self, id: MessageId, row: &MessageRow, closes: bool) {
        self.batch.delete(&Key::revision(row.revision));
        if closes && row.status == Status::Streaming {
            self.batch.delete(&Table::Open.at(id.0));
            self.header.streaming = self.header.streaming.saturating_sub(1);
        }
    }

    fn put_message(&mut self, id: MessageId, row: &mut MessageRow) {
        self.header.revision.0 += 1;
        row.revision = self.header.revision;
        self.batch.put_number(&Key::revision(row.revision), id.0);
        self.batch.put_with(&Key::message(id), |out| row.encode(id, out));
    }

    fn count_of(&mut self, role: Role) -> &mut u64 {
        if role == Role::Meta { &mut self.header.meta_messages } else { &mut self.header.messages }
    }
}

pub(crate) fn resolve(header: &Header, message: MessageRef) -> Result<MessageId, Rejected> {
    match message {
        MessageRef::Id(id) => Ok(id),
        MessageRef::Streamed => header.streamed.ok_or(Rejected::NothingStreamed),
    }
}

/// Fails unless `part` takes deltas.
pub(crate) fn check_append(tables: Tables<'_>, part: PartId) -> Result<(), Error> {
    let message = part.message;
    let status = tables.message(message)?.ok_or(Rejected::NoMessage(message))?.status;
    if status != Status::Streaming {
        return Err(Rejected::Closed { message, status }.into());
    }
    let kind = tables.part(part)?.ok_or(Rejected::NoPart(part))?.kind;
    if kind.has_text() { Ok(()) } else { Err(Rejected::NotText { part, kind: kind.name() }.into()) }
}

fn part_count(parts: &[NewPart]) -> Result<u32, Rejected> {
    parts.len().try_into().map_err(|_| Rejected::TooManyParts)
}
