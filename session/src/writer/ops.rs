//! Changes to rows, as the journal records them. They hold state, not events, so a journal does
//! not depend on the reducer that wrote it.
//!
//! | Tag | Then |
//! |---|---|
//! | 0 put | key, value |
//! | 1 delete | key |
//! | 2 delete range | start, end |
//! | 3 extend | key, pieces, 0, the trailing high surrogate or 0 |
//! | 4 header | the header |
//!
//! A piece is 1 and bytes, or 2 and the length of the record's next named leaf.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use bytes::Bytes;
use sessile_ownership::codec::{Decoder, Encoder, Malformed, ensure};
use sessile_ownership::{Cache, Error, Space, Wait};
use sessile_spool::Record;
use sessile_text_roots::{Leaf, Len, Text, Tree};
use smallvec::SmallVec;

use crate::header::Header;
use crate::key::Key;

/// A larger event is not journaled. The next flush is a checkpoint instead.
const MAX_LOGGED_BYTES: usize = 1 << 20;

const PUT: u8 = 0;
const DELETE: u8 = 1;
const DELETE_RANGE: u8 = 2;
const EXTEND: u8 = 3;
const HEADER: u8 = 4;

const END: u8 = 0;
const LITERAL: u8 = 1;
const NAMED: u8 = 2;

pub(crate) enum Op<'a> {
    Put(&'a [u8], &'a [u8]),
    Delete(&'a [u8]),
    DeleteRange(&'a [u8], &'a [u8]),
    /// The key. Read the rest with [`Extension::decode`].
    Extend(&'a [u8]),
    Header(Header),
}

pub(crate) enum Extension<'a> {
    Literal(&'a [u8]),
    Named(Len),
    End { held: Option<u16> },
}

/// The changes of one event.
#[derive(Default)]
pub(crate) struct Batch {
    /// Puts and deletes, encoded.
    pub ops: Vec<u8>,
    /// Short values of a batch that is too large to log, still in the event's own buffers. They go
    /// in after the ops.
    pub shared: VecDeque<(Key, Bytes)>,
    /// Long values. They go in after the ops.
    pub texts: VecDeque<(Key, Text)>,
    value: Vec<u8>,
}

impl<'a> Op<'a> {
    pub fn decode(input: &mut Decoder<'a>) -> Result<Self, Malformed> {
        Ok(match input.byte()? {
            PUT => Self::Put(input.bytes()?, input.bytes()?),
            DELETE => Self::Delete(input.bytes()?),
            DELETE_RANGE => Self::DeleteRange(input.bytes()?, input.bytes()?),
            EXTEND => Self::Extend(input.bytes()?),
            HEADER => Self::Header(Header::decode(input)?),
            _ => return Err(Malformed),
        })
    }
}

impl<'a> Extension<'a> {
    pub fn decode(input: &mut Decoder<'a>) -> Result<Self, Malformed> {
        Ok(match input.byte()? {
            LITERAL => Self::Literal(input.bytes()?),
            NAMED => Self::Named(Len::decode(input)?),
            END => {
                let unit = input.int()?;
                ensure(unit == 0 || (0xD800..0xDC00).contains(&unit))?;
                Self::End { held: (unit > 0).then_some(unit) }
            }
            _ => return Err(Malformed),
        })
    }
}

impl Batch {
    pub fn put(&mut self, key: &Key, value: &[u8]) {
        put(&mut self.ops, key, value);
    }

    /// As [`put`](Self::put), for a key that no later op touches. A huge event is not copied.
    pub fn put_shared(&mut self, key: Key, value: &Bytes) {
        if self.is_too_large_to_log() && value.len() > size_of::<(Key, Bytes)>() {
            self.shared.push_back((key, value.clone()));
        } else {
            self.put(&key, value);
        }
    }

    pub fn is_too_large_to_log(&self) -> bool {
        self.ops.len() > MAX_LOGGED_BYTES
    }

    pub fn put_with(&mut self, key: &Key, encode: impl FnOnce(&mut Vec<u8>)) {
        self.value.clear();
        encode(&mut self.value);
        put(&mut self.ops, key, &self.value);
    }

    pub fn put_number(&mut self, key: &Key, number: u64) {
        self.put_with(key, |out| out.int(number));
    }

    pub fn delete(&mut self, key: &Key) {
        self.ops.push(DELETE);
        self.ops.bytes(key);
    }

    pub fn delete_range(&mut self, start: &Key, end: &Key) {
        self.ops.push(DELETE_RANGE);
        self.ops.bytes(start);
        self.ops.bytes(end);
    }

    pub fn is_empty(&self) -> bool {
        self.ops.is_empty() && self.texts.is_empty()
    }

    pub fn clear(&mut self) {
        self.ops.clear();
        self.shared.clear();
        self.texts.clear();
    }

    pub fn heap_bytes(&self) -> usize {
        self.ops.capacity()
            + self.value.capacity()
            + self.shared.capacity() * size_of::<(Key, Bytes)>()
            + self.texts.capacity() * size_of::<(Key, Text)>()
    }

    /// Adds the batch to `record`, whole or not at all. Stores its long values.
    pub fn log(&self, record: &mut Record, space: &Space) -> Result<(), Error> {
        record.all_or_nothing(|record| {
            record.payload().extend_from_slice(&self.ops);
            self.texts.iter().try_for_each(|(key, text)| {
                put(record.payload(), key, &[]);
                log_extension(record, key, text.tree(), 0, space, Wait::Yes)
            })
        })
    }
}

fn put(out: &mut Vec<u8>, key: &[u8], value: &[u8]) {
    out.push(PUT);
    out.bytes(key);
    out.bytes(value);
}

pub(crate) fn log_header(record: &mut Record, header: &Header) {
    record.payload().push(HEADER);
    header.encode(record.payload());
}

/// Adds what `tree` has past `from_bytes` to `record`, whole or not at all.
///
/// Sealed leaves that are wholly new are stored and named, so bulk text reaches the disk once.
/// With [`Wait::No`] nothing is stored, and those that are not yet are copied instead.
pub(crate) fn log_extension(
    record: &mut Record,
    key: &Key,
    tree: &Tree,
    from_bytes: u64,
    space: &Space,
    wait: Wait,
) -> Result<(), Error> {
    let mut leaves = SmallVec::<[Leaf; 2]>::new();
    tree.leaves(
        |end| end.bytes > from_bytes,
        |leaf| {
            leaves.push(leaf);
            ControlFlow::Continue(())
        },
    )?;
    let is_whole = |leaf: &Leaf| leaf.start.bytes >= from_bytes && !leaf.slot.is_open();
    if wait == Wait::Yes && leaves.iter().any(is_whole) {
        let whole = leaves.iter().filter(|leaf| is_whole(leaf)).map(|leaf| leaf.slot.clone());
        space.persist(&whole.collect::<Vec<_>>())?;
    }
    record.all_or_nothing(|record| {
        record.payload().push(EXTEND);
        record.payload().bytes(key);
        for leaf in &leaves {
            if let Some(address) = is_whole(leaf).then(|| leaf.slot.address()).flatten() {
                record.name(address);
                record.payload().push(NAMED);
                leaf.len.encode(record.payload());
            } else {
                let skip = from_bytes.saturating_sub(leaf.start.bytes) as usize;
                record.payload().push(LITERAL);
                record.payload().bytes(&leaf.read(Cache::Skip)?[skip..leaf.len.bytes as usize]);
            }
        }
        record.payload().push(END);
        record.payload().int(tree.held().unwrap_or(0));
        Ok(())
    })
}
