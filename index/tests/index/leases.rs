//! Page reads that are held at the backing while their version goes away.

use sessile_index::{Cursor, Direction, Index, PageError, PageLimits, Rows, Shape, Snapshot};
use sessile_ownership::Error;

use crate::rig::{MIB, Rig, get, key};

/// An index with sparse leaves in memory, and a snapshot of it whose links lead to the backing.
fn sparse(rig: &Rig) -> (Index, Snapshot) {
    let mut index = rig.filled(Shape::new(16, 4096), 256);
    for leaf in (0..256).step_by(16) {
        index.remove_range(&key(leaf + 5), &key(leaf + 16)).unwrap();
    }
    let cold = rig.cold(index.fork());
    (0..256).for_each(|n| drop(get(index.view(), &key(n))));
    (index, cold.freeze())
}

/// Runs `meanwhile` while a read of the first page waits at the gate.
fn held_read(
    rig: &Rig,
    snapshot: &Snapshot,
    meanwhile: impl FnOnce(),
) -> Result<Option<Rows>, PageError> {
    rig.backing.reads.hold();
    std::thread::scope(|scope| {
        let read =
            scope.spawn(|| snapshot.page(&Cursor::all(Direction::Forward), PageLimits::default()));
        rig.backing.reads.await_arrival();
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(meanwhile));
        rig.backing.reads.open();
        outcome.unwrap();
        read.join().unwrap()
    })
}

#[test]
fn a_read_held_across_release_keeps_its_pages_and_is_refused() {
    let rig = Rig::new(MIB);
    let (index, snapshot) = sparse(&rig);
    let (result, work) = rig.measure(|| {
        held_read(&rig, &snapshot, || {
            drop(index);
            snapshot.release();
            rig.budget.settle();
            assert_eq!(rig.backing.chunks(), 17);
            assert_eq!(rig.budget.ledger().pinned_only_bytes, rig.space.usage().live_bytes);
        })
    });
    assert!(matches!(result, Err(PageError::Access(Error::Released))));
    assert_eq!(work.nodes_loaded, 2);
    assert!(matches!(snapshot.get(b""), Err(Error::Released)));
    rig.assert_empty();
}

#[test]
fn a_read_held_across_compaction_sees_its_own_version() {
    let rig = Rig::new(MIB);
    let (mut index, snapshot) = sparse(&rig);
    let rows = held_read(&rig, &snapshot, || {
        assert_eq!(index.compact(b"", 16).unwrap(), None);
        index.insert(&key(0), b"new").unwrap();
        index.persist().unwrap();
        rig.budget.settle();
        assert_eq!(rig.backing.chunks(), 17 + 7);
    });
    let rows = rows.unwrap().unwrap();
    assert!(rows.iter().map(|(_, value)| value.inline.to_vec()).eq((0..5).map(crate::rig::value)));
    drop((rows, snapshot));
    rig.budget.settle();
    assert_eq!(rig.backing.chunks(), 7);
}

#[test]
fn retirement_ends_reads_and_inserts_but_not_removals() {
    let rig = Rig::new(MIB);
    let mut index = rig.filled(Shape::default(), 10);
    let snapshot = index.freeze();
    rig.space.retire();
    assert!(matches!(snapshot.get(&key(1)), Err(Error::Retired)));
    assert!(matches!(index.insert(b"k", b"v"), Err(Error::Retired)));
    assert!(index.remove(&key(1)).unwrap());
}
