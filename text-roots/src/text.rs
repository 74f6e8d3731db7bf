//! The current version of a text, and how it grows.
//!
//! Invariants: a leaf never ends inside a character, and an append that fails changes nothing.

use sessile_ownership::{Cache, Error, LEAF_BYTES, Slot, Space, Tail, Wait, WeakFrozen};

use crate::branch::{self, MAX_FANOUT};
use crate::len::is_boundary;
use crate::wtf8::{encode_surrogate, surrogate};
use crate::{Leaf, Len, TextRoot, Tree, Wtf8};

/// A text that can be appended to. It owns its chunks, and releases them on drop.
pub struct Text {
    tree: Tree,
    tail: Option<Tail>,
    /// The last frozen version, while it still has the same leaves as `tree`.
    frozen: WeakFrozen<Tree>,
    space: Space,
    shape: Shape,
}

/// The size of leaves and nodes. Tests shrink it so that short inputs build deep trees.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    leaf_bytes: usize,
    fanout: usize,
}

/// The smallest buffer of a tail.
const MIN_TAIL_BYTES: usize = 64;

/// A text that is this many leaves long and still grows by short deltas is worth an express tail.
const EXPRESS_LEAVES: u64 = 8;

impl Shape {
    /// Leaves of 8 bytes to 32 KiB under nodes of 2 to 128 children. Other values are clamped.
    pub fn new(leaf_bytes: usize, fanout: usize) -> Self {
        Self { leaf_bytes: leaf_bytes.clamp(8, LEAF_BYTES), fanout: fanout.clamp(2, MAX_FANOUT) }
    }

    /// A tail that was spilled while shorter than this is taken up again, so that memory pressure
    /// cannot grind a text into crumbs.
    fn min_leaf_bytes(self) -> u64 {
        self.leaf_bytes as u64 / 32
    }
}

impl Default for Shape {
    fn default() -> Self {
        Self::new(LEAF_BYTES, MAX_FANOUT)
    }
}

impl Text {
    /// An empty text.
    pub fn new(space: &Space) -> Self {
        Self::from_tree(space, Tree::default())
    }

    /// Takes over one owner's hold on `tree`.
    pub fn from_tree(space: &Space, tree: Tree) -> Self {
        let (frozen, shape) = Default::default();
        Self { tree, tail: None, frozen, space: space.clone(), shape }
    }

    /// A finished text or blob, whose tail spills like any sealed leaf.
    ///
    /// # Errors
    /// As [`append`](Self::append).
    pub fn sealed<'a>(
        space: &Space,
        pieces: impl IntoIterator<Item = &'a [u8]>,
    ) -> Result<Self, Error> {
        let mut text = Self::new(space);
        pieces.into_iter().try_for_each(|piece| text.append_bytes(piece))?;
        text.seal();
        Ok(text)
    }

    /// Sets the size of the leaves and nodes to come.
    #[must_use]
    pub fn with_shape(mut self, shape: Shape) -> Self {
        self.shape = shape;
        self
    }

    /// Hands this owner's hold to the caller, who must release it or put it in a node. Leaves an
    /// empty text.
    pub fn take_tree(&mut self) -> Tree {
        (self.tail, self.frozen) = Default::default();
        std::mem::take(&mut self.tree)
    }

    /// The current version.
    #[inline]
    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    /// The length of the text.
    #[inline]
    pub fn len(&self) -> Len {
        self.tree.len()
    }

    /// Whether there is no text.
    pub fn is_empty(&self) -> bool {
        self.tree.is_empty()
    }

    /// Appends `text`, and waits for the disk if the budget is full. A high surrogate at the end
    /// of one append joins a low one at the start of the next.
    ///
    /// # Errors
    /// [`Error::BudgetFull`] if no spill can make room, [`Error::Retired`], or a failure to read
    /// the tree's right edge. The text is unchanged.
    #[inline]
    pub fn append<'a>(&mut self, text: impl Into<Wtf8<'a>>) -> Result<(), Error> {
        self.append_with(text.into(), Wait::Yes)
    }

    /// As [`append`](Self::append), but does not wait.
    ///
    /// # Errors
    /// Also [`Error::WouldBlock`].
    #[inline]
    pub fn try_append<'a>(&mut self, text: impl Into<Wtf8<'a>>) -> Result<(), Error> {
        self.append_with(text.into(), Wait::No)
    }

    /// [`append`](Self::append) or [`try_append`](Self::try_append), as `wait` says.
    ///
    /// # Errors
    /// As those.
    #[inline]
    pub fn append_with(&mut self, text: Wtf8<'_>, wait: Wait) -> Result<(), Error> {
        let bytes = text.as_bytes();
        if self.tree.held.is_none()
            && trailing_high(bytes).is_none()
            && self.tree.tail_len.bytes + bytes.len() as u64 <= self.shape.leaf_bytes as u64
            && let Some(tail) = &mut self.tail
        {
            self.space.check()?;
            let len = Len::of(bytes);
            if tail.append(bytes) {
                self.tree.tail_len += len;
                return Ok(());
            }
        }
        self.append_joining(bytes, wait)
    }

    /// Appends bytes as they are, for content that is not text. Waits as [`append`](Self::append).
    ///
    /// # Errors
    /// As [`append`](Self::append).
    pub fn append_bytes(&mut self, bytes: &[u8]) -> Result<(), Error> {
        if bytes.is_empty() {
            return self.space.check();
        }
        let held = self.tree.held_bytes();
        self.extend([&[], held.as_ref().map_or(&[], |held| held), bytes], Wait::Yes)?;
        self.tree.held = None;
        Ok(())
    }

    /// Appends a whole leaf, and takes over one owner's hold on it.
    ///
    /// # Errors
    /// A failure to read the tree's right edge. The text is unchanged and the leaf released.
    ///
    /// # Panics
    /// If the text ends in a high surrogate: [`set_held`](Self::set_held) comes first.
    pub fn append_leaf(&mut self, slot: Slot, len: Len) -> Result<(), Error> {
        assert!(self.tree.held.is_none());
        self.tail = None;
        self.link(self.tree.tail_len, vec![(slot, len)])
    }

    /// Sets or drops the trailing high surrogate, to rebuild a text from its leaves.
    ///
    /// # Panics
    /// If `held` is another unit.
    pub fn set_held(&mut self, held: Option<u16>) {
        assert!(held.is_none_or(|unit| (0xD800..0xDC00).contains(&unit)));
        self.tree.held = held;
    }

    /// Says that no more appends are expected, so that the tail spills in the background.
    pub fn seal(&mut self) {
        self.tail = None;
        self.tree.tail.iter().for_each(Slot::seal);
    }

    /// The current version, in constant time and without copying a leaf.
    #[inline]
    pub fn freeze(&mut self) -> TextRoot {
        let frozen = self.frozen.upgrade().unwrap_or_else(|| {
            let mut frozen = self.space.freeze(self.tree.clone());
            self.frozen = frozen.downgrade();
            frozen
        });
        TextRoot::new(frozen, &self.tree)
    }

    /// A second text with the same content, in constant time. They share what neither changes.
    #[must_use]
    pub fn fork(&self) -> Self {
        Self::from_tree(&self.space, self.tree.share()).with_shape(self.shape)
    }

    /// Releases the content and leaves an empty text. Works after retirement too.
    pub fn clear(&mut self) {
        self.take_tree().release();
    }

    fn append_joining(&mut self, mut bytes: &[u8], wait: Wait) -> Result<(), Error> {
        if bytes.is_empty() {
            return self.space.check();
        }
        let mut joint = [0; 4];
        let joint: &[u8] = match (self.tree.held, surrogate(bytes)) {
            (None, _) => &[],
            (Some(high), Some(low @ 0xDC00..)) => {
                bytes = &bytes[3..];
                let pair = char::decode_utf16([high, low]).flatten().next();
                pair.expect("a high and a low surrogate").encode_utf8(&mut joint).as_bytes()
            }
            (Some(high), _) => &encode_surrogate(high),
        };
        let held = trailing_high(bytes);
        if held.is_some() {
            bytes = &bytes[..bytes.len() - 3];
        }
        self.extend([&[], joint, bytes], wait)?;
        self.tree.held = held;
        Ok(())
    }

    /// Fills the tail and starts new leaves with the rest. `input[0]` is empty.
    fn extend(&mut self, input: Input<'_>, wait: Wait) -> Result<(), Error> {
        self.space.check()?;
        if input_len(&input) == 0 {
            return Ok(());
        }
        let mut rest = input;
        let filled = self.fill_tail(&mut rest, wait)?;
        if let Some(tail_len) = filled.filter(|_| input_len(&rest) == 0) {
            self.tree.tail_len = tail_len;
            return Ok(());
        }
        // Whatever went into the tail lies past this version's end until `link` succeeds.
        self.tail = None;
        let mut tail_len = filled.unwrap_or(self.tree.tail_len);
        let crumb;
        if filled.is_none() {
            rest = input;
            if let Some(slot) = self.tree.tail.clone()
                && tail_len.bytes < self.shape.min_leaf_bytes()
            {
                crumb = Leaf { slot, start: Len::default(), len: tail_len }.read(Cache::Skip)?;
                rest[0] = &crumb[..tail_len.bytes as usize];
                tail_len = Len::default();
            }
        }

        let mut leaves: Vec<(Slot, Len)> = Vec::new();
        let mut follows_full_leaf = filled.is_some();
        let mut tail = None;
        while input_len(&rest) > 0 {
            if let Some((previous, _)) = leaves.last() {
                previous.seal();
            }
            let pieces = split_off(&mut rest, self.shape.leaf_bytes);
            let capacity = self.capacity_for(input_len(&pieces), follows_full_leaf);
            match self.space.open_leaf(&pieces, capacity, wait) {
                Ok((slot, writer)) => {
                    leaves.push((slot, measure(&pieces)));
                    // Only a stream of deltas is likely to fill a further leaf.
                    (tail, follows_full_leaf) = (writer, false);
                }
                Err(error) => {
                    leaves.into_iter().for_each(|(slot, _)| slot.release());
                    return Err(error);
                }
            }
        }
        self.link(tail_len, leaves)?;
        self.tail = tail;
        if self.tree.root_len.bytes >= EXPRESS_LEAVES * self.shape.leaf_bytes as u64
            && input_len(&input) < MIN_TAIL_BYTES
        {
            self.tail.iter_mut().for_each(Tail::expedite);
        }
        Ok(())
    }

    /// Moves what fits from `rest` into the tail, and returns the tail's length with it. `None`
    /// if the tail is closed or absent.
    fn fill_tail(&mut self, rest: &mut Input<'_>, wait: Wait) -> Result<Option<Len>, Error> {
        let len = self.tree.tail_len.bytes as usize;
        if self.tail.is_none() {
            self.tail = self.tree.tail.as_ref().and_then(|slot| Tail::claim(slot, len));
        }
        let pieces = split_off(rest, self.shape.leaf_bytes.saturating_sub(len));
        let capacity = self.capacity_for(len + input_len(&pieces), false);
        let Some(tail) = &mut self.tail else { return Ok(None) };
        tail.grow(capacity, wait)?;
        let appended = pieces.iter().all(|piece| piece.is_empty() || tail.append(piece));
        Ok(appended.then(|| self.tree.tail_len + measure(&pieces)))
    }

    fn capacity_for(&self, len: usize, follows_full_leaf: bool) -> usize {
        let most = self.shape.leaf_bytes.max(len);
        if follows_full_leaf { most } else { len.next_power_of_two().max(MIN_TAIL_BYTES).min(most) }
    }

    /// Moves the first `tail_len` of the tail into the tree, or drops the tail if that is nothing.
    /// Then adds `leaves`, whose last becomes the tail.
    fn link(&mut self, tail_len: Len, mut leaves: Vec<(Slot, Len)>) -> Result<(), Error> {
        self.frozen = WeakFrozen::default();
        let (new_tail, new_tail_len) = leaves.pop().expect("there is a leaf to add");
        let kept = self.tree.tail.clone().filter(|_| tail_len.bytes > 0);
        leaves.splice(..0, kept.clone().map(|slot| (slot, tail_len)));
        if !leaves.is_empty()
            && let Err(error) =
                branch::push(&mut self.tree.root, &leaves, &self.space, self.shape.fanout)
        {
            let added = leaves.into_iter().skip(kept.iter().count()).map(|(slot, _)| slot);
            added.chain([new_tail]).for_each(Slot::release);
            return Err(error);
        }
        self.tree.root_len = leaves.iter().fold(self.tree.root_len, |sum, (_, len)| sum + *len);
        self.tree.tail_len = new_tail_len;
        match self.tree.tail.replace(new_tail) {
            Some(old) if kept.is_some() => old.seal(),
            Some(old) => old.release(),
            None => {}
        }
        Ok(())
    }
}

impl Drop for Text {
    fn drop(&mut self) {
        self.clear();
    }
}

/// What an append adds: a short tail taken up again, a surrogate or pair, and the bytes given.
type Input<'a> = [&'a [u8]; 3];

fn input_len(input: &Input<'_>) -> usize {
    input.iter().map(|piece| piece.len()).sum()
}

fn measure(input: &Input<'_>) -> Len {
    input.iter().fold(Len::default(), |sum, piece| sum + Len::of(piece))
}

/// Takes up to `room` bytes off the front, ending with a whole character.
fn split_off<'a>(input: &mut Input<'a>, mut room: usize) -> Input<'a> {
    input.each_mut().map(|piece| {
        let most = room.min(piece.len());
        let boundary = (most.saturating_sub(3)..=most).rev().find(|&at| is_boundary(piece, at));
        let (front, back) = piece.split_at(boundary.unwrap_or(most));
        room = if back.is_empty() { room - front.len() } else { 0 };
        *piece = back;
        front
    })
}

#[inline]
fn trailing_high(bytes: &[u8]) -> Option<u16> {
    surrogate(bytes.last_chunk::<3>()?).filter(|&unit| unit < 0xDC00)
}
