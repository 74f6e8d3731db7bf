//! The current version of a map.

use std::ops::Bound;

use sessile_ownership::{Error, Slot, Space, Wait};
use sessile_text_roots::{Text, Tree, Wtf8};

use crate::edit::{Change, Editor};
use crate::page::Page;
use crate::view::child;
use crate::{Direction, Shape, Snapshot, View};

/// An ordered map that can be changed. It owns its pages, and releases them on drop.
///
/// A change waits for the disk when the budget is full. One that fails has changed nothing,
/// unless its documentation says otherwise.
pub struct Index {
    view: View,
    pub(crate) space: Space,
    pub(crate) shape: Shape,
}

/// About the most that one round of compaction loads. It cannot stop to make room, so this must
/// fit the budget's headroom.
const MAX_ROUND_BYTES: usize = 128 * 1024;

impl Index {
    /// An empty map.
    pub fn new(space: &Space) -> Self {
        Self::from_view(space, View::default())
    }

    /// Takes over one owner's hold on `view`.
    pub fn from_view(space: &Space, view: View) -> Self {
        Self { view, space: space.clone(), shape: Shape::default() }
    }

    /// Sets the size of the pages to come.
    #[must_use]
    pub fn with_shape(mut self, shape: Shape) -> Self {
        self.shape = shape;
        self
    }

    /// The current version, for reads that end before the next change.
    pub fn view(&self) -> &View {
        &self.view
    }

    /// The current version, in constant time.
    pub fn freeze(&self) -> Snapshot {
        Snapshot::new(self.space.freeze(self.view.clone()))
    }

    /// A second map with the same rows, in constant time. They share what neither changes.
    #[must_use]
    pub fn fork(&self) -> Self {
        let view = View { root: self.view.root.as_ref().map(Slot::share) };
        Self { view, space: self.space.clone(), shape: self.shape }
    }

    /// Stores every page and value, so that [`View::encode`] can name the root.
    ///
    /// # Errors
    /// As [`Space::persist`].
    pub fn persist(&self) -> Result<(), Error> {
        self.space.persist(self.view.root.as_slice())
    }

    /// Sets the value of `key`.
    ///
    /// # Errors
    /// [`Error::BudgetFull`], [`Error::Retired`], or a failure to read a page.
    pub fn insert(&mut self, key: &[u8], value: &[u8]) -> Result<(), Error> {
        if value.len() > self.shape.inline_value_bytes() {
            return self.insert_text(key, &mut self.long_value(value)?);
        }
        self.set(key, value, None).map(|old| old.into_iter().for_each(Tree::release))
    }

    /// Moves the content of `text`, which must be of the same space, into the row of `key`. After
    /// an error it is still in `text`.
    ///
    /// # Errors
    /// As [`insert`](Self::insert).
    pub fn insert_text(&mut self, key: &[u8], text: &mut Text) -> Result<(), Error> {
        self.set(key, &[], Some(text)).map(|old| old.into_iter().for_each(Tree::release))
    }

    /// Moves the value of `key` out, to append to it, and leaves an empty one. A key that has no
    /// row gives an empty text.
    ///
    /// # Errors
    /// As [`insert`](Self::insert).
    pub fn take_text(&mut self, key: &[u8]) -> Result<Text, Error> {
        let mut text = Text::new(&self.space);
        let Some(entry) = self.view.get(key)? else { return Ok(text) };
        match (entry.value().inline, entry.value().tree) {
            ([], None) => return Ok(text),
            (bytes, _) => match Wtf8::from_bytes(bytes) {
                Ok(inline) => text.append(inline)?,
                Err(_) => text.append_bytes(bytes)?,
            },
        }
        drop(entry);
        Ok(self.set(key, &[], None)?.map_or(text, |tree| Text::from_tree(&self.space, tree)))
    }

    /// Removes the row of `key`, and says whether there was one. Works after retirement too, as
    /// far as the pages are in memory.
    ///
    /// # Errors
    /// [`Error::BudgetFull`], or a failure to read a page.
    pub fn remove(&mut self, key: &[u8]) -> Result<bool, Error> {
        let found = self.view.get(key)?.is_some();
        if found {
            self.remove_from(key, Bound::Included(key))?;
        }
        Ok(found)
    }

    /// Removes the rows from `start` up to `end`, a page at a time.
    ///
    /// # Errors
    /// As [`remove`](Self::remove). Some of the rows may be gone; calling again finishes the job.
    pub fn remove_range(&mut self, start: &[u8], end: &[u8]) -> Result<(), Error> {
        while let Some(run) = self.view.run(Bound::Included(start), Direction::Forward)? {
            let first = run.page.key(run.rows.start).to_vec()?;
            drop(run);
            if *first >= *end {
                break;
            }
            self.remove_from(&first, Bound::Excluded(end))?;
        }
        Ok(())
    }

    /// Releases all rows, in constant time. Works after retirement too.
    pub fn clear(&mut self) {
        self.view.root.take().into_iter().for_each(Slot::release);
    }

    /// One round of compaction: joins neighbouring leaves that fit one page, looking at no more
    /// than `pages` of them (at least two) from the key `from` on. Returns the key to go on from,
    /// or `None` at the end. The map may be read and changed between rounds.
    ///
    /// # Errors
    /// As [`insert`](Self::insert).
    pub fn compact(&mut self, from: &[u8], pages: usize) -> Result<Option<Vec<u8>>, Error> {
        self.space.admit(Wait::Yes)?;
        let Some(root) = &self.view.root else { return Ok(None) };
        let mut page = root.node::<Page>()?;
        let mut next = None;
        let pages = pages.clamp(2, MAX_ROUND_BYTES / self.shape.page_bytes);
        while page.level > 0 {
            let first = page.child_for(from)?;
            let end = if page.level == 1 { first + pages } else { first + 1 };
            if end < page.len() {
                // Rounds overlap by a leaf, so that no pair of neighbours is passed over.
                next = Some(page.key(if page.level == 1 { end - 1 } else { end }).to_vec()?);
            }
            if next.as_deref().is_some_and(|next| next <= from) {
                return Err(self.view.disorder());
            }
            if page.level == 1 {
                let children = first..end.min(page.len());
                drop(page);
                self.edit(from, Change::Merge(children))?;
                break;
            }
            page = child(&page, first)?;
        }
        Ok(next)
    }

    /// A trailing high surrogate is held back, so that it can join its other half after
    /// [`take_text`](Self::take_text).
    fn long_value(&self, value: &[u8]) -> Result<Text, Error> {
        let (bytes, held) = match *value {
            [ref bytes @ .., 0xED, middle @ 0xA0..=0xAF, last @ 0x80..=0xBF] => {
                (bytes, Some(0xD000 | u16::from(middle & 0x3F) << 6 | u16::from(last & 0x3F)))
            }
            _ => (value, None),
        };
        let mut text = Text::sealed(&self.space, [bytes])?;
        text.set_held(held);
        Ok(text)
    }

    /// Returns the hold on the old value's tree.
    fn set(
        &mut self,
        key: &[u8],
        inline: &[u8],
        mut text: Option<&mut Text>,
    ) -> Result<Option<Tree>, Error> {
        self.space.admit(Wait::Yes)?;
        self.space.check()?;
        let (start, rest) = key.split_at(key.len().min(self.shape.inline_key_bytes()));
        let mut rest = (!rest.is_empty()).then(|| Text::sealed(&self.space, [rest])).transpose()?;
        let mut old = None;
        let mut change = |page: &mut Page, _| {
            let found = page.search(key)?;
            let tree = text.as_deref_mut().map(Text::take_tree);
            match found {
                Ok(at) => old = page.set_value(at, inline, tree),
                Err(at) => {
                    page.insert(at, (start, rest.as_mut().map(Text::take_tree)), (inline, tree))
                }
            }
            Ok(found.err())
        };
        self.edit(key, Change::Leaf(&mut change))?;
        Ok(old)
    }

    /// Removes what one leaf has of the rows from the existing key `first` up to `end`.
    fn remove_from(&mut self, first: &[u8], end: Bound<&[u8]>) -> Result<(), Error> {
        match self.space.admit(Wait::Yes) {
            Ok(()) | Err(Error::Retired) => {}
            Err(error) => return Err(error),
        }
        let mut removed = false;
        let mut change = |page: &mut Page, _| {
            if let Ok(start) = page.search(first)? {
                let end = match end {
                    Bound::Excluded(end) => page.search(end)?.unwrap_or_else(|at| at),
                    _ => start + 1,
                };
                removed = start < end;
                page.remove(start..end.max(start));
            }
            Ok(None)
        };
        self.edit(first, Change::Leaf(&mut change))?;
        if removed { Ok(()) } else { Err(self.view.disorder()) }
    }

    pub(crate) fn edit(&mut self, key: &[u8], change: Change<'_>) -> Result<(), Error> {
        self.edit_up_to(key, None, change)
    }

    pub(crate) fn edit_up_to(
        &mut self,
        key: &[u8],
        reach: Option<&[u8]>,
        change: Change<'_>,
    ) -> Result<(), Error> {
        Editor { space: &self.space, shape: self.shape, reach }.edit(
            &mut self.view.root,
            key,
            change,
        )
    }
}

impl Drop for Index {
    fn drop(&mut self) {
        self.clear();
    }
}
