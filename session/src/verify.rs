//! A full integrity check: every row and every leaf of a cut is read against its checksum.

use std::ops::{Bound, RangeInclusive};
use std::sync::Arc;

use sessile_context::{MessageId, PartKind, Role};
use sessile_index::value::STRIDE_BYTES;
use sessile_index::{Cell, Direction};
use sessile_ownership::{self as ownership, StorageError};
use sessile_text_roots::Reader;

use crate::key::{Key, Table};
use crate::row::PartRow;
use crate::state::Tables;
use crate::{Cut, Error};

/// One piece of damage, and what it costs.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Finding {
    /// The file and offset. If the messages are several, where the first of them is damaged.
    pub damage: Arc<StorageError>,
    /// The messages that cannot be read whole. `None` if it is in a table that only finds them.
    pub messages: Option<RangeInclusive<MessageId>>,
}

/// The totals of a check.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verified {
    /// Messages and meta records that are whole.
    pub sound_messages: u64,
    /// The bytes of keys and values that were checked.
    pub checked_bytes: u64,
    /// How many [`Finding`]s there were.
    pub findings: u64,
}

/// The tables that hold no part of a message.
const OTHER_TABLES: [Table; 6] =
    [Table::Branch, Table::Ids, Table::Open, Table::Runs, Table::Revisions, Table::Removals];

impl Cut {
    /// Reads everything, and calls `report` for each piece of damage. It goes on past damage, so
    /// every message that no finding names is known to be readable.
    ///
    /// # Errors
    /// A failure to read that is not damage.
    pub fn verify(&self, report: impl FnMut(Finding)) -> Result<Verified, Error> {
        let mut check = Check { totals: Verified::default(), open: None, report };
        let mut next = Some(1);
        while let Some(number) = next {
            next = self.with_tables(|tables| check.next_message(tables, number))?;
        }
        for table in OTHER_TABLES {
            let checked = self.with_tables(|tables| Ok(check.rows(tables, &table.prefix())));
            check.note(checked?, None)?;
        }
        check.close();
        Ok(check.totals)
    }
}

struct Check<F> {
    totals: Verified,
    /// The last finding, which the next message may still extend.
    open: Option<Finding>,
    report: F,
}

impl<F: FnMut(Finding)> Check<F> {
    /// Checks the first message from `number` on, and returns where to go on.
    fn next_message(&mut self, tables: Tables<'_>, number: u64) -> Result<Option<u64>, Error> {
        if number > tables.header.last_number {
            return Ok(None);
        }
        // Where a damaged page hides what comes next, each number is tried in turn.
        let id = match tables.seek(Table::Messages, number, Direction::Forward) {
            Ok(None) => return Ok(None),
            Ok(Some((found, _))) => MessageId(found),
            Err(_) => MessageId(number),
        };
        let checked = self.message(tables, id);
        self.note(checked, Some(id))?;
        Ok(id.0.checked_add(1))
    }

    fn message(&mut self, tables: Tables<'_>, id: MessageId) -> Result<(), ownership::Error> {
        let Some(row) = tables.message(id)? else { return Ok(()) };
        if row.role != Role::Meta {
            // A message is shown with its parent, whose row may be on another page.
            tables.spoken_parent(row.parent)?;
        }
        let source = tables.content_at(&Key::source(id))?;
        self.text(tables, source.cell(), &Key::source_navigation(id))?;
        for hash in tables.source_attachments(id, &row)? {
            tables.number(&Key::attachment_count(&hash))?.ok_or_else(|| tables.damage())?;
            self.read(tables.known_attachment(&hash)?.cell())?;
        }
        for part in (0..row.parts).map(|index| id.part(index)) {
            let PartRow { kind, .. } = tables.known_part(part)?;
            let content = tables.content(part, &kind)?;
            self.text(tables, content.cell(), &Key::navigation(part))?;
            if let PartKind::Attachment(attachment) = kind {
                tables.number(&Key::attachment_count(&attachment.hash))?;
                if attachment.len_bytes != content.cell().len_bytes() {
                    return Err(tables.damage());
                }
            }
        }
        self.totals.sound_messages += 1;
        Ok(())
    }

    fn text(
        &mut self,
        tables: Tables<'_>,
        cell: Cell<'_>,
        navigation: &Key,
    ) -> Result<(), ownership::Error> {
        self.read(cell)?;
        if cell.len_bytes() > STRIDE_BYTES { self.rows(tables, navigation) } else { Ok(()) }
    }

    fn rows(&mut self, tables: Tables<'_>, prefix: &Key) -> Result<(), ownership::Error> {
        let mut scan = tables.view.scan(Bound::Included(prefix), Direction::Forward)?;
        while let Some(entry) =
            scan.next_entry()?.filter(|entry| entry.key().inline.starts_with(prefix))
        {
            self.read(entry.key())?;
            self.read(entry.value())?;
        }
        Ok(())
    }

    fn read(&mut self, cell: Cell<'_>) -> Result<(), ownership::Error> {
        if let Some(tree) = cell.tree {
            let mut reader = Reader::new(tree);
            while reader.next_piece()?.is_some() {}
        }
        self.totals.checked_bytes += cell.len_bytes();
        Ok(())
    }

    fn note(
        &mut self,
        checked: Result<(), ownership::Error>,
        id: Option<MessageId>,
    ) -> Result<(), Error> {
        let damage = match checked {
            Ok(()) => return Ok(()),
            Err(ownership::Error::Storage(error))
                if matches!(*error, StorageError::Damaged { .. }) =>
            {
                error
            }
            Err(error) => return Err(error.into()),
        };
        let file = |error: &StorageError| match error {
            StorageError::Damaged { path, what, .. } => Some((path.clone(), *what)),
            _ => None,
        };
        match (self.open.as_mut().filter(|open| file(&open.damage) == file(&damage)), id) {
            (Some(Finding { messages: Some(range), .. }), Some(id))
                if range.end().0 + 1 == id.0 =>
            {
                *range = *range.start()..=id;
            }
            (Some(open), None) if open.damage.to_string() == damage.to_string() => {}
            _ => {
                self.close();
                self.open = Some(Finding { damage, messages: id.map(|id| id..=id) });
            }
        }
        Ok(())
    }

    fn close(&mut self) {
        if let Some(finding) = self.open.take() {
            self.totals.findings += 1;
            (self.report)(finding);
        }
    }
}
