//! What a writer knows of its segments.
//!
//! Invariant: a segment's file holds its live chunks and its holes, which are the chunks freed
//! since the file was last written. Rewriting a segment empties its list of holes, and a table
//! with too many has the worst segments rewritten, so the lists do not grow with the session.

use std::collections::{BTreeMap, BTreeSet};

use sessile_ownership::codec::{Decoder, Encoder, Malformed, ensure};
use sessile_ownership::{Class, Extent, Extents, SegmentId, Usage};

use crate::head::Generation;

/// With more holes than this, segments are rewritten for the sake of memory.
const MAX_HOLES: usize = 8192;

/// The heap of one row, and of the first node of its list of holes.
const ROW_BYTES: u64 = 192;
const HOLE_LIST_BYTES: u64 = 160;

#[derive(Default)]
pub(crate) struct Table {
    pub rows: BTreeMap<SegmentId, Row>,
    pub next_id: SegmentId,
    /// By class, the segment that takes writes.
    pub open: [Option<SegmentId>; 2],
    pub usage: Usage,
    holes: usize,
    /// The debt and holes in rows that have a plan.
    planned: (u64, usize),
    /// Whether a free has made a segment worth reclaiming since the last planning.
    pub has_sparse: bool,
    /// The journal that is being written.
    pub generation: Generation,
    /// The journal that the head names.
    pub published: Generation,
    /// Every journal that has a file. Recovery or a reader may need the chunks of any.
    pub journals: BTreeSet<Generation>,
    pub unsynced: Unsynced,
}

#[derive(Default)]
pub(crate) struct Unsynced {
    pub segments: BTreeSet<SegmentId>,
    pub bytes: u64,
    pub folder: bool,
}

#[derive(Default)]
pub(crate) struct Row {
    /// Past the last chunk that was ever written.
    pub end_bytes: u32,
    pub chunks: u32,
    pub live_bytes: u32,
    pub debt_bytes: u32,
    /// No earlier journal needs the segment.
    pub born: Generation,
    holes: Extents,
    pub plan: Option<Plan>,
}

/// A decision to drop holes, which waits until nobody can need them.
#[derive(Clone)]
pub(crate) struct Plan {
    pub holes: Extents,
    /// Whether they are all that the segment holds.
    pub everything: bool,
    /// The first journal whose checkpoint has them as dead.
    pub generation: Generation,
}

impl Row {
    /// Copying out a little costs syncs, so an open segment must have collected some debt first.
    fn is_sparse(&self, is_open: bool, segment_bytes: u32) -> bool {
        let least = if is_open { segment_bytes / 64 } else { 0 };
        (self.live_bytes == 0 && (self.debt_bytes > 0 || !is_open))
            || self.debt_bytes > self.live_bytes.max(least)
    }
}

impl Table {
    /// A reader needs only the totals.
    pub fn with_usage(usage: Usage) -> Self {
        Self { usage, ..Self::default() }
    }

    pub fn note_sparse(&mut self, segment_bytes: u32) {
        let is_sparse = |(id, row): (&SegmentId, &Row)| {
            row.is_sparse(self.open.contains(&Some(*id)), segment_bytes)
        };
        self.has_sparse = self.rows.iter().any(is_sparse);
    }

    /// Changes a row, and keeps the totals in step.
    pub fn update<R>(&mut self, id: SegmentId, change: impl FnOnce(&mut Row) -> R) -> R {
        let born = self.generation;
        let row = self.rows.entry(id).or_insert_with(|| Row { born, ..Row::default() });
        let figures = |row: &Row| {
            let (debt, holes) = (u64::from(row.debt_bytes), row.holes.runs());
            let planned = if row.plan.is_some() { (debt, holes) } else { (0, 0) };
            (u64::from(row.live_bytes), debt, holes, planned)
        };
        let before = figures(row);
        let result = change(row);
        let after = figures(row);
        self.usage.live_bytes = self.usage.live_bytes - before.0 + after.0;
        self.usage.debt_bytes = self.usage.debt_bytes - before.1 + after.1;
        self.holes = self.holes - before.2 + after.2;
        self.planned.0 = self.planned.0 - before.3.0 + after.3.0;
        self.planned.1 = self.planned.1 - before.3.1 + after.3.1;
        self.next_id = self.next_id.max(SegmentId(id.0.saturating_add(1)));
        result
    }

    pub fn remove(&mut self, id: SegmentId) {
        self.update(id, |row| *row = Row::default());
        self.rows.remove(&id);
    }

    pub fn open_segment(&mut self, class: Class) -> &mut Option<SegmentId> {
        &mut self.open[class as usize]
    }

    pub fn free(&mut self, extent: Extent, segment_bytes: u32) {
        let is_open = self.open.contains(&Some(extent.segment));
        self.has_sparse |= self.update(extent.segment, |row| {
            let before = row.holes.len_bytes();
            row.holes.insert(extent);
            let freed = ((row.holes.len_bytes() - before) as u32).min(row.live_bytes);
            row.live_bytes -= freed;
            row.debt_bytes += freed;
            row.is_sparse(is_open, segment_bytes)
        });
        self.has_sparse |= self.has_too_many_holes();
    }

    /// Accounts for what a segment gained after the checkpoint: `live`, and dead bytes around it.
    pub fn extend(&mut self, id: SegmentId, end_bytes: u32, live: &Extents) {
        self.update(id, |row| {
            let (offset_bytes, len_bytes) =
                (row.end_bytes, end_bytes.saturating_sub(row.end_bytes));
            let dead = live.gaps(Extent { segment: id, offset_bytes, len_bytes });
            let dead_bytes: u32 = dead.iter().map(|gap| gap.len_bytes).sum();
            row.holes.extend(dead);
            row.end_bytes += len_bytes;
            row.debt_bytes += dead_bytes;
            row.live_bytes += len_bytes - dead_bytes;
        });
    }

    /// Notes that `plan` was carried out, and that the file now holds `kept_bytes`.
    pub fn rewritten(&mut self, id: SegmentId, plan: &Plan, kept_bytes: u32, segment_bytes: u32) {
        self.has_sparse |= self.update(id, |row| {
            row.holes = row.holes.iter().flat_map(|hole| plan.holes.gaps(hole)).collect();
            row.debt_bytes = kept_bytes.saturating_sub(row.live_bytes);
            row.plan = None;
            row.is_sparse(false, segment_bytes)
        });
    }

    /// Decides which segments to rewrite or remove once `generation` is the oldest that needs them.
    pub fn plan(&mut self, generation: Generation, segment_bytes: u32) {
        self.has_sparse = false;
        let mut rows: Vec<_> = self.rows.iter().map(|(&id, row)| (row.holes.runs(), id)).collect();
        rows.sort_unstable_by(|a, b| b.cmp(a));
        let crowded = self.has_too_many_holes();
        for (_, id) in rows {
            let row = &self.rows[&id];
            let is_worst = crowded && self.holes - self.planned.1 > MAX_HOLES / 2;
            let is_open = self.open.contains(&Some(id));
            // A plan that waits is kept: a newer one would have to wait for newer readers too.
            if row.plan.is_none() && (is_worst || row.is_sparse(is_open, segment_bytes)) {
                self.open.iter_mut().for_each(|open| _ = open.take_if(|open| *open == id));
                self.update(id, |row| {
                    let everything = row.live_bytes == 0;
                    row.plan = Some(Plan { holes: row.holes.clone(), everything, generation });
                });
            }
        }
    }

    /// The plans that nobody can object to any more. Removals come first: they need no space.
    pub fn due(&self) -> Vec<SegmentId> {
        let is_due = |row: &Row, plan: &Plan| {
            let mut needing = self.journals.range(row.born..).take_while(|&&j| j < plan.generation);
            plan.generation <= self.published && needing.next().is_none()
        };
        let mut due: Vec<_> = (self.rows.iter())
            .filter_map(|(&id, row)| Some((id, row, row.plan.as_ref()?)))
            .filter(|(_, row, plan)| is_due(row, plan))
            .map(|(id, _, plan)| (!plan.everything, id))
            .collect();
        due.sort_unstable();
        due.into_iter().map(|(_, id)| id).collect()
    }

    pub fn has_plans(&self) -> bool {
        self.rows.values().any(|row| row.plan.is_some())
    }

    pub fn unplanned_debt_bytes(&self) -> u64 {
        self.usage.debt_bytes - self.planned.0
    }

    pub fn has_too_many_holes(&self) -> bool {
        self.holes - self.planned.1 > MAX_HOLES
    }

    pub fn heap_bytes(&self) -> u64 {
        let lists = self.holes.min(self.rows.len()) as u64 * HOLE_LIST_BYTES;
        let holes = (self.holes + self.planned.1) as u64 * Extents::RUN_HEAP_BYTES;
        self.rows.len() as u64 * ROW_BYTES + lists + holes
    }

    /// The table as it will be once the cuts that hold `pinned` are gone.
    pub fn encode(&self, pinned: &Extents, out: &mut Vec<u8>) {
        out.int(self.next_id.0);
        self.open.iter().for_each(|open| out.int(open.map_or(0, |id| u64::from(id.0) + 1)));
        out.int(self.rows.len() as u64);
        for (&id, row) in &self.rows {
            let holes: Extents = row.holes.iter().chain(pinned.within(id)).collect();
            let pinned_bytes =
                ((holes.len_bytes() - row.holes.len_bytes()) as u32).min(row.live_bytes);
            let (live, debt) = (row.live_bytes - pinned_bytes, row.debt_bytes + pinned_bytes);
            for figure in [id.0, row.born.0, row.end_bytes, row.chunks, live, debt] {
                out.int(figure);
            }
            out.int(holes.runs() as u64);
            let mut at = 0;
            for hole in holes.iter() {
                out.int(hole.offset_bytes - at);
                out.int(hole.len_bytes);
                at = hole.end_bytes();
            }
        }
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, Malformed> {
        let input = &mut Decoder(bytes);
        let mut table = Self { next_id: SegmentId(input.int()?), ..Self::default() };
        for open in &mut table.open {
            *open = input.int::<u32>()?.checked_sub(1).map(SegmentId);
        }
        for _ in 0..input.count(usize::MAX)? {
            let segment = SegmentId(input.int()?);
            let mut row = Row {
                born: Generation(input.int()?),
                end_bytes: input.int()?,
                chunks: input.int()?,
                live_bytes: input.int()?,
                debt_bytes: input.int()?,
                ..Row::default()
            };
            let stored_bytes = u64::from(row.live_bytes) + u64::from(row.debt_bytes);
            ensure(stored_bytes <= row.end_bytes.into())?;
            let mut at: u32 = 0;
            for _ in 0..input.count(usize::MAX)? {
                let offset_bytes = at.checked_add(input.int()?).ok_or(Malformed)?;
                let len_bytes = input.int()?;
                at = offset_bytes.checked_add(len_bytes).ok_or(Malformed)?;
                row.holes.insert(Extent { segment, offset_bytes, len_bytes });
            }
            table.update(segment, |empty| *empty = row);
        }
        ensure(
            input.is_empty() && table.open.iter().flatten().all(|id| table.rows.contains_key(id)),
        )?;
        Ok(table)
    }
}
