//! How many pages an operation makes, visits and keeps in memory.

use std::ops::Bound;

use sessile_index::{Cursor, Direction, Index, PageError, PageLimits, Shape};
use sessile_ownership::Activity;

use crate::rig::{KIB, MIB, Rig, get, key, scanned, value};

/// These fill 782 leaves of 128 rows, under 7 branches and a root.
const ROWS: u32 = 100_000;
const PAGES: u64 = 790;
const DEPTH: u64 = 3;

#[test]
fn freezing_visits_nothing_and_one_key_copies_only_its_path() {
    let rig = Rig::new(MIB);
    let mut index = rig.cold(rig.filled(Shape::default(), ROWS));
    let used_bytes = rig.budget.ledger().used_bytes;
    let (before, work) = rig.measure(|| index.freeze());
    assert_eq!(work, Activity::default());
    assert!(rig.budget.ledger().used_bytes - used_bytes <= 128, "a snapshot is a few words");

    let ((), work) = rig.measure(|| index.insert(&key(54_321), b"new").unwrap());
    assert_eq!((work.nodes_loaded, work.nodes_made), (DEPTH, DEPTH));
    assert_eq!(rig.budget.ledger().nodes, 2 * DEPTH);
    let ((), work) = rig.measure(|| index.insert(&key(54_322), b"new").unwrap());
    assert_eq!(work, Activity::default(), "an unshared path changes in place");

    assert_eq!(before.get(&key(54_321)).unwrap().unwrap().inline().unwrap(), value(54_321));
    assert_eq!(get(index.view(), &key(54_321)).unwrap(), b"new");
    rig.assert_within_budget();
}

#[test]
fn a_traversal_loads_each_page_about_once_and_keeps_few() {
    for direction in [Direction::Forward, Direction::Backward] {
        let rig = Rig::new(256 * KIB);
        let index = rig.cold(rig.filled(Shape::default(), ROWS));
        assert_eq!(rig.backing.chunks() as u64, PAGES, "appends leave full pages");
        let snapshot = index.freeze();
        let mut numbers: Vec<u32> = (0..ROWS).collect();
        if direction == Direction::Backward {
            numbers.reverse();
        }
        let mut numbers = numbers.into_iter();
        let (mut cursor, mut peak_pages) = (Cursor::all(direction), 0);
        let ((), work) = rig.measure(|| {
            while let Some(rows) = snapshot.page(&cursor, PageLimits::default()).unwrap() {
                assert!(rows.iter().len() <= 128);
                assert!(rows.iter().all(|(k, _)| k.inline == key(numbers.next().unwrap())));
                peak_pages = peak_pages.max(rig.budget.ledger().nodes);
                cursor = rows.next;
            }
        });
        assert_eq!(numbers.next(), None);
        // A cursor resumes in the leaf where it stopped, which may have left memory.
        assert!((PAGES..PAGES * 5 / 4).contains(&work.nodes_loaded), "{work:?}");
        assert!(peak_pages <= 40, "{peak_pages}");
        rig.assert_within_budget();
    }
}

#[test]
fn limits_are_checked_before_a_page_is_read() {
    let rig = Rig::new(MIB);
    let snapshot = rig.cold(rig.filled(Shape::default(), 1000)).freeze();
    let page =
        |rows, bytes| snapshot.page(&Cursor::all(Direction::Forward), PageLimits { rows, bytes });
    let ((), work) = rig.measure(|| {
        assert!(matches!(page(129, 65_536), Err(PageError::CountLimit { requested: 129 })));
        assert!(matches!(page(0, 65_536), Err(PageError::CountLimit { requested: 0 })));
        assert!(matches!(page(128, 65_537), Err(PageError::SizeLimit { .. })));
    });
    assert_eq!(work, Activity::default());
    assert_eq!(page(128, 65_536).unwrap().unwrap().iter().len(), 128);
    assert_eq!(page(128, 2 * 28).unwrap().unwrap().iter().len(), 2);
    assert!(matches!(page(128, 27), Err(PageError::SizeLimit { requested_bytes: 28, .. })));
}

#[test]
fn branches_spill_too_even_beneath_a_snapshot() {
    let rig = Rig::new(128 * KIB);
    // About 1,700 branches, which alone are several times the budget.
    let mut index = rig.filled(Shape::new(4, 4096), 20_000);
    let snapshot = index.freeze();
    let mut peak_pages = 0;
    for n in (0..20_000).step_by(7) {
        index.insert(&key(n), b"new").unwrap();
        let (old, work) = rig.measure(|| snapshot.get(&key(n)).unwrap().unwrap());
        assert_eq!(old.inline().unwrap(), value(n));
        assert!(work.nodes_loaded <= 8);
        peak_pages = peak_pages.max(rig.budget.ledger().nodes);
        if n > 3000 {
            break;
        }
    }
    assert!(peak_pages <= 300, "{peak_pages}");
    rig.assert_within_budget();
    drop((index, snapshot));
    rig.assert_empty();
}

#[test]
fn compaction_works_in_bounded_rounds_and_keeps_changes() {
    let rig = Rig::new(512 * KIB);
    let mut index = rig.filled(Shape::default(), ROWS);
    // Leaves stay just above the size at which a removal merges them.
    for leaf in (0..ROWS).step_by(128) {
        index.remove_range(&key(leaf + 40), &key(leaf + 128)).unwrap();
    }
    let mut index = rig.cold(index);
    assert_eq!(rig.backing.chunks() as u64, PAGES);
    let mut rows = scanned(index.view(), Bound::Unbounded, Direction::Forward);
    let mut from = Some(Vec::new());
    while let Some(start) = from {
        let work;
        (from, work) = rig.measure(|| index.compact(&start, 16).unwrap());
        assert!(work.nodes_loaded <= 3 * (16 + DEPTH) && work.nodes_made <= 16 + DEPTH, "{work:?}");
        assert!(rig.budget.ledger().nodes <= 160);
        // One key that the last round moved, and one that the next will.
        let at = rows.partition_point(|(key, _)| Some(key) < from.as_ref());
        for (key, value) in rows.iter_mut().skip(at.saturating_sub(1)).step_by(60).take(2) {
            value.push(b'!');
            index.insert(key, value).unwrap();
        }
    }
    let index = rig.cold(index);
    assert!(rig.backing.chunks() as u64 <= PAGES * 2 / 5, "{}", rig.backing.chunks());
    assert!(scanned(index.view(), Bound::Unbounded, Direction::Forward) == rows);
    rig.assert_within_budget();
}

#[test]
fn one_round_of_large_pages_stays_inside_the_budget() {
    let rig = Rig::new(MIB);
    let shape = Shape::new(128, 16 * 1024);
    let mut index = Index::new(&rig.space).with_shape(shape);
    (0..16 * 128).for_each(|n| index.insert(&key(n), &[0; 1000]).unwrap());
    for leaf in (0..16 * 128).step_by(16) {
        index.remove_range(&key(leaf + 8), &key(leaf + 16)).unwrap();
    }
    index.compact(b"", usize::MAX).unwrap();
    rig.assert_within_budget();
}

#[test]
fn removing_every_row_leaves_no_page() {
    let rig = Rig::new(MIB);
    let mut index = rig.filled(Shape::new(4, 4096), 1025);
    index.remove_range(b"", &key(1024)).unwrap();
    let mut index = rig.cold(index);
    assert_eq!(rig.backing.chunks(), 1, "one row needs one page");
    assert!(index.remove(&key(1024)).unwrap());
    assert!(index.view().root().is_none());
    rig.assert_empty();
}

#[test]
fn a_full_cache_outlasts_a_scan_and_still_admits_what_is_read_again() {
    let rig = Rig::new(MIB);
    let index = rig.cold(rig.filled(Shape::default(), ROWS));
    let loads = |leaves: std::ops::Range<u32>| {
        let read = |leaf| drop(get(index.view(), &key(leaf * 128)));
        rig.measure(|| leaves.for_each(read)).1.nodes_loaded
    };
    loads(0..300);
    scanned(index.view(), Bound::Included(&key(600 * 128)), Direction::Forward);
    assert!(loads(50..100) <= 2, "the scan displaced little");
    assert!(loads(400..420) >= 20);
    loads(400..420);
    assert_eq!(loads(400..420), 0);
    rig.assert_within_budget();
}
