//! Who walks a released tree, and what happens when they cannot.

use std::io::ErrorKind;

use sessile_ownership::Job;

use crate::fixture::Fixture;

#[test]
fn releasing_a_big_tree_leaves_the_walk_to_the_reclaimer() {
    for stored in [false, true] {
        let f = Fixture::new();
        let jobs = f.note_jobs();
        let root = f.tree(5);
        if stored {
            f.evict();
        }
        jobs.lock().clear();
        let before = (f.space.activity(), f.budget.ledger());
        root.release();
        assert_eq!((f.space.activity(), f.budget.ledger()), before);
        assert_eq!(*jobs.lock(), [Job::Reclaim]);

        f.budget.run(Job::Reclaim);
        assert_eq!((f.backing.chunks(), f.budget.ledger().nodes), (0, 0));
        assert_eq!(f.space.activity().leaves_loaded, 0);
        f.assert_empty();
    }
}

#[test]
fn a_walk_that_failed_on_the_callers_thread_is_finished_by_settle() {
    let f = Fixture::new();
    let root = f.tree(3);
    f.evict();
    f.backing.reads.fail(ErrorKind::Other);
    root.release();
    f.backing.reads.open();
    f.budget.settle();
    assert_eq!(f.backing.chunks(), 0);
}

#[test]
fn a_failed_walk_shows_as_a_fault_until_it_is_retried() {
    let f = Fixture::new();
    f.note_jobs();
    let root = f.tree(3);
    f.evict();
    f.backing.reads.fail(ErrorKind::Other);
    root.release();
    f.budget.settle();
    assert!(f.space.fault().is_some() && f.space.with_books(|_| ()).is_err());
    f.backing.reads.open();
    f.space.request_reclaim();
    f.assert_empty();
    assert!(f.space.fault().is_none());
}

#[test]
fn a_new_waker_hears_of_earlier_work() {
    let f = Fixture::new();
    f.space.request_reclaim();
    assert_eq!(*f.note_jobs().lock(), [Job::Reclaim]);
}
