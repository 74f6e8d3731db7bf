//! One page of the tree, in memory and as stored.
//!
//! Invariants: rows are in key order. In a branch, row `i` holds the least key that child `i` may
//! have, except that row 0 has an empty key and stands for everything below row 1.
//!
//! Stored: the level, the number of rows, then for each row the lengths of its key and value (each
//! doubled, plus one if a tree follows), the key, the value, their trees and a branch's child.

use std::cmp::Ordering;
use std::ops::Range;

use bytes::Bytes;
use sessile_ownership::codec::{Decoder, Encoder, Malformed, ensure};
use sessile_ownership::{Error, MAX_CHUNK_BYTES, Node, Slot, Space};
use sessile_text_roots::{Pieces, Reader, Tree};

use crate::Shape;
use crate::children::Children;

/// The most rows in a page.
pub const MAX_PAGE_ROWS: usize = 128;

/// The most bytes in a page.
pub const MAX_PAGE_BYTES: usize = MAX_CHUNK_BYTES;

/// Bounds every descent.
const MAX_LEVEL: u8 = 64;

/// The most that a row's lengths, links and trees take when stored.
pub(crate) const MAX_ROW_LINK_BYTES: usize = 256;

/// A key or a value: bytes in the page, then perhaps more in a tree.
#[derive(Clone, Copy)]
pub struct Cell<'a> {
    /// The bytes in the page. A long key has its start here, and a long value nothing.
    pub inline: &'a [u8],
    /// The rest.
    pub tree: Option<&'a Tree>,
}

#[derive(Clone, Default)]
pub(crate) struct Page {
    /// 0 for a leaf.
    pub level: u8,
    rows: Vec<Row>,
    /// Keys and values, in no order and with gaps.
    data: Vec<u8>,
    /// The bytes of `data` that rows use.
    inline_bytes: usize,
    /// With empty ones where rows have let go.
    trees: Vec<Tree>,
    pub children: Children,
    /// One past the row that was inserted last. Tells a run of appends from scattered inserts.
    pub next_in_run: usize,
}

#[derive(Clone, Copy)]
struct Row {
    /// The key's [`head`], so that a search seldom has to read `data`.
    head: u32,
    at: u32,
    key_len: u16,
    value_len: u16,
    /// One more than an index into `trees`, or 0.
    key_tree: u16,
    value_tree: u16,
}

/// A key on its way between pages, with its owner's hold on the tree.
#[derive(Default)]
pub(crate) struct OwnedKey {
    pub inline: Vec<u8>,
    pub tree: Option<Tree>,
}

impl Cell<'_> {
    /// The length of the whole.
    pub fn len_bytes(&self) -> u64 {
        self.inline.len() as u64 + self.tree.map_or(0, |tree| tree.len().bytes)
    }

    /// Copies the whole, however long.
    ///
    /// # Errors
    /// If the tree cannot be read.
    pub fn to_vec(&self) -> Result<Vec<u8>, Error> {
        let mut bytes = self.inline.to_vec();
        if let Some(tree) = self.tree {
            let mut reader = Reader::new(tree);
            while let Some(piece) = reader.next_piece()? {
                bytes.extend_from_slice(&piece);
            }
        }
        Ok(bytes)
    }

    /// Orders the whole against `other`, and reads no more than that takes.
    ///
    /// # Errors
    /// If the tree cannot be read.
    #[inline]
    pub fn compare(&self, other: &[u8]) -> Result<Ordering, Error> {
        match (self.tree, other.strip_prefix(self.inline)) {
            (Some(tree), Some(rest)) => compare_tree(tree, rest),
            _ => Ok(self.inline.cmp(other)),
        }
    }
}

impl Pieces for Cell<'_> {
    fn piece(&self, offset_bytes: u64) -> Result<Bytes, Error> {
        match (offset_bytes.checked_sub(self.inline.len() as u64), self.tree) {
            (None, _) => Ok(Bytes::copy_from_slice(&self.inline[offset_bytes as usize..])),
            (Some(offset), Some(tree)) => tree.piece(offset),
            (Some(_), None) => Ok(Bytes::new()),
        }
    }
}

#[cold]
fn compare_tree(tree: &Tree, mut other: &[u8]) -> Result<Ordering, Error> {
    let mut reader = Reader::new(tree);
    while let Some(piece) = reader.next_piece()? {
        match other.strip_prefix(&*piece) {
            Some(rest) => other = rest,
            None => return Ok((*piece).cmp(other)),
        }
    }
    Ok(0.cmp(&other.len()))
}

/// The first four bytes of a key, padded with zeros. Keys whose heads differ are in their order.
#[inline]
fn head(key: &[u8]) -> u32 {
    u32::from_be_bytes(match key.first_chunk() {
        Some(&bytes) => bytes,
        None => std::array::from_fn(|at| key.get(at).copied().unwrap_or(0)),
    })
}

/// Most keys differ in their first eight bytes, which compare as one integer.
#[inline]
fn compare_bytes(left: &[u8], right: &[u8]) -> Ordering {
    match (left.first_chunk::<8>(), right.first_chunk::<8>()) {
        (Some(&a), Some(&b)) if a != b => u64::from_be_bytes(a).cmp(&u64::from_be_bytes(b)),
        (Some(_), Some(_)) => left[8..].cmp(&right[8..]),
        _ => left.iter().cmp(right),
    }
}

impl Page {
    pub fn new(level: u8) -> Self {
        Self { level, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn inline_bytes(&self) -> usize {
        self.inline_bytes
    }

    pub fn row_bytes(&self, index: usize) -> usize {
        self.rows[index].len()
    }

    #[inline]
    pub fn key(&self, index: usize) -> Cell<'_> {
        let row = self.rows[index];
        self.cell(row.at as usize, row.key_len, row.key_tree)
    }

    #[inline]
    pub fn value(&self, index: usize) -> Cell<'_> {
        let row = self.rows[index];
        self.cell(row.at as usize + usize::from(row.key_len), row.value_len, row.value_tree)
    }

    #[inline]
    fn cell(&self, at: usize, len: u16, tree: u16) -> Cell<'_> {
        let tree = tree.checked_sub(1).map(|index| &self.trees[usize::from(index)]);
        Cell { inline: &self.data[at..at + usize::from(len)], tree }
    }

    /// The row with `key`, or where it would go.
    pub fn search(&self, key: &[u8]) -> Result<Result<usize, usize>, Error> {
        let compare = |index: usize| match self.key(index) {
            Cell { inline, tree: None } => Ok(compare_bytes(inline, key)),
            long => long.compare(key),
        };
        let head = head(key);
        // A run of appends is settled by one comparison. A batch notes its run one row late.
        if self.next_in_run + 1 >= self.len()
            && self.rows.last().is_some_and(|last| last.head <= head)
            && compare(self.len() - 1)?.is_lt()
        {
            return Ok(Err(self.len()));
        }
        let Range { start: mut low, end: mut high } = self.rows_with(head);
        while low < high {
            let probe = low.midpoint(high);
            match compare(probe)? {
                Ordering::Less => low = probe + 1,
                Ordering::Greater => high = probe,
                Ordering::Equal => return Ok(Ok(probe)),
            }
        }
        Ok(Err(low))
    }

    /// The rows whose keys have `head`, or where they would go.
    #[inline]
    fn rows_with(&self, head: u32) -> Range<usize> {
        // Unlike the probes of a binary search, these loads do not wait for each other.
        const GROUP_ROWS: usize = 8;
        let is_below = |row: &&Row| row.head < head;
        let groups = self.rows.as_chunks::<GROUP_ROWS>().0.iter();
        let group = GROUP_ROWS * groups.map(|[.., last]| last).filter(is_below).count();
        let start = group + self.rows[group..].iter().take(GROUP_ROWS).filter(is_below).count();
        match &self.rows[start..] {
            rest @ [first, ..] if first.head == head => {
                start..start + rest.partition_point(|row| row.head == head)
            }
            _ => start..start,
        }
    }

    /// The child of a branch that covers `key`.
    pub fn child_for(&self, key: &[u8]) -> Result<usize, Error> {
        Ok(self.search(key)?.unwrap_or_else(|after| after.saturating_sub(1)))
    }

    /// Adds a row, which takes over the holds on the trees.
    pub fn insert(
        &mut self,
        index: usize,
        key: (&[u8], Option<Tree>),
        value: (&[u8], Option<Tree>),
    ) {
        let len = key.0.len() + value.0.len();
        self.reserve(len);
        let row = Row {
            head: head(key.0),
            at: self.data.len() as u32,
            key_len: key.0.len() as u16,
            value_len: value.0.len() as u16,
            key_tree: self.keep(key.1),
            value_tree: self.keep(value.1),
        };
        self.data.extend_from_slice(key.0);
        self.data.extend_from_slice(value.0);
        self.inline_bytes += len;
        if self.rows.len() == self.rows.capacity() {
            self.rows.reserve_exact(self.rows.len() / 4 + 4);
        }
        self.rows.insert(index, row);
    }

    /// Changes a row's value, and hands back the hold on the old one's tree.
    pub fn set_value(&mut self, index: usize, inline: &[u8], tree: Option<Tree>) -> Option<Tree> {
        let mut row = self.rows[index];
        let old = self.let_go(row.value_tree);
        if inline.len() > usize::from(row.value_len) {
            self.reserve(usize::from(row.key_len) + inline.len());
            let from = self.rows[index].at as usize;
            row.at = self.data.len() as u32;
            self.data.extend_from_within(from..from + usize::from(row.key_len));
            self.data.extend_from_slice(inline);
        } else {
            let at = row.at as usize + usize::from(row.key_len);
            self.data[at..at + inline.len()].copy_from_slice(inline);
        }
        self.inline_bytes = self.inline_bytes - usize::from(row.value_len) + inline.len();
        self.rows[index] =
            Row { value_len: inline.len() as u16, value_tree: self.keep(tree), ..row };
        old
    }

    /// Changes the key of a branch's row, and hands back the old one.
    pub fn swap_key(&mut self, index: usize, key: OwnedKey) -> OwnedKey {
        let old = self.take_key(index);
        self.insert(index, (&key.inline, key.tree), (&[], None));
        old
    }

    /// Removes a branch's row, but not its child, and hands back the key.
    pub fn take_key(&mut self, index: usize) -> OwnedKey {
        let inline = self.key(index).inline.to_vec();
        let row = self.rows.remove(index);
        self.inline_bytes -= row.len();
        OwnedKey { inline, tree: self.let_go(row.key_tree) }
    }

    /// Removes a leaf's rows and releases their trees.
    pub fn remove(&mut self, range: Range<usize>) {
        for index in range.clone() {
            let row = self.rows[index];
            self.inline_bytes -= row.len();
            let trees = [self.let_go(row.key_tree), self.let_go(row.value_tree)];
            trees.into_iter().flatten().for_each(Tree::release);
        }
        self.rows.drain(range);
    }

    /// Moves the rows from `index` on to the end of `other`.
    pub fn move_to(&mut self, index: usize, other: &mut Self) {
        other.reserve(self.rows[index..].iter().map(|row| row.len()).sum());
        for index in index..self.len() {
            let row = self.rows[index];
            self.inline_bytes -= row.len();
            let (key_tree, value_tree) = (self.let_go(row.key_tree), self.let_go(row.value_tree));
            let (key, value) = self.data[row.span()].split_at(row.key_len.into());
            other.insert(other.len(), (key, key_tree), (value, value_tree));
        }
        self.rows.truncate(index);
        self.children.move_to(index, &mut other.children);
    }

    /// Makes room for `more` bytes, closing the gaps if they are worth it.
    pub fn reserve(&mut self, more: usize) {
        if self.data.capacity() - self.data.len() >= more {
            return;
        }
        let needed = self.inline_bytes + more;
        let mut data = Vec::with_capacity(needed + self.inline_bytes / 4);
        for row in &mut self.rows {
            let span = row.span();
            row.at = data.len() as u32;
            data.extend_from_slice(&self.data[span]);
        }
        self.data = data;
    }

    /// Reads the tree that follows, if the stored length `field` says that one does.
    fn decode_tree(
        &mut self,
        field: u16,
        input: &mut Decoder<'_>,
        space: &Space,
    ) -> Result<u16, Malformed> {
        if field & 1 == 0 {
            return Ok(0);
        }
        let tree = Tree::decode(input, space)?;
        ensure(!tree.is_empty())?;
        self.trees.push(tree);
        Ok(self.trees.len() as u16)
    }

    fn keep(&mut self, tree: Option<Tree>) -> u16 {
        let Some(tree) = tree.filter(|tree| !tree.is_empty()) else { return 0 };
        let free = self.trees.iter().position(Tree::is_empty).unwrap_or_else(|| {
            self.trees.push(Tree::default());
            self.trees.len() - 1
        });
        self.trees[free] = tree;
        free as u16 + 1
    }

    fn let_go(&mut self, tree: u16) -> Option<Tree> {
        tree.checked_sub(1).map(|index| std::mem::take(&mut self.trees[usize::from(index)]))
    }
}

impl Row {
    fn len(self) -> usize {
        usize::from(self.key_len) + usize::from(self.value_len)
    }

    fn span(self) -> Range<usize> {
        self.at as usize..self.at as usize + self.len()
    }
}

impl Node for Page {
    fn encode(&self, out: &mut Vec<u8>) {
        out.push(self.level);
        out.int(self.len() as u64);
        for (index, row) in self.rows.iter().enumerate() {
            out.int(u32::from(row.key_len) << 1 | u32::from(row.key_tree > 0));
            out.int(u32::from(row.value_len) << 1 | u32::from(row.value_tree > 0));
            out.extend_from_slice(&self.data[row.span()]);
            for tree in [row.key_tree, row.value_tree].into_iter().filter(|&tree| tree > 0) {
                self.trees[usize::from(tree) - 1].encode(out);
            }
            if let Some(child) = self.children.get(index) {
                child.encode(out);
            }
        }
    }

    fn decode(bytes: Vec<u8>, space: &Space) -> Result<Self, Malformed> {
        ensure(bytes.len() <= MAX_PAGE_BYTES)?;
        let input = &mut Decoder(&bytes);
        let (level, count) = (input.byte()?, input.count(MAX_PAGE_ROWS)?);
        ensure(level <= MAX_LEVEL && (level == 0 || count > 0))?;
        let mut page = Self::new(level);
        page.rows.reserve_exact(count);
        for _ in 0..count {
            let (key, value): (u16, u16) = (input.int()?, input.int()?);
            let at = (bytes.len() - input.0.len()) as u32;
            let (key_len, value_len) = (key >> 1, value >> 1);
            ensure(usize::from(key_len) <= Shape::LARGEST.inline_key_bytes())?;
            ensure(usize::from(value_len) <= Shape::LARGEST.inline_value_bytes())?;
            ensure(level == 0 || (value == 0 && (key == 0) == page.rows.is_empty()))?;
            let inline = input.take(usize::from(key_len) + usize::from(value_len))?;
            page.inline_bytes += inline.len();
            let head = head(&inline[..key_len.into()]);
            let mut row = Row { head, at, key_len, value_len, key_tree: 0, value_tree: 0 };
            if (key | value) & 1 == 1 || level > 0 {
                // Lending a copy lets `input` stay in registers for the rows without links.
                let links = &mut input.clone();
                row.key_tree = page.decode_tree(key, links, space)?;
                row.value_tree = page.decode_tree(value, links, space)?;
                if level > 0 {
                    page.children.push(Slot::decode_node::<Self>(links, space)?);
                }
                input.0 = links.0;
            }
            page.rows.push(row);
        }
        ensure(input.is_empty() && page.inline_bytes <= 2 * Shape::LARGEST.page_bytes)?;
        page.data = bytes;
        Ok(page)
    }

    fn children(&self, visit: &mut dyn FnMut(&Slot)) {
        self.trees.iter().flat_map(Tree::slots).chain(self.children.iter()).for_each(visit);
    }

    fn heap_bytes(&self) -> usize {
        self.data.capacity()
            + self.rows.capacity() * size_of::<Row>()
            + self.trees.capacity() * size_of::<Tree>()
            + self.children.heap_bytes()
    }
}
