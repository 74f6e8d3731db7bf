//! The end of a space.

use std::thread;

use sessile_ownership::{Error, Ledger, Wait};

use crate::fixture::{Fixture, bytes_of};

#[test]
fn retirement_waits_for_a_held_read_which_answers_retired() {
    let f = Fixture::new();
    let cut = f.space.freeze(f.stored_leaf(b"bytes"));
    f.backing.reads.hold();
    thread::scope(|scope| {
        let reader = scope.spawn(|| cut.read(bytes_of));
        f.backing.reads.await_arrival();
        let retirer = scope.spawn(|| f.space.retire());
        while f.space.check().is_ok() {
            thread::yield_now();
        }
        // Every chance to return too early.
        (0..200).for_each(|_| thread::yield_now());
        let waited = !retirer.is_finished();
        f.backing.reads.open();
        assert!(waited);
        assert!(matches!(reader.join().unwrap(), Err(Error::Retired)));
    });
    assert!(matches!(cut.read(bytes_of), Err(Error::Retired)));
    assert!(matches!(f.space.leaf(b"more", Wait::Yes), Err(Error::Retired)));
}

#[test]
fn removals_work_after_retirement_and_leave_the_backing_alone() {
    let f = Fixture::new();
    f.note_jobs();
    let (stored, resident, doomed, leaf) = (f.tree(2), f.tree(2), f.tree(2), f.stored_leaf(b"x"));
    f.persist(&stored);
    let pinned = f.stored_leaf(b"pinned");
    let cut = f.space.freeze(pinned.clone());
    pinned.release();
    doomed.release();
    let chunks = f.backing.chunks();

    f.space.retire();
    [stored, resident, leaf].into_iter().for_each(|slot| slot.release());
    cut.release();
    f.evict();
    f.budget.settle();
    assert!(matches!(f.space.with_books(|_| ()), Err(Error::Retired)));
    assert_eq!(f.backing.chunks(), chunks);
    drop(f.space);
    assert_eq!(Ledger { peak_bytes: 0, limit_bytes: 0, ..f.budget.ledger() }, Ledger::default());
}

#[test]
fn a_detached_space_takes_edits_without_waiting_for_the_budget() {
    let f = Fixture::with_limit(4096);
    f.space.detach();
    let (leaf, tail) = f.space.open_leaf(&[b"a"], 8192, Wait::No).unwrap();
    let mut tail = tail.unwrap();
    tail.grow(16_384, Wait::Yes).unwrap();
    assert!(tail.append(&[b'b'; 10_000]));
    assert_eq!(bytes_of(&leaf).unwrap().len(), 10_001);
    assert_eq!(f.backing.writes.arrivals(), 0);
}
