//! Streaming a node's JSON or a string's content, in the memory of a leaf or two.

use std::io::{self, BufRead, Read};
use std::ops::Range;

use bytes::{Buf, Bytes};
use sessile_ownership::{Error, StorageError};
use sessile_text_roots::{Pieces, Reader};

use super::unescape::Unescaper;
use super::{Kind, Node, ReadError, Value};

/// Streams the decoded content of a string as WTF-8, which is UTF-8 unless it has a lone surrogate.
///
/// An I/O error from it wraps the typed [`Error`], which [`next_piece`](Self::next_piece) returns
/// directly.
pub struct StringReader<'a, P> {
    raw: Reader<Slice<'a, P>>,
    unescaper: Unescaper,
    piece: Bytes,
}

struct Slice<'a, P> {
    text: &'a P,
    range: Range<u64>,
}

impl<P: Pieces> Value<'_, P> {
    /// Streams the JSON of `node`, exactly as it was written.
    pub fn json(&self, node: Node) -> Reader<impl Pieces + '_> {
        Reader::new(Slice { text: &self.text, range: node.range() })
    }

    /// Streams the content of a string or a key.
    ///
    /// # Errors
    /// [`ReadError::WrongKind`].
    pub fn string(&self, node: Node) -> Result<StringReader<'_, P>, ReadError> {
        if node.kind != Kind::String {
            return Err(ReadError::WrongKind { expected: "a string", found: node.kind });
        }
        let raw = Reader::new(Slice { text: &self.text, range: node.inside() });
        Ok(StringReader { raw, unescaper: Unescaper::default(), piece: Bytes::new() })
    }
}

impl<P: Pieces> StringReader<'_, P> {
    /// The next piece, or `None` at the end.
    ///
    /// # Errors
    /// If the text cannot be reached.
    pub fn next_piece(&mut self) -> Result<Option<Bytes>, Error> {
        self.fill()?;
        Ok(Some(std::mem::take(&mut self.piece)).filter(|piece| !piece.is_empty()))
    }

    fn fill(&mut self) -> Result<(), Error> {
        let mut has_ended = false;
        while self.piece.is_empty() && !has_ended {
            let raw = self.raw.next_piece()?;
            let mut decoded = Vec::with_capacity(raw.as_ref().map_or(0, Bytes::len));
            let out = &mut |bytes: &[u8]| decoded.extend_from_slice(bytes);
            match &raw {
                Some(raw) => self.unescaper.push(raw, out),
                None => self.unescaper.finish(out),
            }
            (self.piece, has_ended) = (decoded.into(), raw.is_none());
        }
        Ok(())
    }
}

impl<P: Pieces> BufRead for StringReader<'_, P> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.fill().map_err(io::Error::other)?;
        Ok(&self.piece)
    }

    fn consume(&mut self, amount: usize) {
        self.piece.advance(amount);
    }
}

impl<P: Pieces> Read for StringReader<'_, P> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(into)?;
        self.consume(count);
        Ok(count)
    }
}

impl<P: Pieces> Pieces for Slice<'_, P> {
    fn piece(&self, offset_bytes: u64) -> Result<Bytes, Error> {
        let at = self.range.start.saturating_add(offset_bytes);
        if at >= self.range.end {
            return Ok(Bytes::new());
        }
        let mut piece = self.text.piece(at)?;
        if piece.is_empty() {
            return Err(StorageError::damaged("a value", at, "its text ends inside a node").into());
        }
        piece.truncate(usize::try_from(self.range.end - at).unwrap_or(usize::MAX));
        Ok(piece)
    }
}
