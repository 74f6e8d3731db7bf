//! A frozen view of a whole session.

use std::io::{self, Write};
use std::sync::Arc;

use bytes::Bytes;
use sessile_context::{
    ContentHash, Filler, MessageId, PartId, PartKind, Revision, Role, Status, Wtf8, Wtf8Buf,
};
use sessile_index::{Direction, MAX_PAGE_ROWS};
use sessile_ownership::sync::Mutex;
use sessile_ownership::{self as ownership, Frozen};
use sessile_text_roots::{Len, Pieces, ReadLimits, Reader, Span};

use crate::hosted::Claim;
use crate::key::{Key, Table};
use crate::row::{MessageRow, PartRow, decode_source};
use crate::state::{Content, Ends, State, Tables};
use crate::{Error, Messages, Parts, Scope, Summary};

/// A session as it was at one moment. It never changes, and what it holds can spill.
///
/// Every read can answer [`Error::Released`], [`Error::Retired`] or [`Error::Storage`].
///
/// A cut of a session that this process writes keeps this process as its host until the cut is
/// released or dropped.
pub struct Cut {
    frozen: Frozen<State>,
    ends: Ends,
    claim: Mutex<Option<Arc<Claim>>>,
}

/// A message, without its parts.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// Its id.
    pub id: MessageId,
    /// Its nearest ancestor that is not [`Role::Meta`].
    pub parent: Option<MessageId>,
    /// Who it is from.
    pub role: Role,
    /// How far it has come.
    pub status: Status,
    /// When it last changed, deltas aside.
    pub revision: Revision,
    /// How many parts it has, nested ones included.
    pub part_count: u32,
}

/// A part, without its content.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Part {
    /// Its id.
    pub id: PartId,
    /// What it is.
    pub kind: PartKind,
    /// Whether it belongs to the tool result before it.
    pub nested: bool,
    /// The length of its content. An attachment has no units.
    pub len: Len,
}

/// What last happened to one message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Change {
    /// When.
    pub revision: Revision,
    /// The message.
    pub message: MessageId,
    /// Whether it was removed. Otherwise it was added or changed.
    pub removed: bool,
}

impl Message {
    pub(crate) fn new(id: MessageId, parent: Option<MessageId>, row: &MessageRow) -> Self {
        let MessageRow { role, status, revision, parts: part_count, .. } = *row;
        Self { id, parent, role, status, revision, part_count }
    }
}

impl Cut {
    pub(crate) fn new(frozen: Frozen<State>, ends: Ends, claim: Option<Arc<Claim>>) -> Self {
        Self { frozen, ends, claim: Mutex::new(claim) }
    }

    /// The session's totals, in constant time.
    pub fn summary(&self) -> Result<Summary, Error> {
        self.with_tables(|tables| Ok(Summary::of(tables.header)))
    }

    /// The current branch from its first message, compacted ones included.
    pub fn branch(&self) -> Messages<'_> {
        self.messages(Scope::Branch, Direction::Forward)
    }

    /// The messages of `scope`, from either end.
    pub fn messages(&self, scope: Scope, direction: Direction) -> Messages<'_> {
        Messages::new(self, scope, direction)
    }

    /// One message, if it exists.
    pub fn message(&self, id: MessageId) -> Result<Option<Message>, Error> {
        self.with_tables(|tables| {
            let Some(row) = tables.message(id)? else { return Ok(None) };
            Ok(Some(Message::new(id, tables.spoken_parent(row.parent)?, &row)))
        })
    }

    /// The parts of `message`.
    pub fn parts(&self, message: &Message) -> Parts<'_> {
        Parts::new(self, message)
    }

    /// One part. Reads no leaf of its content.
    ///
    /// # Errors
    /// [`Error::NoPart`].
    pub fn part(&self, id: PartId) -> Result<Part, Error> {
        self.with_tables(|tables| {
            let PartRow { kind, nested } = tables.part(id)?.ok_or(Error::NoPart(id))?;
            let len = match &kind {
                PartKind::Attachment(attachment) => Len { bytes: attachment.len_bytes, units: 0 },
                kind => text_len(&tables.content(id, kind)?),
            };
            Ok(Part { id, kind, nested, len })
        })
    }

    /// All the text of a part, within the default [`ReadLimits`]. For longer ones, use
    /// [`read`](Self::read) or [`reader`](Self::reader).
    ///
    /// # Errors
    /// As [`read`](Self::read).
    pub fn text(&self, id: PartId) -> Result<Wtf8Buf, Error> {
        self.read(id, Span::Units(0..self.part(id)?.len.units), ReadLimits::default())
    }

    /// A span of a part's text. Both limits are checked before any leaf is read.
    ///
    /// # Errors
    /// [`Error::NoPart`], [`Error::NotText`], [`Error::SizeLimit`], [`Error::CountLimit`],
    /// [`Error::OutOfBounds`] or [`Error::InsideCharacter`].
    pub fn read(&self, id: PartId, span: Span, limits: ReadLimits) -> Result<Wtf8Buf, Error> {
        self.with_tables(|tables| {
            let kind = tables.part(id)?.ok_or(Error::NoPart(id))?.kind;
            if !kind.has_text() {
                return Err(Error::NotText { part: id, kind: kind.name() });
            }
            let content = tables.content(id, &kind)?;
            let cell = content.cell();
            Ok(match cell.tree {
                Some(tree) => tree.read(span, limits)?,
                None => {
                    let text = Wtf8::from_bytes(cell.inline).map_err(|_| tables.damage())?;
                    sessile_text_roots::slice(text, span, limits)?
                }
            })
        })
    }

    /// Streams a part's text as WTF-8, or an attachment's bytes, one leaf at a time.
    ///
    /// # Errors
    /// [`Error::NoPart`].
    pub fn reader(&self, id: PartId) -> Result<Reader<impl Pieces + '_>, Error> {
        let content = self.with_tables(|tables| part_content(tables, id))?;
        Ok(Reader::new(Leased { cut: self, content }))
    }

    /// Writes the record that a message came from, without a line ending, and says whether it has
    /// one. Parts that have changed since then appear as they are now.
    ///
    /// # Errors
    /// [`Error::Output`].
    pub fn write_source(&self, id: MessageId, out: &mut impl Write) -> Result<bool, Error> {
        let skeleton = self.with_tables(|tables| {
            let Some(entry) = tables.view.get(&Key::source(id))? else { return Ok(None) };
            Ok(Some(decode_source(entry.value().to_vec()?.into()).map_err(|_| tables.damage())?))
        })?;
        let Some(skeleton) = skeleton else { return Ok(false) };
        let content = |filler: &Filler<ContentHash>| {
            let content = self.with_tables(|tables| match filler {
                Filler::Part(index) => part_content(tables, PartId { message: id, index: *index }),
                Filler::Attachment(hash) => Ok(tables.known_attachment(hash)?),
            });
            Ok(Reader::new(Leased { cut: self, content: content.map_err(io::Error::other)? }))
        };
        sessile_formats::rebuild(&skeleton, content, out).map_err(|error| {
            (error.downcast::<Error>())
                .or_else(|error| error.downcast::<ownership::Error>().map(Error::from))
                .unwrap_or_else(Error::Output)
        })?;
        Ok(true)
    }

    /// Up to 128 of the messages that changed after revision `since`, each once, oldest change
    /// first. Go on from the last one's revision; an empty page is the end. The work depends on
    /// the changes, not on the session.
    ///
    /// Revisions compare only within one [`Summary::epoch`].
    ///
    /// # Errors
    /// [`Error::BehindHorizon`] if removals after `since` have been forgotten. Read the
    /// cut's [`messages`](Self::messages) instead, and go on from its [`Summary::revision`].
    pub fn changes(&self, since: Revision) -> Result<Vec<Change>, Error> {
        self.with_tables(|tables| {
            let horizon = tables.header.horizon;
            if since < horizon {
                return Err(Error::BehindHorizon { horizon });
            }
            let mut changes = Vec::new();
            for (table, removed) in [(Table::Revisions, false), (Table::Removals, true)] {
                let mut scan = tables.scan(table, since.0.saturating_add(1), Direction::Forward)?;
                for _ in 0..MAX_PAGE_ROWS {
                    let Some((revision, entry)) = scan.next()? else { break };
                    let message = MessageId(tables.decode(&entry, |input| input.int())?);
                    changes.push(Change { revision: Revision(revision), message, removed });
                }
            }
            changes.sort_unstable_by_key(|change| change.revision);
            changes.truncate(MAX_PAGE_ROWS);
            Ok(changes)
        })
    }

    /// Ends the cut. Reads in flight keep their bytes and answer [`Error::Released`]. A second
    /// call does nothing.
    pub fn release(&self) {
        self.frozen.release();
        let claim = self.claim.lock().take();
        drop(claim);
    }

    pub(crate) fn piece(
        &self,
        content: &Content,
        offset_bytes: u64,
    ) -> Result<Bytes, ownership::Error> {
        self.frozen.read(|_| content.cell().piece(offset_bytes))
    }

    pub(crate) fn with_tables<R>(
        &self,
        read: impl FnOnce(Tables<'_>) -> Result<R, Error>,
    ) -> Result<R, Error> {
        self.frozen.read(|state| read(state.tables(&self.ends)))
    }
}

fn part_content(tables: Tables<'_>, id: PartId) -> Result<Content, Error> {
    Ok(tables.content(id, &tables.part(id)?.ok_or(Error::NoPart(id))?.kind)?)
}

fn text_len(content: &Content) -> Len {
    let cell = content.cell();
    cell.tree.map_or_else(|| Len::of(cell.inline), |tree| tree.len())
}

struct Leased<'a> {
    cut: &'a Cut,
    content: Content,
}

impl Pieces for Leased<'_> {
    fn piece(&self, offset_bytes: u64) -> Result<Bytes, ownership::Error> {
        self.cut.piece(&self.content, offset_bytes)
    }
}
