//! The navigation rows of long JSON, which let a read by path skip most of the text.
//!
//! Invariant: a read finds only rows that were made from the text as it is. An event that replaces
//! or removes a text deletes its rows in the same batch. A delta plans no batch, but it makes the
//! text longer, and rows are filed under the length of their text. Those that a delta cuts off are
//! deleted when the part is next surveyed, replaced or removed.
//!
//! Rows are optional: a text without them reads the same, by scanning.

use sessile_context::{MessageId, PartId, Skeleton};
use sessile_index::value::{STRIDE_BYTES, Surveyor, WriteError};
use sessile_ownership::Error;
use sessile_text_roots::Reader;

use super::Plan;
use crate::key::Key;

/// Rows wait in memory with the rest of their event. They take about 12 bytes for each key of a
/// large object, so only contrived JSON passes this multiple of its own length, and gets none.
const MAX_ROW_BYTES_PER_BYTE: u64 = 2;

/// The end of a stream brings no content of its own, so its work has fixed bounds: the last parts
/// that it looks at, the text that it reads, and one part in so many of the budget for rows.
const STREAMED_PARTS: u32 = 128;
const STREAMED_TEXT_BYTES: u64 = 64 << 20;
const STREAMED_BUDGET_PARTS: u64 = 8;

impl Plan<'_> {
    /// Makes the rows for a part that has none, if its new `text` is long JSON.
    #[inline]
    pub(super) fn survey_part(&mut self, id: PartId, text: &[u8]) -> Result<(), Error> {
        if !is_long_container(text.len() as u64, text.first()) {
            return Ok(());
        }
        self.survey(&Key::navigation(id), &[text])
    }

    /// Brings the rows in step with `text`, which replaces `old_bytes` or repeats them.
    pub(super) fn resurvey_part(
        &mut self,
        id: PartId,
        old_bytes: u64,
        text: &[u8],
        is_repeated: bool,
    ) -> Result<(), Error> {
        if old_bytes > STRIDE_BYTES {
            let table = Key::navigation(id);
            if is_repeated
                && (!is_long_container(old_bytes, text.first())
                    || self.has_rows(&table, old_bytes)?)
            {
                return Ok(());
            }
            self.delete_rows(&table);
        }
        self.survey_part(id, text)
    }

    /// Makes the rows for a record that is all there is to its message. A record with parts is
    /// mostly their text, and is not worth a second pass.
    #[inline]
    pub(super) fn survey_source(
        &mut self,
        id: MessageId,
        source: Option<&Skeleton>,
        part_count: u32,
    ) -> Result<(), Error> {
        let Some(source) = source.filter(|source| part_count == 0 && source.holes.is_empty())
        else {
            return Ok(());
        };
        let first = source.bytes.iter().find_map(|piece| piece.first());
        if !is_long_container(total_bytes(&source.bytes), first) {
            return Ok(());
        }
        self.survey(&Key::source_navigation(id), &source.bytes)
    }

    /// Deletes the rows of the record that a message has had so far.
    pub(super) fn forget_source(&mut self, id: MessageId) -> Result<(), Error> {
        if self.tables.content_at(&Key::source(id))?.cell().len_bytes() > STRIDE_BYTES {
            self.delete_rows(&Key::source_navigation(id));
        }
        Ok(())
    }

    /// Makes rows for the parts that deltas have built. It cannot fail, since a stream must be able
    /// to end even if its text is damaged or there is no room to sort.
    pub(super) fn survey_streamed(&mut self, id: MessageId, part_count: u32) {
        let mut text_bytes = STREAMED_TEXT_BYTES;
        for index in part_count.saturating_sub(STREAMED_PARTS)..part_count {
            _ = self.survey_stored(id.part(index), &mut text_bytes);
        }
    }

    fn survey_stored(&mut self, id: PartId, text_bytes: &mut u64) -> Result<(), WriteError> {
        let content = self.tables.content_at(&Key::text(id))?;
        let (table, len_bytes) = (Key::navigation(id), content.cell().len_bytes());
        if len_bytes <= STRIDE_BYTES
            || len_bytes > *text_bytes
            || self.has_rows(&table, len_bytes)?
        {
            return Ok(());
        }
        let mut reader = Reader::new(content.cell());
        let mut next = reader.next_piece()?;
        if !is_long_container(len_bytes, next.as_ref().and_then(|piece| piece.first())) {
            return Ok(());
        }
        *text_bytes -= len_bytes;
        self.delete_rows(&table);
        let mut surveyor = Surveyor::new(self.space);
        while let Some(piece) = next {
            surveyor.push(&piece)?;
            next = reader.next_piece()?;
        }
        let share = self.space.budget().ledger().limit_bytes / STREAMED_BUDGET_PARTS;
        let room_bytes = share.saturating_sub(self.batch.ops.len() as u64);
        self.put_rows(surveyor, &table.of_length(len_bytes), room_bytes)
    }

    #[cold]
    fn survey(&mut self, table: &Key, pieces: &[impl AsRef<[u8]>]) -> Result<(), Error> {
        let (mut surveyor, len_bytes) = (Surveyor::new(self.space), total_bytes(pieces));
        let pushed = pieces.iter().try_for_each(|piece| surveyor.push(piece.as_ref()));
        let (prefix, room_bytes) = (table.of_length(len_bytes), len_bytes * MAX_ROW_BYTES_PER_BYTE);
        match pushed.and_then(|()| self.put_rows(surveyor, &prefix, room_bytes)) {
            Ok(()) | Err(WriteError::Json(_)) => Ok(()),
            Err(WriteError::Access(error)) => Err(error),
        }
    }

    /// Adds all rows to the batch, or none. The surveyor's sort runs belong to no root, so they end
    /// here with it, before any checkpoint could count them as live.
    fn put_rows(
        &mut self,
        surveyor: Surveyor,
        prefix: &Key,
        room_bytes: u64,
    ) -> Result<(), WriteError> {
        let (start, mut fits) = (self.batch.ops.len(), true);
        let emitted = surveyor.finish()?.emit(|suffix, value| {
            if fits {
                self.batch.put(&prefix.clone().with(suffix), value);
                fits = (self.batch.ops.len() - start) as u64 <= room_bytes;
            }
            Ok(())
        });
        if emitted.is_err() || !fits {
            self.batch.ops.truncate(start);
        }
        emitted
    }

    fn has_rows(&self, table: &Key, len_bytes: u64) -> Result<bool, Error> {
        self.tables.has_prefix(&table.of_length(len_bytes))
    }

    fn delete_rows(&mut self, table: &Key) {
        self.batch.delete_range(table, &table.clone().end());
    }
}

#[inline]
fn is_long_container(len_bytes: u64, first: Option<&u8>) -> bool {
    len_bytes > STRIDE_BYTES && matches!(first, Some(b'[' | b'{'))
}

fn total_bytes(pieces: &[impl AsRef<[u8]>]) -> u64 {
    pieces.iter().map(|piece| piece.as_ref().len() as u64).sum()
}
