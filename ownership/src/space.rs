//! The chunks of one backing, from birth to reclamation.

use std::sync::Arc;

use crate::budget::Counter;
use crate::buffer::Buffer;
use crate::codec::{Decoder, Malformed, ensure};
use crate::graves::{Graves, Share, Version};
use crate::slot::{Body, decode_any};
use crate::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use crate::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use crate::sync::{Condvar, Mutex};
use crate::{
    Address, Backing, Budget, Cache, Error, Job, MAX_CHUNK_BYTES, Node, Slot, StorageError, Tail,
    Usage, Wait,
};

/// The chunks that share one backing and one clock. Clones are the same space.
///
/// A frozen version pins its whole space as it was then, so give unrelated data its own.
#[derive(Clone)]
pub struct Space(pub(crate) Arc<Shared>);

/// Finds a space again without keeping it.
pub struct WeakSpace(std::sync::Weak<Shared>);

impl WeakSpace {
    /// The space, if anything still uses it.
    pub fn upgrade(&self) -> Option<Space> {
        self.0.upgrade().map(Space)
    }

    /// Whether anything still uses it.
    pub fn is_alive(&self) -> bool {
        self.0.strong_count() > 0
    }
}

/// What a space has done since it was made.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Activity {
    /// Leaves read from the backing.
    pub leaves_loaded: u64,
    /// Nodes read from the backing.
    pub nodes_loaded: u64,
    /// Nodes made, copies included.
    pub nodes_made: u64,
    /// The stored size of the nodes that were edited after they had been stored.
    pub renewed_bytes: u64,
}

pub(crate) struct Shared {
    budget: Budget,
    backing: Arc<dyn Backing>,
    /// Cleared under the lock of `graves`, so whoever frees or dooms checks it there.
    writable: AtomicBool,
    pub clock: AtomicU64,
    pub graves: Mutex<Graves>,
    /// The number of share rows, so that the usual edit need not look.
    share_rows: AtomicUsize,
    /// Held from choosing what to write until its addresses are published.
    pub writing: Mutex<()>,
    /// Held while a doomed node is neither in the queue nor done.
    pub expanding: Mutex<()>,
    /// Held while the backing gives space back.
    reclaiming: Mutex<()>,
    /// What the budget's ledger currently counts for the backing.
    reported: Mutex<Usage>,
    pub faults: Mutex<[Option<Arc<StorageError>>; 2]>,
    /// Whether the reclaimer has yet to start on the last request.
    pub unswept: AtomicBool,
    pub retired: AtomicBool,
    pub leases: AtomicUsize,
    pub drained: (Mutex<()>, Condvar),
    leaves_loaded: Counter,
    nodes_loaded: Counter,
    nodes_made: Counter,
    renewed_bytes: Counter,
}

impl Space {
    /// A space that spills to `backing`.
    pub fn new(budget: &Budget, backing: Arc<dyn Backing>) -> Self {
        let space = Self(Arc::new(Shared {
            budget: budget.clone(),
            backing,
            writable: AtomicBool::new(true),
            clock: AtomicU64::new(0),
            graves: Mutex::default(),
            share_rows: AtomicUsize::new(0),
            writing: Mutex::default(),
            expanding: Mutex::default(),
            reclaiming: Mutex::default(),
            reported: Mutex::default(),
            faults: Mutex::default(),
            unswept: AtomicBool::new(false),
            retired: AtomicBool::new(false),
            leases: AtomicUsize::new(0),
            drained: Default::default(),
            leaves_loaded: Counter::default(),
            nodes_loaded: Counter::default(),
            nodes_made: Counter::default(),
            renewed_bytes: Counter::default(),
        }));
        space.report_usage();
        space
    }

    /// Continues from [`Books::encode`](crate::Books::encode). Call it before anything else.
    pub fn restore(&self, input: &mut Decoder<'_>) -> Result<(), Malformed> {
        let clock: u64 = input.int()?;
        ensure(clock < 1 << 63)?;
        self.0.clock.store(clock, Relaxed);
        self.with_graves(|graves| {
            for _ in 0..input.count(usize::MAX)? {
                let (birth, owners) = (Version(input.int()?), input.int()?);
                ensure(owners > 0)?;
                graves.shares.insert(birth, Share { owners, last_release: birth });
            }
            Ok(())
        })
    }

    /// Stops all writing and freeing, so that the backing stays as it is while handles drop.
    ///
    /// Edits still work, in memory. They cannot spill, so they do not wait for the budget: the
    /// caller bounds them.
    pub fn detach(&self) {
        let _reclaiming = self.0.reclaiming.lock();
        let _writing = self.0.writing.lock();
        let _expanding = self.0.expanding.lock();
        drop(self.with_graves(|graves| {
            self.0.writable.store(false, Release);
            std::mem::take(&mut graves.doomed)
        }));
    }

    /// Detaches the space and ends its reads: each answers [`Error::Retired`], those in flight too.
    /// Returns once they have unwound. Handles can still be dropped and released.
    pub fn retire(&self) {
        self.0.retired.store(true, SeqCst);
        let (lock, drained) = &self.0.drained;
        // An update and not a load: each lease's own update comes before it and is counted, or
        // after it and sees `retired`.
        drop(drained.wait_while(lock.lock(), |()| self.0.leases.fetch_add(0, SeqCst) > 0));
        self.detach();
    }

    /// Fails once the space is retired.
    #[inline]
    pub fn check(&self) -> Result<(), Error> {
        if self.0.retired.load(SeqCst) { Err(Error::Retired) } else { Ok(()) }
    }

    /// The budget that the space draws on.
    #[inline]
    pub fn budget(&self) -> &Budget {
        &self.0.budget
    }

    /// Makes sure that there is room for an edit.
    ///
    /// # Errors
    /// As [`Budget::reserve`], or [`Error::Retired`].
    #[inline]
    pub fn admit(&self, wait: Wait) -> Result<(), Error> {
        if self.is_writable() { self.budget().admit(wait) } else { self.check() }
    }

    /// A new open leaf that starts with `bytes` and has one owner.
    ///
    /// # Errors
    /// As [`admit`](Self::admit).
    ///
    /// # Panics
    /// If the capacity is below the bytes' length or above [`MAX_CHUNK_BYTES`].
    pub fn open_leaf(
        &self,
        bytes: &[&[u8]],
        capacity_bytes: usize,
        wait: Wait,
    ) -> Result<(Slot, Option<Tail>), Error> {
        self.check()?;
        let len: usize = bytes.iter().map(|piece| piece.len()).sum();
        assert!(len <= capacity_bytes && capacity_bytes <= MAX_CHUNK_BYTES);
        let budget = self.budget();
        let mut buffer = budget.allocate(capacity_bytes, self.is_writable().then_some(wait))?;
        bytes.iter().for_each(|piece| buffer.extend_from_slice(piece));
        budget.0.resident.add(len as u64);
        let slot = Slot::new(self, None, self.next_birth(), None);
        slot.install(&mut slot.0.state.lock(), Body::leaf(budget, Buffer::new(buffer)));
        let tail = Tail::claim(&slot, len);
        Ok((slot, tail))
    }

    /// A new sealed leaf with one owner.
    ///
    /// # Errors
    /// As [`admit`](Self::admit).
    pub fn leaf(&self, bytes: &[u8], wait: Wait) -> Result<Slot, Error> {
        let (slot, _) = self.open_leaf(&[bytes], bytes.len(), wait)?;
        slot.seal();
        Ok(slot)
    }

    /// A leaf that is already in the backing and has no other link, with one owner.
    pub fn adopt_leaf(&self, address: Address) -> Slot {
        Slot::new(self, None, self.next_birth(), Some(address))
    }

    /// A new node with one owner. It owns its children.
    pub fn node<N: Node>(&self, node: N) -> Slot {
        self.0.nodes_made.add(1);
        let slot = Slot::new(self, Some(decode_any::<N>), self.next_birth(), None);
        slot.install(&mut slot.0.state.lock(), Body::node(self.budget(), Arc::new(node)));
        slot
    }

    /// The backing's totals.
    pub fn usage(&self) -> Usage {
        self.0.backing.usage()
    }

    /// The stored chunks that only cuts and reads hold.
    pub fn pinned_bytes(&self) -> u64 {
        self.0.graves.lock().pinned_bytes
    }

    /// Whether the reclaimer has nothing left to expand or free.
    pub fn is_swept(&self) -> bool {
        let Some(_expanding) = self.0.expanding.try_lock() else { return false };
        !self.0.unswept.load(Acquire) && self.0.graves.lock().doomed.is_empty()
    }

    /// A way to find the space again that does not keep it.
    pub fn downgrade(&self) -> WeakSpace {
        WeakSpace(Arc::downgrade(&self.0))
    }

    /// Counts of the work done.
    pub fn activity(&self) -> Activity {
        Activity {
            leaves_loaded: self.0.leaves_loaded.get(),
            nodes_loaded: self.0.nodes_loaded.get(),
            nodes_made: self.0.nodes_made.get(),
            renewed_bytes: self.0.renewed_bytes.get(),
        }
    }

    /// Why the last spill or reclamation failed. Cleared when the next one succeeds.
    pub fn fault(&self) -> Option<Arc<StorageError>> {
        self.0.faults.lock().iter().flatten().next().cloned()
    }

    /// Has the reclaimer visit the space, because its backing has work or failed at it before.
    pub fn request_reclaim(&self) {
        if self.0.unswept.swap(true, AcqRel) {
            return;
        }
        let budget = self.budget();
        budget.0.unswept.lock().push_back(Arc::downgrade(&self.0));
        budget.request(Job::Reclaim);
    }

    /// Does the reclaimer's work for this space on the caller's thread.
    ///
    /// # Errors
    /// If a node cannot be read or space cannot be given back. The rest stays as debt.
    pub fn reclaim(&self) -> Result<(), Error> {
        let _reclaiming = self.0.reclaiming.lock();
        if !self.is_writable() {
            return Ok(());
        }
        let expanded = self.expand(usize::MAX).map(drop);
        self.exhume();
        let reclaimed = self.0.backing.reclaim().map_err(Arc::new);
        self.report_usage();
        let result = expanded.and(reclaimed);
        self.0.faults.lock()[Job::Reclaim as usize] = result.clone().err();
        Ok(result?)
    }

    /// Frees the dead chunks that have lost their last pin. Returns whether the backing now has
    /// space to give back.
    pub(crate) fn exhume(&self) -> bool {
        let mut has_work = false;
        self.with_graves(|graves| {
            if self.is_writable() {
                graves.exhume(|extent| has_work |= self.0.backing.free(extent));
            }
        });
        self.report_usage();
        has_work
    }

    /// Releases the children of up to `most` doomed nodes. Returns whether there were any.
    pub(crate) fn expand(&self, most: usize) -> Result<bool, Arc<StorageError>> {
        for done in 0..most {
            let _expanding = self.0.expanding.lock();
            let Some((slot, death)) = self.0.graves.lock().doomed.pop_back() else {
                return Ok(done > 0);
            };
            match slot.any_node(Cache::Skip) {
                Ok(node) => node.children(&mut |child| self.disown(child.clone(), death)),
                // What lies beneath a damaged node cannot be found, now or later.
                Err(Error::Storage(error)) if !matches!(*error, StorageError::Damaged { .. }) => {
                    self.0.graves.lock().doomed.push_back((slot, death));
                    return Err(error);
                }
                Err(Error::Retired) => {
                    self.0.graves.lock().doomed.push_back((slot, death));
                    return Ok(false);
                }
                Err(_) => {}
            }
            self.kill(&slot, death);
        }
        Ok(true)
    }

    pub(crate) fn release(&self, slot: Slot) {
        let is_node = slot.0.decode.is_some();
        self.disown(slot, self.now());
        // Without a reclaimer the caller walks, and leaves only its failures for `settle`.
        if is_node
            && self.is_writable()
            && (self.budget().has_waker() || self.expand(usize::MAX).is_err())
        {
            self.request_reclaim();
        }
    }

    /// Releases a node that has one owner, and leaves its children alone.
    pub(crate) fn release_alone(&self, slot: &Slot) {
        let now = self.now();
        if self.0.share_rows.load(Acquire) > 0 {
            let birth = slot.0.state.lock().birth;
            self.with_graves(|graves| graves.disown(birth, now));
        }
        self.kill(slot, now);
    }

    fn disown(&self, slot: Slot, now: Version) {
        if !self.is_writable() {
            return;
        }
        let birth = slot.0.state.lock().birth;
        let Some(death) = self.with_graves(|graves| graves.disown(birth, now)) else { return };
        if slot.0.decode.is_some() {
            let mut graves = self.0.graves.lock();
            // A link keeps its space, so one that nobody will take out would leak them both.
            if self.is_writable() {
                graves.doomed.push_back((slot, death));
            }
        } else {
            self.kill(&slot, death);
        }
    }

    fn kill(&self, slot: &Slot, death: Version) {
        let mut state = slot.0.state.lock();
        if let Some(address) = state.address {
            return self.bury(address, state.birth, death);
        }
        let ledger = &self.budget().0;
        slot.0.gate.close(&ledger.resident);
        if state.death.replace(death).is_none() {
            ledger.pinned_only.add(state.resident_bytes());
        }
    }

    pub(crate) fn bury(&self, address: Address, birth: Version, death: Version) {
        let extent = address.extent;
        let has_work = self.with_graves(|graves| {
            self.is_writable() && !graves.bury(extent, birth, death) && self.0.backing.free(extent)
        });
        self.report_usage();
        if has_work {
            self.request_reclaim();
        }
    }

    /// Buries the stored form of a node that is about to change, and returns its new birth.
    pub(crate) fn renew(&self, address: Address, birth: Version) -> Version {
        let now = self.now();
        if self.0.share_rows.load(Acquire) > 0 {
            self.with_graves(|graves| graves.disown(birth, now));
        }
        self.count_renewal(address);
        self.bury(address, birth, now);
        self.next_birth()
    }

    pub(crate) fn count_renewal(&self, address: Address) {
        self.0.renewed_bytes.add(address.extent.len_bytes.into());
    }

    pub(crate) fn share(&self, birth: Version) {
        self.with_graves(|graves| {
            graves
                .shares
                .entry(birth)
                .or_insert(Share { owners: 1, last_release: birth })
                .owners += 1;
        });
    }

    #[inline]
    pub(crate) fn is_shared(&self, birth: Version) -> bool {
        self.0.share_rows.load(Acquire) > 0
            && self.0.graves.lock().shares.get(&birth).is_some_and(|share| share.owners > 1)
    }

    pub(crate) fn read(&self, address: Address, is_node: bool) -> Result<Vec<u8>, Error> {
        self.check()?;
        if is_node { &self.0.nodes_loaded } else { &self.0.leaves_loaded }.add(1);
        let mut bytes = vec![0; address.extent.len_bytes as usize];
        self.0.backing.read(address, &mut bytes)?;
        Ok(bytes)
    }

    /// A clock that ticks with each load of a node, and wraps.
    pub(crate) fn load_tick(&self) -> u32 {
        self.0.nodes_loaded.get() as u32
    }

    pub(crate) fn backing(&self) -> &dyn Backing {
        &*self.0.backing
    }

    #[inline]
    pub(crate) fn is_writable(&self) -> bool {
        self.0.writable.load(Acquire)
    }

    /// Changes the books, and keeps the budget in step with them.
    pub(crate) fn with_graves<R>(&self, change: impl FnOnce(&mut Graves) -> R) -> R {
        let mut graves = self.0.graves.lock();
        let (heap, pinned) = (graves.heap_bytes(), graves.pinned_bytes);
        let result = change(&mut graves);
        self.budget().resize(heap, graves.heap_bytes());
        self.budget().0.pinned_only.shift(pinned, graves.pinned_bytes);
        self.0.share_rows.store(graves.shares.len(), Release);
        result
    }

    pub(crate) fn report_usage(&self) {
        let mut reported = self.0.reported.lock();
        let usage = self.usage();
        let ledger = &self.budget().0;
        ledger.spilled_live.shift(reported.live_bytes, usage.live_bytes);
        ledger.reclaim_debt.shift(reported.debt_bytes, usage.debt_bytes);
        *reported = usage;
    }

    fn next_birth(&self) -> Version {
        Version(self.0.clock.fetch_add(1, AcqRel))
    }

    /// A version after every pin so far, and before none to come.
    fn now(&self) -> Version {
        Version(self.0.clock.fetch_add(1, AcqRel) + 1)
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        let ledger = &self.budget.0;
        let (usage, graves) = (*self.reported.get_mut(), self.graves.get_mut());
        ledger.spilled_live.sub(usage.live_bytes);
        ledger.reclaim_debt.sub(usage.debt_bytes);
        ledger.pinned_only.sub(graves.pinned_bytes);
        ledger.used.sub(graves.heap_bytes());
    }
}
