//! How a journal frames its records.
//!
//! A header is five 32-bit words: the lengths of the payload and of the addresses after it, how
//! much of the journal was synced when the record was written, a CRC-32 of payload and addresses,
//! and a check of these four with the record's generation and offset. The check lets recovery look
//! for sound records beyond a bad one.

use sessile_ownership::Address;
use sessile_ownership::codec::{Decoder, Malformed};

use crate::head::Generation;

const HEADER_BYTES: usize = 20;

/// No journal is longer, so lengths and offsets fit 32 bits.
pub(crate) const MAX_JOURNAL_BYTES: u64 = 256 << 20;

/// A journal record in the making. It reaches the journal whole or not at all.
pub struct Record {
    /// Room for the header, then the payload.
    bytes: Vec<u8>,
    named: Vec<Address>,
}

/// A record as found in a journal.
pub(crate) struct Frame<'a> {
    pub offset_bytes: u32,
    pub end_bytes: u32,
    pub synced_bytes: u32,
    pub payload: &'a [u8],
    addresses: &'a [u8],
}

impl Default for Record {
    fn default() -> Self {
        Self { bytes: vec![0; HEADER_BYTES], named: Vec::new() }
    }
}

impl Record {
    /// The buffer to append the payload to. Leave what is there alone.
    #[inline]
    pub fn payload(&mut self) -> &mut Vec<u8> {
        &mut self.bytes
    }

    /// Says that the record needs a chunk that was written since the last checkpoint. Recovery
    /// keeps the record only if it finds the chunk.
    pub fn name(&mut self, address: Address) {
        self.named.push(address);
    }

    /// The payload's length.
    #[inline]
    pub fn len_bytes(&self) -> usize {
        self.bytes.len() - HEADER_BYTES
    }

    /// The heap that the record holds.
    #[inline]
    pub fn heap_bytes(&self) -> usize {
        self.bytes.capacity() + self.named.capacity() * size_of::<Address>()
    }

    /// Runs `add`, and takes back what it added if it fails.
    #[inline]
    pub fn all_or_nothing<E>(
        &mut self,
        add: impl FnOnce(&mut Self) -> Result<(), E>,
    ) -> Result<(), E> {
        let (len, named) = (self.bytes.len(), self.named.len());
        add(self).inspect_err(|_| {
            self.bytes.truncate(len);
            self.named.truncate(named);
        })
    }

    /// Empties the record and keeps its buffers.
    #[inline]
    pub fn clear(&mut self) {
        self.bytes.truncate(HEADER_BYTES);
        self.named.clear();
    }

    pub(crate) fn named_bytes(&self) -> u64 {
        self.named.iter().map(|address| u64::from(address.extent.len_bytes)).sum()
    }

    /// Calls `write` with the framed record.
    #[inline]
    pub(crate) fn framed<R>(
        &mut self,
        (generation, offset_bytes): (Generation, u32),
        synced_bytes: u32,
        write: impl FnOnce(&[u8]) -> R,
    ) -> R {
        let payload_end = self.bytes.len();
        self.named.iter().for_each(|address| address.encode(&mut self.bytes));
        let (header, body) = self.bytes.split_at_mut(HEADER_BYTES);
        let payload_len = payload_end - HEADER_BYTES;
        let addresses_len = body.len() - payload_len;
        let words = [payload_len as u32, addresses_len as u32, synced_bytes, crc32fast::hash(body)];
        let words = words.into_iter().chain([check(words, generation, offset_bytes)]);
        for (place, word) in header.as_chunks_mut().0.iter_mut().zip(words) {
            *place = word.to_le_bytes();
        }
        let result = write(&self.bytes);
        self.bytes.truncate(payload_end);
        result
    }
}

impl<'a> Frame<'a> {
    /// The sound record at `offset_bytes`, if there is one.
    pub fn at(journal: &'a [u8], generation: Generation, offset_bytes: u32) -> Option<Self> {
        let (header, rest) =
            journal.get(offset_bytes as usize..)?.split_first_chunk::<HEADER_BYTES>()?;
        let word = |index: usize| u32::from_le_bytes(header.as_chunks().0[index]);
        let words @ [payload_len, addresses_len, synced_bytes, checksum] = [0, 1, 2, 3].map(word);
        if word(4) != check(words, generation, offset_bytes) || synced_bytes > offset_bytes {
            return None;
        }
        let body = rest.get(..payload_len.checked_add(addresses_len)? as usize)?;
        let (payload, addresses) = body.split_at(payload_len as usize);
        let end_bytes = offset_bytes + (HEADER_BYTES + body.len()) as u32;
        let frame = Self { offset_bytes, end_bytes, synced_bytes, payload, addresses };
        (crc32fast::hash(body) == checksum).then_some(frame)
    }

    /// The records from the start, up to the first that is not sound.
    pub fn all(journal: &'a [u8], generation: Generation) -> impl Iterator<Item = Self> {
        let first = Self::at(journal, generation, 0);
        std::iter::successors(first, move |last| Self::at(journal, generation, last.end_bytes))
    }

    pub fn named(&self) -> Result<Vec<Address>, Malformed> {
        let input = &mut Decoder(self.addresses);
        std::iter::from_fn(|| (!input.is_empty()).then(|| Address::decode(input))).collect()
    }
}

/// Each step is a bijection of the state, so a change in any one word changes the result.
#[inline]
fn check(words: [u32; 4], generation: Generation, offset_bytes: u32) -> u32 {
    let mix = |state: u32, word: u32| (state ^ word).wrapping_mul(0x9E37_79B1).rotate_left(15);
    words.into_iter().chain([generation.0, offset_bytes]).fold(0x5E55_11E0, mix)
}
