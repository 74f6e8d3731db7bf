//! One read's way through a value: it scans what is short, and looks up what is long.

use std::ops::Range;

use bytes::Bytes;
use sessile_text_roots::Pieces;

use super::rows::{KeyEntry, KeyHash, Rows};
use super::scanner::{Event, Scanner, is_space};
use super::unescape::Unescaper;
use super::{JsonError, Kind, Node, ReadError};

/// A node that has not ended after this many bytes is looked for among the rows.
const PROBE_BYTES: u64 = 128;

pub struct Walk<'a> {
    text: &'a dyn Pieces,
    rows: &'a Rows<'a>,
    /// The last two pieces with their offsets, the later first. A node is often read twice.
    pieces: [(u64, Bytes); 2],
}

/// A place among the members of a container.
pub struct Place {
    container: Node,
    pub position: u64,
    /// Where the member at `position` starts, or `None` past the last.
    offset: Option<u64>,
}

impl Place {
    pub fn is_at_end(&self) -> bool {
        self.offset.is_none()
    }
}

impl<'a> Walk<'a> {
    pub fn new(text: &'a dyn Pieces, rows: &'a Rows<'a>) -> Self {
        Self { text, rows, pieces: Default::default() }
    }

    pub fn root(&mut self) -> Result<Node, ReadError> {
        let (start, _) = self.token(0)?;
        let root = self.node(start, true)?;
        // Rows are made only for a text that was valid to its end.
        if root.members.is_none()
            && let (offset_bytes, Some(_)) = self.token(root.end)?
        {
            return Err(JsonError::Invalid { offset_bytes }.into());
        }
        Ok(root)
    }

    /// The place of the member at `position`, or the end if there are not that many.
    pub fn seek(&mut self, container: Node, position: u64) -> Result<Place, ReadError> {
        let mark = match container.members {
            Some(members) if position >= members => {
                return Ok(Place { container, position: members, offset: None });
            }
            Some(_) => self.rows.mark(container.start, position)?,
            None => None,
        };
        let mut place = match mark {
            Some((position, offset)) => Place { container, position, offset: Some(offset) },
            None => {
                let (offset, byte) = self.token(container.start + 1)?;
                let offset = (!matches!(byte, Some(b']' | b'}'))).then_some(offset);
                Place { container, position: 0, offset }
            }
        };
        while place.position < position && self.member(&mut place)?.is_some() {}
        Ok(place)
    }

    /// The key, if it has one, and the value of the member at `place`, which moves on.
    pub fn member(&mut self, place: &mut Place) -> Result<Option<(Option<Node>, Node)>, ReadError> {
        let Some(offset) = place.offset else { return Ok(None) };
        let has_rows = place.container.members.is_some();
        let (key, value) = if place.container.kind == Kind::Object {
            let key = self.key(offset, has_rows)?;
            (Some(key), self.value_of(key, has_rows)?)
        } else {
            (None, self.node(offset, has_rows)?)
        };
        place.offset = match self.token(value.end)? {
            (comma, Some(b',')) => Some(self.token(comma + 1)?.0),
            (close, Some(_)) if close + 1 == place.container.end => None,
            _ => return Err(ReadError::Mismatch),
        };
        place.position = place.position.checked_add(1).ok_or(ReadError::Mismatch)?;
        Ok(Some((key, value)))
    }

    /// The value of the last member whose key decodes to `name`.
    pub fn find(&mut self, object: Node, name: &[u8]) -> Result<Option<Node>, ReadError> {
        if object.members.is_none() {
            let (mut place, mut found) = (self.seek(object, 0)?, None);
            while let Some((Some(key), value)) = self.member(&mut place)? {
                if self.decodes_to(key, name)? {
                    found = Some(value);
                }
            }
            return Ok(found);
        }
        let mut hash = KeyHash::EMPTY;
        hash.update(name);
        let mut bound = KeyEntry { hash: hash.0, offset: object.end };
        while let Some(offset) = self.rows.key(object.start, bound)? {
            let key = self.key(offset, true)?;
            if self.decodes_to(key, name)? {
                return self.value_of(key, true).map(Some);
            }
            bound.offset = offset.checked_sub(1).ok_or(ReadError::Mismatch)?;
        }
        Ok(None)
    }

    /// Calls `visit` with the bytes of `range`, piece by piece.
    pub fn read(
        &mut self,
        mut range: Range<u64>,
        mut visit: impl FnMut(&[u8]),
    ) -> Result<(), ReadError> {
        while !range.is_empty() {
            let bytes = front(self.bytes(range.start)?, range.end - range.start);
            if bytes.is_empty() {
                return Err(ReadError::Mismatch);
            }
            visit(bytes);
            range.start += bytes.len() as u64;
        }
        Ok(())
    }

    fn decodes_to(&mut self, key: Node, name: &[u8]) -> Result<bool, ReadError> {
        let (inside, len) = (key.inside(), name.len() as u64);
        // An escape takes up to six bytes for one.
        if !(len..=len * 6).contains(&(inside.end - inside.start)) {
            return Ok(false);
        }
        let (mut unescaper, mut rest) = (Unescaper::default(), Some(name));
        let mut compare = |bytes: &[u8]| rest = rest.and_then(|rest| rest.strip_prefix(bytes));
        self.read(inside, |raw| unescaper.push(raw, &mut compare))?;
        unescaper.finish(&mut compare);
        Ok(rest.is_some_and(<[u8]>::is_empty))
    }

    fn key(&mut self, start: u64, has_rows: bool) -> Result<Node, ReadError> {
        let key = self.node(start, has_rows)?;
        if key.kind == Kind::String { Ok(key) } else { Err(ReadError::Mismatch) }
    }

    fn value_of(&mut self, key: Node, has_rows: bool) -> Result<Node, ReadError> {
        let (colon, Some(b':')) = self.token(key.end)? else { return Err(ReadError::Mismatch) };
        let (start, _) = self.token(colon + 1)?;
        self.node(start, has_rows)
    }

    /// The node that starts at `start`. It can have rows only if its container does.
    fn node(&mut self, start: u64, may_have_rows: bool) -> Result<Node, ReadError> {
        let (mut scanner, mut first) = (Scanner::new(start), None);
        let mut stop = if may_have_rows { start.saturating_add(PROBE_BYTES) } else { u64::MAX };
        while !scanner.is_done() {
            if let Some(kind) = first.filter(|_| scanner.offset() == stop) {
                match self.rows.span(start)? {
                    Some(span) if span.end < stop => return Err(ReadError::Mismatch),
                    Some(span) => {
                        return Ok(Node {
                            kind,
                            start,
                            end: span.end,
                            members: Some(span.members),
                        });
                    }
                    None => stop = u64::MAX,
                }
            }
            let mut input = front(self.bytes(scanner.offset())?, stop - scanner.offset());
            if input.is_empty() {
                scanner.finish()?;
            }
            while !scanner.is_done()
                && let Some(event) = scanner.next(&mut input)?
            {
                if let (Event::Value(kind), None) = (event, first) {
                    first = Some(kind);
                }
            }
        }
        Ok(Node {
            kind: first.ok_or(ReadError::Mismatch)?,
            start,
            end: scanner.offset(),
            members: None,
        })
    }

    /// The first byte from `offset` on that is not whitespace, and where it is.
    fn token(&mut self, mut offset: u64) -> Result<(u64, Option<u8>), ReadError> {
        loop {
            let bytes = self.bytes(offset)?;
            match bytes.iter().position(|&byte| !is_space(byte)) {
                Some(at) => return Ok((offset + at as u64, Some(bytes[at]))),
                None if bytes.is_empty() => return Ok((offset, None)),
                None => offset += bytes.len() as u64,
            }
        }
    }

    /// Some bytes from `offset` on. Empty at the end of the text.
    fn bytes(&mut self, offset: u64) -> Result<&[u8], ReadError> {
        let covers = |(start, piece): &(u64, Bytes)| {
            offset.checked_sub(*start).is_some_and(|skip| skip < piece.len() as u64)
        };
        let at = match self.pieces.iter().position(covers) {
            Some(at) => at,
            None => {
                let piece = self.text.piece(offset)?;
                if piece.is_empty() {
                    return Ok(&[]);
                }
                self.pieces[1] = std::mem::replace(&mut self.pieces[0], (offset, piece));
                0
            }
        };
        let (start, piece) = &self.pieces[at];
        Ok(&piece[(offset - start) as usize..])
    }
}

fn front(bytes: &[u8], most: u64) -> &[u8] {
    &bytes[..most.min(bytes.len() as u64) as usize]
}
