//! One memory budget and its ledger.
//!
//! Invariant: every chunk, link and spare buffer is charged while it is in memory. Content is
//! admitted only below the `full` line, which leaves headroom for the few nodes that an edit
//! loads or copies while it cannot stop to make room, and for the links that reads in flight hold.
//! The headroom is a quarter of the limit and at most 512 KiB. If those outgrow it, the ledger's
//! peak passes the limit.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock, Weak};

use crate::relief::Queues;
use crate::resident::Resident;
use crate::sync::Mutex;
use crate::sync::atomic::Ordering::{AcqRel, Relaxed, Release};
use crate::sync::atomic::{AtomicBool, AtomicU64};
use crate::{Error, space};

/// The size of a full leaf. Buffers of this size are recycled.
pub const LEAF_BYTES: usize = 32 * 1024;

/// The memory that a store may use. Clones share it.
#[derive(Clone)]
pub struct Budget(pub(crate) Arc<Shared>);

/// The size of a budget, and when it starts to write in the background.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// The hard limit.
    pub limit_bytes: u64,
    /// Sealed leaves start to spill when resident payload is above this.
    pub spill_above_bytes: u64,
    /// They stop once it is down to this.
    pub spill_down_to_bytes: u64,
}

/// Whether an operation waits for the disk when the budget is full.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    /// Spill until there is room.
    Yes,
    /// Answer [`Error::WouldBlock`].
    No,
}

/// Background work that a budget asks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Job {
    /// Write chunks and drop caches.
    Spill,
    /// Expand released trees and give disk space back.
    Reclaim,
}

/// Where the bytes are. Exact once the reclaimer is idle.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Ledger {
    /// Payload that is in memory only.
    pub resident_bytes: u64,
    /// Copies made for a write in flight. Leaves are written without one.
    pub pending_copy_bytes: u64,
    /// Stored chunks that an owner or a cut holds.
    pub spilled_live_bytes: u64,
    /// What only cuts and reads hold. Overlaps the resident and spilled figures.
    pub pinned_only_bytes: u64,
    /// Dead chunks that still take disk space.
    pub reclaim_debt_bytes: u64,
    /// Tree nodes and index pages in memory.
    pub nodes: u64,
    /// All that is charged: payload, spare capacity, caches, nodes and links.
    pub used_bytes: u64,
    /// The most that was ever charged.
    pub peak_bytes: u64,
    /// The budget.
    pub limit_bytes: u64,
}

/// Memory counted against a budget until this is dropped.
pub struct Charge {
    budget: Budget,
    bytes: u64,
}

/// A figure of the ledger.
#[derive(Default)]
pub(crate) struct Counter(pub(crate) AtomicU64);

type Waker = Box<dyn Fn(Job) + Send + Sync>;

pub(crate) struct Shared {
    pub limits: Limits,
    /// Content is admitted up to here.
    pub full_bytes: u64,
    /// Above this the budget makes room in the background.
    pub high_bytes: u64,
    /// Making room stops here.
    pub low_bytes: u64,
    pub resident: Resident,
    pub used: Counter,
    peak: AtomicU64,
    pub pending_copy: Counter,
    pub spilled_live: Counter,
    pub pinned_only: Counter,
    pub reclaim_debt: Counter,
    pub nodes: Counter,
    pub queues: Mutex<Queues>,
    pub spare_leaves: Mutex<Vec<Vec<u8>>>,
    /// Spaces with work for the reclaimer, in turn.
    pub unswept: Mutex<VecDeque<Weak<space::Shared>>>,
    /// The largest request that was turned away since the last [`Job::Spill`].
    pub refused_bytes: AtomicU64,
    /// Held by the one thread that is making room.
    pub relieving: Mutex<()>,
    /// Held while each [`Job`] runs.
    running: [Mutex<()>; 2],
    requested: [AtomicBool; 2],
    waker: OnceLock<Waker>,
}

impl Limits {
    /// A budget of `limit_bytes` that keeps up to half of it as unwritten payload.
    pub fn new(limit_bytes: u64) -> Self {
        let spill_above_bytes = limit_bytes / 2;
        Self { limit_bytes, spill_above_bytes, spill_down_to_bytes: spill_above_bytes / 2 }
    }
}

/// 16 MiB.
impl Default for Limits {
    fn default() -> Self {
        Self::new(16 << 20)
    }
}

impl Default for Budget {
    fn default() -> Self {
        Self::new(Limits::default())
    }
}

impl Budget {
    /// A budget with nothing charged.
    pub fn new(limits: Limits) -> Self {
        let limit = limits.limit_bytes;
        let full_bytes = limit - (limit / 4).min(512 << 10);
        Self(Arc::new(Shared {
            limits,
            full_bytes,
            high_bytes: full_bytes - limit / 16,
            low_bytes: full_bytes - limit / 8,
            resident: Resident::default(),
            used: Counter::default(),
            peak: AtomicU64::new(0),
            pending_copy: Counter::default(),
            spilled_live: Counter::default(),
            pinned_only: Counter::default(),
            reclaim_debt: Counter::default(),
            nodes: Counter::default(),
            queues: Mutex::default(),
            spare_leaves: Mutex::default(),
            unswept: Mutex::default(),
            refused_bytes: AtomicU64::new(0),
            relieving: Mutex::default(),
            running: Default::default(),
            requested: Default::default(),
            waker: OnceLock::new(),
        }))
    }

    /// The ledger, in constant time.
    pub fn ledger(&self) -> Ledger {
        let shared = &*self.0;
        Ledger {
            resident_bytes: shared.resident.get(),
            pending_copy_bytes: shared.pending_copy.get(),
            spilled_live_bytes: shared.spilled_live.get(),
            pinned_only_bytes: shared.pinned_only.get(),
            reclaim_debt_bytes: shared.reclaim_debt.get(),
            nodes: shared.nodes.get(),
            used_bytes: shared.used.get(),
            peak_bytes: shared.peak.load(Relaxed),
            limit_bytes: shared.limits.limit_bytes,
        }
    }

    /// Sets how background work is asked for; whoever is woken calls [`run`](Self::run). Only the
    /// first waker counts.
    ///
    /// Without one, the budget still holds: a caller that finds it full spills, and a caller that
    /// releases a tree walks it. Disk space then comes back at [`settle`](Self::settle).
    pub fn set_waker(&self, waker: impl Fn(Job) + Send + Sync + 'static) {
        self.0.waker.get_or_init(|| Box::new(waker));
        // A space asks only once, and may have done so before there was anyone to hear.
        let has_work = !self.0.unswept.lock().is_empty();
        if has_work {
            self.request(Job::Reclaim);
        }
    }

    /// Does `job` until none of it is left. Failures show in [`Space::fault`](crate::Space::fault).
    pub fn run(&self, job: Job) {
        let _running = self.0.running[job as usize].lock();
        self.0.requested[job as usize].swap(false, AcqRel);
        match job {
            Job::Spill => self.spill(),
            Job::Reclaim => self.reclaim(),
        }
    }

    /// Finishes all background work, after which the ledger is exact.
    pub fn settle(&self) {
        self.run(Job::Spill);
        self.run(Job::Reclaim);
    }

    /// Makes sure that there is room for an edit. Call it with no chunk being edited.
    ///
    /// # Errors
    /// As [`reserve`](Self::reserve).
    #[inline]
    pub fn admit(&self, wait: Wait) -> Result<(), Error> {
        if self.0.used.get() <= self.0.high_bytes { Ok(()) } else { self.take(0, wait) }
    }

    /// Charges `bytes` once they fit.
    ///
    /// # Errors
    /// [`Error::WouldBlock`], or [`Error::BudgetFull`] if no spill can make room.
    pub fn reserve(&self, bytes: u64, wait: Wait) -> Result<Charge, Error> {
        self.take(bytes, wait)?;
        Ok(Charge { budget: self.clone(), bytes })
    }

    /// Charges memory that is already in use. Later admissions make up for it.
    pub fn charge(&self, bytes: u64) -> Charge {
        self.add(bytes);
        Charge { budget: self.clone(), bytes }
    }

    pub(crate) fn take(&self, bytes: u64, wait: Wait) -> Result<(), Error> {
        let shared = &*self.0;
        let fits = |used: u64| used.checked_add(bytes).filter(|&sum| sum <= shared.full_bytes);
        loop {
            if let Ok(before) = shared.used.0.fetch_update(Relaxed, Relaxed, fits) {
                self.note_peak(before + bytes);
                if before + bytes > shared.high_bytes {
                    self.request(Job::Spill);
                }
                return Ok(());
            }
            self.make_room(bytes, wait)?;
        }
    }

    pub(crate) fn add(&self, bytes: u64) {
        self.note_peak(self.0.used.0.fetch_add(bytes, Relaxed) + bytes);
    }

    pub(crate) fn resize(&self, from_bytes: u64, to_bytes: u64) {
        if to_bytes > from_bytes {
            self.add(to_bytes - from_bytes);
        } else if to_bytes < from_bytes {
            self.0.used.sub(from_bytes - to_bytes);
        }
    }

    fn note_peak(&self, used_bytes: u64) {
        if used_bytes > self.0.peak.load(Relaxed) {
            self.0.peak.fetch_max(used_bytes, Relaxed);
        }
    }

    pub(crate) fn has_waker(&self) -> bool {
        self.0.waker.get().is_some()
    }

    pub(crate) fn request(&self, job: Job) {
        if let Some(waker) = self.0.waker.get()
            && !self.0.requested[job as usize].swap(true, Release)
        {
            waker(job);
        }
    }

    /// An empty buffer whose capacity is charged. `None` does not wait, and may pass the line.
    pub(crate) fn allocate(&self, capacity: usize, wait: Option<Wait>) -> Result<Vec<u8>, Error> {
        if capacity == LEAF_BYTES
            && let Some(spare) = self.0.spare_leaves.lock().pop()
        {
            return Ok(spare);
        }
        match wait {
            Some(wait) => self.take(capacity as u64, wait)?,
            None => self.add(capacity as u64),
        }
        Ok(Vec::with_capacity(capacity))
    }

    /// Takes back a charged buffer. Fresh pages cost several times the copy that fills them.
    pub(crate) fn recycle(&self, mut buffer: Vec<u8>) {
        if buffer.capacity() == LEAF_BYTES && self.0.used.get() <= self.0.low_bytes {
            buffer.clear();
            self.0.spare_leaves.lock().push(buffer);
        } else {
            self.0.used.sub(buffer.capacity() as u64);
        }
    }
}

impl Charge {
    /// Changes the amount, without waiting for room.
    pub fn resize(&mut self, bytes: u64) {
        self.budget.resize(self.bytes, bytes);
        self.bytes = bytes;
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.resize(0);
    }
}

impl Counter {
    #[inline]
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    #[inline]
    pub fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Relaxed);
    }

    #[inline]
    pub fn sub(&self, amount: u64) {
        self.0.fetch_sub(amount, Relaxed);
    }

    /// Follows a share of the figure from one value to another.
    pub fn shift(&self, from: u64, to: u64) {
        if from != to {
            self.add(to.wrapping_sub(from));
        }
    }
}
