//! The record that a message came from, without a second copy of its content.
//!
//! Invariant: filling the holes gives the record again, byte for byte.
//! Where encoding the content again would differ, a decoder leaves no hole and keeps the bytes.

use bytes::Bytes;

use crate::{ContentHash, PartIndex};

/// A source record with holes where its parts' content and its other attachments stood.
///
/// `A` stands for such an attachment: a [`Blob`] on the way into a session, a hash once stored.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Skeleton<A = Blob> {
    /// The record's bytes outside the holes, in pieces of any size. No line ending.
    pub bytes: Vec<Bytes>,
    /// The holes, in the order of their offsets.
    pub holes: Vec<Hole<A>>,
}

/// Where some content stood in a record.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hole<A = Blob> {
    /// How many of the skeleton's bytes come before the hole.
    pub offset_bytes: u64,
    /// What fills it.
    pub filler: Filler<A>,
    /// How the content was written there.
    pub encoding: Encoding,
}

/// The content of a hole.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Filler<A = Blob> {
    /// A part of the same message.
    Part(PartIndex),
    /// An attachment that is no part of the message, such as an image that a compaction repeats.
    Attachment(Box<A>),
}

/// An attachment's bytes with their hash.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Blob {
    hash: ContentHash,
    bytes: Bytes,
}

/// How a record spelled a hole's content.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    /// As it is.
    Verbatim,
    /// As the inside of a string from JavaScript's `JSON.stringify`.
    JsonString,
    /// As padded standard base64.
    Base64,
    /// As the inside of a string from Python's `json.dumps`, which also escapes all from U+007F on.
    AsciiJsonString,
}

impl<A> Skeleton<A> {
    /// The attachments that fill holes and are no parts, once for each hole.
    pub fn attachments(&self) -> impl Iterator<Item = &A> {
        self.holes.iter().filter_map(|hole| match &hole.filler {
            Filler::Part(_) => None,
            Filler::Attachment(attachment) => Some(&**attachment),
        })
    }
}

impl<A> Default for Skeleton<A> {
    fn default() -> Self {
        Self { bytes: Vec::new(), holes: Vec::new() }
    }
}

impl Blob {
    /// Hashes `bytes`.
    pub fn new(bytes: Bytes) -> Self {
        Self { hash: ContentHash(blake3::hash(&bytes).into()), bytes }
    }

    /// Names the bytes.
    pub fn hash(&self) -> ContentHash {
        self.hash
    }

    /// The content.
    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }
}
