//! Writing chunks, and failing to.

use std::io::ErrorKind;
use std::slice;

use sessile_ownership::codec::Decoder;
use sessile_ownership::{Budget, Error, Job, Limits, Slot, Space};

use crate::fixture::{Fixture, List, bytes_of, content};

#[test]
fn failed_spill_loses_nothing_and_writing_resumes() {
    let f = Fixture::new();
    let root = f.tree(3);
    let before = f.settled();

    f.backing.writes.fail(ErrorKind::StorageFull);
    assert!(matches!(f.space.persist(slice::from_ref(&root)), Err(Error::Storage(_))));
    f.evict();
    assert!(f.space.fault().is_some());
    assert_eq!((root.is_stored(), f.settled()), (false, before));
    assert_eq!(content(&root).unwrap(), b"leaf".repeat(64));

    f.backing.writes.open();
    f.evict();
    assert!(root.is_stored() && f.space.fault().is_none());
    assert_eq!((f.settled().resident_bytes, f.settled().nodes), (0, 0));
    assert_eq!(content(&root).unwrap(), b"leaf".repeat(64));
    root.release();
    f.assert_empty();
}

#[test]
fn a_duplicate_reference_counts_for_ownership_but_once_for_readiness() {
    let f = Fixture::new();
    let leaf = f.leaf(b"twice");
    let mut list = f.space.node(List { leaves: vec![leaf.share(), leaf], lists: vec![] });
    assert_eq!(list.unstored_children(), 1);
    f.evict();
    assert_eq!(f.backing.chunks_written(), 2);
    list.edit(|list: &mut List| Ok(list.leaves.pop())).unwrap().unwrap().release();
    assert_eq!(content(&list).unwrap(), b"twice");
    list.release();
    f.assert_empty();
}

#[test]
fn sealed_leaves_spill_oldest_first_between_the_thresholds() {
    let limits = Limits { spill_above_bytes: 400, spill_down_to_bytes: 200, ..Limits::default() };
    let f = Fixture::with_limits(limits);
    let jobs = f.note_jobs();
    let mut leaves: Vec<_> = (0..4).map(|_| f.leaf(&[0; 100])).collect();
    assert_eq!((jobs.lock().len(), f.settled().resident_bytes), (0, 400));
    leaves.push(f.leaf(&[0; 100]));
    assert_eq!(*jobs.lock(), [Job::Spill]);
    f.budget.run(Job::Spill);
    let stored: Vec<_> = leaves.iter().map(Slot::is_stored).collect();
    assert_eq!(stored, [true, true, true, false, false]);
}

#[test]
fn restored_books_keep_the_count_of_owners() {
    let f = Fixture::new();
    let leaf = f.stored_leaf(b"shared");
    let mut record = Vec::new();
    leaf.share().encode(&mut record);
    f.space.with_books(|books| books.encode(&mut record)).unwrap();
    f.space.retire();

    let space = Space::new(&Budget::default(), f.backing.clone());
    let input = &mut Decoder(&record);
    let leaf = Slot::decode_leaf(input, &space).unwrap();
    space.restore(input).unwrap();
    leaf.clone().release();
    assert_eq!(bytes_of(&leaf).unwrap(), b"shared");
    leaf.release();
    assert_eq!(f.backing.chunks(), 0);
}
