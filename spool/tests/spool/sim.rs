//! The simulated disk is as harsh as it claims, and no harsher.

use std::collections::BTreeSet;
use std::io::IoSlice;
use std::path::Path;

use sessile_spool::sim::{Failure, Fault, SimDisk};
use sessile_spool::{File, FileSystem, Lock, Open};

fn create(disk: &SimDisk, path: &str, text: &str) -> Box<dyn File> {
    let file = disk.open(Path::new(path), Open::Create).unwrap();
    write(&*file, 0, text);
    file.sync().unwrap();
    sync_root(disk);
    file
}

fn write(file: &dyn File, offset_bytes: u64, text: &str) {
    file.write_all_at(offset_bytes, &mut [IoSlice::new(text.as_bytes())]).unwrap();
}

fn sync_root(disk: &SimDisk) {
    disk.open(Path::new("/"), Open::Folder).unwrap().sync().unwrap();
}

fn show(disk: &SimDisk) -> String {
    let files = disk.files(Path::new("/")).into_iter();
    files.map(|(path, bytes)| format!("{}={}", path.display(), bytes.escape_ascii())).collect()
}

/// `expected` is every outcome of a power loss.
fn check(disk: &SimDisk, expected: &[&str]) {
    let snapshot = disk.snapshot();
    let found: BTreeSet<_> = (0..2000).map(|seed| show(&snapshot.after_power_loss(seed))).collect();
    assert_eq!(found, expected.iter().map(|&outcome| outcome.into()).collect());
    assert_eq!(show(&snapshot.after_kill()), show(disk));
}

#[test]
fn unsynced_writes_are_dropped_reordered_and_torn() {
    let disk = SimDisk::default();
    let file = create(&disk, "/f", "...");
    write(&*file, 0, "ab");
    write(&*file, 1, "c");
    check(&disk, &["/f=...", "/f=a..", "/f=ab.", "/f=.c.", "/f=ac."]);
    file.sync().unwrap();
    check(&disk, &["/f=ac."]);
}

#[test]
fn unsynced_names_are_forgotten_independently() {
    let disk = SimDisk::default();
    create(&disk, "/a", "1");
    create(&disk, "/b", "2");
    disk.rename(Path::new("/a"), Path::new("/c")).unwrap();
    disk.remove_file(Path::new("/b")).unwrap();
    check(&disk, &["/a=1/b=2", "/a=1", "/b=2/c=1", "/c=1"]);
    sync_root(&disk);
    disk.open(Path::new("/d"), Open::Create).unwrap().sync().unwrap();
    check(&disk, &["/c=1", "/c=1/d="]);
}

#[test]
fn a_failed_sync_drops_writes_that_the_cache_still_shows() {
    let disk = SimDisk::default();
    let file = create(&disk, "/f", "..");
    write(&*file, 0, "a");
    disk.inject(Fault { failure: Failure::Sync, after_calls: 0, is_lasting: false });
    file.sync().unwrap_err();
    write(&*file, 1, "b");
    file.sync().unwrap();
    assert_eq!(show(&disk), "/f=ab");
    check(&disk, &["/f=.b"]);
}

#[test]
fn locks_end_with_their_file_or_their_process() {
    let disk = SimDisk::default();
    let first = create(&disk, "/f", "");
    let open = |disk: &SimDisk| disk.open(Path::new("/f"), Open::Read).unwrap();
    assert!(first.lock(Lock::TryShared).unwrap() && open(&disk).lock(Lock::TryShared).unwrap());
    assert!(!open(&disk).lock(Lock::TryExclusive).unwrap());
    assert!(open(&disk.snapshot().after_kill()).lock(Lock::TryExclusive).unwrap());
    drop(first);
    assert!(open(&disk).lock(Lock::TryExclusive).unwrap());
}
