//! Sorted runs, and reading several as one.
//!
//! A run is a text of rows: the lengths of the key and the value in two bytes each, then both.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use sessile_ownership::{Charge, Error, LEAF_BYTES, Space, Wait};
use sessile_text_roots::{Pieces, Text};

use super::{MAX_SORTED_ROW_BYTES, head};

const HEADER_BYTES: usize = 4;

/// The memory that reading one run takes: a leaf, and the start of a row from the leaf before.
pub const READER_BYTES: usize = LEAF_BYTES + HEADER_BYTES + MAX_SORTED_ROW_BYTES;

pub struct RunWriter {
    run: Text,
    block: Vec<u8>,
}

pub struct Merge {
    /// Boxed, so that the heap moves only pointers.
    readers: BinaryHeap<Box<RunReader>>,
    _charge: Charge,
}

struct RunReader {
    run: Text,
    /// Older runs go first among equal keys.
    age: usize,
    read_bytes: u64,
    block: Vec<u8>,
    /// Where in `block` the current row's key starts, its value starts, and it ends.
    row: [usize; 3],
    head: u64,
}

impl RunWriter {
    pub fn new(space: &Space) -> Self {
        Self { run: Text::new(space), block: Vec::with_capacity(READER_BYTES) }
    }

    pub fn push(&mut self, key: &[u8], value: &[u8]) -> Result<(), Error> {
        self.block.extend_from_slice(&(key.len() as u16).to_le_bytes());
        self.block.extend_from_slice(&(value.len() as u16).to_le_bytes());
        self.block.extend_from_slice(key);
        self.block.extend_from_slice(value);
        if self.block.len() >= LEAF_BYTES {
            self.run.append_bytes(&self.block[..LEAF_BYTES])?;
            self.block.drain(..LEAF_BYTES);
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Text, Error> {
        self.run.append_bytes(&self.block)?;
        self.run.seal();
        Ok(self.run)
    }
}

impl Merge {
    /// `runs` come oldest first.
    pub fn new(space: &Space, runs: impl ExactSizeIterator<Item = Text>) -> Result<Self, Error> {
        let _charge = space.budget().reserve((runs.len() * READER_BYTES) as u64, Wait::Yes)?;
        let mut readers = BinaryHeap::with_capacity(runs.len());
        for (age, run) in runs.enumerate() {
            let block = Vec::with_capacity(READER_BYTES);
            let mut reader = RunReader { run, age, read_bytes: 0, block, row: [0; 3], head: 0 };
            if reader.advance()? {
                readers.push(Box::new(reader));
            }
        }
        Ok(Self { readers, _charge })
    }

    #[inline]
    pub fn peek(&self) -> Option<(&[u8], &[u8])> {
        self.readers.peek().map(|first| (first.key(), &first.block[first.row[1]..first.row[2]]))
    }

    pub fn advance(&mut self) -> Result<(), Error> {
        if let Some(mut first) = self.readers.peek_mut()
            && !first.advance()?
        {
            PeekMut::pop(first);
        }
        Ok(())
    }
}

impl RunReader {
    #[inline]
    fn key(&self) -> &[u8] {
        &self.block[self.row[0]..self.row[1]]
    }

    /// Returns whether there is another row.
    fn advance(&mut self) -> Result<bool, Error> {
        loop {
            let at = self.row[2];
            if let Some(&[a, b, c, d]) = self.block[at..].first_chunk() {
                let key = at + HEADER_BYTES;
                let value = key + usize::from(u16::from_le_bytes([a, b]));
                let end = value + usize::from(u16::from_le_bytes([c, d]));
                if end <= self.block.len() {
                    self.row = [key, value, end];
                    self.head = head(self.key());
                    return Ok(true);
                }
            }
            let piece = self.run.tree().piece(self.read_bytes)?;
            if piece.is_empty() {
                return Ok(false);
            }
            self.read_bytes += piece.len() as u64;
            self.block.drain(..at);
            self.block.extend_from_slice(&piece);
            self.row = [0; 3];
        }
    }
}

/// The reader with the least row is the greatest, since the heap gives that first.
impl Ord for RunReader {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let rest = || (other.key(), other.age).cmp(&(self.key(), self.age));
        other.head.cmp(&self.head).then_with(rest)
    }
}

impl PartialOrd for RunReader {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for RunReader {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for RunReader {}
