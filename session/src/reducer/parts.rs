//! Parts, their content, and the count of each attachment's occurrences.

use std::cmp::Ordering;

use bytes::Bytes;
use sessile_context::{ContentHash, MessageId, NewPart, PartId, PartKind, Skeleton, Wtf8};
use sessile_text_roots::Text;

use super::Plan;
use crate::key::Key;
use crate::row::{MessageRow, PartRow, encode_holes};
use crate::writer::shape;
use crate::{Error, Rejected};

impl Plan<'_> {
    /// Replaces one part or adds the next. Looks at its two neighbours and at no other.
    pub(super) fn set_part(
        &mut self,
        id: PartId,
        part: &NewPart,
        row: &mut MessageRow,
    ) -> Result<(), Error> {
        let index = id.index.0;
        if index > row.parts {
            return Err(Rejected::Gap { part: id, count: row.parts }.into());
        }
        let at = |index: Option<u32>| {
            let index = index.filter(|&index| index < row.parts);
            index.map(|index| self.tables.known_part(id.message.part(index))).transpose()
        };
        let is_held = !part.is_nested()
            || (!is_result(part.kind())
                && at(index.checked_sub(1))?
                    .is_some_and(|before| holds(&before.kind, before.nested)));
        let holds_next = holds(part.kind(), part.is_nested())
            || at(index.checked_add(1))?.is_none_or(|after| !after.nested);
        if !is_held || !holds_next {
            return Err(Rejected::Nesting(id).into());
        }

        row.attachments += attachment_count(std::slice::from_ref(part), None);
        match at(Some(index))? {
            Some(old) => {
                row.attachments =
                    row.attachments.saturating_sub(hash_of(&old.kind).is_some().into());
                self.replace_part(id, &old, part)
            }
            None => {
                row.parts = index.checked_add(1).ok_or(Rejected::TooManyParts)?;
                self.add_part(id, part)
            }
        }
    }

    pub(super) fn add_part(&mut self, id: PartId, part: &NewPart) -> Result<(), Error> {
        self.put_part_row(id, part);
        if part.kind().has_text() && !part.content().is_empty() {
            self.put_text(id, part.content())?;
            self.survey_part(id, part.content())?;
        }
        Ok(())
    }

    /// A stream ends by repeating what its deltas built. Long text that is already right stays
    /// where it is, and short text moves into its page.
    pub(super) fn replace_part(
        &mut self,
        id: PartId,
        old: &PartRow,
        part: &NewPart,
    ) -> Result<(), Error> {
        if old.kind != *part.kind() || old.nested != part.is_nested() {
            self.forget(&old.kind);
            self.put_part_row(id, part);
        }
        let text = if part.kind().has_text() { &part.content()[..] } else { &[] };
        let content = self.tables.content_at(&Key::text(id))?;
        let cell = content.cell();
        let is_in_place = cell.len_bytes() == text.len() as u64
            && cell.tree.is_some() != is_short(text.len())
            && cell.compare(text)? == Ordering::Equal;
        self.resurvey_part(id, cell.len_bytes(), text, is_in_place)?;
        if is_in_place {
            return Ok(());
        }
        if text.is_empty() {
            self.batch.delete(&Key::text(id));
            return Ok(());
        }
        self.put_text(id, part.content())
    }

    /// Removes the parts from `from` on. Reads them only if the message has attachments.
    pub(super) fn drop_parts(
        &mut self,
        id: MessageId,
        from: u32,
        row: &MessageRow,
    ) -> Result<(), Error> {
        if from >= row.parts {
            return Ok(());
        }
        if row.attachments > 0 {
            for index in from..row.parts {
                self.forget(&self.tables.known_part(id.part(index))?.kind);
            }
        }
        self.batch.delete_range(&Key::part_prefix(id.part(from)), &Key::message_prefix(id).end());
        Ok(())
    }

    pub(super) fn put_source(&mut self, id: MessageId, source: &Skeleton) -> Result<(), Error> {
        let mut hole_bytes = 16 * source.holes.len() + 1;
        for blob in source.attachments() {
            let (change, bytes) = self.attachments.entry(blob.hash().0).or_default();
            (*change, *bytes) = (*change + 1, Some(blob.bytes().clone()));
            hole_bytes += size_of::<ContentHash>();
        }
        let pieces = || source.bytes.iter().map(|piece| &piece[..]);
        if is_short(pieces().map(<[u8]>::len).sum::<usize>() + hole_bytes) {
            self.batch.put_with(&Key::source(id), |out| {
                encode_holes(&source.holes, out);
                pieces().for_each(|piece| out.extend_from_slice(piece));
            });
            return Ok(());
        }
        let mut holes = Vec::new();
        encode_holes(&source.holes, &mut holes);
        let text = Text::sealed(self.space, [&holes[..]].into_iter().chain(pieces()))?;
        self.batch.texts.push_back((Key::source(id), text));
        Ok(())
    }

    /// For a source that is replaced or removed. Reads it only if the message has attachments.
    pub(super) fn forget_source_attachments(
        &mut self,
        id: MessageId,
        row: &MessageRow,
    ) -> Result<(), Error> {
        for hash in self.tables.source_attachments(id, row)? {
            self.attachments.entry(hash.0).or_default().0 -= 1;
        }
        Ok(())
    }

    /// Stores the attachments that are new to the session, and removes those that it has lost.
    pub(super) fn count_attachments(&mut self) -> Result<(), Error> {
        while let Some((hash, (change, bytes))) = self.attachments.pop_first() {
            let hash = ContentHash(hash);
            let (count_key, bytes_key) = (Key::attachment_count(&hash), Key::attachment(&hash));
            let before = self.tables.number(&count_key)?.unwrap_or(0);
            let after = before.saturating_add_signed(change);
            if after == 0 {
                self.batch.delete(&count_key);
                self.batch.delete(&bytes_key);
                self.header.attachments = self.header.attachments.saturating_sub(1);
                continue;
            }
            self.batch.put_number(&count_key, after);
            if let Some(bytes) = bytes.filter(|_| before == 0) {
                self.header.attachments += 1;
                if is_short(bytes.len()) {
                    self.batch.put_shared(bytes_key, &bytes);
                } else {
                    self.batch
                        .texts
                        .push_back((bytes_key, Text::sealed(self.space, [&bytes[..]])?));
                }
            }
        }
        Ok(())
    }

    fn put_part_row(&mut self, id: PartId, part: &NewPart) {
        self.batch
            .put_with(&Key::part(id), |out| PartRow::encode(part.kind(), part.is_nested(), out));
        if let Some(hash) = hash_of(part.kind()) {
            let (change, bytes) = self.attachments.entry(hash).or_default();
            (*change, *bytes) = (*change + 1, Some(part.content().clone()));
        }
    }

    fn forget(&mut self, kind: &PartKind) {
        if let Some(hash) = hash_of(kind) {
            self.attachments.entry(hash).or_default().0 -= 1;
        }
    }

    fn put_text(&mut self, id: PartId, bytes: &Bytes) -> Result<(), Error> {
        if is_short(bytes.len()) {
            self.batch.put_shared(Key::text(id), bytes);
            return Ok(());
        }
        let mut text = Text::new(self.space);
        text.append(Wtf8::from_bytes(bytes).expect("a part's text is WTF-8"))?;
        text.seal();
        self.batch.texts.push_back((Key::text(id), text));
        Ok(())
    }
}

/// Fails unless every nested part follows a tool result or another nested part.
pub(super) fn check_nesting(id: MessageId, parts: &[NewPart]) -> Result<(), Rejected> {
    let mut is_held = false;
    for (index, part) in (0..).zip(parts) {
        if part.is_nested() && (!is_held || is_result(part.kind())) {
            return Err(Rejected::Nesting(id.part(index)));
        }
        is_held = holds(part.kind(), part.is_nested());
    }
    Ok(())
}

pub(super) fn attachment_count(parts: &[NewPart], source: Option<&Skeleton>) -> u32 {
    let in_source = source.map_or(0, |source| source.attachments().count());
    (parts.iter().filter_map(|part| hash_of(part.kind())).count() + in_source) as u32
}

/// Whether a nested part may follow such a part.
fn holds(kind: &PartKind, nested: bool) -> bool {
    nested || is_result(kind)
}

fn is_result(kind: &PartKind) -> bool {
    matches!(kind, PartKind::ToolResult { .. })
}

fn hash_of(kind: &PartKind) -> Option<[u8; 32]> {
    match kind {
        PartKind::Attachment(attachment) => Some(attachment.hash.0),
        _ => None,
    }
}

fn is_short(len_bytes: usize) -> bool {
    len_bytes <= shape().inline_value_bytes()
}
