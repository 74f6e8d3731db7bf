//! Texts against a full budget.

use std::io::ErrorKind;
use std::thread;

use sessile_ownership::{Error, Job};
use sessile_text_roots::{Shape, Text};

use crate::fixture::{Fixture, bytes_of};

const DELTA: &str = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ+/";

/// Appends until one fails, and returns how many did not.
fn fill(mut append: impl FnMut(&str) -> Result<(), Error>) -> (usize, Error) {
    let failed = (0..100_000).find_map(|done| Some((done, append(DELTA).err()?)));
    failed.expect("the budget fills")
}

#[test]
fn try_append_would_block_at_once_while_writes_are_held() {
    let f = Fixture::with_limit(256 << 10);
    let mut text = Text::new(&f.space);
    let (done, error) = fill(|delta| text.try_append(delta));
    assert!(matches!(error, Error::WouldBlock));
    assert_eq!(f.backing.writes.arrivals(), 0);

    f.backing.writes.hold();
    thread::scope(|scope| {
        scope.spawn(|| f.budget.run(Job::Spill));
        f.backing.writes.await_arrival();
        let (result, content) = (text.try_append(DELTA), bytes_of(text.freeze()));
        f.backing.writes.open();
        assert!(matches!(result, Err(Error::WouldBlock)));
        assert!(content == DELTA.repeat(done).as_bytes());
    });
    text.try_append(DELTA).unwrap();
    assert!(bytes_of(text.tree()) == DELTA.repeat(done + 1).as_bytes());
    f.assert_inside_budget();
}

#[test]
fn append_waits_for_a_held_write() {
    let f = Fixture::with_limit(256 << 10);
    let mut text = Text::new(&f.space);
    f.backing.writes.hold();
    thread::scope(|scope| {
        scope.spawn(|| (0..16_384).for_each(|_| text.append(DELTA).unwrap()));
        f.backing.writes.await_arrival();
        f.backing.writes.open();
    });
    assert!(bytes_of(text.tree()) == DELTA.repeat(16_384).as_bytes());
    f.assert_inside_budget();
}

#[test]
fn append_fails_when_no_spill_can_succeed_and_resumes_afterwards() {
    let f = Fixture::with_limit(256 << 10);
    let mut text = Text::new(&f.space);
    f.backing.writes.fail(ErrorKind::StorageFull);
    let (done, error) = fill(|delta| text.append(delta));
    assert!(matches!(error, Error::BudgetFull { cause: Some(_), .. }));
    assert_eq!(f.backing.writes.arrivals(), 1);
    assert!(f.space.fault().is_some());
    assert!(bytes_of(text.tree()) == DELTA.repeat(done).as_bytes());

    f.backing.writes.open();
    (0..10_000).for_each(|_| text.append(DELTA).unwrap());
    assert!(f.space.fault().is_none());
    assert!(bytes_of(text.tree()) == DELTA.repeat(done + 10_000).as_bytes());
    f.assert_inside_budget();
    drop(text);
    f.assert_empty();
}

#[test]
fn thousands_of_open_texts_spill_inside_the_budget() {
    let f = Fixture::with_limit(2 << 20);
    let mut texts: Vec<_> = (0..3000).map(|_| Text::new(&f.space)).collect();
    let delta = |text: usize| format!("{text:04}").repeat(100);
    for _ in 0..10 {
        texts.iter_mut().enumerate().for_each(|(at, text)| text.append(&delta(at)).unwrap());
    }
    for (at, text) in texts.iter().enumerate() {
        assert!(bytes_of(text.tree()) == delta(at).repeat(10).as_bytes());
    }
    f.assert_inside_budget();
    drop(texts);
    f.assert_empty();
}

#[test]
fn tails_held_only_by_cuts_spill_inside_the_budget() {
    let f = Fixture::with_limit(3 << 20);
    let content = |text: usize| format!("{text:04}").repeat(1000);
    let roots: Vec<_> =
        (0..3000).map(|at| f.text(Shape::default(), &content(at)).freeze()).collect();
    assert_eq!(f.budget.ledger().pinned_only_bytes, 3000 * 4000);
    for (at, root) in roots.iter().enumerate() {
        assert!(bytes_of(root) == content(at).as_bytes());
    }
    f.assert_inside_budget();
    drop(roots);
    f.assert_empty();
}

#[test]
fn the_nodes_of_a_long_text_spill_too() {
    let f = Fixture::with_limit(32 << 10);
    let mut text = f.text(Shape::new(16, 8), "");
    (0..3000).for_each(|_| text.append(DELTA).unwrap());
    assert!(bytes_of(text.tree()) == DELTA.repeat(3000).as_bytes());
    f.assert_inside_budget();
    drop(text);
    f.assert_empty();
}

#[test]
fn a_spill_after_each_append_does_not_grind_a_text_into_crumbs() {
    let f = Fixture::new();
    let mut text = Text::new(&f.space);
    for _ in 0..160 {
        text.append(DELTA).unwrap();
        f.persist(&text).unwrap();
    }
    // Ten leaves of 1 KiB, and their parent.
    assert_eq!(f.backing.chunks(), 11);
    assert!(bytes_of(text.tree()) == DELTA.repeat(160).as_bytes());
}
