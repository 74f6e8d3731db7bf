//! Reading the JSON in a part or a source record by path and by page.

use bytes::Bytes;
use sessile_context::{MessageId, PartId};
use sessile_index::value::{self, ReadError};
use sessile_index::{MAX_PAGE_ROWS, PageError};
use sessile_ownership as ownership;
use sessile_text_roots::{Pieces, Reader};

pub use sessile_index::PageLimits;
pub use sessile_index::value::{
    Item, JsonError, Kind, MAX_DEPTH, MAX_ITEM_BYTES, Member, Members, Node, Step, StringReader,
};

use crate::key::Key;
use crate::row::NO_HOLES;
use crate::state::Content;
use crate::{Cut, Error};

/// A JSON text in a [`Cut`]. Key order and the spelling of numbers and escapes are as written.
///
/// Each read takes bounded memory. An array or object above 16 KiB is stored with navigation rows,
/// so that a step of a path reads a few pages and leaves. Without them, as while deltas build it,
/// a read scans the text.
///
/// Every read can answer [`Error::NotJson`], also for a text that is unfinished or nested more than
/// [`MAX_DEPTH`] deep, and what any read of a cut can.
///
/// ```
/// use sessile::{NewMessage, NewPart, Role, Store, value::PageLimits};
///
/// # let folder = tempfile::tempdir()?;
/// let session = Store::open(folder.path())?.create("demo")?;
/// let call = NewPart::tool_call("c1", "grep", r#"{"paths": ["a.rs", "b.rs"], "limit": 1.50}"#);
/// let message = session.start(NewMessage::new(Role::Assistant, [call]))?;
///
/// let cut = session.cut()?;
/// let arguments = cut.value(message.part(0))?;
/// assert_eq!(std::io::read_to_string(arguments.json(arguments.pointer("/limit")?))?, "1.50");
/// let page = arguments.page(arguments.pointer("/paths")?, 1, PageLimits::default())?;
/// assert_eq!(page.members[0].value.json.as_deref(), Some(&br#""b.rs""#[..]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Value<'a> {
    /// Streams a node, which needs no rows.
    plain: value::Value<'a, Text<'a>>,
    prefix: Key,
}

/// Each piece is read under a lease of its own.
struct Text<'a> {
    cut: &'a Cut,
    content: Content,
    /// What the row has before the JSON.
    skip_bytes: u64,
}

impl Cut {
    /// A part's text as JSON. Reads none of it.
    ///
    /// # Errors
    /// [`Error::NoPart`] or [`Error::NotText`].
    pub fn value(&self, id: PartId) -> Result<Value<'_>, Error> {
        self.with_tables(|tables| {
            let kind = tables.part(id)?.ok_or(Error::NoPart(id))?.kind;
            if !kind.has_text() {
                return Err(Error::NotText { part: id, kind: kind.name() });
            }
            let text = Text { cut: self, content: tables.content(id, &kind)?, skip_bytes: 0 };
            Ok(Value::new(text, &Key::navigation(id)))
        })
    }

    /// The record that a message came from as JSON, if it is stored whole, as unknown records are.
    /// Reads its first leaf.
    ///
    /// # Errors
    /// [`Error::NoSource`], or [`Error::SourceInParts`]: use [`write_source`](Self::write_source).
    pub fn source_value(&self, id: MessageId) -> Result<Value<'_>, Error> {
        self.with_tables(|tables| {
            let content =
                Content::Row(tables.view.get(&Key::source(id))?.ok_or(Error::NoSource(id))?);
            if !content.cell().piece(0)?.starts_with(NO_HOLES) {
                return Err(Error::SourceInParts(id));
            }
            let text = Text { cut: self, content, skip_bytes: NO_HOLES.len() as u64 };
            Ok(Value::new(text, &Key::source_navigation(id)))
        })
    }
}

impl<'a> Value<'a> {
    fn new(text: Text<'a>, table: &Key) -> Self {
        let prefix = table.of_length(text.content.cell().len_bytes() - text.skip_bytes);
        Self { plain: value::Value::without_rows(text), prefix }
    }

    /// The whole value, without the whitespace around it.
    pub fn root(&self) -> Result<Node, Error> {
        self.read(|value| value.root())
    }

    /// The node at a JSON Pointer (RFC 6901) such as `/edits/3/path`. Of equal keys, the last counts.
    ///
    /// # Errors
    /// [`Error::InvalidPointer`] or [`Error::NoPath`].
    pub fn pointer(&self, pointer: &str) -> Result<Node, Error> {
        let node = self.read(|value| value.pointer(pointer))?;
        node.ok_or_else(|| Error::NoPath { pointer: pointer.into() })
    }

    /// The node at a key or a position of `node`, if there is one.
    pub fn child<'p>(&self, node: Node, step: impl Into<Step<'p>>) -> Result<Option<Node>, Error> {
        self.read(|value| value.child(node, step))
    }

    /// How many members an array or object has.
    ///
    /// # Errors
    /// [`Error::WrongKind`].
    pub fn count(&self, container: Node) -> Result<u64, Error> {
        self.read(|value| value.count(container))
    }

    /// The members of an array or object from `position` on: at most 128 and 64 KiB. One above
    /// [`MAX_ITEM_BYTES`] comes as its node alone.
    ///
    /// # Errors
    /// [`Error::WrongKind`]. [`Error::CountLimit`] or [`Error::SizeLimit`] if `limits` are out of
    /// range or too small for the first member.
    pub fn page(
        &self,
        container: Node,
        position: u64,
        limits: PageLimits,
    ) -> Result<Members, Error> {
        self.read(|value| value.page(container, position, limits))
    }

    /// Streams the JSON of `node`, exactly as it was written.
    pub fn json(&self, node: Node) -> Reader<impl Pieces + '_> {
        self.plain.json(node)
    }

    /// Streams the decoded content of a string or a key, as WTF-8.
    ///
    /// # Errors
    /// [`Error::WrongKind`].
    pub fn string(&self, node: Node) -> Result<StringReader<'_, impl Pieces + use<'a>>, Error> {
        self.read(|_| self.plain.string(node))
    }

    fn read<R>(
        &self,
        read: impl FnOnce(value::Value<'_, &Text<'a>>) -> Result<R, ReadError>,
    ) -> Result<R, Error> {
        let text = self.plain.text();
        text.cut.with_tables(|tables| {
            read(value::Value::new(text, tables.view, &self.prefix)).map_err(|error| match error {
                ReadError::Json(error) => Error::NotJson(error),
                ReadError::Pointer => Error::InvalidPointer,
                ReadError::WrongKind { expected, found } => Error::WrongKind { expected, found },
                ReadError::Mismatch => tables.damage().into(),
                ReadError::Limit(PageError::SizeLimit { requested_bytes, limit_bytes }) => {
                    Error::SizeLimit { requested: requested_bytes, limit: limit_bytes }
                }
                ReadError::Limit(PageError::CountLimit { .. }) => {
                    Error::CountLimit { limit: MAX_PAGE_ROWS }
                }
                ReadError::Limit(PageError::Access(error)) | ReadError::Access(error) => {
                    error.into()
                }
            })
        })
    }
}

impl Pieces for Text<'_> {
    fn piece(&self, offset_bytes: u64) -> Result<Bytes, ownership::Error> {
        self.cut.piece(&self.content, offset_bytes.saturating_add(self.skip_bytes))
    }
}
