//! Reading one version of the map through plain links.

use std::ops::{Bound, Range};
use std::sync::Arc;

use sessile_ownership::codec::{Decoder, Malformed};
use sessile_ownership::{Error, Slot, Space};

use crate::Cell;
use crate::page::Page;

/// One version of a map.
///
/// A `View` neither owns nor pins. It can be read while its [`Index`](crate::Index) has not
/// changed, or inside a frozen version; [`Snapshot`](crate::Snapshot) is the handle that sees to
/// that. The same goes for the entries that it gives.
#[derive(Clone, Default)]
pub struct View {
    pub(crate) root: Option<Slot>,
}

/// The order of a traversal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// By rising key.
    Forward,
    /// By falling key.
    Backward,
}

/// One row. It keeps its page in memory.
#[derive(Clone)]
pub struct Entry {
    page: Arc<Page>,
    index: usize,
}

/// Rows in order, in the memory of one page.
pub struct Scan<'a> {
    view: &'a View,
    direction: Direction,
    run: Option<Run>,
}

/// The rows of one leaf that lie ahead of a traversal. Not empty when found.
pub(crate) struct Run {
    pub page: Arc<Page>,
    pub rows: Range<usize>,
}

impl View {
    /// The row with `key`.
    ///
    /// # Errors
    /// If a page cannot be read.
    pub fn get(&self, key: &[u8]) -> Result<Option<Entry>, Error> {
        let Some(root) = &self.root else { return Ok(None) };
        let mut page = root.node::<Page>()?;
        while page.level > 0 {
            page = child(&page, page.child_for(key)?)?;
        }
        Ok(page.search(key)?.ok().map(|index| Entry { page, index }))
    }

    /// The rows from `start` on.
    ///
    /// # Errors
    /// If a page cannot be read.
    pub fn scan(&self, start: Bound<&[u8]>, direction: Direction) -> Result<Scan<'_>, Error> {
        Ok(Scan { view: self, direction, run: self.run(start, direction)? })
    }

    /// The root page, if there is any row.
    pub fn root(&self) -> Option<&Slot> {
        self.root.as_ref()
    }

    /// Appends the link to the root, which must be stored, to `out`.
    pub fn encode(&self, out: &mut Vec<u8>) {
        out.push(self.root.is_some().into());
        self.root.iter().for_each(|root| root.encode(out));
    }

    /// Reads what [`encode`](Self::encode) wrote.
    pub fn decode(input: &mut Decoder<'_>, space: &Space) -> Result<Self, Malformed> {
        match input.byte()? {
            0 => Ok(Self::default()),
            1 => Ok(Self { root: Some(Slot::decode_node::<Page>(input, space)?) }),
            _ => Err(Malformed),
        }
    }

    pub(crate) fn run(
        &self,
        start: Bound<&[u8]>,
        direction: Direction,
    ) -> Result<Option<Run>, Error> {
        self.root.as_ref().map_or(Ok(None), |root| run_below(root.node()?, start, direction))
    }
}

pub(crate) fn child(parent: &Page, index: usize) -> Result<Arc<Page>, Error> {
    let slot = &parent.children[index];
    let page = slot.node::<Page>()?;
    if page.level + 1 != parent.level {
        return Err(slot.damage("an index page does not match its parent"));
    }
    Ok(page)
}

fn run_below(
    page: Arc<Page>,
    start: Bound<&[u8]>,
    direction: Direction,
) -> Result<Option<Run>, Error> {
    let forward = direction == Direction::Forward;
    let key = match start {
        Bound::Included(key) | Bound::Excluded(key) => Some(key),
        Bound::Unbounded => None,
    };
    if page.level == 0 {
        let edge = match key.map(|key| page.search(key)).transpose()? {
            None if forward => 0,
            None => page.len(),
            Some(Ok(at)) => at + usize::from(matches!(start, Bound::Included(_)) != forward),
            Some(Err(at)) => at,
        };
        let rows = if forward { edge..page.len() } else { 0..edge };
        return Ok((!rows.is_empty()).then_some(Run { page, rows }));
    }
    let mut index = match key {
        Some(key) => page.child_for(key)?,
        None if forward => 0,
        None => page.len() - 1,
    };
    let mut start = start;
    while index < page.len() {
        if let Some(run) = run_below(child(&page, index)?, start, direction)? {
            return Ok(Some(run));
        }
        index = if forward { index + 1 } else { index.wrapping_sub(1) };
        start = Bound::Unbounded;
    }
    Ok(None)
}

impl Entry {
    /// The key.
    #[inline]
    pub fn key(&self) -> Cell<'_> {
        self.page.key(self.index)
    }

    /// The value.
    #[inline]
    pub fn value(&self) -> Cell<'_> {
        self.page.value(self.index)
    }
}

impl Scan<'_> {
    /// The next row, or `None` at the end.
    ///
    /// # Errors
    /// If a page cannot be read. The scan can be tried again.
    pub fn next_entry(&mut self) -> Result<Option<Entry>, Error> {
        while let Some(run) = &mut self.run {
            let (next, last) = match self.direction {
                Direction::Forward => (run.rows.next(), run.page.len() - 1),
                Direction::Backward => (run.rows.next_back(), 0),
            };
            if let Some(index) = next {
                return Ok(Some(Entry { page: run.page.clone(), index }));
            }
            let last = run.page.key(last).to_vec()?;
            self.run = self.view.run(Bound::Excluded(&last), self.direction)?;
        }
        Ok(None)
    }
}
