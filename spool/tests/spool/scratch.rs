//! A spool without a journal gives space back at once.

use std::path::Path;
use std::sync::Arc;

use sessile_ownership::{Budget, Cache, Error, Slot, Wait};
use sessile_spool::sim::{Failure, Fault, SimDisk};
use sessile_spool::{Disk, FileSystem, Scratch, Tuning};

const LEAF_BYTES: usize = 1000;
const FAILING_UNLINKS: Fault = Fault { failure: Failure::Unlink, after_calls: 0, is_lasting: true };

/// Twenty stored leaves, ten to a segment. Each is filled with its number.
fn fill(sim: &SimDisk) -> (Scratch, Vec<Slot>) {
    let tuning = Tuning { segment_bytes: 10 * LEAF_BYTES as u32, ..Tuning::default() };
    let disk = Disk::with(Arc::new(sim.clone()), &Budget::default(), tuning);
    let scratch = Scratch::create(&disk, Path::new("/")).unwrap();
    let store = |number| {
        let leaf = scratch.space().leaf(&[number; LEAF_BYTES], Wait::Yes).unwrap();
        scratch.space().persist(std::slice::from_ref(&leaf)).unwrap();
        leaf
    };
    let leaves = (0..20).map(store).collect();
    (scratch, leaves)
}

/// Each file's name, and how many leaves' worth it holds.
fn files(sim: &SimDisk) -> Vec<String> {
    let files = sim.files(Path::new("/")).into_iter();
    files
        .map(|(path, bytes)| {
            format!("{} {}", path.file_name().unwrap().display(), bytes.len() / LEAF_BYTES)
        })
        .collect()
}

#[test]
fn sparse_segments_are_rewritten_and_empty_ones_removed() {
    let sim = SimDisk::default();
    let (scratch, mut leaves) = fill(&sim);
    let mut check = |released: &[u8], expected: &[&str]| {
        let number = |leaf: &Slot| leaf.leaf(Cache::Skip).unwrap()[0];
        leaves.extract_if(.., |leaf| released.contains(&number(leaf))).for_each(Slot::release);
        scratch.space().reclaim().unwrap();
        assert_eq!(files(&sim), expected);
        assert_eq!(scratch.space().usage().live_bytes, (leaves.len() * LEAF_BYTES) as u64);
    };
    check(&[0, 2, 4], &["00000000.segment 10", "00000001.segment 10"]);
    check(&[5, 6, 8], &["00000000.packed 4", "00000001.segment 10"]);
    check(&[1, 3, 9], &["00000000.packed 1", "00000001.segment 10"]);
    check(&[7], &["00000001.segment 10"]);
}

#[test]
fn failed_unlinks_stay_as_debt_and_are_retried() {
    let sim = SimDisk::default();
    let (scratch, leaves) = fill(&sim);
    let space = scratch.space();
    sim.inject(FAILING_UNLINKS);
    leaves.into_iter().for_each(Slot::release);
    space.reclaim().unwrap_err();
    assert_eq!((space.usage().debt_bytes, files(&sim).len()), (20 * LEAF_BYTES as u64, 2));

    sim.heal();
    space.reclaim().unwrap();
    assert_eq!((space.usage().debt_bytes, files(&sim).len()), (0, 0));
}

#[test]
fn retirement_removes_the_folder_and_can_be_tried_again() {
    let sim = SimDisk::default();
    let (scratch, leaves) = fill(&sim);
    sim.inject(FAILING_UNLINKS);
    scratch.retire().unwrap_err();
    assert!(matches!(leaves[0].leaf(Cache::Skip), Err(Error::Retired)));

    sim.heal();
    scratch.retire().unwrap();
    assert_eq!(sim.list(Path::new("/")).unwrap(), [""; 0]);
}

#[test]
fn dropping_removes_the_real_folder() {
    let parent = tempfile::tempdir().unwrap();
    let scratch = Scratch::create(&Disk::new(&Budget::default()), parent.path()).unwrap();
    let leaf = scratch.space().leaf(b"spilled", Wait::Yes).unwrap();
    scratch.space().persist(&[leaf]).unwrap();
    assert_eq!(scratch.folder().read_dir().unwrap().count(), 1);
    drop(scratch);
    assert_eq!(parent.path().read_dir().unwrap().count(), 0);
}
