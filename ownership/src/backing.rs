//! Where chunks go when they leave memory.

use crate::codec::{Decoder, Encoder, Malformed, ensure};
use crate::{Extent, StorageError};

/// The longest chunk, leaf or node.
pub const MAX_CHUNK_BYTES: usize = 64 * 1024;

/// The only codec: the stored bytes are the chunk.
const CODEC_PLAIN: u8 = 0;

/// Storage for immutable chunks. Calls block, and come from any thread.
pub trait Backing: Send + Sync {
    /// Stores all of `chunks` or none, and returns their addresses. They need not be durable.
    fn write(&self, class: Class, chunks: &[&[u8]]) -> Result<Vec<Address>, StorageError>;

    /// Fills `into`, which has the chunk's length, with exactly what was written.
    fn read(&self, address: Address, into: &mut [u8]) -> Result<(), StorageError>;

    /// Notes that chunks will never be read again. Does no I/O. Returns whether
    /// [`reclaim`](Self::reclaim) now has work.
    fn free(&self, extent: Extent) -> bool;

    /// Gives freed space back, as far as that is worth it.
    fn reclaim(&self) -> Result<(), StorageError>;

    /// What is stored, in constant time.
    fn usage(&self) -> Usage;

    /// The error for a chunk that reads back whole but makes no sense.
    fn damage(&self, address: Address, what: &'static str) -> StorageError;
}

/// What a chunk holds. Nodes die young and payload lives long, so a backing keeps them apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// A leaf of text or of an attachment.
    Payload,
    /// A tree node or an index page.
    Node,
}

/// Names a run of stored chunks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SegmentId(pub u32);

/// Where a chunk is stored. It stays valid until the chunk is freed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Address {
    /// The chunk's place.
    pub extent: Extent,
    /// Its checksum. The parent keeps it, so a stale or misplaced chunk fails like a damaged one.
    pub checksum: u32,
}

/// A backing's totals, without framing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Usage {
    /// Chunks that were not freed.
    pub live_bytes: u64,
    /// Chunks that were freed and still take space.
    pub debt_bytes: u64,
}

impl Address {
    /// Appends the address to `out`.
    pub fn encode(&self, out: &mut Vec<u8>) {
        out.push(CODEC_PLAIN);
        out.int(self.extent.segment.0);
        out.int(self.extent.offset_bytes);
        out.int(self.extent.len_bytes);
        out.extend(self.checksum.to_le_bytes());
    }

    /// Reads what [`encode`](Self::encode) wrote.
    pub fn decode(input: &mut Decoder<'_>) -> Result<Self, Malformed> {
        ensure(input.byte()? == CODEC_PLAIN)?;
        let extent = Extent {
            segment: SegmentId(input.int()?),
            offset_bytes: input.int()?,
            len_bytes: input.int()?,
        };
        ensure(extent.len_bytes as usize <= MAX_CHUNK_BYTES)?;
        ensure(extent.offset_bytes.checked_add(extent.len_bytes).is_some())?;
        Ok(Self { extent, checksum: u32::from_le_bytes(input.array()?) })
    }
}
