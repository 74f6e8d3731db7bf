//! Walking the messages of a cut, and the parts of a message, a page at a time.

use std::collections::VecDeque;
use std::ops::Range;

use sessile_context::{MessageId, Role};
use sessile_index::{Direction, MAX_PAGE_ROWS};

use crate::key::{Key, Table};
use crate::row::MessageRow;
use crate::state::Tables;
use crate::{Cut, Error, Message, Part};

/// After this many rows of one message, a new descent is cheaper than stepping over the rest.
const STEPS_BEFORE_SEEK: usize = 24;

/// A walk starts with a small page, since many want only a few messages.
const FIRST_PAGE: usize = 16;

/// Which messages a walk covers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// The current branch: from its first message to the one that arrived last.
    Branch,
    /// Every branch, in order of arrival.
    All,
}

/// Messages of a cut. Holds at most 128 at a time. Ends after an error.
pub struct Messages<'a> {
    cut: &'a Cut,
    scope: Scope,
    direction: Direction,
    with_meta: bool,
    /// The number to go on from.
    next: Option<u64>,
    page: VecDeque<Message>,
    page_len: usize,
    /// The last message seen going forward, and the parent that its child shows.
    previous: Option<(MessageId, Option<MessageId>)>,
    /// The last parent that a row gave, and the one that it shows.
    resolved: (Option<MessageId>, Option<MessageId>),
}

/// The parts of a message, in order. Nested parts follow their tool result. Ends after an error.
pub struct Parts<'a> {
    cut: &'a Cut,
    message: MessageId,
    indexes: Range<u32>,
}

impl<'a> Messages<'a> {
    pub(crate) fn new(cut: &'a Cut, scope: Scope, direction: Direction) -> Self {
        let next = Some(if direction == Direction::Forward { 0 } else { u64::MAX });
        let (page, previous, resolved) = Default::default();
        Self {
            cut,
            scope,
            direction,
            with_meta: false,
            next,
            page,
            page_len: FIRST_PAGE,
            previous,
            resolved,
        }
    }

    /// Starts at `id`, or at the next message in the walk's direction.
    #[must_use]
    pub fn starting_at(mut self, id: MessageId) -> Self {
        self.next = Some(id.0);
        self.page.clear();
        self
    }

    /// Includes the records that are no speech, with [`Role::Meta`].
    #[must_use]
    pub fn with_meta(mut self) -> Self {
        self.with_meta = true;
        self
    }

    /// Reads one page from `from` on, and sets where to go on.
    fn fill(&mut self, tables: Tables<'_>, from: u64) -> Result<(), Error> {
        let forward = self.direction == Direction::Forward;
        let after =
            |number: u64| if forward { number.checked_add(1) } else { number.checked_sub(1) };
        let stretch = match self.scope {
            Scope::Branch => tables.stretch(from, self.direction)?,
            Scope::All => Some((0, u64::MAX)),
        };
        let Some((first, last)) = stretch else { return Ok(()) };
        let mut scan = tables.scan(Table::Messages, from.max(first).min(last), self.direction)?;
        let (mut seen, mut steps) = (0, 0);
        while let Some((number, entry)) = scan.next()?.filter(|(n, _)| (first..=last).contains(n)) {
            let id = MessageId(number);
            let row = if entry.key().inline == &*Key::message(id) {
                steps = 0;
                tables.decode(&entry, |input| MessageRow::decode(id, input))?
            } else if steps < STEPS_BEFORE_SEEK {
                steps += 1;
                continue;
            } else {
                // Going forward this message is done. Going backward its row is still ahead.
                if !forward {
                    self.push(tables, id, &tables.message(id)?.ok_or_else(|| tables.damage())?)?;
                }
                self.next = after(number);
                return Ok(());
            };
            self.push(tables, id, &row)?;
            seen += 1;
            if seen == self.page_len {
                self.page_len = MAX_PAGE_ROWS.min(2 * seen);
                self.next = after(number);
                return Ok(());
            }
        }
        self.next = after(if forward { last } else { first });
        Ok(())
    }

    fn push(&mut self, tables: Tables<'_>, id: MessageId, row: &MessageRow) -> Result<(), Error> {
        let is_meta = row.role == Role::Meta;
        let known = self.previous.filter(|(previous, _)| Some(*previous) == row.parent);
        if is_meta && !self.with_meta && known.is_none() {
            return Ok(());
        }
        // Siblings show the same parent, and so do a meta record and its child.
        let (last_parent, last_shown) = self.resolved;
        let parent = match known {
            Some((_, shown)) => shown,
            None if row.parent == last_parent || (is_meta && Some(id) == last_parent) => last_shown,
            None => tables.spoken_parent(row.parent)?,
        };
        self.resolved = (row.parent, parent);
        self.previous = Some((id, if is_meta { parent } else { Some(id) }));
        if !is_meta || self.with_meta {
            self.page.push_back(Message::new(id, parent, row));
        }
        Ok(())
    }
}

impl Iterator for Messages<'_> {
    type Item = Result<Message, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.page.is_empty() {
            let from = self.next.take()?;
            let cut = self.cut;
            if let Err(error) = cut.with_tables(|tables| self.fill(tables, from)) {
                self.next = None;
                self.page.clear();
                return Some(Err(error));
            }
        }
        self.page.pop_front().map(Ok)
    }
}

impl<'a> Parts<'a> {
    pub(crate) fn new(cut: &'a Cut, message: &Message) -> Self {
        Self { cut, message: message.id, indexes: 0..message.part_count }
    }
}

impl Iterator for Parts<'_> {
    type Item = Result<Part, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let id = self.message.part(self.indexes.next()?);
        Some(self.cut.part(id).inspect_err(|_| self.indexes = 0..0))
    }
}
