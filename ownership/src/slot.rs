//! The link from a parent to a chunk, wherever that chunk is.
//!
//! Invariants:
//! - A chunk with no address is resident, and has one `Chunk` that all its parents share. They
//!   have no address either, since a node is written only after its children.
//! - A stored chunk never changes. Each load of a parent makes new links to it, so what happens
//!   to it is recorded in the space, under its birth, and not in the link.
//! - Locks are taken from parent to child. Nothing that spills holds two at once.

use std::any::Any;
use std::num::NonZeroU32;
use std::sync::Arc;

use crate::buffer::Buffer;
use crate::codec::{Decoder, Encoder, Malformed};
use crate::graves::Version;
use crate::sync::Mutex;
use crate::sync::atomic::AtomicBool;
use crate::sync::atomic::Ordering::{Acquire, Relaxed};
use crate::tail::Gate;
use crate::{Address, Budget, Error, LeafBytes, Space};

/// A link to a chunk.
///
/// A clone is one more way to reach the chunk, and not one more owner: a node's copy takes over
/// the children of the node that it replaces. [`share`](Self::share) adds an owner, and each owner
/// ends with [`release`](Self::release). The trees wrap this in handles that release on drop.
#[derive(Clone)]
pub struct Slot(pub(crate) Arc<Chunk>);

/// A tree node that can spill.
pub trait Node: Any + Send + Sync {
    /// Appends the node to `out`, in at most [`MAX_CHUNK_BYTES`](crate::MAX_CHUNK_BYTES). Called
    /// only once all its children are stored.
    fn encode(&self, out: &mut Vec<u8>);

    /// Reads what [`encode`](Self::encode) wrote.
    fn decode(bytes: Vec<u8>, space: &Space) -> Result<Self, Malformed>
    where
        Self: Sized;

    /// Calls `visit` for each reference that the node owns, duplicates included.
    fn children(&self, visit: &mut dyn FnMut(&Slot));

    /// The heap that the node holds, without its children.
    fn heap_bytes(&self) -> usize;
}

/// Whether a read keeps the chunk in memory for the next one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cache {
    /// Keep it while there is room.
    Keep,
    /// Do not: the caller passes over it once.
    Skip,
}

type DecodeFn = fn(Vec<u8>, &Space) -> Result<Arc<dyn Node>, Malformed>;

pub(crate) struct Chunk {
    pub space: Space,
    /// `None` for a leaf.
    pub decode: Option<DecodeFn>,
    pub gate: Gate,
    /// Whether `state` has an address, readable without the lock.
    pub stored: AtomicBool,
    pub state: Mutex<State>,
}

pub(crate) struct State {
    pub birth: Version,
    /// Set when a chunk dies before it is stored. It is buried if it ever is.
    pub death: Option<Version>,
    pub address: Option<Address>,
    pub body: Body,
    /// The [`Space::load_tick`] at which it was last loaded and perhaps not kept.
    pub passed_at: Option<NonZeroU32>,
    /// Whether it was used since the clock last passed.
    pub referenced: bool,
    /// Whether the clock has an entry for it.
    pub queued: bool,
    /// Whether it has joined the queue of sealed leaves.
    pub sealed: bool,
}

pub(crate) enum Body {
    Absent,
    Leaf(Arc<Buffer>),
    Node { node: Arc<dyn Node>, charged_bytes: u32 },
}

/// The heap of one link with its reference counts and its entry in the clock.
pub(crate) const LINK_BYTES: u64 = size_of::<Chunk>() as u64 + 40;

/// The heap around a leaf's bytes or a node's fields.
pub(crate) const BODY_BYTES: u64 = 48;

/// When memory is short, a node read in passing is kept if it was also among this many last loads.
const RECENT_LOADS: u32 = 256;

/// One in this many of the others is kept, so that the cache follows any working set.
const LOADS_PER_SAMPLE: u32 = 16;

const TYPE: &str = "a slot holds the type that it was made for";

impl Slot {
    pub(crate) fn new(
        space: &Space,
        decode: Option<DecodeFn>,
        birth: Version,
        address: Option<Address>,
    ) -> Self {
        space.budget().add(LINK_BYTES);
        let body = Body::Absent;
        let state = State {
            birth,
            death: None,
            address,
            body,
            passed_at: None,
            referenced: true,
            queued: false,
            sealed: false,
        };
        Self(Arc::new(Chunk {
            space: space.clone(),
            decode,
            gate: Gate::new(decode.is_none() && address.is_none()),
            stored: AtomicBool::new(address.is_some()),
            state: Mutex::new(state),
        }))
    }

    /// The space that the chunk belongs to.
    #[inline]
    pub fn space(&self) -> &Space {
        &self.0.space
    }

    /// Where the chunk is stored, if it is.
    pub fn address(&self) -> Option<Address> {
        self.0.state.lock().address
    }

    /// Whether `other` is this link or a clone of it.
    #[inline]
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Whether the chunk has an address.
    pub fn is_stored(&self) -> bool {
        self.0.stored.load(Acquire)
    }

    /// Whether the chunk is a leaf that still takes appends.
    pub fn is_open(&self) -> bool {
        !self.0.gate.is_closed()
    }

    /// Adds an owner, and returns its link.
    #[must_use]
    pub fn share(&self) -> Self {
        let birth = self.0.state.lock().birth;
        self.space().share(birth);
        self.clone()
    }

    /// Ends one owner's hold. Constant work: the reclaimer visits the children of a node that dies.
    pub fn release(self) {
        self.0.space.clone().release(self);
    }

    /// Ends appends to a leaf, and lets it spill in the background.
    pub fn seal(&self) {
        let mut state = self.0.state.lock();
        self.0.gate.close(&self.space().budget().0.resident);
        let was_sealed = std::mem::replace(&mut state.sealed, true);
        drop(state);
        if !was_sealed && !self.is_stored() && self.space().is_writable() {
            self.space().budget().queue_sealed(self);
        }
    }

    /// Reads a leaf. An open one may be longer than the caller's version of it.
    ///
    /// # Errors
    /// If it must be loaded and cannot be.
    pub fn leaf(&self, cache: Cache) -> Result<LeafBytes, Error> {
        let address = {
            let mut state = self.0.state.lock();
            state.referenced = true;
            match &state.body {
                Body::Leaf(buffer) => return Ok(LeafBytes(buffer.clone())),
                _ => state.stored_at(),
            }
        };
        let buffer = Buffer::new(self.space().read(address, false)?);
        if cache == Cache::Keep {
            self.cache(|budget| {
                budget.add(buffer.capacity() as u64);
                Body::leaf(budget, buffer.clone())
            });
        }
        Ok(LeafBytes(buffer))
    }

    /// Reads a node.
    ///
    /// # Errors
    /// If it must be loaded and cannot be.
    ///
    /// # Panics
    /// If the slot was not made for an `N`.
    #[inline]
    pub fn node<N: Node>(&self) -> Result<Arc<N>, Error> {
        self.any_node(Cache::Keep).map(downcast)
    }

    /// Reads a node that may well not be read again soon.
    ///
    /// Once memory is short, it is kept only on a second load in quick succession, or as one of a
    /// sample. Scans and scattered reads then neither flush the cache nor pay for evictions.
    ///
    /// # Errors
    /// As [`node`](Self::node).
    ///
    /// # Panics
    /// As [`node`](Self::node).
    #[inline]
    pub fn node_in_passing<N: Node>(&self) -> Result<Arc<N>, Error> {
        let node = self.any_node_with(|state| {
            let tick = self.space().load_tick();
            let before = std::mem::replace(&mut state.passed_at, NonZeroU32::new(tick));
            let keep = !self.space().budget().is_short()
                || before.is_some_and(|before| tick.wrapping_sub(before.get()) <= RECENT_LOADS)
                || tick.is_multiple_of(LOADS_PER_SAMPLE);
            if keep { Cache::Keep } else { Cache::Skip }
        });
        node.map(downcast)
    }

    pub(crate) fn any_node(&self, cache: Cache) -> Result<Arc<dyn Node>, Error> {
        self.any_node_with(|_| cache)
    }

    /// `on_miss` decides whether a node that has to be loaded is kept.
    fn any_node_with(
        &self,
        on_miss: impl FnOnce(&mut State) -> Cache,
    ) -> Result<Arc<dyn Node>, Error> {
        let (address, cache) = {
            let mut state = self.0.state.lock();
            state.referenced = true;
            match &state.body {
                Body::Node { node, .. } => return Ok(node.clone()),
                _ => (state.stored_at(), on_miss(&mut state)),
            }
        };
        // No lock is held across the read, so a slow reader never holds up the writer.
        let node = self.load(address)?;
        if cache == Cache::Keep {
            self.cache(|budget| Body::node(budget, node.clone()));
        }
        Ok(node)
    }

    /// Changes a node: in place if nothing else can reach it, and in a copy otherwise.
    ///
    /// `change` must not wait for the budget. Call [`Budget::admit`] before the outermost edit.
    ///
    /// # Errors
    /// What `change` returns, or a failure to load the node.
    ///
    /// # Panics
    /// If the slot was not made for an `N`.
    pub fn edit<N: Node + Clone, R>(
        &mut self,
        change: impl FnOnce(&mut N) -> Result<R, Error>,
    ) -> Result<R, Error> {
        let space = &self.0.space;
        let mut guard = self.0.state.lock();
        let mut loaded = match guard.body {
            Body::Absent => Some(self.load(guard.stored_at())?),
            _ => None,
        };
        let state = &mut *guard;
        let shared = space.is_shared(state.birth);
        let is_alone = !shared && Arc::strong_count(&self.0) == 1;
        // When memory is short, what was loaded serves as the copy and the original stays out.
        if let Some(node) = loaded.take_if(|_| is_alone || !space.budget().is_short()) {
            self.install(state, Body::node(space.budget(), node));
        }
        state.referenced = true;

        if is_alone
            && let Body::Node { node, charged_bytes } = &mut state.body
            && let Some(node) = Arc::get_mut(node)
        {
            if let Some(address) = state.address.take() {
                self.0.stored.store(false, Relaxed);
                state.birth = space.renew(address, state.birth);
            }
            let node: &mut N = (node as &mut dyn Any).downcast_mut().expect(TYPE);
            let result = change(node);
            let before = std::mem::replace(charged_bytes, node_bytes(node));
            space.budget().resize(before.into(), (*charged_bytes).into());
            return result;
        }

        let mut copy: N = match (loaded, &state.body) {
            (Some(node), _) => Arc::unwrap_or_clone(downcast(node)),
            (None, Body::Node { node, .. }) => {
                (&**node as &dyn Any).downcast_ref::<N>().expect(TYPE).clone()
            }
            (None, _) => panic!("{TYPE}"),
        };
        if let Some(address) = state.address {
            space.count_renewal(address);
        }
        drop(guard);
        if shared {
            // The original keeps its other owners, so the children gain one.
            copy.children(&mut |child| drop(child.share()));
            self.clone().release();
        } else {
            space.release_alone(self);
        }
        // The copy is installed even after an error: it may own copies of its children by then.
        let result = change(&mut copy);
        *self = space.node(copy);
        result
    }

    /// Releases a node and hands its children to the caller. The slot must not be used again.
    ///
    /// # Errors
    /// If the node cannot be loaded. Nothing was released.
    pub fn dissolve<N: Node + Clone + Default>(&mut self) -> Result<N, Error> {
        let node = self.edit(|node: &mut N| Ok(std::mem::take(node)))?;
        self.space().release_alone(self);
        Ok(node)
    }

    /// Appends the link to `out`.
    ///
    /// # Panics
    /// If the chunk is not stored.
    pub fn encode(&self, out: &mut Vec<u8>) {
        let state = self.0.state.lock();
        state.stored_at().encode(out);
        out.int(state.birth.0);
    }

    /// Reads a link to a leaf.
    pub fn decode_leaf(input: &mut Decoder<'_>, space: &Space) -> Result<Self, Malformed> {
        let address = Address::decode(input)?;
        Ok(Self::new(space, None, Version(input.int()?), Some(address)))
    }

    /// Reads a link to an `N`.
    pub fn decode_node<N: Node>(input: &mut Decoder<'_>, space: &Space) -> Result<Self, Malformed> {
        let address = Address::decode(input)?;
        Ok(Self::new(space, Some(decode_any::<N>), Version(input.int()?), Some(address)))
    }

    /// The error for a chunk that does not agree with what its parent says of it.
    pub fn damage(&self, what: &'static str) -> Error {
        let unstored = || crate::StorageError::damaged("memory", 0, what);
        self.address().map_or_else(unstored, |at| self.space().backing().damage(at, what)).into()
    }

    fn load(&self, address: Address) -> Result<Arc<dyn Node>, Error> {
        let decode = self.0.decode.expect("a leaf is not read as a node");
        let space = self.space();
        decode(space.read(address, true)?, space)
            .map_err(|Malformed| space.backing().damage(address, "malformed node").into())
    }

    fn cache(&self, body: impl FnOnce(&Budget) -> Body) {
        let budget = self.space().budget();
        if budget.has_room_to_cache() {
            let mut state = self.0.state.lock();
            if let Body::Absent = state.body {
                self.install(&mut state, body(budget));
                // It earns its second chance by a second use, so a scan does not flush the cache.
                state.referenced = false;
            }
        }
    }

    pub(crate) fn install(&self, state: &mut State, body: Body) {
        state.body = body;
        if !std::mem::replace(&mut state.queued, true) {
            self.space().budget().queue_resident(self);
        }
    }
}

impl State {
    pub fn stored_at(&self) -> Address {
        self.address.expect("the chunk is stored")
    }

    /// The payload that only memory holds.
    pub fn resident_bytes(&self) -> u64 {
        match (&self.body, self.address) {
            (Body::Leaf(buffer), None) => buffer.bytes().len() as u64,
            _ => 0,
        }
    }

    /// Takes the payload out of the ledger's resident figures, before it is stored or dropped.
    pub fn leave_memory(&self, budget: &Budget) {
        let bytes = self.resident_bytes();
        if bytes > 0 {
            budget.0.resident.sub(bytes);
            if self.death.is_some() {
                budget.0.pinned_only.sub(bytes);
            }
        }
    }
}

impl Body {
    /// The buffer's capacity is already charged.
    pub fn leaf(budget: &Budget, buffer: Arc<Buffer>) -> Self {
        budget.add(BODY_BYTES);
        Self::Leaf(buffer)
    }

    pub fn node(budget: &Budget, node: Arc<dyn Node>) -> Self {
        let charged_bytes = node_bytes(&*node);
        budget.add(charged_bytes.into());
        budget.0.nodes.add(1);
        Self::Node { node, charged_bytes }
    }

    pub fn discard(self, budget: &Budget) {
        match self {
            Self::Absent => {}
            Self::Leaf(buffer) => {
                budget.0.used.sub(BODY_BYTES);
                budget.discard_leaf(buffer);
            }
            Self::Node { charged_bytes, .. } => {
                budget.0.used.sub(charged_bytes.into());
                budget.0.nodes.sub(1);
            }
        }
    }
}

impl Budget {
    pub(crate) fn discard_leaf(&self, buffer: Arc<Buffer>) {
        let capacity = buffer.capacity();
        match Arc::into_inner(buffer) {
            Some(mut buffer) => self.recycle(buffer.take()),
            None => self.0.used.sub(capacity as u64),
        }
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        let budget = self.space.budget();
        let state = self.state.get_mut();
        state.leave_memory(budget);
        std::mem::replace(&mut state.body, Body::Absent).discard(budget);
        budget.0.used.sub(LINK_BYTES);
    }
}

#[inline]
fn downcast<N: Node>(node: Arc<dyn Node>) -> Arc<N> {
    (node as Arc<dyn Any + Send + Sync>).downcast().expect(TYPE)
}

fn node_bytes(node: &dyn Node) -> u32 {
    (size_of_val(node) + node.heap_bytes()) as u32 + BODY_BYTES as u32
}

pub(crate) fn decode_any<N: Node>(
    bytes: Vec<u8>,
    space: &Space,
) -> Result<Arc<dyn Node>, Malformed> {
    Ok(Arc::new(N::decode(bytes, space)?))
}
