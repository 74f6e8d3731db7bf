//! The open end of a leaf: one writer appends without a lock, and anyone may close it.
//!
//! A [`Tail`] does not keep the leaf's buffer alive, so an idle one can be spilled. It may use its
//! pointer to the buffer only between raising `busy` and lowering it, after it has seen that the
//! leaf is not `closed`. Whoever wants to take the buffer away first calls [`Gate::close`].
//!
//! Proof: each side sets its flag, makes an acquire-release update of the ledger's resident
//! figure, then reads the other's flag. The two updates are ordered, and the later one sees all
//! that came before the earlier. So the writer sees `closed` and backs off, or the closer sees
//! `busy` and waits. An append has to make that update anyway, so it costs one atomic in all.
//!
//! An *express* tail does without even that. It counts in a lane of its own, and the two sides use
//! the light and the heavy [`barrier`] in place of the updates, to the same effect. It becomes
//! express under the chunk's lock, which a closer holds, so the closer knows which to use.

#![expect(unsafe_code, reason = "an append takes no lock")]

use std::sync::Arc;

use crate::buffer::Buffer;
use crate::resident::{Lane, Resident};
use crate::slot::Body;
use crate::sync::atomic::AtomicBool;
use crate::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::{Budget, Error, MAX_CHUNK_BYTES, Slot, Wait, barrier};

/// The sole right to append to an open leaf.
pub struct Tail {
    slot: Slot,
    budget: Budget,
    buffer: *const Buffer,
    len: usize,
    capacity: usize,
    lane: Option<Lane>,
}

// SAFETY: the pointer is used only through `&mut self`, under the module's protocol.
unsafe impl Send for Tail {}
// SAFETY: no method that takes `&self` uses the pointer.
unsafe impl Sync for Tail {}

/// A chunk's side of the protocol.
pub(crate) struct Gate {
    claimed: AtomicBool,
    busy: AtomicBool,
    closed: AtomicBool,
    express: AtomicBool,
}

impl Gate {
    pub fn new(open: bool) -> Self {
        let (claimed, busy, express) = Default::default();
        Self { claimed, busy, express, closed: AtomicBool::new(!open) }
    }

    pub fn is_closed(&self) -> bool {
        self.closed.load(Relaxed)
    }

    /// Ends appends for good. Call it with the chunk's state locked.
    pub fn close(&self, resident: &Resident) {
        if self.closed.load(Relaxed) {
            return;
        }
        self.closed.store(true, Relaxed);
        resident.add(0);
        if self.express.load(Acquire) {
            barrier::heavy();
        }
        while self.busy.load(Acquire) {
            crate::sync::yield_now();
        }
    }
}

impl Tail {
    /// Claims `slot`, if it is an open leaf of `len_bytes` that has no writer.
    pub fn claim(slot: &Slot, len_bytes: usize) -> Option<Self> {
        let state = slot.0.state.lock();
        let gate = &slot.0.gate;
        let Body::Leaf(buffer) = &state.body else { return None };
        if gate.closed.load(Relaxed) || gate.claimed.load(Acquire) {
            return None;
        }
        (buffer.bytes().len() == len_bytes).then(|| {
            gate.claimed.store(true, Relaxed);
            Self {
                slot: slot.clone(),
                budget: slot.space().budget().clone(),
                buffer: Arc::as_ptr(buffer),
                len: len_bytes,
                capacity: buffer.capacity(),
                lane: None,
            }
        })
    }

    /// Makes appends several nanoseconds cheaper, and closing the leaf under its writer some
    /// microseconds dearer. A budget grants this to a few tails at a time, on Linux.
    pub fn expedite(&mut self) {
        if self.lane.is_none() && barrier::is_available() {
            let _closers = self.slot.0.state.lock();
            self.lane = self.budget.0.resident.take_lane();
            self.slot.0.gate.express.store(self.lane.is_some(), Release);
        }
    }

    /// Appends `bytes`, unless they do not fit or the leaf was closed.
    #[inline]
    #[must_use]
    pub fn append(&mut self, bytes: &[u8]) -> bool {
        if bytes.len() > self.capacity - self.len {
            return false;
        }
        let gate = &self.slot.0.gate;
        let resident = &self.budget.0.resident;
        gate.busy.store(true, Relaxed);
        match self.lane {
            Some(lane) => {
                resident.add_to_lane(lane, bytes.len() as u64);
                barrier::light();
            }
            None => resident.add(bytes.len() as u64),
        }
        let open = !gate.closed.load(Relaxed);
        if open {
            // SAFETY: the chunk holds the buffer until it is closed, which now waits for `busy`.
            // The claim makes us the only writer, and the bytes fit.
            unsafe { (*self.buffer).push(self.len, bytes) };
            self.len += bytes.len();
        } else {
            resident.sub(bytes.len() as u64);
        }
        gate.busy.store(false, Release);
        open
    }

    /// Moves the leaf to a buffer of `capacity_bytes`, if that is larger and the leaf still open.
    ///
    /// # Errors
    /// As [`Budget::reserve`].
    ///
    /// # Panics
    /// If the capacity is above [`MAX_CHUNK_BYTES`].
    pub fn grow(&mut self, capacity_bytes: usize, wait: Wait) -> Result<(), Error> {
        if capacity_bytes <= self.capacity || !self.slot.is_open() {
            return Ok(());
        }
        assert!(capacity_bytes <= MAX_CHUNK_BYTES);
        let wait = self.slot.space().is_writable().then_some(wait);
        let mut bytes = self.budget.allocate(capacity_bytes, wait)?;
        let mut state = self.slot.0.state.lock();
        match &mut state.body {
            Body::Leaf(buffer) if !self.slot.0.gate.closed.load(Relaxed) => {
                bytes.extend_from_slice(buffer.bytes());
                let old = std::mem::replace(buffer, Buffer::new(bytes));
                (self.buffer, self.capacity) = (Arc::as_ptr(buffer), buffer.capacity());
                self.budget.discard_leaf(old);
            }
            _ => self.budget.recycle(bytes),
        }
        Ok(())
    }
}

impl Drop for Tail {
    fn drop(&mut self) {
        if let Some(lane) = self.lane {
            self.budget.0.resident.leave(lane);
            self.slot.0.gate.express.store(false, Release);
        }
        self.slot.0.gate.claimed.store(false, Release);
    }
}
