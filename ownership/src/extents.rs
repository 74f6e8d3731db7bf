//! Sets of stored bytes. Neighbours merge, so chunks that die together cost one entry.

use std::collections::BTreeMap;

use crate::SegmentId;

/// A range of bytes in a segment.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Extent {
    /// The segment.
    pub segment: SegmentId,
    /// Where the range starts.
    pub offset_bytes: u32,
    /// Its length.
    pub len_bytes: u32,
}

impl Extent {
    /// The first offset past the range.
    pub fn end_bytes(self) -> u32 {
        self.offset_bytes + self.len_bytes
    }
}

/// A set of extents.
#[derive(Debug, Clone, Default)]
pub struct Extents {
    ends: BTreeMap<(SegmentId, u32), u32>,
    len_bytes: u64,
}

impl Extents {
    /// A generous figure for the heap that one run takes.
    pub const RUN_HEAP_BYTES: u64 = 32;

    /// Adds `extent`, which may overlap what is there.
    pub fn insert(&mut self, extent: Extent) {
        let segment = extent.segment;
        let (mut start, mut end) = (extent.offset_bytes, extent.end_bytes());
        while let Some((&key, &run_end)) =
            self.ends.range((segment, 0)..=(segment, end)).next_back()
            && run_end >= start
        {
            self.ends.remove(&key);
            self.len_bytes -= u64::from(run_end - key.1);
            (start, end) = (start.min(key.1), end.max(run_end));
        }
        if end > start {
            self.ends.insert((segment, start), end);
            self.len_bytes += u64::from(end - start);
        }
    }

    /// The runs, in order.
    pub fn iter(&self) -> impl Iterator<Item = Extent> {
        self.ends.iter().map(run)
    }

    /// The runs in one segment, in order.
    pub fn within(&self, segment: SegmentId) -> impl Iterator<Item = Extent> {
        self.ends.range((segment, 0)..=(segment, u32::MAX)).map(run)
    }

    /// The parts of `extent` that are not in the set, in order.
    pub fn gaps(&self, extent: Extent) -> Vec<Extent> {
        let Extent { segment, offset_bytes: mut at, .. } = extent;
        let end = extent.end_bytes();
        let before = self.ends.range((segment, 0)..(segment, at)).next_back();
        let inside = self.ends.range((segment, at)..(segment, end));
        let mut gaps = Vec::new();
        let runs = before.into_iter().chain(inside).map(|(key, &run_end)| (key.1, run_end));
        for (run_start, run_end) in runs.chain([(end, end)]) {
            if run_start > at {
                gaps.push(Extent { segment, offset_bytes: at, len_bytes: run_start - at });
            }
            at = at.max(run_end);
        }
        gaps
    }

    /// How many runs there are.
    pub fn runs(&self) -> usize {
        self.ends.len()
    }

    /// How many bytes they cover.
    pub fn len_bytes(&self) -> u64 {
        self.len_bytes
    }
}

fn run((&(segment, offset_bytes), &end): (&(SegmentId, u32), &u32)) -> Extent {
    Extent { segment, offset_bytes, len_bytes: end - offset_bytes }
}

impl Extend<Extent> for Extents {
    fn extend<I: IntoIterator<Item = Extent>>(&mut self, extents: I) {
        extents.into_iter().for_each(|extent| self.insert(extent));
    }
}

impl FromIterator<Extent> for Extents {
    fn from_iter<I: IntoIterator<Item = Extent>>(extents: I) -> Self {
        let mut set = Self::default();
        set.extend(extents);
        set
    }
}
