//! Many inserts at once: sort them, then visit each leaf once.

use sessile_ownership::{Error, Wait};

use crate::Index;
use crate::edit::Change;
use crate::page::Page;
use crate::sort::{MAX_SORTED_ROW_BYTES, Sorted, Sorter};

/// A batch buffers rows in up to one part in this many of the budget.
const BUDGET_PARTS: u64 = 4;

/// Rows that come in order need no sort, and go into the map while they are in the processor's cache.
const ORDERED_FOLD_BYTES: usize = 32 * 1024;

/// Inserts any number of rows in any order, much faster than one by one.
///
/// Rows wait in up to a quarter of the budget, and beyond that in sorted runs that spill. Of two
/// with the same key, the later wins. A batch is not atomic: until [`finish`](Self::finish) succeeds,
/// any of its rows may or may not be in the map.
#[must_use = "rows may be lost unless the batch is finished"]
pub struct Batch<'a> {
    index: &'a mut Index,
    sorter: Sorter,
}

impl Index {
    /// Starts a [`Batch`].
    pub fn batch(&mut self) -> Batch<'_> {
        Batch { sorter: Sorter::new(&self.space, BUDGET_PARTS), index: self }
    }

    /// Inserts `rows` as one [`Batch`].
    ///
    /// # Errors
    /// As [`insert`](Self::insert). Some of the rows may be in the map.
    pub fn extend<K: AsRef<[u8]>, V: AsRef<[u8]>>(
        &mut self,
        rows: impl IntoIterator<Item = (K, V)>,
    ) -> Result<(), Error> {
        let mut batch = self.batch();
        rows.into_iter().try_for_each(|(key, value)| batch.insert(key.as_ref(), value.as_ref()))?;
        batch.finish()
    }

    /// Inserts rows whose keys rise, with one descent for each leaf that they touch.
    ///
    /// # Errors
    /// As [`insert`](Self::insert). Some of the rows may be in the map.
    ///
    /// # Panics
    /// If the keys do not rise.
    pub fn insert_sorted(&mut self, rows: &[(&[u8], &[u8])]) -> Result<(), Error> {
        assert!(rows.is_sorted_by(|a, b| a.0 < b.0), "the keys rise");
        self.fold(Sorted::given(rows), rows.last().map(|row| row.0))
    }

    fn fold(&mut self, mut rows: Sorted<'_>, last_key: Option<&[u8]>) -> Result<(), Error> {
        let shape = self.shape;
        let is_inline = |(key, value): &(&[u8], &[u8])| {
            key.len() <= shape.inline_key_bytes() && value.len() <= shape.inline_value_bytes()
        };
        let mut first = Vec::new();
        while let Some(row @ (key, value)) = rows.peek() {
            if !is_inline(&row) {
                self.insert(key, value)?;
                rows.advance()?;
                continue;
            }
            self.space.admit(Wait::Yes)?;
            self.space.check()?;
            key.clone_into(&mut first);
            let mut fill = |page: &mut Page, is_last: bool, inserted: &mut Option<usize>| {
                let mut is_first = true;
                while let Some((key, value)) = rows.peek().filter(is_inline) {
                    match page.search(key)? {
                        Ok(at) => page
                            .set_value(at, value, None)
                            .into_iter()
                            .for_each(|old| old.release()),
                        // Past the leaf's last key, only a descent can tell whose row it is.
                        Err(at) if at == page.len() && !is_last && !is_first => break,
                        Err(at) => {
                            page.insert(at, (key, None), (value, None));
                            if let Some(before) = inserted.replace(at) {
                                page.next_in_run = before + 1;
                            }
                        }
                    }
                    is_first = false;
                    rows.advance()?;
                    if page.len() > shape.page_rows || page.inline_bytes() > shape.page_bytes {
                        break;
                    }
                }
                Ok(())
            };
            // The leaf may have changed before a failure, so the edit must run to its end.
            let mut filled = Ok::<_, Error>(());
            let mut change = |page: &mut Page, is_last| {
                let mut inserted = None;
                filled = fill(page, is_last, &mut inserted);
                Ok(inserted)
            };
            self.edit_up_to(&first, last_key, Change::Leaf(&mut change))?;
            filled?;
        }
        Ok(())
    }
}

impl Batch<'_> {
    /// Sets the value of `key`. A row above 8 KiB first puts all earlier ones into the map.
    ///
    /// # Errors
    /// As [`Index::insert`]. Earlier rows of the batch may be lost, so give it up.
    #[inline]
    pub fn insert(&mut self, key: &[u8], value: &[u8]) -> Result<(), Error> {
        if key.len() + value.len() > MAX_SORTED_ROW_BYTES {
            self.flush()?;
            return self.index.insert(key, value);
        }
        if self.sorter.ordered_bytes().is_some_and(|bytes| bytes >= ORDERED_FOLD_BYTES) {
            self.flush()?;
        }
        self.sorter.push(key, value)
    }

    /// Puts the rows that still wait into the map.
    ///
    /// # Errors
    /// As [`Index::insert`].
    pub fn finish(mut self) -> Result<(), Error> {
        self.flush()
    }

    fn flush(&mut self) -> Result<(), Error> {
        self.sorter.drain(|rows| self.index.fold(rows, None))
    }
}
