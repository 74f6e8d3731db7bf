//! Frozen versions of a map, and their bounded reads.

use std::ops::{Bound, Range};
use std::sync::Arc;

use bytes::Bytes;
use sessile_ownership::{Error, Frozen};
use sessile_text_roots::{Pieces, Reader};

use crate::page::Page;
use crate::{Cell, Direction, Entry, MAX_PAGE_BYTES, MAX_PAGE_ROWS, View};

/// An immutable version of a map. It keeps its pages until it is released or dropped, and they can
/// still spill. Each read holds a lease of its own.
#[derive(Clone)]
pub struct Snapshot(Frozen<View>);

/// Where a traversal goes on. It is a whole key, so it serves in any version of the map.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cursor {
    /// The first key to give.
    pub start: Bound<Vec<u8>>,
    /// The order.
    pub direction: Direction,
}

/// The most that one page of a traversal may hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PageLimits {
    /// From 1 to [`MAX_PAGE_ROWS`].
    pub rows: usize,
    /// Up to [`MAX_PAGE_BYTES`]. What is stored by reference does not count.
    pub bytes: usize,
}

/// One page of a traversal. Never empty.
pub struct Rows {
    page: Arc<Page>,
    rows: Range<usize>,
    /// Where the traversal goes on.
    pub next: Cursor,
}

/// A value of a snapshot, of any size.
pub struct Field<'a> {
    snapshot: &'a Snapshot,
    entry: Entry,
}

/// A bounded read of a map gave nothing.
#[derive(Debug, Clone, thiserror::Error)]
pub enum PageError {
    /// More bytes were asked for, or are needed, than the limit allows.
    #[error("{requested_bytes} bytes are over the size limit of {limit_bytes}")]
    SizeLimit {
        /// What was asked for or is needed.
        requested_bytes: u64,
        /// The limit.
        limit_bytes: u64,
    },
    /// The number of rows is out of range.
    #[error("a page has 1 to {MAX_PAGE_ROWS} rows, not {requested}")]
    CountLimit {
        /// What was asked for.
        requested: usize,
    },
    /// The map could not be reached.
    #[error(transparent)]
    Access(#[from] Error),
}

impl Default for PageLimits {
    fn default() -> Self {
        Self { rows: MAX_PAGE_ROWS, bytes: MAX_PAGE_BYTES }
    }
}

impl PageLimits {
    pub(crate) fn check(self) -> Result<(), PageError> {
        if !(1..=MAX_PAGE_ROWS).contains(&self.rows) {
            return Err(PageError::CountLimit { requested: self.rows });
        }
        check_size(self.bytes as u64, MAX_PAGE_BYTES as u64)
    }
}

impl Cursor {
    /// The whole map, in `direction`.
    pub fn all(direction: Direction) -> Self {
        Self { start: Bound::Unbounded, direction }
    }
}

impl Snapshot {
    pub(crate) fn new(frozen: Frozen<View>) -> Self {
        Self(frozen)
    }

    /// The value of `key`.
    ///
    /// # Errors
    /// If the snapshot was released or retired, or a page cannot be read.
    pub fn get(&self, key: &[u8]) -> Result<Option<Field<'_>>, Error> {
        let entry = self.0.read(|view| view.get(key))?;
        Ok(entry.map(|entry| Field { snapshot: self, entry }))
    }

    /// The next rows of a traversal, or `None` at its end.
    ///
    /// # Errors
    /// Limits above the ceilings are refused before any page is read. A byte limit that the next row
    /// alone would pass gives [`PageError::SizeLimit`] too.
    pub fn page(&self, cursor: &Cursor, limits: PageLimits) -> Result<Option<Rows>, PageError> {
        limits.check()?;
        self.0.read(|view| {
            let direction = cursor.direction;
            let start = cursor.start.as_ref().map(Vec::as_slice);
            let Some(run) = view.run(start, direction)? else { return Ok(None) };
            let nth = |n: usize| match direction {
                Direction::Forward => run.rows.start + n,
                Direction::Backward => run.rows.end - 1 - n,
            };
            check_size(run.page.row_bytes(nth(0)) as u64, limits.bytes as u64)?;
            let mut bytes = 0;
            let fits = |&n: &usize| {
                bytes += run.page.row_bytes(nth(n));
                bytes <= limits.bytes
            };
            let count = (0..run.rows.len().min(limits.rows)).take_while(fits).count();
            let (first, last) = (nth(0), nth(count - 1));
            let key = run.page.key(last).to_vec()?;
            let has_moved = match (start, direction) {
                (Bound::Excluded(start), Direction::Forward) => *key > *start,
                (Bound::Excluded(start), Direction::Backward) => *key < *start,
                _ => true,
            };
            if !has_moved {
                return Err(view.disorder().into());
            }
            let next = Cursor { start: Bound::Excluded(key), direction };
            Ok(Some(Rows { rows: first.min(last)..first.max(last) + 1, page: run.page, next }))
        })
    }

    /// Streams a key or value that a [`page`](Self::page) of this snapshot gave.
    pub fn reader<'a>(&'a self, cell: Cell<'a>) -> Reader<impl Pieces + 'a> {
        Reader::new(Leased { snapshot: self, cell })
    }

    /// Runs `read` on the version, under one lease.
    ///
    /// # Errors
    /// As [`Frozen::read`].
    pub fn read<R, E: From<Error>>(
        &self,
        read: impl FnOnce(&View) -> Result<R, E>,
    ) -> Result<R, E> {
        self.0.read(read)
    }

    /// Ends this version's hold. A second call does nothing.
    pub fn release(&self) {
        self.0.release();
    }
}

impl Rows {
    /// The keys and values, in the traversal's order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Cell<'_>, Cell<'_>)> {
        let Range { start, end } = self.rows;
        let forward = self.next.direction == Direction::Forward;
        (0..end - start).map(move |n| {
            let index = if forward { start + n } else { end - 1 - n };
            (self.page.key(index), self.page.value(index))
        })
    }
}

impl Field<'_> {
    /// The value's length.
    pub fn len_bytes(&self) -> u64 {
        self.entry.value().len_bytes()
    }

    /// The value, if it is short enough to be in its page.
    pub fn inline(&self) -> Option<&[u8]> {
        let cell = self.entry.value();
        cell.tree.is_none().then_some(cell.inline)
    }

    /// Copies the value.
    ///
    /// # Errors
    /// [`PageError::SizeLimit`], before anything is read, if it is longer than `limit_bytes`.
    pub fn to_vec(&self, limit_bytes: u64) -> Result<Vec<u8>, PageError> {
        check_size(self.len_bytes(), limit_bytes)?;
        Ok(self.snapshot.read(|_| self.entry.value().to_vec())?)
    }

    /// Streams the value.
    pub fn reader(&self) -> Reader<impl Pieces + '_> {
        self.snapshot.reader(self.entry.value())
    }
}

/// The value, each piece under a lease.
impl Pieces for Field<'_> {
    fn piece(&self, offset_bytes: u64) -> Result<Bytes, Error> {
        self.snapshot.read(|_| self.entry.piece(offset_bytes))
    }
}

struct Leased<'a> {
    snapshot: &'a Snapshot,
    cell: Cell<'a>,
}

impl Pieces for Leased<'_> {
    fn piece(&self, offset_bytes: u64) -> Result<Bytes, Error> {
        self.snapshot.read(|_| self.cell.piece(offset_bytes))
    }
}

pub(crate) fn check_size(requested_bytes: u64, limit_bytes: u64) -> Result<(), PageError> {
    if requested_bytes > limit_bytes {
        return Err(PageError::SizeLimit { requested_bytes, limit_bytes });
    }
    Ok(())
}
