//! One version of a session, and typed reads of its rows.

use std::ops::Bound;

use sessile_context::{ContentHash, MessageId, PartId, PartKind, Skeleton};
use sessile_index::{Cell, Direction, Entry, Scan, View};
use sessile_ownership::Error;
use sessile_ownership::codec::{Decoder, Malformed};
use sessile_text_roots::{End, Reader, Tree};
use smallvec::SmallVec;

use crate::header::Header;
use crate::key::{Key, Table};
use crate::row::{MessageRow, PartRow, decode_holes};

/// How many texts take deltas outside the index. A cut copies their links, so they are few.
pub(crate) const HOT_TEXTS: usize = 4;

/// Where the hot texts end in one cut.
pub(crate) type Ends = [End; HOT_TEXTS];

/// What a cut freezes. Cuts that differ only in their [`Ends`] share it.
pub(crate) struct State {
    pub view: View,
    /// These stand in for their rows.
    pub hot: SmallVec<[(Key, Tree); HOT_TEXTS]>,
    pub header: Header,
}

/// Reads rows of one version.
#[derive(Clone, Copy)]
pub(crate) struct Tables<'a> {
    pub view: &'a View,
    pub hot: &'a [(Key, Tree)],
    pub ends: &'a [End],
    pub header: &'a Header,
}

/// A part's text or an attachment's bytes.
pub(crate) enum Content {
    Empty,
    Row(Entry),
    Hot(Tree),
}

impl State {
    pub fn tables<'a>(&'a self, ends: &'a Ends) -> Tables<'a> {
        Tables { view: &self.view, hot: &self.hot, ends, header: &self.header }
    }
}

impl Content {
    pub fn cell(&self) -> Cell<'_> {
        match self {
            Self::Empty => Cell { inline: &[], tree: None },
            Self::Row(entry) => entry.value(),
            Self::Hot(tree) => Cell { inline: &[], tree: Some(tree) },
        }
    }
}

impl<'a> Tables<'a> {
    pub fn message(self, id: MessageId) -> Result<Option<MessageRow>, Error> {
        self.get(&Key::message(id), |input| MessageRow::decode(id, input))
    }

    pub fn part(self, id: PartId) -> Result<Option<PartRow>, Error> {
        self.get(&Key::part(id), PartRow::decode)
    }

    /// A part that its message's row says is there.
    pub fn known_part(self, id: PartId) -> Result<PartRow, Error> {
        self.part(id)?.ok_or_else(|| self.damage())
    }

    pub fn content(self, id: PartId, kind: &PartKind) -> Result<Content, Error> {
        match kind {
            PartKind::ToolResult { .. } => Ok(Content::Empty),
            PartKind::Attachment(attachment) => self.content_at(&Key::attachment(&attachment.hash)),
            _ => self.content_at(&Key::text(id)),
        }
    }

    pub fn content_at(self, key: &Key) -> Result<Content, Error> {
        match self.hot.iter().zip(self.ends).find(|((hot, _), _)| hot == key) {
            Some(((_, tree), end)) => Ok(Content::Hot(tree.with_end(*end))),
            None => Ok(self.view.get(key)?.map_or(Content::Empty, Content::Row)),
        }
    }

    /// An attachment that a source's hole says is there.
    pub fn known_attachment(self, hash: &ContentHash) -> Result<Content, Error> {
        self.view.get(&Key::attachment(hash))?.map(Content::Row).ok_or_else(|| self.damage())
    }

    /// The attachments of a message's source that are no parts. Reads only as far as the holes go.
    pub fn source_attachments(
        self,
        id: MessageId,
        row: &MessageRow,
    ) -> Result<Vec<ContentHash>, Error> {
        if row.attachments == 0 {
            return Ok(Vec::new());
        }
        let source = self.content_at(&Key::source(id))?;
        let (mut reader, mut head) = (Reader::new(source.cell()), Vec::new());
        while let Some(piece) = reader.next_piece()? {
            head.extend_from_slice(&piece);
            if let Ok(holes) = decode_holes(&mut Decoder(&head)) {
                return Ok(Skeleton { bytes: Vec::new(), holes }.attachments().copied().collect());
            }
        }
        if head.is_empty() { Ok(Vec::new()) } else { Err(self.damage()) }
    }

    /// Whether any key starts with `prefix`.
    pub fn has_prefix(self, prefix: &Key) -> Result<bool, Error> {
        let first = self.view.scan(Bound::Included(prefix), Direction::Forward)?.next_entry()?;
        Ok(first.is_some_and(|entry| entry.key().inline.starts_with(prefix)))
    }

    pub fn number(self, key: &Key) -> Result<Option<u64>, Error> {
        self.get(key, |input| input.int())
    }

    /// The first row of `table` from `number` on, as its key's number and its entry.
    pub fn seek(
        self,
        table: Table,
        number: u64,
        direction: Direction,
    ) -> Result<Option<(u64, Entry)>, Error> {
        self.scan(table, number, direction)?.next()
    }

    /// The rows of `table` from those of `number` on.
    pub fn scan(
        self,
        table: Table,
        number: u64,
        direction: Direction,
    ) -> Result<TableScan<'a>, Error> {
        let start = table.at(number);
        let start = if direction == Direction::Forward { start } else { start.end() };
        Ok(TableScan { table, scan: self.view.scan(Bound::Included(&start), direction)? })
    }

    pub fn decode<T>(
        self,
        entry: &Entry,
        decode: impl FnOnce(&mut Decoder<'_>) -> Result<T, Malformed>,
    ) -> Result<T, Error> {
        let cell = entry.value();
        let decoded = match cell.tree {
            None => decode(&mut Decoder(cell.inline)),
            Some(_) => decode(&mut Decoder(&cell.to_vec()?)),
        };
        decoded.map_err(|Malformed| self.damage())
    }

    /// For rows that pass their checksums and still make no sense.
    pub fn damage(self) -> Error {
        const WHAT: &str = "a row beneath this page is missing or malformed";
        let rootless = || sessile_ownership::StorageError::damaged("the index", 0, WHAT).into();
        self.view.root().map_or_else(rootless, |root| root.damage(WHAT))
    }

    fn get<T>(
        self,
        key: &Key,
        decode: impl FnOnce(&mut Decoder<'_>) -> Result<T, Malformed>,
    ) -> Result<Option<T>, Error> {
        self.view.get(key)?.map(|entry| self.decode(&entry, decode)).transpose()
    }
}

/// Rows of one table whose keys start with a number.
pub(crate) struct TableScan<'a> {
    table: Table,
    scan: Scan<'a>,
}

impl TableScan<'_> {
    pub fn next(&mut self) -> Result<Option<(u64, Entry)>, Error> {
        let entry = self.scan.next_entry()?;
        Ok(entry.and_then(|entry| Some((self.table.split(entry.key().inline)?.0, entry))))
    }
}
