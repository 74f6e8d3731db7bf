//! A space over memory, and the smallest node that makes a tree.

use std::sync::Arc;

use sessile_ownership::codec::{Decoder, Encoder, Malformed};
use sessile_ownership::sync::Mutex;
use sessile_ownership::testing::MemoryBacking;
use sessile_ownership::{Budget, Cache, Error, Job, Ledger, Limits, Node, Slot, Space, Wait};

pub struct Fixture {
    pub budget: Budget,
    pub backing: Arc<MemoryBacking>,
    pub space: Space,
}

/// Leaves and further lists.
#[derive(Clone, Default)]
pub struct List {
    pub leaves: Vec<Slot>,
    pub lists: Vec<Slot>,
}

impl Fixture {
    pub fn new() -> Self {
        Self::with_limit(16 << 20)
    }

    /// Spills only when the whole budget runs short.
    pub fn with_limit(limit_bytes: u64) -> Self {
        Self::with_limits(Limits { spill_above_bytes: u64::MAX, ..Limits::new(limit_bytes) })
    }

    pub fn with_limits(limits: Limits) -> Self {
        let (budget, backing) = (Budget::new(limits), MemoryBacking::new());
        Self { space: Space::new(&budget, backing.clone()), budget, backing }
    }

    /// Sets a waker that only notes what it is asked for.
    pub fn note_jobs(&self) -> Arc<Mutex<Vec<Job>>> {
        let jobs = Arc::new(Mutex::new(Vec::new()));
        let noted = jobs.clone();
        self.budget.set_waker(move |job| noted.lock().push(job));
        jobs
    }

    pub fn leaf(&self, bytes: &[u8]) -> Slot {
        self.space.leaf(bytes, Wait::Yes).unwrap()
    }

    pub fn stored_leaf(&self, bytes: &[u8]) -> Slot {
        let leaf = self.leaf(bytes);
        self.persist(&leaf);
        leaf
    }

    /// `4^height` leaves of four bytes under lists of four.
    pub fn tree(&self, height: u32) -> Slot {
        let mut list = List::default();
        match height {
            1 => list.leaves.extend((0..4).map(|_| self.leaf(b"leaf"))),
            _ => list.lists.extend((0..4).map(|_| self.tree(height - 1))),
        }
        self.space.node(list)
    }

    pub fn persist(&self, slot: &Slot) {
        self.space.persist(std::slice::from_ref(slot)).unwrap();
    }

    /// Pushes out of memory all that can go, by asking for all the room that there is.
    pub fn evict(&self) {
        let limit = self.budget.ledger().limit_bytes;
        _ = self.budget.reserve(limit - (limit / 4).min(512 << 10), Wait::Yes);
    }

    /// The ledger once background work is done.
    pub fn settled(&self) -> Ledger {
        self.budget.settle();
        self.budget.ledger()
    }

    #[track_caller]
    pub fn assert_empty(&self) {
        self.evict();
        let ledger = Ledger { peak_bytes: 0, limit_bytes: 0, ..self.settled() };
        assert_eq!(ledger, Ledger::default());
        assert_eq!(self.backing.chunks(), 0);
    }
}

pub fn bytes_of(leaf: &Slot) -> Result<Vec<u8>, Error> {
    Ok(leaf.leaf(Cache::Skip)?.to_vec())
}

/// All the leaves beneath a list, joined.
pub fn content(list: &Slot) -> Result<Vec<u8>, Error> {
    let list = list.node::<List>()?;
    let parts = list.leaves.iter().map(bytes_of).chain(list.lists.iter().map(content));
    Ok(parts.collect::<Result<Vec<_>, _>>()?.concat())
}

impl Node for List {
    fn encode(&self, out: &mut Vec<u8>) {
        for slots in [&self.leaves, &self.lists] {
            out.int(slots.len() as u64);
            slots.iter().for_each(|slot| slot.encode(out));
        }
    }

    fn decode(bytes: Vec<u8>, space: &Space) -> Result<Self, Malformed> {
        let (input, mut list) = (&mut Decoder(&bytes), Self::default());
        for _ in 0..input.count(usize::MAX)? {
            list.leaves.push(Slot::decode_leaf(input, space)?);
        }
        for _ in 0..input.count(usize::MAX)? {
            list.lists.push(Slot::decode_node::<Self>(input, space)?);
        }
        Ok(list)
    }

    fn children(&self, visit: &mut dyn FnMut(&Slot)) {
        self.leaves.iter().chain(&self.lists).for_each(visit);
    }

    fn heap_bytes(&self) -> usize {
        (self.leaves.capacity() + self.lists.capacity()) * size_of::<Slot>()
    }
}
