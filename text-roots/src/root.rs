//! Frozen versions of a text.

use bytes::Bytes;
use sessile_ownership::{Error, Frozen};

use crate::{End, Len, Pieces, RangeError, ReadLimits, Reader, Span, Tree, Wtf8Buf};

/// An immutable version of a text. It keeps its chunks until it is released or dropped, and they
/// can still spill.
#[derive(Clone)]
pub struct TextRoot {
    /// Shared by all versions that differ only in how much of the tail they have.
    frozen: Frozen<Tree>,
    len: Len,
    end: End,
}

impl TextRoot {
    #[inline]
    pub(crate) fn new(frozen: Frozen<Tree>, tree: &Tree) -> Self {
        Self { frozen, len: tree.len(), end: tree.end() }
    }

    /// The length of the text.
    pub fn len(&self) -> Len {
        self.len
    }

    /// Whether there is no text.
    pub fn is_empty(&self) -> bool {
        self.len.bytes == 0
    }

    /// Copies a span of the text. Both limits are checked before any leaf is read.
    ///
    /// # Errors
    /// See [`RangeError`]. A release or retirement during the read voids its result.
    pub fn read(&self, span: Span, limits: ReadLimits) -> Result<Wtf8Buf, RangeError> {
        self.with_tree(|tree| tree.read(span, limits))
    }

    /// Streams the whole text as WTF-8.
    pub fn reader(&self) -> Reader<&Self> {
        Reader::new(self)
    }

    /// Ends this version's hold. A second call does nothing.
    pub fn release(&self) {
        self.frozen.release();
    }

    fn with_tree<R, E: From<Error>>(
        &self,
        read: impl FnOnce(&Tree) -> Result<R, E>,
    ) -> Result<R, E> {
        self.frozen.read(|tree| read(&tree.with_end(self.end)))
    }
}

impl Pieces for TextRoot {
    fn piece(&self, offset_bytes: u64) -> Result<Bytes, Error> {
        self.with_tree(|tree| tree.piece(offset_bytes))
    }
}
