//! Reading one version of the map through plain links.

use std::ops::Bound;
use std::sync::Arc;

use bytes::Bytes;
use sessile_ownership::codec::{Decoder, Malformed};
use sessile_ownership::{Error, Slot, Space};
use sessile_text_roots::Pieces;

use crate::page::Page;
use crate::scan::Run;
use crate::{Cell, Direction, Scan};

/// One version of a map.
///
/// A `View` neither owns nor pins. It can be read while its [`Index`](crate::Index) has not
/// changed, or inside a frozen version; [`Snapshot`](crate::Snapshot) is the handle that sees to
/// that. The same goes for the entries that it gives.
#[derive(Clone, Default)]
pub struct View {
    pub(crate) root: Option<Slot>,
}

/// One row. It keeps its page in memory.
#[derive(Clone)]
pub struct Entry {
    pub(crate) page: Arc<Page>,
    pub(crate) index: usize,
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
            page = child_in_passing(&page, page.child_for(key)?)?;
        }
        Ok(page.search(key)?.ok().map(|index| Entry { page, index }))
    }

    /// The rows from `start` on.
    ///
    /// # Errors
    /// If a page cannot be read.
    pub fn scan(&self, start: Bound<&[u8]>, direction: Direction) -> Result<Scan<'_>, Error> {
        Scan::new(self, start, direction)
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
        self.scan(start, direction)?.into_run()
    }

    /// The error for a traversal by key that makes no progress.
    pub(crate) fn disorder(&self) -> Error {
        let root = self.root.as_ref().expect("a map with rows has a root");
        root.damage("the keys of an index are out of order")
    }
}

/// A way to read a branch's child.
pub(crate) type ReadChild = fn(&Page, usize) -> Result<Arc<Page>, Error>;

pub(crate) fn child(parent: &Page, index: usize) -> Result<Arc<Page>, Error> {
    checked_child(parent, index, Slot::node)
}

/// For a caller that does not expect to come back to a leaf. A branch is kept all the same: it
/// holds the links to whatever is cached beneath it.
pub(crate) fn child_in_passing(parent: &Page, index: usize) -> Result<Arc<Page>, Error> {
    checked_child(parent, index, if parent.level == 1 { Slot::node_in_passing } else { Slot::node })
}

#[inline]
fn checked_child(
    parent: &Page,
    index: usize,
    read: fn(&Slot) -> Result<Arc<Page>, Error>,
) -> Result<Arc<Page>, Error> {
    let slot = &parent.children[index];
    let page = read(slot)?;
    if page.level + 1 != parent.level {
        return Err(mismatch(slot));
    }
    Ok(page)
}

pub(crate) fn mismatch(slot: &Slot) -> Error {
    slot.damage("an index page does not match its parent")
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

/// The value.
impl Pieces for Entry {
    fn piece(&self, offset_bytes: u64) -> Result<Bytes, Error> {
        self.value().piece(offset_bytes)
    }
}
