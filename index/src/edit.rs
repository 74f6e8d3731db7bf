//! Changing the tree: one descent, then splits or merges on the way back.
//!
//! Invariant: all that can fail comes before the leaf changes, so a failed edit leaves the map as
//! it was. A merge that cannot read its neighbour is skipped.

use std::ops::Range;

use sessile_ownership::{Error, Slot, Space};
use sessile_text_roots::Tree;

use crate::Shape;
use crate::page::{OwnedKey, Page};
use crate::view::{child, mismatch};

pub(crate) struct Editor<'a> {
    pub space: &'a Space,
    pub shape: Shape,
    /// The highest key that the change may go on to, if that is known.
    pub reach: Option<&'a [u8]>,
}

/// What an edit left of a page, for its parent to act on.
enum Outcome {
    Fine,
    Split(OwnedKey, Slot),
    /// It has lost rows and is now this small.
    Shrunk(Size),
}

#[derive(Clone, Copy)]
struct Size {
    rows: usize,
    bytes: usize,
}

impl Size {
    fn of(page: &Page) -> Self {
        Self { rows: page.len(), bytes: page.inline_bytes() }
    }
}

/// What to do at the bottom of a descent.
pub(crate) enum Change<'a> {
    /// Change the leaf that covers the key.
    Leaf(&'a mut ChangeLeaf<'a>),
    /// Merge what can be merged among these children of the lowest branch.
    Merge(Range<usize>),
}

/// Is told whether the leaf is the last within reach. Returns where it last inserted, if it did.
type ChangeLeaf<'a> = dyn FnMut(&mut Page, bool) -> Result<Option<usize>, Error> + 'a;

impl Editor<'_> {
    pub fn edit(
        &self,
        root: &mut Option<Slot>,
        key: &[u8],
        mut change: Change<'_>,
    ) -> Result<(), Error> {
        let slot = root.get_or_insert_with(|| self.space.node(Page::new(0)));
        match self.descend(slot, None, true, key, &mut change)? {
            (_, Outcome::Fine) => {}
            (level, Outcome::Split(separator, right)) => {
                let mut page = Page::new(level + 1);
                page.insert(0, (&[], None), (&[], None));
                page.insert(1, (&separator.inline, separator.tree), (&[], None));
                page.children.push(slot.clone());
                page.children.push(right);
                *slot = self.space.node(page);
            }
            (_, Outcome::Shrunk(Size { rows: 0, .. })) => {
                root.take().into_iter().for_each(Slot::release);
            }
            (_, Outcome::Shrunk(Size { rows: 1, .. })) => lower(slot),
            (_, Outcome::Shrunk(_)) => {}
        }
        Ok(())
    }

    /// Returns the page's level too.
    fn descend(
        &self,
        slot: &mut Slot,
        level: Option<u8>,
        is_last: bool,
        key: &[u8],
        change: &mut Change<'_>,
    ) -> Result<(u8, Outcome), Error> {
        let edited = slot.edit(|page: &mut Page| {
            if level.is_some_and(|level| level != page.level) {
                return Ok(None);
            }
            let before = Size::of(page);
            let inserted = match change {
                Change::Leaf(change) if page.level == 0 => change(page, is_last)?,
                Change::Merge(children) if page.level <= 1 => {
                    for left in children.clone().rev().skip(1) {
                        self.merge(page, left);
                    }
                    None
                }
                _ => {
                    let child = page.child_for(key)?;
                    let is_past =
                        |reach| page.key(child + 1).compare(reach).is_ok_and(|order| order.is_gt());
                    let is_last =
                        is_last && (child + 1 == page.len() || self.reach.is_some_and(is_past));
                    let below = Some(page.level - 1);
                    let (_, outcome) =
                        self.descend(&mut page.children[child], below, is_last, key, change)?;
                    self.absorb(page, child, outcome)
                }
            };
            let in_run = inserted.filter(|&at| at == page.next_in_run);
            if let Some(at) = inserted {
                page.next_in_run = at + 1;
            }
            let size = Size::of(page);
            let outcome = if !self.fits(size) && size.rows > 1 {
                self.split(page, in_run)
            } else if size.rows < before.rows || size.bytes < before.bytes {
                Outcome::Shrunk(size)
            } else {
                Outcome::Fine
            };
            Ok(Some((page.level, outcome)))
        })?;
        edited.ok_or_else(|| mismatch(slot))
    }

    /// Lets a branch act on its child's outcome. Returns where it inserted a row, if it did.
    fn absorb(&self, page: &mut Page, child: usize, outcome: Outcome) -> Option<usize> {
        match outcome {
            Outcome::Split(separator, right) => {
                page.insert(child + 1, (&separator.inline, separator.tree), (&[], None));
                page.children.insert(child + 1, right);
                return Some(child + 1);
            }
            Outcome::Shrunk(Size { rows: 0, .. }) => {
                page.children.remove(child).release();
                // Row 0 keeps its empty key and passes to the next child.
                let row = if child == 0 && page.len() > 1 { 1 } else { child };
                page.take_key(row).tree.into_iter().for_each(Tree::release);
            }
            Outcome::Shrunk(size)
                if self.fits(Size { rows: size.rows * 4, bytes: size.bytes * 4 }) =>
            {
                _ = self.merge(page, child) || (child > 0 && self.merge(page, child - 1));
            }
            Outcome::Shrunk(_) | Outcome::Fine => {}
        }
        None
    }

    fn fits(&self, size: Size) -> bool {
        size.rows <= self.shape.page_rows && size.bytes <= self.shape.page_bytes
    }

    /// A run of appends splits where it is, and so leaves full pages behind. Anything else splits
    /// in the middle.
    fn split(&self, page: &mut Page, in_run: Option<usize>) -> Outcome {
        let last = page.len() - 1;
        let middle = || {
            if page.inline_bytes() <= self.shape.page_bytes {
                return page.len() / 2;
            }
            let mut bytes = 0;
            let is_past_half = |&index: &usize| {
                bytes += page.row_bytes(index);
                bytes * 2 >= page.inline_bytes()
            };
            (0..last).find(is_past_half).map_or(last, |index| index + 1)
        };
        let at = in_run.map_or_else(middle, |at| (at + 1).min(last));
        let mut right = Page::new(page.level);
        if in_run == Some(last) {
            right.reserve(page.inline_bytes());
            right.next_in_run = 1;
        }
        let separator = if page.level == 0 {
            let separator = separator(page, at);
            page.move_to(at, &mut right);
            separator
        } else {
            page.move_to(at, &mut right);
            right.swap_key(0, OwnedKey::default())
        };
        Outcome::Split(separator, self.space.node(right))
    }

    /// Joins the children `left` and `left + 1` if they fit one page.
    fn merge(&self, page: &mut Page, left: usize) -> bool {
        if left + 1 >= page.children.len() {
            return false;
        }
        let size_of = |index| child(page, index).ok().map(|page| Size::of(&page));
        let Some((first, second)) = size_of(left).zip(size_of(left + 1)) else { return false };
        let separator_bytes = if page.level > 1 { page.row_bytes(left + 1) } else { 0 };
        let bytes = first.bytes + second.bytes + separator_bytes;
        if !self.fits(Size { rows: first.rows + second.rows, bytes }) {
            return false;
        }
        let mut children = std::mem::take(&mut page.children);
        let mut second = children.remove(left + 1);
        let merged = children[left].edit(|first: &mut Page| {
            let mut second = second.dissolve::<Page>()?;
            let separator = page.take_key(left + 1);
            let unused = if second.level > 0 { second.swap_key(0, separator) } else { separator };
            unused.tree.into_iter().for_each(Tree::release);
            second.move_to(0, first);
            Ok(())
        });
        if merged.is_err() {
            children.insert(left + 1, second);
        }
        page.children = children;
        merged.is_ok()
    }
}

/// Replaces a root that has one child with that child, as often as it can.
fn lower(root: &mut Slot) {
    let has_one_child = |page: &Page| page.children.len() == 1 && child(page, 0).is_ok();
    while root.node::<Page>().is_ok_and(|page| has_one_child(&page))
        && let Ok(mut page) = root.dissolve::<Page>()
    {
        *root = page.children.remove(0);
    }
}

/// The shortest key above row `at - 1` and not above row `at`.
fn separator(page: &Page, at: usize) -> OwnedKey {
    let (left, right) = (page.key(at - 1), page.key(at));
    let common = left.inline.iter().zip(right.inline).take_while(|(a, b)| a == b).count();
    let differs_inline = common < left.inline.len() || left.tree.is_none();
    match right.inline.get(..=common).filter(|_| differs_inline) {
        Some(prefix) => OwnedKey { inline: prefix.to_vec(), tree: None },
        None => OwnedKey { inline: right.inline.to_vec(), tree: right.tree.map(Tree::share) },
    }
}
