//! The books of one space: pins, shared chunks, and dead chunks that a pin still holds.
//!
//! Every birth, death and pin reads one clock. A pin holds the chunks born before it that died
//! after it. No later pin can hold a dead chunk, so its holders are known at its burial, and chunks
//! with the same first and last holder share one plot, a set of merged extents.

use std::collections::{BTreeMap, VecDeque};

use crate::{Extent, Extents, Slot};

/// A reading of a space's clock. No two chunks have the same birth.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version(pub u64);

#[derive(Default)]
pub(crate) struct Graves {
    /// How many pins there are at each version, in order.
    pins: VecDeque<(Version, u64)>,
    /// By birth, the chunks that have or had several owners. Every other live chunk has one.
    pub shares: BTreeMap<Version, Share>,
    /// Dead nodes whose children are still to be released, each with its death.
    pub doomed: VecDeque<(Slot, Version)>,
    /// By first and last holder, the stored chunks that are pinned-only.
    plots: BTreeMap<(Version, Version), Extents>,
    plot_runs: usize,
    /// The bytes in all plots.
    pub pinned_bytes: u64,
}

pub(crate) struct Share {
    pub owners: u64,
    /// The reclaimer may report an early release after a later one. The latest is the death.
    pub last_release: Version,
}

impl Graves {
    pub fn pin(&mut self, version: Version) {
        match self.pins.back_mut() {
            Some((last, count)) if *last == version => *count += 1,
            _ => self.pins.push_back((version, 1)),
        }
    }

    /// Returns whether a plot may have lost its last holder.
    pub fn unpin(&mut self, version: Version) -> bool {
        let at = self.pins.partition_point(|pin| pin.0 < version);
        self.pins[at].1 -= 1;
        self.pins[at].1 == 0 && self.pins.remove(at).is_some() && !self.plots.is_empty()
    }

    /// Ends one owner's hold at `now`. Returns the chunk's death if that was its last.
    pub fn disown(&mut self, birth: Version, now: Version) -> Option<Version> {
        let Some(share) = self.shares.get_mut(&birth) else { return Some(now) };
        share.owners -= 1;
        share.last_release = share.last_release.max(now);
        (share.owners == 0).then(|| self.shares.remove(&birth)).flatten().map(|s| s.last_release)
    }

    /// Returns whether a pin holds the chunk. If none does, the caller frees it.
    pub fn bury(&mut self, extent: Extent, birth: Version, death: Version) -> bool {
        let first = self.pins.partition_point(|pin| pin.0 <= birth);
        let past_last = self.pins.partition_point(|pin| pin.0 < death);
        if first >= past_last {
            return false;
        }
        let plot = self.plots.entry((self.pins[first].0, self.pins[past_last - 1].0)).or_default();
        self.plot_runs -= plot.runs();
        self.pinned_bytes -= plot.len_bytes();
        plot.insert(extent);
        self.plot_runs += plot.runs();
        self.pinned_bytes += plot.len_bytes();
        true
    }

    /// Calls `free` for each run that has lost its last holder.
    pub fn exhume(&mut self, mut free: impl FnMut(Extent)) {
        self.plots.retain(|&(first, last), plot| {
            let next = self.pins.partition_point(|pin| pin.0 < first);
            let held = self.pins.get(next).is_some_and(|pin| pin.0 <= last);
            if !held {
                plot.iter().for_each(&mut free);
                self.plot_runs -= plot.runs();
                self.pinned_bytes -= plot.len_bytes();
            }
            held
        });
    }

    /// Whether [`exhume`](Self::exhume) costs less than waking the reclaimer for it.
    pub fn has_few_runs(&self) -> bool {
        const FEW_RUNS: usize = 8;
        self.plot_runs <= FEW_RUNS
    }

    pub fn pinned(&self) -> Extents {
        self.plots.values().flat_map(Extents::iter).collect()
    }

    pub fn heap_bytes(&self) -> u64 {
        const PLOT_BYTES: usize = 256;
        const SHARE_BYTES: usize = 48;
        (self.plots.len() * PLOT_BYTES + self.shares.len() * SHARE_BYTES) as u64
            + self.plot_runs as u64 * Extents::RUN_HEAP_BYTES
    }
}
