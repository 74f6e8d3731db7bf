//! The right to append to an open leaf.

use sessile_ownership::{Cache, Tail, Wait};

use crate::fixture::{Fixture, bytes_of};

#[test]
fn a_leaf_has_one_writer_who_has_seen_all_of_it() {
    let f = Fixture::new();
    let (leaf, tail) = f.space.open_leaf(&[b"ab"], 4, Wait::Yes).unwrap();
    assert!(Tail::claim(&leaf, 2).is_none());
    drop(tail);
    assert!(Tail::claim(&leaf, 1).is_none());
    let mut tail = Tail::claim(&leaf, 2).unwrap();
    assert!(!tail.append(b"cde") && tail.append(b"cd"));
    assert_eq!(bytes_of(&leaf).unwrap(), b"abcd");
}

#[test]
fn a_reader_keeps_its_bytes_across_growth_and_a_spill() {
    let f = Fixture::new();
    let (leaf, tail) = f.space.open_leaf(&[b"ab"], 2, Wait::Yes).unwrap();
    let (mut tail, early) = (tail.unwrap(), leaf.leaf(Cache::Keep).unwrap());
    tail.grow(8, Wait::Yes).unwrap();
    assert!(tail.append(b"cd"));
    f.evict();
    assert!(!tail.append(b"ef"));
    assert_eq!((&*early, &*bytes_of(&leaf).unwrap()), (&b"ab"[..], &b"abcd"[..]));
    drop(tail);
    leaf.release();
    f.assert_empty();
}
