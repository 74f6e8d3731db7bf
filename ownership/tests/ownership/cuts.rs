//! Frozen versions: what they hold, what they cost, and how they end.

use std::thread;

use sessile_ownership::{Error, Frozen, Slot};

use crate::fixture::{Fixture, List, bytes_of, content};

#[test]
fn released_cut_answers_released_and_a_second_release_changes_no_count() {
    let f = Fixture::new();
    let leaf = f.stored_leaf(b"bytes");
    let (cut, other) = (f.space.freeze(leaf.clone()), f.space.freeze(leaf.clone()));
    leaf.release();

    cut.release();
    assert!(matches!(cut.read(bytes_of), Err(Error::Released)));
    let ledger = f.settled();
    assert_eq!(ledger.pinned_only_bytes, 5);
    cut.release();
    drop(cut);
    assert_eq!(f.settled(), ledger);
    assert_eq!(other.read(bytes_of).unwrap(), b"bytes");
    drop(other);
    f.assert_empty();
}

#[test]
fn read_held_across_replacement_and_release_keeps_its_bytes_and_is_refused() {
    let f = Fixture::new();
    let old = f.stored_leaf(b"old");
    let cut = f.space.freeze(old.clone());
    f.backing.reads.hold();
    let mut seen = None;
    let (result, during) = thread::scope(|scope| {
        let reader = scope.spawn(|| cut.read(|leaf| bytes_of(leaf).map(|b| seen = Some(b))));
        f.backing.reads.await_arrival();
        old.release();
        let new = f.stored_leaf(b"newer");
        cut.release();
        let during = f.settled();
        f.backing.reads.open();
        new.release();
        (reader.join().unwrap(), during)
    });
    assert_eq!((during.spilled_live_bytes, during.pinned_only_bytes), (8, 3));
    assert_eq!(seen.unwrap(), b"old");
    assert!(matches!(result, Err(Error::Released)));
    f.assert_empty();
}

#[test]
fn a_clone_outlives_the_release_of_its_original() {
    let f = Fixture::new();
    let leaf = f.stored_leaf(b"bytes");
    let mut cut = f.space.freeze(leaf.clone());
    let (clone, weak) = (cut.clone(), cut.downgrade());
    leaf.release();
    cut.release();
    f.budget.settle();
    assert_eq!(clone.read(bytes_of).unwrap(), b"bytes");
    drop(clone);
    assert!(weak.upgrade().is_none());
    f.assert_empty();
}

#[test]
fn pinning_a_root_visits_no_chunk_and_one_more_cut_is_constant_work() {
    for stored in [false, true] {
        let f = Fixture::new();
        let root = f.tree(5);
        if stored {
            f.evict();
        }
        let work = || (f.space.activity(), f.settled(), f.backing.chunks_written());
        let before = work();
        let cuts: Vec<_> = (0..1000).map(|_| f.space.freeze(root.clone())).collect();
        let (activity, ledger, written) = work();
        let (used_bytes, peak_bytes) = (before.1.used_bytes, before.1.peak_bytes);
        assert_eq!(
            (activity, sessile_ownership::Ledger { used_bytes, peak_bytes, ..ledger }, written),
            before
        );
        assert!(ledger.used_bytes - used_bytes <= 1000 * 128, "each cut is charged a few words");
        drop(cuts);
        assert_eq!(f.settled().used_bytes, used_bytes);
    }
}

#[test]
fn an_edit_beneath_a_cut_copies_only_its_path() {
    fn push(slot: &mut Slot, leaf: Slot) -> Result<(), Error> {
        slot.edit(|list: &mut List| match list.lists.last_mut() {
            Some(last) => push(last, leaf),
            None => {
                list.leaves.push(leaf);
                Ok(())
            }
        })
    }
    let f = Fixture::new();
    let mut root = f.tree(4);
    let made = f.space.activity().nodes_made;
    push(&mut root, f.leaf(b"1")).unwrap();
    assert_eq!(f.space.activity().nodes_made, made);

    let cut = f.space.freeze(root.clone());
    push(&mut root, f.leaf(b"2")).unwrap();
    push(&mut root, f.leaf(b"3")).unwrap();
    assert_eq!(f.space.activity().nodes_made, made + 4);
    f.evict();
    assert!(cut.read(content).unwrap().ends_with(b"leaf1"));
    assert!(content(&root).unwrap().ends_with(b"leaf123"));
    root.release();
    drop(cut);
    f.assert_empty();
}

/// The model is the definition: a leaf is pinned-only while it has no owner and a cut has it.
#[test]
fn pinned_only_is_exact_under_overlapping_cuts() {
    type Leaves = Vec<(Slot, usize)>;
    for seed in 0..100 {
        let (f, mut rng) = (Fixture::new(), fastrand::Rng::with_seed(seed));
        let mut owners: Leaves = Vec::new();
        let mut cuts: Vec<(Frozen<Leaves>, Vec<usize>)> = Vec::new();
        // Each leaf is known by its length.
        for len in 1..150 {
            let owner = (!owners.is_empty()).then(|| rng.usize(..owners.len()));
            match (rng.u8(..10), owner) {
                (0..2, _) => {
                    let lens = owners.iter().map(|owner| owner.1).collect();
                    cuts.push((f.space.freeze(owners.clone()), lens));
                }
                (2, _) if !cuts.is_empty() => drop(cuts.swap_remove(rng.usize(..cuts.len()))),
                (3..6, Some(at)) => owners.swap_remove(at).0.release(),
                (6, Some(at)) => owners.push((owners[at].0.share(), owners[at].1)),
                (7, _) => f.evict(),
                _ => owners.push((f.leaf(&vec![len as u8; len]), len)),
            }
            let is_live = |len: &usize| owners.iter().any(|owner| owner.1 == *len);
            let is_cut = |len: &usize| cuts.iter().any(|cut| cut.1.contains(len));
            let live: usize = (1..=len).filter(is_live).sum();
            let pinned: usize = (1..=len).filter(|len| !is_live(len) && is_cut(len)).sum();
            let ledger = f.settled();
            assert_eq!(ledger.pinned_only_bytes, pinned as u64, "seed {seed}");
            let held = ledger.resident_bytes + ledger.spilled_live_bytes;
            assert_eq!(held, (live + pinned) as u64, "seed {seed}");
        }
        owners.into_iter().for_each(|owner| owner.0.release());
        for (cut, _) in cuts {
            f.budget.settle();
            for (leaf, len) in cut.lease().unwrap().iter() {
                assert_eq!(bytes_of(leaf).unwrap(), vec![*len as u8; *len], "seed {seed}");
            }
        }
        f.assert_empty();
    }
}
