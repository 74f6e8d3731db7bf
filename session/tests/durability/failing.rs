//! What a caller sees of a failing disk.

use std::io::ErrorKind;
use std::path::Path;

use sessile::{Error, NewMessage, NewPart, Role, StorageError};
use sessile_spool::sim::{Failure, Fault, SimDisk};

use crate::disk::{FOLDER, open, say, texts};

fn lasting(failure: Failure) -> Fault {
    Fault { failure, after_calls: 0, is_lasting: true }
}

#[test]
fn a_full_disk_refuses_appends_within_the_budget_and_keeps_what_it_accepted() {
    let disk = SimDisk::default();
    let store = open(&disk);
    let session = store.create("a").unwrap();
    let reply = NewMessage::streaming(Role::Assistant, [NewPart::text("")]);
    let (part, mut accepted) = (session.start(reply).unwrap().part(0), String::new());
    disk.inject(lasting(Failure::NoSpace));

    let mut refusals = Vec::new();
    for number in 0..4000 {
        let delta = format!("{number:1000}");
        match session.append(part, delta.as_str()) {
            Ok(()) => accepted += &delta,
            Err(error) => refusals.push(error),
        }
    }
    assert!(refusals.len() > 2000);
    for error in refusals {
        let Error::BudgetFull { cause: Some(cause), .. } = error else { panic!("{error}") };
        let StorageError::Io { source, .. } = &*cause else { panic!("{cause}") };
        assert_eq!(source.kind(), ErrorKind::StorageFull);
    }
    assert!(store.ledger().peak_bytes <= store.ledger().limit_bytes);
    assert!(texts(&store, "a").unwrap() == [&*accepted]);
    session.commit().unwrap_err();

    disk.heal();
    session.commit().unwrap();
    assert!(texts(&open(&disk.snapshot().after_power_loss(0)), "a").unwrap() == [accepted]);
}

#[test]
fn after_a_failed_sync_nothing_is_acknowledged_until_the_session_is_reopened() {
    let long = "Out of line. ".repeat(1000);
    // The commit syncs a segment, the journal and the folder.
    for after_calls in 0..3 {
        let disk = SimDisk::default();
        let store = open(&disk);
        let session = store.create("a").unwrap();
        say(&session, &long).unwrap();
        disk.inject(Fault { failure: Failure::Sync, after_calls, is_lasting: false });
        session.commit().unwrap_err();

        assert_eq!(texts(&store, "a").unwrap(), [&*long]);
        for result in [session.commit(), session.checkpoint(), session.close()] {
            let Err(Error::Storage(cause)) = result else { panic!("{result:?}") };
            assert!(matches!(*cause, StorageError::SyncFailed(_)), "{cause}");
        }

        // The cache still shows what the failed sync dropped, and this commit must cover it.
        let session = store.session("a").unwrap();
        session.commit().unwrap();
        for seed in 0..8 {
            let disk = disk.snapshot().after_power_loss(seed);
            assert_eq!(texts(&open(&disk), "a").unwrap(), [&*long]);
        }
    }
}

#[test]
fn a_failed_sync_in_a_rewrite_stops_commits_unless_it_was_the_copys() {
    // The rewrite syncs its copy, and then the folder.
    for (after_calls, may_commit) in [(0, true), (1, false)] {
        let disk = SimDisk::default();
        let session = open(&disk).create("a").unwrap();
        let [_, doomed] = [5000, 9000].map(|len| say(&session, &"x".repeat(len)).unwrap());
        session.remove(doomed).unwrap();
        session.checkpoint().unwrap();
        disk.inject(Fault { failure: Failure::Sync, after_calls, is_lasting: false });
        session.reclaim().unwrap_err();
        assert_eq!(session.commit().is_ok(), may_commit);
    }
}

#[test]
fn failed_unlinks_stay_as_debt_and_are_retried() {
    let disk = SimDisk::default();
    let stored_bytes = || disk.files(Path::new(FOLDER)).values().map(|f| f.len()).sum::<usize>();
    let store = open(&disk);
    let session = store.create("a").unwrap();
    let doomed = say(&session, &"x".repeat(100_000)).unwrap();
    session.checkpoint().unwrap();

    disk.inject(lasting(Failure::Unlink));
    session.remove(doomed).unwrap();
    store.settle();
    let report = session.report().unwrap();
    assert!(report.reclaim_debt_bytes >= 100_000 && report.fault.is_some(), "{report:?}");
    assert!(stored_bytes() > 100_000);

    disk.heal();
    store.settle();
    let report = session.report().unwrap();
    assert!(report.reclaim_debt_bytes < 1000 && report.fault.is_none(), "{report:?}");
    assert!(stored_bytes() < 2000);
}
