//! The two lock-free handshakes, under every schedule and every weak ordering that loom models.
//!
//! ```text
//! cargo test -p sessile-ownership --features loom --test handshakes
//! ```
//!
//! The search is exhaustive up to a number of preemptions, so it has no seed.
//! `LOOM_MAX_PREEMPTIONS` sets that number.

use std::sync::Arc;

use loom::thread;
use sessile_ownership::sync::atomic::AtomicBool;
use sessile_ownership::sync::atomic::Ordering::Relaxed;
use sessile_ownership::testing::MemoryBacking;
use sessile_ownership::{Budget, Cache, Error, Slot, Space, Tail, Wait};

fn explore(scenario: impl Fn(Space) + Send + Sync + 'static) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound.get_or_insert(4);
    model.check(move || scenario(Space::new(&Budget::default(), MemoryBacking::new())));
}

fn open(space: &Space, capacity_bytes: usize) -> (Slot, Tail) {
    let (leaf, tail) = space.open_leaf(&[b"a"], capacity_bytes, Wait::Yes).unwrap();
    (leaf, tail.unwrap())
}

/// Appends twice, and returns what the leaf must then hold.
fn append(tail: &mut Tail) -> Vec<u8> {
    [b'a'].into_iter().chain([b'b', b'c'].into_iter().filter(|&b| tail.append(&[b]))).collect()
}

fn bytes_of(leaf: &Slot) -> Vec<u8> {
    leaf.leaf(Cache::Skip).unwrap().to_vec()
}

#[test]
fn no_append_lands_after_a_seal() {
    check_seal(|_| {});
}

#[test]
fn no_express_append_lands_after_a_seal() {
    check_seal(Tail::expedite);
}

fn check_seal(prepare: fn(&mut Tail)) {
    explore(move |space| {
        let (leaf, mut tail) = open(&space, 4);
        let writer = thread::spawn(move || {
            prepare(&mut tail);
            append(&mut tail)
        });
        leaf.seal();
        let sealed = bytes_of(&leaf);
        assert_eq!(writer.join().unwrap(), sealed);
        assert_eq!(space.budget().ledger().resident_bytes, sealed.len() as u64);
    });
}

#[test]
fn a_spill_stores_every_accepted_append_of_a_growing_tail() {
    explore(|space| {
        let (leaf, mut tail) = open(&space, 1);
        let writer = thread::spawn({
            let leaf = leaf.clone();
            move || {
                tail.grow(4, Wait::Yes).unwrap();
                // Keeps the buffer allocated, so that a broken handshake fails an assertion.
                let _buffer = leaf.leaf(Cache::Skip);
                append(&mut tail)
            }
        });
        space.persist(std::slice::from_ref(&leaf)).unwrap();
        assert_eq!(writer.join().unwrap(), bytes_of(&leaf));
        leaf.release();
        let ledger = space.budget().ledger();
        assert_eq!((ledger.resident_bytes, ledger.used_bytes), (0, 0));
    });
}

#[test]
fn the_next_writer_sees_all_that_the_last_one_wrote() {
    explore(|space| {
        let (leaf, mut tail) = open(&space, 4);
        let first = thread::spawn(move || assert!(tail.append(b"b")));
        assert!(Tail::claim(&leaf, 1).is_none());
        first.join().unwrap();
    });
}

#[test]
fn no_lease_is_in_use_once_retirement_returns() {
    explore(|space| {
        let (cut, is_gone) = (space.freeze(()), Arc::new(AtomicBool::new(false)));
        let seen_gone = is_gone.clone();
        let reader = thread::spawn(move || {
            let mut was_gone = false;
            let result = cut.read(|()| {
                // An update reads the newest value, where a load could read an older one.
                was_gone = seen_gone.fetch_or(false, Relaxed);
                Ok(())
            });
            (was_gone, result)
        });
        space.retire();
        is_gone.swap(true, Relaxed);
        assert!(matches!(reader.join().unwrap(), (false, Ok(()) | Err(Error::Retired))));
    });
}
