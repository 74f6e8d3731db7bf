//! Values under a name: the text in the name's row, and the navigation rows right after it.

use sessile_ownership::Error;
use sessile_text_roots::{Pieces, Text};

use super::rows::SPANS;
use super::{Surveyor, Value, WriteError};
use crate::{Index, Snapshot};

/// No name holds this byte, since UTF-8 never does.
const SEPARATOR: u8 = 0xFF;

impl Index {
    /// Stores the JSON text that `pieces` make up as the value of `name`.
    ///
    /// The text becomes the row of `name`. Its navigation rows are ordinary rows too, whose keys
    /// start with `name` and the byte `0xFF`. Change such a row only with this and
    /// [`remove_value`](Self::remove_value).
    ///
    /// # Errors
    /// If the text is not JSON, and then nothing has changed. Otherwise as [`insert`](Self::insert),
    /// and then `name` has its old value or its new one, perhaps slow to read for lack of rows.
    pub fn insert_value(
        &mut self,
        name: &str,
        pieces: impl IntoIterator<Item = impl AsRef<[u8]>>,
    ) -> Result<(), WriteError> {
        let (mut surveyor, mut text) = (Surveyor::new(&self.space), Text::new(&self.space));
        let mut inline = Vec::new();
        for piece in pieces {
            let piece = piece.as_ref();
            surveyor.push(piece)?;
            if text.is_empty() && inline.len() + piece.len() <= self.shape.inline_value_bytes() {
                inline.extend_from_slice(piece);
            } else {
                text.append_bytes(&std::mem::take(&mut inline))?;
                text.append_bytes(piece)?;
            }
        }
        text.seal();
        let navigation = surveyor.finish()?;
        self.remove_navigation(name)?;
        if text.is_empty() {
            self.insert(name.as_bytes(), &inline)?;
        } else {
            self.insert_text(name.as_bytes(), &mut text)?;
        }
        let (mut batch, mut key) = (self.batch(), prefix(name));
        navigation.emit(|suffix, value| {
            key.splice(name.len() + 1.., suffix.iter().copied());
            batch.insert(&key, value)
        })?;
        Ok(batch.finish()?)
    }

    /// Removes the value of `name` with its navigation rows, and says whether there was one.
    ///
    /// # Errors
    /// As [`remove`](Self::remove). The value is still whole.
    pub fn remove_value(&mut self, name: &str) -> Result<bool, Error> {
        self.remove_navigation(name)?;
        self.remove(name.as_bytes())
    }

    /// The value of `name`.
    ///
    /// # Errors
    /// If a page cannot be read.
    pub fn value(&self, name: &str) -> Result<Option<Value<'_, impl Pieces + use<>>>, Error> {
        let text = self.view().get(name.as_bytes())?;
        Ok(text.map(|text| Value::new(text, self.view(), &prefix(name))))
    }

    /// Spans go first, so that what a failure leaves is ignored.
    fn remove_navigation(&mut self, name: &str) -> Result<(), Error> {
        let table = |tag: u8| [name.as_bytes(), &[SEPARATOR, tag]].concat();
        self.remove_range(&table(SPANS), &table(SPANS + 1))?;
        self.remove_range(&table(0), &table(SPANS))
    }
}

impl Snapshot {
    /// The value that [`Index::insert_value`] gave `name`.
    ///
    /// # Errors
    /// As [`get`](Self::get).
    pub fn value<'a>(
        &'a self,
        name: &str,
    ) -> Result<Option<Value<'a, impl Pieces + use<'a>>>, Error> {
        let text = self.get(name.as_bytes())?;
        Ok(text.map(|text| Value::in_snapshot(text, self, &prefix(name))))
    }
}

fn prefix(name: &str) -> Vec<u8> {
    [name.as_bytes(), &[SEPARATOR]].concat()
}
