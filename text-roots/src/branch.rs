//! The inner nodes of a text.
//!
//! Invariant: all leaves are at one depth, and every node off the right edge is full. Text only
//! grows at its end, so nodes never split or merge.

use sessile_ownership::codec::{Decoder, Encoder, Malformed, ensure};
use sessile_ownership::{Error, Node, Slot, Space};

use crate::Len;

/// The most children of a node.
pub(crate) const MAX_FANOUT: usize = 128;

/// Bounds every descent. Two children a level would already reach further than any text.
const MAX_LEVEL: u8 = 64;

#[derive(Clone)]
pub(crate) struct Branch {
    /// 0 if the children are leaves.
    pub level: u8,
    pub children: Vec<Child>,
}

#[derive(Clone)]
pub(crate) struct Child {
    pub slot: Slot,
    /// Where the child ends, from the start of its parent.
    pub end: Len,
}

/// Subtrees of one level, each with its own length.
type Siblings = Vec<(Slot, Len)>;

impl Branch {
    fn len(&self) -> Len {
        self.children.last().map(|child| child.end).unwrap_or_default()
    }

    /// Where the child at `index` starts.
    pub fn start_of(&self, index: usize) -> Len {
        index.checked_sub(1).map(|before| self.children[before].end).unwrap_or_default()
    }

    fn fill(&mut self, siblings: &mut impl Iterator<Item = (Slot, Len)>, fanout: usize) {
        for (slot, len) in siblings.take(fanout.saturating_sub(self.children.len())) {
            let end = self.len() + len;
            self.children.push(Child { slot, end });
        }
    }
}

/// Adds `leaves` at the end of `root`. Changes only the right path, and fails only
/// before it has changed anything.
pub(crate) fn push(
    root: &mut Option<Slot>,
    leaves: &[(Slot, Len)],
    space: &Space,
    fanout: usize,
) -> Result<(), Error> {
    let (mut level, mut siblings) = match root {
        None => (0, group(leaves.to_vec(), 0, space, fanout)),
        Some(slot) => {
            let (level, grown, mut overflow) = push_below(slot, leaves, space, fanout)?;
            overflow.insert(0, (slot.clone(), grown));
            (level, overflow)
        }
    };
    while siblings.len() > 1 {
        level += 1;
        siblings = group(siblings, level, space, fanout);
    }
    *root = siblings.pop().map(|(slot, _)| slot);
    Ok(())
}

/// Returns the node's level, its new length, and the new siblings that did not fit beneath it.
fn push_below(
    slot: &mut Slot,
    leaves: &[(Slot, Len)],
    space: &Space,
    fanout: usize,
) -> Result<(u8, Len, Siblings), Error> {
    slot.edit(|branch: &mut Branch| {
        let mut additions = if branch.level == 0 {
            leaves.to_vec()
        } else {
            let last = branch.children.len() - 1;
            let (_, len, overflow) =
                push_below(&mut branch.children[last].slot, leaves, space, fanout)?;
            branch.children[last].end = branch.start_of(last) + len;
            overflow
        }
        .into_iter();
        branch.fill(&mut additions, fanout);
        Ok((branch.level, branch.len(), group(additions.collect(), branch.level, space, fanout)))
    })
}

/// Puts `children` under new nodes of `level`.
fn group(children: Siblings, level: u8, space: &Space, fanout: usize) -> Siblings {
    let mut children = children.into_iter();
    let mut nodes = Vec::new();
    while children.len() > 0 {
        let mut branch = Branch { level, children: Vec::with_capacity(children.len().min(fanout)) };
        branch.fill(&mut children, fanout);
        let len = branch.len();
        nodes.push((space.node(branch), len));
    }
    nodes
}

impl Node for Branch {
    fn encode(&self, out: &mut Vec<u8>) {
        out.push(self.level);
        out.int(self.children.len() as u64);
        for (index, child) in self.children.iter().enumerate() {
            (child.end - self.start_of(index)).encode(out);
            child.slot.encode(out);
        }
    }

    fn decode(bytes: Vec<u8>, space: &Space) -> Result<Self, Malformed> {
        let input = &mut Decoder(&bytes);
        let (level, count) = (input.byte()?, input.count(MAX_FANOUT)?);
        ensure(level <= MAX_LEVEL && count > 0)?;
        let mut branch = Self { level, children: Vec::with_capacity(count) };
        for _ in 0..count {
            let end = branch.len() + Len::decode(input)?;
            let slot = match level {
                0 => Slot::decode_leaf(input, space)?,
                _ => Slot::decode_node::<Self>(input, space)?,
            };
            branch.children.push(Child { slot, end });
        }
        ensure(input.is_empty())?;
        Ok(branch)
    }

    fn children(&self, visit: &mut dyn FnMut(&Slot)) {
        self.children.iter().for_each(|child| visit(&child.slot));
    }

    fn heap_bytes(&self) -> usize {
        self.children.capacity() * size_of::<Child>()
    }
}
