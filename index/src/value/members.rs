//! Paging through an array or an object.

use sessile_text_roots::Pieces;

use super::walk::Walk;
use super::{Node, ReadError, Value};
use crate::snapshot::check_size;
use crate::{MAX_PAGE_BYTES, PageLimits};

/// A key or a value whose JSON is longer than this comes by reference.
pub const MAX_ITEM_BYTES: usize = 4 * 1024;

const _: () = assert!(2 * MAX_ITEM_BYTES <= MAX_PAGE_BYTES);

/// One page of an array's items or an object's members, in the order of the text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Members {
    /// Empty only past the last member.
    pub members: Vec<Member>,
    /// The position to go on from, or `None` at the end.
    pub next: Option<u64>,
}

/// An item of an array, or a member of an object.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Member {
    /// In an object, the key: a string.
    pub key: Option<Item>,
    /// The value.
    pub value: Item,
}

/// A key or a value in a page.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Item {
    /// For further reads.
    pub node: Node,
    /// Its JSON as written, unless that is longer than [`MAX_ITEM_BYTES`].
    pub json: Option<Vec<u8>>,
}

impl<P: Pieces> Value<'_, P> {
    /// The members of `container` from `position` on, as many as `limits` allow. What comes by
    /// reference does not count towards the bytes.
    ///
    /// # Errors
    /// As [`count`](Self::count), or [`ReadError::Limit`]: before anything is read for limits above
    /// the ceilings, and for a byte limit that the first member alone would pass.
    pub fn page(
        &self,
        container: Node,
        position: u64,
        limits: PageLimits,
    ) -> Result<Members, ReadError> {
        limits.check().map_err(ReadError::Limit)?;
        let mut walk = self.walk();
        let mut place = walk.seek(container.container()?, position)?;
        let (mut members, mut bytes) = (Vec::new(), 0);
        while members.len() < limits.rows
            && let Some((key, value)) = walk.member(&mut place)?
        {
            bytes += key.into_iter().chain([value]).filter_map(inline_len).sum::<usize>();
            match check_size(bytes as u64, limits.bytes as u64) {
                Ok(()) => {}
                Err(error) if members.is_empty() => return Err(ReadError::Limit(error)),
                Err(_) => return Ok(Members { members, next: Some(place.position - 1) }),
            }
            let key = key.map(|key| item(&mut walk, key)).transpose()?;
            members.push(Member { key, value: item(&mut walk, value)? });
        }
        Ok(Members { members, next: (!place.is_at_end()).then_some(place.position) })
    }
}

fn inline_len(node: Node) -> Option<usize> {
    usize::try_from(node.len_bytes()).ok().filter(|&len| len <= MAX_ITEM_BYTES)
}

fn item(walk: &mut Walk<'_>, node: Node) -> Result<Item, ReadError> {
    let mut json = inline_len(node).map(Vec::with_capacity);
    if let Some(json) = &mut json {
        walk.read(node.range(), |bytes| json.extend_from_slice(bytes))?;
    }
    Ok(Item { node, json })
}
