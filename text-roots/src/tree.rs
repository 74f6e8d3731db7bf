//! One version of a text as plain links, for containers that hold texts in their own nodes.

use std::ops::ControlFlow;

use sessile_ownership::codec::{Decoder, Encoder, Malformed, ensure};
use sessile_ownership::{Cache, Error, LeafBytes, Slot, Space};

use crate::Len;
use crate::branch::Branch;
use crate::wtf8::encode_surrogate;

/// One version of a text: sealed leaves under a root, then a tail, then perhaps half a pair.
///
/// Like a [`Slot`], a `Tree` neither owns nor pins. It can be read while its owner has not changed
/// it, or under a frozen version of its container. [`Text`](crate::Text) and
/// [`TextRoot`](crate::TextRoot) are the handles that see to that.
#[derive(Clone, Default)]
pub struct Tree {
    pub(crate) root: Option<Slot>,
    pub(crate) root_len: Len,
    pub(crate) tail: Option<Slot>,
    /// This version's share of the tail, which later versions may have extended.
    pub(crate) tail_len: Len,
    /// A trailing high surrogate. It waits here for its other half, so that no shared byte has to
    /// change when that arrives.
    pub(crate) held: Option<u16>,
}

/// All that tells apart the versions of a text that have the same leaves.
#[derive(Debug, Clone, Copy, Default)]
pub struct End {
    tail_len: Len,
    held: Option<u16>,
}

/// A leaf and its place in a text.
#[derive(Clone)]
pub struct Leaf {
    /// The chunk.
    pub slot: Slot,
    /// Where it starts.
    pub start: Len,
    /// How much of the chunk belongs to the text.
    pub len: Len,
}

/// A held surrogate's length.
pub(crate) const HELD_LEN: Len = Len { bytes: 3, units: 1 };

const HAS_ROOT: u8 = 1;
const HAS_TAIL: u8 = 2;
const HAS_HELD: u8 = 4;

impl Tree {
    /// The length of the text.
    #[inline]
    pub fn len(&self) -> Len {
        self.leaves_len() + self.held.map_or(Len::default(), |_| HELD_LEN)
    }

    /// Whether there is no text.
    pub fn is_empty(&self) -> bool {
        self.len().bytes == 0
    }

    /// The length without a trailing high surrogate.
    #[inline]
    pub fn leaves_len(&self) -> Len {
        self.root_len + self.tail_len
    }

    /// The trailing high surrogate, if there is one.
    pub fn held(&self) -> Option<u16> {
        self.held
    }

    /// Where this version ends.
    #[inline]
    pub fn end(&self) -> End {
        End { tail_len: self.tail_len, held: self.held }
    }

    /// Whether a later version of the same text still has this one's leaves and no more. Its
    /// [`end`](Self::end) is then all that a reader needs beside this tree.
    #[inline]
    pub fn has_leaves_of(&self, later: &Self) -> bool {
        // Every new leaf becomes the tail.
        match (&self.tail, &later.tail) {
            (Some(tail), Some(later)) => tail.is(later),
            (tail, later) => tail.is_none() && later.is_none(),
        }
    }

    /// The version with these leaves that stops at `end`.
    #[must_use]
    pub fn with_end(&self, End { tail_len, held }: End) -> Self {
        Self { tail_len, held, ..self.clone() }
    }

    /// The references that the tree's owner holds.
    pub fn slots(&self) -> impl Iterator<Item = &Slot> {
        self.root.iter().chain(&self.tail)
    }

    /// Adds an owner.
    #[must_use]
    pub fn share(&self) -> Self {
        let (root, tail) = (self.root.as_ref(), self.tail.as_ref());
        Self { root: root.map(Slot::share), tail: tail.map(Slot::share), ..*self }
    }

    /// Ends one owner's hold.
    pub fn release(self) {
        self.root.into_iter().chain(self.tail).for_each(Slot::release);
    }

    /// Visits the leaves in order, from the first whose end `is_wanted`, without reading them.
    ///
    /// # Errors
    /// If a node cannot be read.
    pub fn leaves(
        &self,
        is_wanted: impl Fn(Len) -> bool,
        mut visit: impl FnMut(Leaf) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        if let Some(root) = self.root.as_ref().filter(|_| is_wanted(self.root_len))
            && walk(root, None, Len::default(), self.root_len, &is_wanted, &mut visit)?.is_break()
        {
            return Ok(());
        }
        if let Some(tail) = self.tail.as_ref().filter(|_| is_wanted(self.leaves_len())) {
            _ = visit(Leaf { slot: tail.clone(), start: self.root_len, len: self.tail_len });
        }
        Ok(())
    }

    pub(crate) fn held_bytes(&self) -> Option<[u8; 3]> {
        self.held.map(encode_surrogate)
    }

    /// Appends the tree to `out`. All its [`slots`](Self::slots) must be stored.
    pub fn encode(&self, out: &mut Vec<u8>) {
        let flag = |present: bool, flag: u8| if present { flag } else { 0 };
        out.push(
            flag(self.root.is_some(), HAS_ROOT)
                | flag(self.tail.is_some(), HAS_TAIL)
                | flag(self.held.is_some(), HAS_HELD),
        );
        for (slot, len) in [(&self.root, self.root_len), (&self.tail, self.tail_len)] {
            if let Some(slot) = slot {
                len.encode(out);
                slot.encode(out);
            }
        }
        if let Some(unit) = self.held {
            out.int(unit);
        }
    }

    /// Reads what [`encode`](Self::encode) wrote.
    pub fn decode(input: &mut Decoder<'_>, space: &Space) -> Result<Self, Malformed> {
        let flags = input.byte()?;
        ensure(flags <= HAS_ROOT | HAS_TAIL | HAS_HELD)?;
        let mut tree = Self::default();
        if flags & HAS_ROOT != 0 {
            tree.root_len = Len::decode(input)?;
            tree.root = Some(Slot::decode_node::<Branch>(input, space)?);
        }
        if flags & HAS_TAIL != 0 {
            tree.tail_len = Len::decode(input)?;
            tree.tail = Some(Slot::decode_leaf(input, space)?);
        }
        if flags & HAS_HELD != 0 {
            let unit = input.int()?;
            ensure((0xD800..0xDC00).contains(&unit))?;
            tree.held = Some(unit);
        }
        Ok(tree)
    }
}

impl Leaf {
    /// Reads the chunk. The text's share of it is the first [`len`](Self::len) bytes.
    ///
    /// # Errors
    /// If it cannot be read.
    pub fn read(&self, cache: Cache) -> Result<LeafBytes, Error> {
        let bytes = self.slot.leaf(cache)?;
        if (bytes.len() as u64) < self.len.bytes {
            return Err(self.slot.damage("a leaf is shorter than its parent says"));
        }
        Ok(bytes)
    }

    /// Where the leaf ends.
    pub fn end(&self) -> Len {
        self.start + self.len
    }
}

fn walk(
    slot: &Slot,
    level: Option<u8>,
    start: Len,
    len: Len,
    is_wanted: &impl Fn(Len) -> bool,
    visit: &mut impl FnMut(Leaf) -> ControlFlow<()>,
) -> Result<ControlFlow<()>, Error> {
    let branch = slot.node::<Branch>()?;
    let count = branch.children.len();
    if level.is_some_and(|level| level != branch.level) || branch.start_of(count) != len {
        return Err(slot.damage("a text node does not match its parent"));
    }
    let first = branch.children.partition_point(|child| !is_wanted(start + child.end));
    for (index, child) in branch.children.iter().enumerate().skip(first) {
        let offset = branch.start_of(index);
        let (start, len) = (start + offset, child.end - offset);
        let flow = match branch.level.checked_sub(1) {
            None => visit(Leaf { slot: child.slot.clone(), start, len }),
            below => walk(&child.slot, below, start, len, is_wanted, visit)?,
        };
        if flow.is_break() {
            return Ok(flow);
        }
    }
    Ok(ControlFlow::Continue(()))
}
