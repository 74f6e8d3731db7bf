//! Walking the rows in order.
//!
//! A scan keeps its path and compares keys only to find its start, so it ends whatever the pages
//! hold.

use std::marker::PhantomData;
use std::ops::{Bound, Range};
use std::sync::Arc;

use sessile_ownership::Error;

use crate::page::Page;
use crate::view::{ReadChild, child, child_in_passing};
use crate::{Cell, Entry, View};

/// The order of a traversal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// By rising key.
    Forward,
    /// By falling key.
    Backward,
}

/// Rows in order, in the memory of one path from the root.
pub struct Scan<'a> {
    view: PhantomData<&'a View>,
    direction: Direction,
    branches: Vec<Run>,
    leaf: Option<Run>,
}

/// The rows of one page that lie ahead of a traversal.
pub(crate) struct Run {
    pub page: Arc<Page>,
    pub rows: Range<usize>,
}

impl Scan<'_> {
    pub(crate) fn new(
        view: &View,
        start: Bound<&[u8]>,
        direction: Direction,
    ) -> Result<Self, Error> {
        let mut scan = Self { view: PhantomData, direction, branches: Vec::new(), leaf: None };
        let Some(root) = &view.root else { return Ok(scan) };
        let mut page = root.node::<Page>()?;
        let (Bound::Included(key) | Bound::Excluded(key)) = start else {
            scan.enter(page);
            return Ok(scan);
        };
        let forward = direction == Direction::Forward;
        while page.level > 0 {
            let at = page.child_for(key)?;
            let below = child(&page, at)?;
            scan.branches
                .push(Run { rows: if forward { at + 1..page.len() } else { 0..at }, page });
            page = below;
        }
        let edge = match page.search(key)? {
            Ok(at) => at + usize::from(matches!(start, Bound::Included(_)) != forward),
            Err(at) => at,
        };
        scan.leaf = Some(Run { rows: if forward { edge..page.len() } else { 0..edge }, page });
        Ok(scan)
    }

    /// The next row, or `None` at the end.
    ///
    /// # Errors
    /// If a page cannot be read. The scan can be tried again.
    #[inline]
    pub fn next_entry(&mut self) -> Result<Option<Entry>, Error> {
        Ok(self.step()?.map(|(page, index)| Entry { page: page.clone(), index }))
    }

    /// The next key and value, lent until the next call. Cheaper than
    /// [`next_entry`](Self::next_entry).
    ///
    /// # Errors
    /// As that.
    #[inline]
    pub fn next_row(&mut self) -> Result<Option<(Cell<'_>, Cell<'_>)>, Error> {
        Ok(self.step()?.map(|(page, index)| (page.key(index), page.value(index))))
    }

    /// What the next leaf has of the rows ahead. Not empty.
    pub(crate) fn into_run(mut self) -> Result<Option<Run>, Error> {
        // The caller's next step starts from this leaf.
        self.find_rows(child)?;
        Ok(self.leaf)
    }

    #[inline]
    fn step(&mut self) -> Result<Option<(&Arc<Page>, usize)>, Error> {
        if self.leaf.as_ref().is_none_or(|leaf| leaf.rows.is_empty()) {
            self.find_rows(child_in_passing)?;
        }
        let Some(Run { page, rows }) = &mut self.leaf else { return Ok(None) };
        Ok(self.direction.take(rows).map(|index| (&*page, index)))
    }

    /// Moves on until `leaf` has rows, or is `None` at the end.
    fn find_rows(&mut self, read: ReadChild) -> Result<(), Error> {
        while self.leaf.as_ref().is_none_or(|leaf| leaf.rows.is_empty()) {
            self.leaf = None;
            let Some(branch) = self.branches.last_mut() else { break };
            let mut rest = branch.rows.clone();
            if let Some(index) = self.direction.take(&mut rest) {
                let page = read(&branch.page, index)?;
                branch.rows = rest;
                self.enter(page);
            } else {
                self.branches.pop();
            }
        }
        Ok(())
    }

    fn enter(&mut self, page: Arc<Page>) {
        let run = Run { rows: 0..page.len(), page };
        if run.page.level == 0 { self.leaf = Some(run) } else { self.branches.push(run) }
    }
}

impl Direction {
    #[inline]
    fn take(self, rows: &mut Range<usize>) -> Option<usize> {
        match self {
            Self::Forward => rows.next(),
            Self::Backward => rows.next_back(),
        }
    }
}
