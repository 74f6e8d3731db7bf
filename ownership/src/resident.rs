//! The ledger's figure of resident payload, which every append changes.
//!
//! It is the wrapping sum of one shared counter and a few *lanes*. A lane has one writer at a time,
//! who therefore adds to it without an atomic update. Lanes only grow: all that leaves memory is
//! taken off the shared counter.

use crate::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::sync::atomic::{AtomicBool, AtomicU64};

const LANES: usize = 4;

#[derive(Default)]
pub(crate) struct Resident {
    shared: Line,
    lanes: [Line; LANES],
}

/// The right to add to one lane. Give it back with [`Resident::leave`].
#[derive(Clone, Copy)]
pub(crate) struct Lane(u8);

/// Has a cache line to itself.
#[derive(Default)]
#[repr(align(128))]
struct Line {
    bytes: AtomicU64,
    is_taken: AtomicBool,
}

impl Resident {
    /// Reads the shared counter first, so whatever it has lost is seen in the lanes too.
    pub fn get(&self) -> u64 {
        let shared = self.shared.bytes.load(Acquire);
        self.lanes.iter().fold(shared, |sum, lane| sum.wrapping_add(lane.bytes.load(Relaxed)))
    }

    /// An acquire-release update, which the proof in [`crate::tail`] relies on.
    #[inline]
    pub fn add(&self, bytes: u64) {
        self.shared.bytes.fetch_add(bytes, AcqRel);
    }

    pub fn sub(&self, bytes: u64) {
        self.shared.bytes.fetch_sub(bytes, AcqRel);
    }

    pub fn take_lane(&self) -> Option<Lane> {
        let is_free =
            |lane: &Line| !lane.is_taken.load(Relaxed) && !lane.is_taken.swap(true, Acquire);
        self.lanes.iter().position(is_free).map(|index| Lane(index as u8))
    }

    #[inline]
    pub fn add_to_lane(&self, lane: Lane, bytes: u64) {
        let counter = &self.lanes[usize::from(lane.0) % LANES].bytes;
        counter.store(counter.load(Relaxed).wrapping_add(bytes), Relaxed);
    }

    pub fn leave(&self, lane: Lane) {
        self.lanes[usize::from(lane.0)].is_taken.store(false, Release);
    }
}
