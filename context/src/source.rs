//! The record that a message came from, without a second copy of its content.
//!
//! Invariant: filling the holes with the parts' content gives the record again, byte for byte.
//! Where encoding the content again would differ, a decoder leaves no hole and keeps the bytes.

use bytes::Bytes;

use crate::PartIndex;

/// A source record with holes where its parts' content stood.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Skeleton {
    /// The record's bytes outside the holes, in pieces of any size. No line ending.
    pub bytes: Vec<Bytes>,
    /// The holes, in the order of their offsets.
    pub holes: Vec<Hole>,
}

/// Where one part's content stood in a record.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Hole {
    /// How many of the skeleton's bytes come before the hole.
    pub offset_bytes: u64,
    /// The part of the same message that fills it.
    pub part: PartIndex,
    /// How the content was written there.
    pub encoding: Encoding,
}

/// How a record spelled a part's content.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    /// As it is.
    Verbatim,
    /// As the inside of a string from JavaScript's `JSON.stringify`.
    JsonString,
    /// As padded standard base64.
    Base64,
}
