//! Sorting more rows than fit in memory.
//!
//! Rows gather in a buffer that is charged to the budget. A full buffer is sorted and becomes a
//! run, which spills like any text. Rows with equal keys come out in the order that they went in.

mod merge;

use sessile_ownership::{Charge, Error, Space, Wait};
use sessile_text_roots::Text;

use merge::{Merge, READER_BYTES, RunWriter};

/// The most that a key and its value may have together.
pub(crate) const MAX_SORTED_ROW_BYTES: usize = 8 * 1024;

const MAX_BUFFER_BYTES: u64 = 64 << 20;

pub(crate) struct Sorter {
    space: Space,
    /// For the buffer, and later for the readers of one merge.
    limit_bytes: usize,
    buffer: Buffer,
    charge: Charge,
    /// Oldest first, each with the number of merges behind it.
    runs: Vec<(u32, Text)>,
}

/// Rows in key order.
pub(crate) struct Sorted<'a>(Source<'a>);

enum Source<'a> {
    Given(&'a [(&'a [u8], &'a [u8])]),
    Buffer(&'a [u8], &'a [Item]),
    Runs(Merge),
}

#[derive(Default)]
struct Buffer {
    bytes: Vec<u8>,
    items: Vec<Item>,
    is_shuffled: bool,
}

#[derive(Clone, Copy)]
struct Item {
    /// The first eight bytes in which the buffer's keys may differ. Set for the sort.
    head: u64,
    at: u32,
    key_len: u16,
    value_len: u16,
}

impl Sorter {
    /// A sorter that takes up to one part in `parts` of the budget.
    pub fn new(space: &Space, parts: u64) -> Self {
        let share = space.budget().ledger().limit_bytes / parts;
        let limit_bytes = share.min(MAX_BUFFER_BYTES) as usize;
        let (buffer, charge) = (Buffer::default(), space.budget().charge(0));
        Self { space: space.clone(), limit_bytes, buffer, charge, runs: Vec::new() }
    }

    /// The size of the rows so far, if they came in order and are all in the buffer.
    pub fn ordered_bytes(&self) -> Option<usize> {
        (!self.buffer.is_shuffled && self.runs.is_empty()).then_some(self.buffer.bytes.len())
    }

    /// After an error, earlier rows may be lost.
    #[inline]
    pub fn push(&mut self, key: &[u8], value: &[u8]) -> Result<(), Error> {
        let len = key.len() + value.len();
        assert!(len <= MAX_SORTED_ROW_BYTES);
        if !self.buffer.has_room(len) {
            self.make_room(len)?;
        }
        let Buffer { bytes, items, is_shuffled } = &mut self.buffer;
        *is_shuffled = *is_shuffled || items.last().is_some_and(|last| last.row(bytes).0 > key);
        let (key_len, value_len) = (key.len() as u16, value.len() as u16);
        items.push(Item { head: 0, at: bytes.len() as u32, key_len, value_len });
        bytes.extend_from_slice(key);
        bytes.extend_from_slice(value);
        Ok(())
    }

    /// Hands all rows to `take`, and is empty afterwards whatever happens.
    pub fn drain<E: From<Error>>(
        &mut self,
        take: impl FnOnce(Sorted<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let result = self.sorted().map_err(E::from).and_then(take);
        self.buffer.clear();
        self.runs.clear();
        result
    }

    fn sorted(&mut self) -> Result<Sorted<'_>, Error> {
        if self.runs.is_empty() {
            return Ok(self.buffer.sorted());
        }
        self.spill()?;
        self.free_buffer();
        while self.runs.len() > self.fan_in() {
            self.merge_last(self.fan_in().min(self.runs.len() - self.fan_in() + 1))?;
        }
        self.open_last(self.runs.len())
    }

    #[cold]
    fn make_room(&mut self, len: usize) -> Result<(), Error> {
        while !self.buffer.has_room(len) {
            let Buffer { bytes, items, .. } = &mut self.buffer;
            let more_items = (items.len() / 4 + 16).saturating_sub(items.capacity() - items.len());
            let more_bytes =
                (bytes.len() / 4 + len + 256).saturating_sub(bytes.capacity() - bytes.len());
            let held = bytes.capacity() + items.capacity() * size_of::<Item>();
            let more = more_bytes + more_items * size_of::<Item>();
            if items.is_empty() || held + more <= self.limit_bytes {
                match self.space.budget().reserve(more as u64, Wait::Yes) {
                    Ok(reserved) => {
                        bytes.reserve_exact(bytes.capacity() - bytes.len() + more_bytes);
                        items.reserve_exact(items.capacity() - items.len() + more_items);
                        drop(reserved);
                        self.charge.resize((held + more) as u64);
                        continue;
                    }
                    Err(error) if items.is_empty() => return Err(error),
                    Err(_) => {}
                }
            }
            self.spill()?;
            // As a counter carries, so that each row is merged a logarithmic number of times.
            while let Some(first) = self.runs.len().checked_sub(self.fan_in())
                && self.runs[first].0 == self.runs[self.runs.len() - 1].0
            {
                self.free_buffer();
                self.merge_last(self.fan_in())?;
            }
        }
        Ok(())
    }

    fn spill(&mut self) -> Result<(), Error> {
        self.runs.push((0, write_run(&self.space, self.buffer.sorted())?));
        self.buffer.clear();
        Ok(())
    }

    fn free_buffer(&mut self) {
        self.buffer = Buffer::default();
        self.charge.resize(0);
    }

    fn fan_in(&self) -> usize {
        (self.limit_bytes / READER_BYTES).max(2)
    }

    fn merge_last(&mut self, count: usize) -> Result<(), Error> {
        let merges = self.runs[self.runs.len() - count].0 + 1;
        let rows = self.open_last(count)?;
        self.runs.push((merges, write_run(&self.space, rows)?));
        Ok(())
    }

    fn open_last(&mut self, count: usize) -> Result<Sorted<'static>, Error> {
        let runs = self.runs.drain(self.runs.len() - count..).map(|(_, run)| run);
        Ok(Sorted(Source::Runs(Merge::new(&self.space, runs)?)))
    }
}

fn write_run(space: &Space, mut rows: Sorted<'_>) -> Result<Text, Error> {
    let mut run = RunWriter::new(space);
    while let Some((key, value)) = rows.peek() {
        run.push(key, value)?;
        rows.advance()?;
    }
    run.finish()
}

impl<'a> Sorted<'a> {
    pub fn given(rows: &'a [(&'a [u8], &'a [u8])]) -> Self {
        Self(Source::Given(rows))
    }

    #[inline]
    pub fn peek(&self) -> Option<(&[u8], &[u8])> {
        match &self.0 {
            Source::Buffer(bytes, items) => items.first().map(|item| item.row(bytes)),
            Source::Given(rows) => rows.first().copied(),
            Source::Runs(merge) => merge.peek(),
        }
    }

    /// Passes the row that [`peek`](Self::peek) gave. Never waits for the budget. An error is final.
    #[inline]
    pub fn advance(&mut self) -> Result<(), Error> {
        match &mut self.0 {
            Source::Buffer(_, items) => *items = &items[1..],
            Source::Given(rows) => *rows = &rows[1..],
            Source::Runs(merge) => merge.advance()?,
        }
        Ok(())
    }
}

impl Buffer {
    #[inline]
    fn has_room(&self, len: usize) -> bool {
        self.items.len() < self.items.capacity() && self.bytes.capacity() - self.bytes.len() >= len
    }

    fn clear(&mut self) {
        self.bytes.clear();
        self.items.clear();
        self.is_shuffled = false;
    }

    fn sorted(&mut self) -> Sorted<'_> {
        let Self { bytes, items, is_shuffled } = self;
        if *is_shuffled {
            let key = |item: &Item| item.row(bytes).0;
            let first = key(&items[0]);
            let common = items.iter().fold(first.len(), |common, item| {
                first[..common].iter().zip(key(item)).take_while(|(a, b)| a == b).count()
            });
            items.iter_mut().for_each(|item| item.head = head(&key(item)[common..]));
            // An empty row shares its place with the row after it.
            let rest = |item: &Item| (key(item), item.at, item.value_len);
            items.sort_unstable_by(|a, b| a.head.cmp(&b.head).then_with(|| rest(a).cmp(&rest(b))));
        }
        Sorted(Source::Buffer(bytes, items))
    }
}

impl Item {
    #[inline]
    fn row(self, bytes: &[u8]) -> (&[u8], &[u8]) {
        let len = usize::from(self.key_len) + usize::from(self.value_len);
        bytes[self.at as usize..][..len].split_at(self.key_len.into())
    }
}

/// The first eight bytes as a number. Keys with different heads are in the order of their heads.
#[inline]
pub(crate) fn head(key: &[u8]) -> u64 {
    match key.first_chunk() {
        Some(&bytes) => u64::from_be_bytes(bytes),
        None => {
            key.iter().zip(1..).fold(0, |head, (&byte, n)| head | u64::from(byte) << (64 - 8 * n))
        }
    }
}
