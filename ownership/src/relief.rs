//! Choosing what leaves memory.
//!
//! Sealed leaves wait in one queue and go first, oldest first. Under pressure a clock passes over
//! every resident chunk of every space: what was used since its last pass gets another round,
//! what is stored is dropped, and what is ready is written. Open tails and chunks beneath frozen
//! roots are no exception.
//!
//! A caller that finds the budget full does this work itself, so waiting needs no other thread.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use crate::slot::{Body, Chunk};
use crate::spill::{BATCH_CHUNKS, is_ready};
use crate::sync::atomic::Ordering::{AcqRel, Relaxed};
use crate::{Budget, Cache, Error, Job, LEAF_BYTES, Slot, Space, StorageError, Wait};

/// A batch is written once it holds this much.
const BATCH_BYTES: u64 = 256 * 1024;

/// How many entries the clock takes from its queue at a time.
const STRIDE: usize = 16;

/// How many released nodes a caller expands before it looks for room again.
const HELP_NODES: usize = 64;

#[derive(Default)]
pub(crate) struct Queues {
    sealed: Queue,
    clock: Queue,
}

/// Entries do not keep their chunks. Those that are done with are pruned whenever the queue has
/// doubled, so its length stays proportional to what is resident.
#[derive(Default)]
struct Queue {
    entries: VecDeque<Weak<Chunk>>,
    prune_at: usize,
}

/// Spaces whose backing failed during one attempt to make room.
#[derive(Default)]
struct Failures {
    spaces: Vec<Space>,
    cause: Option<Arc<StorageError>>,
}

impl Queue {
    fn push(&mut self, slot: &Slot) {
        if self.entries.len() >= self.prune_at {
            self.entries.retain(|entry| entry.strong_count() > 0);
            self.prune_at = self.entries.len() + self.entries.len() / 4 + 64;
        }
        self.entries.push_back(Arc::downgrade(&slot.0));
    }
}

impl Budget {
    pub(crate) fn queue_resident(&self, slot: &Slot) {
        self.0.queues.lock().clock.push(slot);
    }

    pub(crate) fn queue_sealed(&self, slot: &Slot) {
        self.0.queues.lock().sealed.push(slot);
        if self.0.resident.get() > self.0.limits.spill_above_bytes {
            self.request(Job::Spill);
        }
    }

    /// [`Job::Spill`].
    pub(crate) fn spill(&self) {
        let mut failures = Failures::default();
        if self.0.resident.get() > self.0.limits.spill_above_bytes {
            while self.spill_sealed(self.0.limits.spill_down_to_bytes, &mut failures) {}
        }
        // A large request can be turned away below the high line, and will come again.
        let refused_bytes = self.0.refused_bytes.swap(0, Relaxed);
        if self.0.used.get() > self.0.high_bytes || !self.fits(refused_bytes) {
            let _relieving = self.0.relieving.lock();
            self.relieve(self.target_for(refused_bytes), Some(&mut failures));
        }
    }

    /// [`Job::Reclaim`].
    pub(crate) fn reclaim(&self) {
        loop {
            // The entry stays until the work is done, so that a caller short of room can help.
            let Some(entry) = self.0.unswept.lock().front().cloned() else { return };
            if let Some(space) = entry.upgrade().map(Space) {
                space.0.unswept.swap(false, AcqRel);
                // A failure stays in the space's fault, and its owner asks again.
                _ = space.reclaim();
            }
            self.0.unswept.lock().pop_front();
        }
    }

    /// Returns once `bytes` more would have fitted.
    pub(crate) fn make_room(&self, bytes: u64, wait: Wait) -> Result<(), Error> {
        let limit_bytes = self.0.limits.limit_bytes;
        if bytes > self.0.full_bytes {
            return Err(Error::BudgetFull { limit_bytes, cause: None });
        }
        let fits = || self.fits(bytes);
        let target = self.target_for(bytes);
        if wait == Wait::No {
            self.0.refused_bytes.fetch_max(bytes, Relaxed);
            self.request(Job::Spill);
            if let Some(_relieving) = self.0.relieving.try_lock() {
                self.relieve(target, None);
            }
            return if fits() { Ok(()) } else { Err(Error::WouldBlock) };
        }
        let _relieving = self.0.relieving.lock();
        let mut failures = Failures::default();
        while !fits() {
            let expanded = self.help_reclaimer();
            if !self.relieve(target, Some(&mut failures)) && !expanded && !fits() {
                return Err(Error::BudgetFull { limit_bytes, cause: failures.cause });
            }
        }
        Ok(())
    }

    fn fits(&self, bytes: u64) -> bool {
        self.0.used.get().saturating_add(bytes) <= self.0.full_bytes
    }

    /// How far to make room so that `bytes` fit.
    fn target_for(&self, bytes: u64) -> u64 {
        self.0.low_bytes.min(self.0.full_bytes.saturating_sub(bytes))
    }

    /// Does some of the reclaimer's work that frees memory, since the books cannot spill. Returns
    /// whether there may be more.
    fn help_reclaimer(&self) -> bool {
        let unswept: Vec<_> = self.0.unswept.lock().iter().filter_map(Weak::upgrade).collect();
        unswept.into_iter().map(Space).any(|space| {
            if space.exhume() {
                space.request_reclaim();
            }
            space.expand(HELP_NODES).is_ok_and(|any| any)
        })
    }

    /// Whether what is cached now is likely to displace something.
    pub(crate) fn is_short(&self) -> bool {
        self.0.used.get() > self.0.low_bytes
    }

    /// Drops caches if memory is short, without waiting, and says whether one more may be kept.
    pub(crate) fn has_room_to_cache(&self) -> bool {
        if self.0.used.get() > self.0.high_bytes
            && let Some(_relieving) = self.0.relieving.try_lock()
        {
            let step = (self.0.high_bytes - self.0.low_bytes).min(BATCH_BYTES / 4);
            if !self.relieve(self.0.high_bytes - step, None) {
                self.request(Job::Spill);
            }
        }
        self.0.used.get() <= self.0.high_bytes
    }

    /// Writes one batch of sealed leaves. Returns whether there may be more to write.
    fn spill_sealed(&self, down_to_bytes: u64, failures: &mut Failures) -> bool {
        let mut excess = self.0.resident.get().saturating_sub(down_to_bytes).min(BATCH_BYTES);
        let mut batch = Vec::new();
        while excess > 0 && batch.len() < BATCH_CHUNKS {
            let Some(entry) = self.0.queues.lock().sealed.entries.pop_front() else { break };
            if let Some(slot) = entry.upgrade().map(Slot).filter(|slot| !slot.is_stored()) {
                excess = excess.saturating_sub(slot.0.state.lock().resident_bytes());
                batch.push(slot);
            }
        }
        failures.write(&mut batch);
        if !failures.spaces.is_empty() {
            // They go to the back, so that the next attempt starts with other spaces' leaves.
            let unstored = batch.iter().filter(|slot| !slot.is_stored());
            let entries: Vec<_> = unstored.map(|slot| Arc::downgrade(&slot.0)).collect();
            let mut queues = self.0.queues.lock();
            entries.into_iter().for_each(|entry| queues.sealed.entries.push_back(entry));
            return false;
        }
        !batch.is_empty()
    }

    /// Frees memory until `target_bytes` are in use, and returns whether it freed any. Without
    /// `failures` it writes nothing and never waits.
    fn relieve(&self, target_bytes: u64, mut failures: Option<&mut Failures>) -> bool {
        let excess = || self.0.used.get().saturating_sub(target_bytes);
        let mut progress = false;
        let mut idle_steps = 0;
        let (mut batch, mut batch_bytes) = (Vec::new(), 0);
        let mut stride = Vec::with_capacity(STRIDE);
        while excess() > 0 {
            if self.0.spare_leaves.lock().pop().is_some() {
                self.0.used.sub(LEAF_BYTES as u64);
                progress = true;
                continue;
            }
            let round = {
                let mut queues = self.0.queues.lock();
                let entries = &mut queues.clock.entries;
                let round = entries.len();
                stride.extend(entries.drain(..round.min(STRIDE)));
                round
            };
            let mut freed = false;
            stride.retain(|entry| {
                let Some(slot) = entry.upgrade().map(Slot) else { return false };
                idle_steps += 1;
                // Readers can mark chunks faster than the clock clears them.
                let spare_used = failures.is_none() || idle_steps <= 2 * round;
                match self.visit(&slot, failures.as_deref(), spare_used) {
                    Visit::Gone => {
                        // Another thread wrote it, which may have made its parent ready.
                        idle_steps = 0;
                        return false;
                    }
                    Visit::Dropped => {
                        freed = true;
                        return false;
                    }
                    Visit::Kept => {}
                    Visit::Write(bytes) => {
                        batch_bytes += bytes;
                        batch.push(slot);
                    }
                }
                true
            });
            self.0.queues.lock().clock.entries.extend(stride.drain(..));

            // One round clears the marks of use, and the next finds whatever can go. A third, for
            // a caller that may write, takes what is in use too.
            let patience = if failures.is_some() { 3 * round } else { (2 * round).min(512) };
            let exhausted = idle_steps >= patience;
            if let Some(failures) = failures.as_deref_mut()
                && (exhausted
                    || batch.len() + STRIDE > BATCH_CHUNKS
                    || batch_bytes >= excess().min(BATCH_BYTES))
            {
                failures.write(&mut batch);
                freed |= batch.drain(..).any(|slot| slot.is_stored());
                batch_bytes = 0;
            }
            if freed {
                (progress, idle_steps) = (true, 0);
            } else if exhausted {
                break;
            }
        }
        progress
    }

    fn visit(&self, slot: &Slot, failures: Option<&Failures>, spare_used: bool) -> Visit {
        // A locked chunk is in use, perhaps further up this very thread.
        let Some(mut state) = slot.0.state.try_lock() else { return Visit::Kept };
        if let Body::Absent = state.body {
            state.queued = false;
            return Visit::Gone;
        }
        if state.address.is_none() && !failures.is_some_and(|known| known.may_write(slot.space())) {
            return Visit::Kept;
        }
        if std::mem::take(&mut state.referenced) && spare_used {
            return Visit::Kept;
        }
        match (&state.body, state.address) {
            (Body::Leaf(buffer), None) => Visit::Write(buffer.capacity() as u64),
            (Body::Node { node, charged_bytes }, None) if is_ready(&**node) => {
                Visit::Write((*charged_bytes).into())
            }
            (_, None) => Visit::Kept,
            (_, Some(_)) => {
                state.queued = false;
                let body = std::mem::replace(&mut state.body, Body::Absent);
                drop(state);
                body.discard(self);
                Visit::Dropped
            }
        }
    }
}

enum Visit {
    /// It had already left memory.
    Gone,
    Dropped,
    Kept,
    /// It can go once it is written, which frees this much.
    Write(u64),
}

impl Failures {
    fn may_write(&self, space: &Space) -> bool {
        space.is_writable() && !self.spaces.iter().any(|failed| Arc::ptr_eq(&failed.0, &space.0))
    }

    /// Writes `batch`, one space at a time.
    fn write(&mut self, batch: &mut [Slot]) {
        batch.sort_by_key(|slot| Arc::as_ptr(&slot.space().0));
        for slots in batch.chunk_by(|a, b| Arc::ptr_eq(&a.space().0, &b.space().0)) {
            let space = slots[0].space();
            if self.may_write(space)
                && let Err(cause) = space.write(slots, Cache::Skip)
            {
                self.spaces.push(space.clone());
                self.cause = Some(cause);
            }
        }
    }
}
