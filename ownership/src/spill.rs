//! Writing chunks to the backing, children first.
//!
//! Invariant: a node is written only once it is *ready*, that is, once each of its distinct
//! children has an address. A write publishes all its addresses or none, so a failed one leaves
//! every chunk resident and readable.

use std::sync::Arc;

use crate::codec::Encoder;
use crate::slot::Body;
use crate::sync::atomic::Ordering::{Acquire, Release};
use crate::{Cache, Class, Error, Extents, Job, MAX_CHUNK_BYTES, Node, Slot, Space, StorageError};

/// The most chunks in one write.
pub(crate) const BATCH_CHUNKS: usize = 64;

/// Nodes are encoded into copies of about this size.
const NODE_BATCH_BYTES: usize = 128 * 1024;

/// What a checkpoint must record of a space.
pub struct Books {
    /// Stored chunks that only cuts hold. Cuts end with the process, so a checkpoint counts these
    /// as dead.
    pub pinned_only: Extents,
    clock: u64,
    shares: Vec<(u64, u64)>,
}

impl Books {
    /// Appends what [`Space::restore`] reads.
    pub fn encode(&self, out: &mut Vec<u8>) {
        out.int(self.clock);
        out.int(self.shares.len() as u64);
        for &(birth, owners) in &self.shares {
            out.int(birth);
            out.int(owners);
        }
    }
}

impl Slot {
    /// How many distinct children must be stored before this chunk can be. 0 means ready.
    pub fn unstored_children(&self) -> usize {
        self.unstored_node().map_or(0, |node| distinct_unstored(&*node).len())
    }

    fn unstored_node(&self) -> Option<Arc<dyn Node>> {
        let state = self.0.state.lock();
        match (&state.body, state.address) {
            (Body::Node { node, .. }, None) => Some(node.clone()),
            _ => None,
        }
    }
}

impl Space {
    /// Stores `roots` and all beneath them, which closes their open leaves. Nothing is synced.
    ///
    /// # Errors
    /// If the backing fails. Every root stays whole and readable.
    pub fn persist(&self, roots: &[Slot]) -> Result<(), Error> {
        for batch in roots.chunks(BATCH_CHUNKS) {
            let mut children = Vec::new();
            for node in batch.iter().filter_map(Slot::unstored_node) {
                children.extend(distinct_unstored(&*node));
            }
            self.persist(&children)?;
            drop(children);
            self.write(batch, Cache::Keep)?;
        }
        Ok(())
    }

    /// Finishes releasing, then runs `record` while nothing is written, buried or freed. What the
    /// backing then holds is the live chunks and [`Books::pinned_only`].
    ///
    /// `record` runs under the space's locks, so it must not use the space, its links or its
    /// frozen versions. Encode the roots before.
    ///
    /// # Errors
    /// If a released node cannot be read, or the space is detached and so keeps no books.
    pub fn with_books<R>(&self, record: impl FnOnce(&Books) -> R) -> Result<R, Error> {
        self.expand(usize::MAX)?;
        let _writing = self.0.writing.lock();
        self.check()?;
        if !self.is_writable() {
            return Err(StorageError::ReadOnly.into());
        }
        let result = self.with_graves(|graves| {
            graves.exhume(|extent| _ = self.backing().free(extent));
            let shared = graves.shares.iter().filter(|(_, share)| share.owners > 1);
            record(&Books {
                pinned_only: graves.pinned(),
                clock: self.0.clock.load(Acquire),
                shares: shared.map(|(birth, share)| (birth.0, share.owners)).collect(),
            })
        });
        self.report_usage();
        Ok(result)
    }

    /// Stores those of `slots` that are ready. Leaves then leave memory: the system's cache has
    /// them, and their buffers serve the next ones. `nodes` says whether nodes stay.
    pub(crate) fn write(&self, slots: &[Slot], nodes: Cache) -> Result<(), Arc<StorageError>> {
        if slots.iter().all(Slot::is_stored) {
            return Ok(());
        }
        let _writing = self.0.writing.lock();
        if !self.is_writable() {
            return Err(Arc::new(StorageError::ReadOnly));
        }
        let result = self
            .write_leaves(slots)
            .and_then(|()| self.write_nodes(slots, nodes))
            .map_err(Arc::new);
        self.0.faults.lock()[Job::Spill as usize] = result.clone().err();
        result
    }

    fn write_leaves(&self, slots: &[Slot]) -> Result<(), StorageError> {
        let (mut batch, mut buffers) = (Vec::new(), Vec::new());
        for slot in distinct(slots).filter(|slot| slot.0.decode.is_none()) {
            let state = slot.0.state.lock();
            if let (Body::Leaf(buffer), None) = (&state.body, state.address) {
                slot.0.gate.close(&self.budget().0.resident);
                batch.push(slot);
                buffers.push(buffer.clone());
            }
        }
        if batch.is_empty() {
            return Ok(());
        }
        let chunks: Vec<&[u8]> = buffers.iter().map(|buffer| buffer.bytes()).collect();
        let addresses = self.backing().write(Class::Payload, &chunks)?;
        drop(buffers);
        self.publish(&batch, addresses, Cache::Skip);
        Ok(())
    }

    fn write_nodes(&self, slots: &[Slot], cache: Cache) -> Result<(), StorageError> {
        let mut ready = distinct(slots).filter_map(|slot| {
            slot.unstored_node().filter(|node| is_ready(&**node)).map(|node| (slot, node))
        });
        let mut bytes = Vec::new();
        loop {
            let (mut batch, mut ranges) = (Vec::new(), Vec::new());
            bytes.clear();
            while bytes.len() < NODE_BATCH_BYTES
                && let Some((slot, node)) = ready.next()
            {
                let start = bytes.len();
                node.encode(&mut bytes);
                assert!(bytes.len() - start <= MAX_CHUNK_BYTES, "a node outgrew a chunk");
                batch.push(slot);
                ranges.push(start..bytes.len());
            }
            if batch.is_empty() {
                return Ok(());
            }
            let pending = &self.budget().0.pending_copy;
            pending.add(bytes.len() as u64);
            let chunks: Vec<&[u8]> = ranges.into_iter().map(|range| &bytes[range]).collect();
            let written = self.backing().write(Class::Node, &chunks);
            pending.sub(bytes.len() as u64);
            self.publish(&batch, written?, cache);
        }
    }

    fn publish(&self, slots: &[&Slot], addresses: Vec<crate::Address>, cache: Cache) {
        for (slot, address) in slots.iter().zip(addresses) {
            let mut state = slot.0.state.lock();
            state.leave_memory(self.budget());
            state.address = Some(address);
            slot.0.stored.store(true, Release);
            if let Some(death) = state.death.take() {
                self.bury(address, state.birth, death);
            }
            if cache == Cache::Skip {
                let body = std::mem::replace(&mut state.body, Body::Absent);
                drop(state);
                body.discard(self.budget());
            }
        }
        self.report_usage();
    }
}

pub(crate) fn is_ready(node: &dyn Node) -> bool {
    let mut ready = true;
    node.children(&mut |child| ready = ready && child.is_stored());
    ready
}

fn distinct_unstored(node: &dyn Node) -> Vec<Slot> {
    let mut children = Vec::new();
    node.children(&mut |child| {
        if !child.is_stored() {
            children.push(child.clone());
        }
    });
    distinct(&children).cloned().collect()
}

/// Keeps the order, so that neighbours in a tree are neighbours on disk.
fn distinct(slots: &[Slot]) -> impl Iterator<Item = &Slot> {
    let is_first = |at: usize| !slots[..at].iter().any(|other| Arc::ptr_eq(&other.0, &slots[at].0));
    (0..slots.len()).filter(move |&at| is_first(at)).map(|at| &slots[at])
}
