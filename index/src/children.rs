//! The links of a branch, in groups that copies of the branch share.
//!
//! Cloning or dropping a link is an atomic update of a distant cache line. A copy of a branch pays
//! that once for each group, and for each link only in the groups that it goes on to change.
//!
//! Invariants: the first `len` places are filled and no group is empty. A link is lent for change
//! only from a group that no other copy has, so [`Slot::edit`] sees every way to reach its chunk.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use sessile_ownership::Slot;

const GROUP_LINKS: usize = 16;

type Group = [Option<Slot>; GROUP_LINKS];

/// The heap of a group with its reference counts.
const GROUP_BYTES: usize = size_of::<Group>() + 2 * size_of::<usize>();

#[derive(Clone, Default)]
pub(crate) struct Children {
    groups: Vec<Arc<Group>>,
    len: usize,
}

impl Children {
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<&Slot> {
        self.groups.get(index / GROUP_LINKS)?[index % GROUP_LINKS].as_ref()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Slot> {
        self.groups.iter().flat_map(|group| group.iter().flatten())
    }

    pub fn push(&mut self, slot: Slot) {
        self.insert(self.len, slot);
    }

    pub fn insert(&mut self, index: usize, slot: Slot) {
        if self.len.is_multiple_of(GROUP_LINKS) {
            self.groups.push(Arc::default());
        }
        self.len += 1;
        let mut carried = Some(slot);
        self.places_from(index).for_each(|place| std::mem::swap(place, &mut carried));
    }

    pub fn remove(&mut self, index: usize) -> Slot {
        let mut carried = None;
        self.places_from(index).rev().for_each(|place| std::mem::swap(place, &mut carried));
        self.truncate(self.len - 1);
        carried.expect("the branch has that child")
    }

    /// Moves the links from `index` on, if there are any, to the end of `other`.
    pub fn move_to(&mut self, index: usize, other: &mut Self) {
        if index < self.len {
            self.places_from(index).filter_map(Option::take).for_each(|slot| other.push(slot));
            self.truncate(index);
        }
    }

    /// A shared group counts in full for each copy, since either may outlast the other.
    pub fn heap_bytes(&self) -> usize {
        self.groups.capacity() * size_of::<Arc<Group>>() + self.groups.len() * GROUP_BYTES
    }

    /// The places from `index` to the end of the last group.
    fn places_from(&mut self, index: usize) -> impl DoubleEndedIterator<Item = &mut Option<Slot>> {
        let groups = self.groups.iter_mut().enumerate().skip(index / GROUP_LINKS);
        groups.flat_map(move |(number, group)| {
            &mut Arc::make_mut(group)[index.saturating_sub(number * GROUP_LINKS)..]
        })
    }

    /// The places from `len` on are already empty.
    fn truncate(&mut self, len: usize) {
        self.len = len;
        self.groups.truncate(len.div_ceil(GROUP_LINKS));
    }
}

impl Index<usize> for Children {
    type Output = Slot;

    #[inline]
    fn index(&self, index: usize) -> &Slot {
        self.get(index).expect("the branch has that child")
    }
}

impl IndexMut<usize> for Children {
    fn index_mut(&mut self, index: usize) -> &mut Slot {
        let group = Arc::make_mut(&mut self.groups[index / GROUP_LINKS]);
        group[index % GROUP_LINKS].as_mut().expect("the branch has that child")
    }
}
