//! Streaming a whole text, one leaf at a time.

use std::io::{self, BufRead, Read};
use std::ops::ControlFlow;

use bytes::{Buf, Bytes};
use sessile_ownership::{Cache, Error, LeafBytes};

use crate::Tree;

/// Content that can be fetched piece by piece.
pub trait Pieces {
    /// The bytes from `offset_bytes` to the end of their leaf. Empty at the end of the content.
    /// In a text, a piece ends with a whole character.
    ///
    /// # Errors
    /// If the content cannot be reached.
    fn piece(&self, offset_bytes: u64) -> Result<Bytes, Error>;
}

/// Streams content of any size in the memory of one leaf.
///
/// An I/O error from it wraps the typed [`Error`], which [`next_piece`](Self::next_piece)
/// returns directly.
pub struct Reader<P> {
    source: P,
    piece: Bytes,
    /// Where `piece` ends.
    offset_bytes: u64,
}

impl<P: Pieces> Reader<P> {
    /// Starts at the beginning of `source`.
    pub fn new(source: P) -> Self {
        Self { source, piece: Bytes::new(), offset_bytes: 0 }
    }

    /// The next piece, or `None` at the end.
    ///
    /// # Errors
    /// If the content cannot be reached.
    pub fn next_piece(&mut self) -> Result<Option<Bytes>, Error> {
        self.fill()?;
        Ok(Some(std::mem::take(&mut self.piece)).filter(|piece| !piece.is_empty()))
    }

    fn fill(&mut self) -> Result<(), Error> {
        if self.piece.is_empty() {
            self.piece = self.source.piece(self.offset_bytes)?;
            self.offset_bytes += self.piece.len() as u64;
        }
        Ok(())
    }
}

impl<P: Pieces> BufRead for Reader<P> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.fill().map_err(io::Error::other)?;
        Ok(&self.piece)
    }

    fn consume(&mut self, amount: usize) {
        self.piece.advance(amount);
    }
}

impl<P: Pieces> Read for Reader<P> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(into)?;
        self.consume(count);
        Ok(count)
    }
}

impl<P: Pieces + ?Sized> Pieces for &P {
    fn piece(&self, offset_bytes: u64) -> Result<Bytes, Error> {
        (**self).piece(offset_bytes)
    }
}

impl Pieces for Tree {
    fn piece(&self, offset_bytes: u64) -> Result<Bytes, Error> {
        let mut found = None;
        self.leaves(
            |end| end.bytes > offset_bytes,
            |leaf| {
                found = Some(leaf);
                ControlFlow::Break(())
            },
        )?;
        let Some(leaf) = found else {
            let held = self.held_bytes();
            let skip = offset_bytes.saturating_sub(self.leaves_len().bytes) as usize;
            let rest = held.as_ref().and_then(|held| held.get(skip..));
            return Ok(Bytes::copy_from_slice(rest.unwrap_or_default()));
        };
        let range = (offset_bytes - leaf.start.bytes) as usize..leaf.len.bytes as usize;
        Ok(Bytes::from_owner(Owner(leaf.read(Cache::Skip)?)).slice(range))
    }
}

struct Owner(LeafBytes);

impl AsRef<[u8]> for Owner {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}
