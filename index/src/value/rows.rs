//! The format of navigation rows, and finding them.
//!
//! A key is the caller's prefix, a table's tag and the offset of the node that the row is about:
//!
//! | Table | Rest of the key | Value |
//! |---|---|---|
//! | keys | The hash and offset of its first entry | Entries in order: a key's hash and offset |
//! | marks | A member's position | Its offset |
//! | spans | | The node's end and its number of members |
//!
//! In keys, a hash is eight bytes, big-endian, and any other number is its length in bytes, then
//! those bytes, big-endian. In values, offsets and counts are LEB128.
//!
//! Invariant: a node's other rows count only if it has a span. Spans sort last, so any leading part
//! of a value's rows is safe to read.

use std::ops::Bound;

use sessile_ownership::codec::{Decoder, Encoder, Malformed};

use super::ReadError;
use crate::{Direction, Snapshot, View};

pub const KEYS: u8 = 0;
pub const MARKS: u8 = 1;
pub const SPANS: u8 = 2;

/// The longest value of a row. It stays inside a page of the default shape.
pub const MAX_VALUE_BYTES: usize = 1000;

/// The longest entry of a key map.
pub const MAX_ENTRY_BYTES: usize = 8 + 10;

/// FNV-1a of a key's decoded bytes.
#[derive(Clone, Copy)]
pub struct KeyHash(pub u64);

/// One key of an object.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct KeyEntry {
    pub hash: u64,
    pub offset: u64,
}

/// What a row knows of a large node.
pub struct Span {
    pub end: u64,
    pub members: u64,
}

/// Where one value's rows are.
pub struct Rows<'a> {
    pub version: Version<'a>,
    pub prefix: Vec<u8>,
}

#[derive(Clone, Copy)]
pub enum Version<'a> {
    View(&'a View),
    Snapshot(&'a Snapshot),
    Empty,
}

impl KeyHash {
    pub const EMPTY: Self = Self(0xCBF2_9CE4_8422_2325);

    pub fn update(&mut self, bytes: &[u8]) {
        let mix = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3);
        self.0 = bytes.iter().fold(self.0, mix);
    }
}

impl KeyEntry {
    pub fn append_to_key(self, key: &mut Vec<u8>) {
        key.extend(self.hash.to_be_bytes());
        append_number(key, self.offset);
    }

    pub fn append_to_value(self, value: &mut Vec<u8>) {
        value.extend(self.hash.to_be_bytes());
        value.int(self.offset);
    }

    /// Splits the key of a row of the keys table into what names the object, and the entry.
    pub fn split_key(key: &[u8]) -> (&[u8], Self) {
        let (object, entry) = key.split_at(2 + usize::from(key[1]));
        let number = |bytes: &[u8]| bytes.iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte));
        (object, Self { hash: number(&entry[..8]), offset: number(&entry[9..]) })
    }
}

/// Appends the start of the keys that `table` has for the node at `start`.
pub fn append_node(key: &mut Vec<u8>, table: u8, start: u64) {
    key.push(table);
    append_number(key, start);
}

/// Appends `number` so that bytes sort as numbers do.
pub fn append_number(key: &mut Vec<u8>, number: u64) {
    let zeros = number.leading_zeros() as usize / 8;
    key.push(8 - zeros as u8);
    key.extend_from_slice(&number.to_be_bytes()[zeros..]);
}

impl Rows<'_> {
    pub fn span(&self, start: u64) -> Result<Option<Span>, ReadError> {
        self.last(
            SPANS,
            start,
            |_| {},
            |_, value| Ok(Span { end: value.int()?, members: value.int()? }),
        )
    }

    /// The position and offset of the last marked member up to `position`.
    pub fn mark(&self, start: u64, position: u64) -> Result<Option<(u64, u64)>, ReadError> {
        self.last(
            MARKS,
            start,
            |key| append_number(key, position),
            |key, value| {
                let marked = key.bytes()?.iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte));
                if marked <= position { Ok((marked, value.int()?)) } else { Err(Malformed) }
            },
        )
    }

    /// The offset of the last key that has the hash of `bound`, up to its offset.
    pub fn key(&self, start: u64, bound: KeyEntry) -> Result<Option<u64>, ReadError> {
        let found = self.last(
            KEYS,
            start,
            |key| bound.append_to_key(key),
            |_, value| {
                let mut found = None;
                while !value.is_empty() {
                    let entry =
                        KeyEntry { hash: u64::from_be_bytes(value.array()?), offset: value.int()? };
                    if entry.hash == bound.hash && entry.offset <= bound.offset {
                        found = Some(entry.offset);
                    }
                }
                Ok(found)
            },
        )?;
        Ok(found.flatten())
    }

    /// Decodes the rest of the key, and the value, of a node's last row up to `bound`.
    fn last<T>(
        &self,
        table: u8,
        start: u64,
        bound: impl FnOnce(&mut Vec<u8>),
        decode: impl FnOnce(&mut Decoder<'_>, &mut Decoder<'_>) -> Result<T, Malformed>,
    ) -> Result<Option<T>, ReadError> {
        let mut key = self.prefix.clone();
        append_node(&mut key, table, start);
        let node_len = key.len();
        bound(&mut key);
        let read = |view: &View| {
            let mut scan = view.scan(Bound::Included(&key), Direction::Backward)?;
            let Some((found, value)) = scan.next_row()? else { return Ok(None) };
            if found.compare(&key[..node_len])?.is_lt() {
                return Ok(None);
            }
            if found.len_bytes().max(value.len_bytes()) > (node_len + MAX_VALUE_BYTES) as u64 {
                return Err(ReadError::Mismatch);
            }
            let (found, value) = (found.to_vec()?, value.to_vec()?);
            let rest = found.strip_prefix(&key[..node_len]).ok_or(ReadError::Mismatch)?;
            let decoded = decode(&mut Decoder(rest), &mut Decoder(&value));
            decoded.map(Some).map_err(|Malformed| ReadError::Mismatch)
        };
        match self.version {
            Version::View(view) => read(view),
            Version::Snapshot(snapshot) => snapshot.read(read),
            Version::Empty => Ok(None),
        }
    }
}
