//! What freezing, releasing and retiring cost and answer.

use std::io::{ErrorKind, Read};

use sessile_ownership::{Error, Ledger};
use sessile_text_roots::{RangeError, Shape, Span, Text};

use crate::fixture::{Fixture, UNLIMITED, bytes_of};

#[test]
fn freezing_reads_and_copies_nothing_and_an_append_then_copies_one_path() {
    let f = Fixture::new();
    // 1,002 leaves under five levels.
    let mut text = f.text(Shape::new(8, 4), &"x".repeat(8 * 1002));
    f.evict();
    let first = text.freeze();
    let before = (f.space.activity(), f.budget.ledger());
    assert_eq!((before.0.nodes_loaded, before.1.nodes, before.1.resident_bytes), (0, 0, 0));
    let roots: Vec<_> = (0..100).map(|_| text.freeze()).collect();
    assert_eq!((f.space.activity(), f.budget.ledger()), before);
    drop(first);

    text.append("y").unwrap();
    let after = f.space.activity();
    assert_eq!((after.leaves_loaded, after.nodes_loaded), (0, 5));
    assert!(after.nodes_made - before.0.nodes_made <= 5);
    assert_eq!(bytes_of(&roots[0]).len(), 8 * 1002);
}

#[test]
fn versions_that_share_a_tail_are_released_one_by_one() {
    let f = Fixture::new();
    let mut text = f.text(Shape::default(), "one");
    let first = text.freeze();
    text.append(" two").unwrap();
    let second = text.freeze();
    drop(text);
    first.release();
    first.release();
    let read = first.read(Span::Units(0..1), UNLIMITED);
    assert!(matches!(read, Err(RangeError::Access(Error::Released))));
    assert_eq!(f.budget.ledger().pinned_only_bytes, 7);
    assert_eq!(bytes_of(second), b"one two");
    f.assert_empty();
}

#[test]
fn after_retirement_a_text_can_only_be_removed() {
    let f = Fixture::new();
    let mut text = f.text(Shape::new(8, 2), &"x".repeat(100));
    f.persist(&text).unwrap();
    text.append("open").unwrap();
    let (root, fork) = (text.freeze(), text.fork());
    f.space.retire();

    assert!(matches!(text.append("!"), Err(Error::Retired)));
    let error = root.reader().read(&mut [0]).unwrap_err();
    assert!(matches!(error.downcast(), Ok(Error::Retired)));
    text.clear();
    assert!(text.is_empty());
    drop((text, root, fork, f.space));
    assert_eq!(Ledger { peak_bytes: 0, limit_bytes: 0, ..f.budget.ledger() }, Ledger::default());
}

#[test]
fn a_leaf_that_cannot_be_linked_is_released() {
    let f = Fixture::new();
    let mut text = f.text(Shape::new(8, 2), &"x".repeat(100));
    f.evict();
    let other = Text::sealed(&f.space, [&b"leaf"[..]]).unwrap().take_tree();
    let (leaf, len) = (other.slots().next().unwrap().clone(), other.len());
    drop(other);
    f.backing.reads.fail(ErrorKind::Other);
    assert!(matches!(text.append_leaf(leaf, len), Err(Error::Storage(_))));
    f.persist(&text).unwrap();
    f.backing.reads.open();
    assert_eq!(bytes_of(text.tree()), [b'x'; 100]);
    drop(text);
    f.assert_empty();
}
