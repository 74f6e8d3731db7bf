//! The tables of a session's index. A key's first byte names its table.
//!
//! | Key | Value |
//! |---|---|
//! | `A` hash, 0 | How many parts show the attachment |
//! | `A` hash, 1 | Its bytes |
//! | `B` first | The last message of that run that is on the current branch |
//! | `I` bucket, source id | The message |
//! | `M` message, 0 | The message's row |
//! | `M` message, 1 | Its source record |
//! | `M` message, 1, 0, length, … | The record's navigation rows, if it is long JSON |
//! | `M` message, 2, part, 0 | The part's row |
//! | `M` message, 2, part, 1 | Its text, unless that is empty |
//! | `M` message, 2, part, 2, length, … | The text's navigation rows, if it is long JSON |
//! | `O` message | Nothing: the message is streaming |
//! | `R` first | The parent of the run of messages that starts there |
//! | `V` revision | The message that last changed then |
//! | `X` revision | The message that was removed then |
//!
//! All that belongs to a message is adjacent, so appends fill one page at a time.
//!
//! Navigation rows are those of [`sessile_index::value`]. They are filed under the length in bytes of
//! the JSON that they were made from, so that no read finds them once a delta has followed.

use std::ops::Deref;

use sessile_context::{ContentHash, MessageId, PartId, Revision};
use sessile_ownership::codec::{Decoder, Malformed};
use smallvec::SmallVec;

/// Source ids are random, so a single table of them would have every insert land on a cold page.
/// They are filed by the age of their message instead, and looked up from the newest bucket back.
pub(crate) const IDS_PER_BUCKET: u64 = 16_384;

/// Numbers below this take one byte.
const SHORT: u8 = 0xF0;

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Key(SmallVec<[u8; 24]>);

#[derive(Clone, Copy)]
#[repr(u8)]
pub(crate) enum Table {
    Attachments = b'A',
    Branch = b'B',
    Ids = b'I',
    Messages = b'M',
    Open = b'O',
    Runs = b'R',
    Revisions = b'V',
    Removals = b'X',
}

impl Table {
    pub fn prefix(self) -> Key {
        Key::from(&[self as u8][..])
    }

    pub fn at(self, number: u64) -> Key {
        self.prefix().number(number)
    }

    /// The number that follows the table's byte in `key`, and the rest. `None` in another table.
    pub fn split(self, key: &[u8]) -> Option<(u64, &[u8])> {
        let input = &mut Decoder(key.strip_prefix(&[self as u8])?);
        Some((read_number(input).ok()?, input.0))
    }
}

impl Key {
    pub const MESSAGE_ROW: &[u8] = &[0];

    /// What all keys of a message start with.
    pub fn message_prefix(id: MessageId) -> Self {
        Table::Messages.at(id.0)
    }

    pub fn message(id: MessageId) -> Self {
        Self::message_prefix(id).with(Self::MESSAGE_ROW)
    }

    pub fn source(id: MessageId) -> Self {
        Self::message_prefix(id).with(&[1])
    }

    /// What all keys of a part start with.
    pub fn part_prefix(id: PartId) -> Self {
        Self::message_prefix(id.message).with(&[2]).number(id.index.0.into())
    }

    pub fn part(id: PartId) -> Self {
        Self::part_prefix(id).with(&[0])
    }

    pub fn text(id: PartId) -> Self {
        Self::part_prefix(id).with(&[1])
    }

    /// What the navigation rows of a part start with.
    pub fn navigation(id: PartId) -> Self {
        Self::part_prefix(id).with(&[2])
    }

    /// What the navigation rows of a source record start with.
    pub fn source_navigation(id: MessageId) -> Self {
        Self::source(id).with(&[0])
    }

    /// Among navigation rows, the prefix of those for a text of this length.
    pub fn of_length(&self, len_bytes: u64) -> Self {
        self.clone().number(len_bytes)
    }

    pub fn attachment_count(hash: &ContentHash) -> Self {
        Table::Attachments.prefix().with(&hash.0).with(&[0])
    }

    pub fn attachment(hash: &ContentHash) -> Self {
        Table::Attachments.prefix().with(&hash.0).with(&[1])
    }

    pub fn source_id(bucket: u64, id: &[u8]) -> Self {
        Table::Ids.at(bucket).with(id)
    }

    pub fn revision(revision: Revision) -> Self {
        Table::Revisions.at(revision.0)
    }

    /// A key above all that start with this one and go on with a tag or a number.
    pub fn end(self) -> Self {
        self.with(&[0xFF])
    }

    #[inline]
    pub fn with(mut self, bytes: &[u8]) -> Self {
        // For so few bytes, this beats a call to copy them.
        bytes.iter().for_each(|&byte| self.0.push(byte));
        self
    }

    /// Larger numbers sort later, and none is a prefix of another.
    fn number(self, number: u64) -> Self {
        if number < SHORT.into() {
            return self.with(&[number as u8]);
        }
        let skipped = number.leading_zeros() as usize / 8;
        self.with(&[SHORT + (8 - skipped) as u8]).with(&number.to_be_bytes()[skipped..])
    }
}

fn read_number(input: &mut Decoder<'_>) -> Result<u64, Malformed> {
    let first = input.byte()?;
    let Some(len) = first.checked_sub(SHORT) else { return Ok(first.into()) };
    Ok(input.take(len.into())?.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}

impl From<&[u8]> for Key {
    fn from(bytes: &[u8]) -> Self {
        Self(SmallVec::from_slice(bytes))
    }
}

impl Deref for Key {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}
