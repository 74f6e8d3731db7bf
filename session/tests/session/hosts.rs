use sessile::*;

use crate::{Fixture, branch, eventually};

#[test]
fn a_second_host_is_refused_until_the_first_has_gone() {
    let f = Fixture::new();
    let other = f.other();
    let is_refused = |result| matches!(result, Err(Error::Hosted { process, .. }) if process == std::process::id());
    for store in [&f.store, &other] {
        assert!(is_refused(store.session("s").map(drop)) && is_refused(store.remove("s")));
        assert!(matches!(store.create("s"), Err(Error::NameTaken { .. })));
        assert!(store.report("s").unwrap().host_process.is_some());
    }
    f.say("first");
    let cut = f.session.cut().unwrap();
    drop(f.session);
    assert!(is_refused(other.session("s").map(drop)));
    assert_eq!(branch(&other.cut("s").unwrap()), ["first"]);

    cut.release();
    assert_eq!(other.report("s").unwrap().host_process, None);
    assert_eq!(branch(&other.session("s").unwrap().cut().unwrap()), ["first"]);
}

#[test]
fn a_delta_is_flushed_and_synced_unasked() {
    let f = Fixture::new();
    let (part, other) = (f.stream(), f.other());
    for expected in ["a", "aa"] {
        f.session.commit().unwrap();
        // Lets the session fall idle, so that the delta must wake the clock again.
        f.store.settle();
        f.store.settle();
        f.gates.syncs.hold();
        f.session.append(part, "a").unwrap();
        f.gates.syncs.await_arrival();
        assert_eq!(branch(&other.cut("s").unwrap()), [expected]);
        assert!(
            f.session.report().unwrap().unsynced_bytes > 0
                && other.report("s").unwrap().unsynced_bytes > 0
        );
        f.gates.syncs.open();
        eventually(|| other.report("s").unwrap().unsynced_bytes == 0);
    }
}

#[test]
fn each_host_has_its_own_epoch_and_can_fail_the_last_ones_streams() {
    let f = Fixture::quiet();
    let parts = [f.stream(), f.stream()];
    let (other, first) = (f.other(), f.session.report().unwrap().summary.epoch);
    drop(f.session);
    let session = other.session("s").unwrap();
    session.append(parts[0], "goes on").unwrap();
    assert_ne!(session.report().unwrap().summary.epoch, first);
    assert_eq!(session.fail_streaming().unwrap(), 2);
    assert!(
        session.cut().unwrap().branch().all(|message| message.unwrap().status == Status::Failed)
    );
}

#[test]
fn reading_writes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path().join("not yet")).unwrap();
    assert!(store.names().unwrap().is_empty());
    assert!(matches!(store.cut("s"), Err(Error::NoSession { .. })));
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);

    let f = Fixture::quiet();
    f.say("journaled");
    f.session.flush().unwrap();
    let gates = sessile_spool::GatedFileSystem::default();
    let reader =
        Options::default().file_system(std::sync::Arc::new(gates.clone()), Default::default());
    assert_eq!(branch(&reader.open(f.folder.path()).unwrap().cut("s").unwrap()), ["journaled"]);
    assert_eq!([&gates.writes, &gates.syncs, &gates.unlinks].map(|gate| gate.arrivals()), [0; 3]);
}

#[test]
fn a_folder_with_other_peoples_subfolders_is_not_taken_over() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("sessions")).unwrap();
    assert!(matches!(Store::open(folder.path()), Err(Error::NotAStore { .. })));
}
