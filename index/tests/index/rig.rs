//! A space in memory, and ways to look at it.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use sessile_index::{Cursor, Direction, Index, PageLimits, Shape, Snapshot, View};
use sessile_ownership::codec::Decoder;
use sessile_ownership::testing::MemoryBacking;
use sessile_ownership::{Activity, Budget, Ledger, Limits, Space, Wait};

pub type Model = BTreeMap<Vec<u8>, Vec<u8>>;
pub type Pairs = Vec<(Vec<u8>, Vec<u8>)>;

pub const KIB: u64 = 1 << 10;
pub const MIB: u64 = 1 << 20;

pub struct Rig {
    pub budget: Budget,
    pub backing: Arc<MemoryBacking>,
    pub space: Space,
}

impl Rig {
    pub fn new(limit_bytes: u64) -> Self {
        let (budget, backing) = (Budget::new(Limits::new(limit_bytes)), MemoryBacking::new());
        Self { space: Space::new(&budget, backing.clone()), budget, backing }
    }

    /// An index of the rows `0..rows`.
    pub fn filled(&self, shape: Shape, rows: u32) -> Index {
        let mut index = Index::new(&self.space).with_shape(shape);
        (0..rows).for_each(|n| index.insert(&key(n), &value(n)).unwrap());
        index
    }

    /// The same rows, with no page in memory.
    pub fn cold(&self, index: Index) -> Index {
        index.persist().unwrap();
        let mut link = Vec::new();
        index.view().encode(&mut link);
        let view = View::decode(&mut Decoder(&link), &self.space).unwrap();
        drop(view.root().map(|root| root.share()));
        drop(index);
        Index::from_view(&self.space, view)
    }

    /// Runs `work`, and says what the space did meanwhile.
    pub fn measure<R>(&self, work: impl FnOnce() -> R) -> (R, Activity) {
        let before = self.space.activity();
        let result = work();
        let mut after = self.space.activity();
        after.leaves_loaded -= before.leaves_loaded;
        after.nodes_loaded -= before.nodes_loaded;
        after.nodes_made -= before.nodes_made;
        after.renewed_bytes -= before.renewed_bytes;
        (result, after)
    }

    #[track_caller]
    pub fn assert_within_budget(&self) {
        let ledger = self.budget.ledger();
        assert!(ledger.peak_bytes <= ledger.limit_bytes, "{ledger:?}");
    }

    /// With every handle dropped, nothing may be left in memory or in the backing.
    #[track_caller]
    pub fn assert_empty(self) {
        self.space.reclaim().unwrap();
        self.budget.settle();
        // Spare leaf buffers go only under pressure.
        drop(std::iter::from_fn(|| self.budget.reserve(KIB, Wait::Yes).ok()).collect::<Vec<_>>());
        let ledger = self.budget.ledger();
        let Ledger { peak_bytes, limit_bytes, .. } = ledger;
        assert_eq!(ledger, Ledger { peak_bytes, limit_bytes, ..Ledger::default() });
        assert_eq!(self.backing.chunks(), 0);
    }
}

pub fn key(n: u32) -> Vec<u8> {
    format!("key-{n:012}").into_bytes()
}

pub fn value(n: u32) -> Vec<u8> {
    n.to_le_bytes().repeat(3)
}

pub fn get(view: &View, key: &[u8]) -> Option<Vec<u8>> {
    view.get(key).unwrap().map(|entry| entry.value().to_vec().unwrap())
}

pub fn scanned(view: &View, start: Bound<&[u8]>, direction: Direction) -> Pairs {
    let mut scan = view.scan(start, direction).unwrap();
    std::iter::from_fn(|| scan.next_entry().unwrap())
        .map(|entry| (entry.key().to_vec().unwrap(), entry.value().to_vec().unwrap()))
        .collect()
}

/// Follows a cursor to its end, and checks each page against the limits.
pub fn paged(snapshot: &Snapshot, mut cursor: Cursor, limits: PageLimits) -> Pairs {
    let mut pairs = Vec::new();
    while let Some(rows) = snapshot.page(&cursor, limits).unwrap() {
        let bytes: usize = rows.iter().map(|(k, v)| k.inline.len() + v.inline.len()).sum();
        assert!((1..=limits.rows).contains(&rows.iter().len()) && bytes <= limits.bytes);
        pairs.extend(rows.iter().map(|(k, v)| (k.to_vec().unwrap(), v.to_vec().unwrap())));
        cursor = rows.next;
    }
    pairs
}

/// What a traversal of `model` gives.
pub fn expected(model: &Model, start: Bound<&[u8]>, direction: Direction) -> Pairs {
    let pair = |(key, value): (&Vec<u8>, &Vec<u8>)| (key.clone(), value.clone());
    match direction {
        Direction::Forward => model.range::<[u8], _>((start, Bound::Unbounded)).map(pair).collect(),
        Direction::Backward => {
            model.range::<[u8], _>((Bound::Unbounded, start)).rev().map(pair).collect()
        }
    }
}

/// The seeds to run: `SEEDS` of them if that is set.
pub fn seeds(default: u64) -> impl Iterator<Item = fastrand::Rng> {
    let count = std::env::var("SEEDS").map_or(default, |count| count.parse().unwrap());
    (0..count).map(|seed| {
        println!("seed {seed}");
        fastrand::Rng::with_seed(seed)
    })
}
