//! The quick seeded set.

use std::ops::Range;
use std::sync::Arc;

use sessile_spool::FileSystem;
use sessile_spool::sim::SimDisk;

use super::sabotage::{Bug, Sabotaged};
use super::world::Setup;
use super::{crashes, damage, faults};

fn check(seeds: Range<u64>, run: fn(Setup) -> anyhow::Result<u64>) {
    let run = |seed| run(Setup::new(seed)).unwrap_or_else(|error| panic!("seed {seed}: {error:?}"));
    let checks: u64 = seeds.map(run).sum();
    assert!(checks > 0);
    println!("{checks} checks");
}

fn check_caught(mount: fn(SimDisk) -> Arc<dyn FileSystem>, symptom: &str) {
    let caught = (0..8).find_map(|seed| crashes::run(Setup { mount, ..Setup::new(seed) }).err());
    let report = format!("{:#}", caught.expect("the bug went unnoticed"));
    assert!(report.contains(symptom), "{report}");
}

#[test]
fn a_crash_at_any_step_keeps_what_was_acknowledged() {
    check(0..8, crashes::run);
}

#[test]
fn a_dropped_record_does_not_come_back() {
    check(210..211, crashes::run);
}

#[test]
fn any_call_may_fail_once_or_for_good() {
    check(0..3, faults::run);
}

#[test]
fn damage_is_named_and_never_read_as_data() {
    check(0..12, damage::run);
}

#[test]
fn a_skipped_sync_is_caught() {
    check_caught(|disk| Arc::new(Sabotaged(disk, Bug::SkipSync(".journal"))), "PowerLoss at");
    check_caught(|disk| Arc::new(Sabotaged(disk, Bug::SkipSync(".segment"))), "PowerLoss at");
    check_caught(|disk| Arc::new(Sabotaged(disk, Bug::SkipSync(".packed.new"))), "PowerLoss at");
    check_caught(|disk| Arc::new(Sabotaged(disk, Bug::SkipSync("head.new"))), "PowerLoss at");
}

#[test]
fn a_skipped_folder_sync_is_caught() {
    check_caught(|disk| Arc::new(Sabotaged(disk, Bug::SkipFolderSync("live"))), "PowerLoss at");
    check_caught(|disk| Arc::new(Sabotaged(disk, Bug::SkipFolderSync("sessions"))), "PowerLoss at");
}

#[test]
fn an_early_unlink_is_caught() {
    check_caught(|disk| Arc::new(Sabotaged(disk, Bug::UnlinkJournalEarly)), "the file is missing");
    check_caught(|disk| Arc::new(Sabotaged(disk, Bug::UnlinkSegmentEarly)), "the file is missing");
}

#[test]
fn a_leak_is_caught() {
    check_caught(|disk| Arc::new(Sabotaged(disk, Bug::KeepSegments)), "segment leaks");
}
