//! One pass over a value's text, which makes its navigation rows.
//!
//! Rows come out in key order and only once the whole text has proved valid. An object's keys
//! arrive in any order, so everything goes through a sorter, and the index then only sees appends.

use std::collections::VecDeque;

use sessile_ownership::codec::Encoder;
use sessile_ownership::{Charge, Error, Space};

use super::rows::{
    KEYS, KeyEntry, KeyHash, MARKS, MAX_ENTRY_BYTES, MAX_VALUE_BYTES, SPANS, append_node,
    append_number,
};
use super::scanner::{Event, Scanner};
use super::unescape::Unescaper;
use super::{Kind, STRIDE_BYTES, WriteError};
use crate::sort::Sorter;

/// A surveyor buffers rows in up to one part in this many of the budget.
const BUDGET_PARTS: u64 = 8;

/// Checks a JSON text that comes in pieces, and makes its navigation rows.
///
/// It keeps none of the text. Its rows wait in up to an eighth of the budget, and beyond that in
/// chunks of the space that it releases when it is done.
///
/// ```
/// use sessile_index::{Index, value::{Surveyor, Value}};
/// use sessile_ownership::{Budget, Space, testing::MemoryBacking};
///
/// let space = Space::new(&Budget::default(), MemoryBacking::new());
/// let json = format!("{:?}", Vec::from_iter(0..100_000));
/// let mut index = Index::new(&space);
/// index.insert(b"text", json.as_bytes())?;
///
/// let mut surveyor = Surveyor::new(&space);
/// surveyor.push(json.as_bytes())?;
/// surveyor.finish()?.emit(|suffix, value| index.insert(&[b"rows/", suffix].concat(), value))?;
///
/// let text = index.view().get(b"text")?.unwrap();
/// let value = Value::new(text.value(), index.view(), b"rows/");
/// assert_eq!(value.count(value.root()?)?, 100_000);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Surveyor {
    scanner: Scanner,
    stride_bytes: u64,
    /// The containers that have started and not ended, outermost first.
    open: Vec<Container>,
    /// Where the key or the scalar that is being scanned starts.
    token: Option<u64>,
    /// Set inside a key.
    hash: Option<KeyHash>,
    unescaper: Unescaper,
    /// The keys of open objects that may yet stay small, each with its object's start. They all lie
    /// within one stride.
    pending: VecDeque<(u64, KeyEntry)>,
    sorter: Sorter,
    row: Vec<u8>,
    charge: Charge,
    failure: Option<WriteError>,
}

/// The navigation rows of a valid text.
#[must_use]
pub struct Navigation(Sorter);

struct Container {
    is_array: bool,
    start: u64,
    members: u64,
    last_mark: u64,
}

impl Surveyor {
    /// Expects the start of a text.
    pub fn new(space: &Space) -> Self {
        Self {
            scanner: Scanner::new(0),
            stride_bytes: STRIDE_BYTES,
            open: Vec::new(),
            token: None,
            hash: None,
            unescaper: Unescaper::default(),
            pending: VecDeque::new(),
            sorter: Sorter::new(space, BUDGET_PARTS),
            row: Vec::new(),
            charge: space.budget().charge(0),
            failure: None,
        }
    }

    /// Makes rows closer together than [`STRIDE_BYTES`], which is the most. Reads then scan less,
    /// and need not be told.
    ///
    /// # Panics
    /// If some text was already pushed.
    #[must_use]
    pub fn with_stride(mut self, stride_bytes: u64) -> Self {
        assert_eq!(self.scanner.offset(), 0);
        self.stride_bytes = stride_bytes.min(STRIDE_BYTES);
        self
    }

    /// Takes the next piece of the text, which may end anywhere.
    ///
    /// # Errors
    /// If the text cannot be JSON, or the rows find no room. Every later call fails the same way.
    pub fn push(&mut self, piece: &[u8]) -> Result<(), WriteError> {
        if self.failure.is_none() {
            self.failure = self.scan(piece).err();
            let pending = self.pending.capacity() * size_of::<(u64, KeyEntry)>();
            self.charge.resize((pending + self.open.capacity() * size_of::<Container>()) as u64);
        }
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// Ends the text.
    ///
    /// # Errors
    /// As [`push`](Self::push), or if the text is unfinished.
    pub fn finish(mut self) -> Result<Navigation, WriteError> {
        self.push(&[])?;
        if self.scanner.finish()?.is_some() {
            self.end()?;
        }
        Ok(Navigation(self.sorter))
    }

    fn scan(&mut self, mut piece: &[u8]) -> Result<(), WriteError> {
        while !piece.is_empty() {
            let before = piece;
            let event = self.scanner.next(&mut piece)?;
            if let Some(hash) = &mut self.hash {
                let closing_quote = usize::from(event.is_some());
                let raw = &before[..before.len() - piece.len() - closing_quote];
                self.unescaper.push(raw, &mut |bytes| hash.update(bytes));
            }
            match event {
                None => {}
                Some(Event::End) => self.end()?,
                Some(Event::Key) => {
                    self.begin(true, Kind::String)?;
                    self.hash = Some(KeyHash::EMPTY);
                }
                Some(Event::Value(kind)) => {
                    self.begin(self.open.last().is_some_and(|parent| parent.is_array), kind)?;
                }
            }
        }
        Ok(())
    }

    fn begin(&mut self, starts_member: bool, kind: Kind) -> Result<(), Error> {
        let start = self.scanner.offset() - 1;
        if let Some(parent) = self.open.last_mut().filter(|_| starts_member) {
            let (container, position) = (parent.start, parent.members);
            parent.members += 1;
            if start - parent.last_mark > self.stride_bytes {
                parent.last_mark = start;
                self.put(MARKS, container, |key| append_number(key, position), &[start])?;
            }
        }
        if kind.is_container() {
            let is_array = kind == Kind::Array;
            self.open.push(Container { is_array, start, members: 0, last_mark: start });
        } else {
            self.token = Some(start);
        }
        Ok(())
    }

    fn end(&mut self) -> Result<(), Error> {
        let end = self.scanner.offset();
        let (start, members) = self.token.take().map(|start| (start, 0)).unwrap_or_else(|| {
            let container = self.open.pop().expect("the scanner ends only what it began");
            (container.start, container.members)
        });
        if let Some((mut hash, object)) = self.hash.take().zip(self.open.last()) {
            self.unescaper.finish(&mut |bytes| hash.update(bytes));
            self.pending.push_back((object.start, KeyEntry { hash: hash.0, offset: start }));
        }
        while let Some(&(object, entry)) = self.pending.front()
            && end - object > self.stride_bytes
        {
            self.pending.pop_front();
            self.put(KEYS, object, |key| entry.append_to_key(key), &[])?;
        }
        while self.pending.back().is_some_and(|&(object, _)| object == start) {
            self.pending.pop_back();
        }
        if end - start > self.stride_bytes {
            self.put(SPANS, start, |_| {}, &[end, members])?;
        }
        Ok(())
    }

    fn put(
        &mut self,
        table: u8,
        start: u64,
        rest_of_key: impl FnOnce(&mut Vec<u8>),
        value: &[u64],
    ) -> Result<(), Error> {
        self.row.clear();
        append_node(&mut self.row, table, start);
        rest_of_key(&mut self.row);
        let key_len = self.row.len();
        value.iter().for_each(|&number| self.row.int(number));
        self.sorter.push(&self.row[..key_len], &self.row[key_len..])
    }
}

impl Navigation {
    /// Calls `put` with the key suffix and the value of each row, in key order. A suffix has at most
    /// 27 bytes and starts with a byte below 3; a value has at most 1,000.
    ///
    /// Store them under a prefix that starts no other key. The value reads correctly at every point
    /// along the way, so the rows need not arrive in one commit. To remove them, go from the last to
    /// the first, or remove them together with the text.
    ///
    /// # Errors
    /// What `put` returns, or a failure to read the rows back.
    pub fn emit<E: From<Error>>(
        mut self,
        mut put: impl FnMut(&[u8], &[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        self.0.drain(|mut rows| {
            let (mut first, mut entries) = (Vec::new(), Vec::new());
            while let Some((key, value)) = rows.peek() {
                if key[0] != KEYS {
                    put(key, value)?;
                    rows.advance()?;
                    continue;
                }
                key.clone_into(&mut first);
                let (object, _) = KeyEntry::split_key(&first);
                entries.clear();
                while let Some((key, _)) = rows.peek()
                    && key.starts_with(object)
                    && entries.len() + MAX_ENTRY_BYTES <= MAX_VALUE_BYTES
                {
                    KeyEntry::split_key(key).1.append_to_value(&mut entries);
                    rows.advance()?;
                }
                put(&first, &entries)?;
            }
            Ok(())
        })
    }
}
