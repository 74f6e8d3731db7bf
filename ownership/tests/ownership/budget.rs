//! Making room.

use std::io::ErrorKind;

use sessile_ownership::testing::MemoryBacking;
use sessile_ownership::{Error, Job, Space, Wait};

use crate::fixture::{Fixture, bytes_of};

const LIMIT: u64 = 64 << 10;

#[test]
fn a_refused_request_fits_after_the_spill_that_it_asked_for() {
    let f = Fixture::with_limit(LIMIT);
    let jobs = f.note_jobs();
    let _leaves: Vec<_> = (0..3).map(|_| f.leaf(&[0; 10_000])).collect();
    assert!(matches!(f.budget.reserve(30_000, Wait::No), Err(Error::WouldBlock)));
    assert_eq!((jobs.lock().clone(), f.backing.writes.arrivals()), (vec![Job::Spill], 0));
    f.budget.run(Job::Spill);
    assert!(f.budget.reserve(30_000, Wait::No).is_ok());
}

#[test]
fn a_request_that_can_never_fit_fails_without_a_spill() {
    let f = Fixture::with_limit(LIMIT);
    let leaf = f.leaf(b"stays");
    for wait in [Wait::Yes, Wait::No] {
        let result = f.budget.reserve(LIMIT + 1, wait);
        assert!(matches!(result, Err(Error::BudgetFull { limit_bytes: LIMIT, cause: None })));
    }
    assert!(!leaf.is_stored());
}

#[test]
fn a_charge_counts_until_it_is_dropped() {
    let f = Fixture::with_limit(LIMIT);
    let mut charge = f.budget.reserve(40_000, Wait::Yes).unwrap();
    assert!(matches!(f.budget.reserve(20_000, Wait::Yes), Err(Error::BudgetFull { .. })));
    charge.resize(100);
    assert!(f.budget.reserve(20_000, Wait::Yes).is_ok());
    drop(charge);
    f.assert_empty();
}

#[test]
fn a_failing_space_does_not_stop_another() {
    let f = Fixture::with_limit(LIMIT);
    f.backing.writes.fail(ErrorKind::StorageFull);
    let stuck = f.leaf(&[1; 10_000]);
    let other = Space::new(&f.budget, MemoryBacking::new());
    let _leaves: Vec<_> = (0..30).map(|_| other.leaf(&[2; 10_000], Wait::Yes).unwrap()).collect();
    assert!(f.space.fault().is_some() && other.fault().is_none());
    assert_eq!(bytes_of(&stuck).unwrap(), [1; 10_000]);
    assert!(f.budget.ledger().peak_bytes <= LIMIT);
}

#[test]
fn the_books_of_released_cuts_do_not_fill_a_budget_without_a_reclaimer() {
    let f = Fixture::with_limit(LIMIT);
    for _ in 0..2000 {
        let leaf = f.stored_leaf(b"brief");
        let _cut = f.space.freeze(leaf.clone());
        leaf.release();
    }
    assert!(f.budget.ledger().peak_bytes <= LIMIT);
    f.assert_empty();
}
