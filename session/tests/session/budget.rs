use std::io::ErrorKind;

use sessile::*;

use crate::{Fixture, content, eventually, prose};

#[test]
fn thousands_of_open_parts_stream_inside_the_budget() {
    let f = Fixture::new();
    let parts: Vec<_> = (0..2000).map(|_| f.stream()).collect();
    let mut early = None;
    for round in 0..8 {
        for (seed, &part) in (0..).zip(&parts) {
            f.session.append(part, &prose(seed, 4000)[round * 500..][..500]).unwrap();
        }
        early.get_or_insert_with(|| f.session.cut().unwrap());
    }
    f.session.flush().unwrap();
    for (cut, len) in [
        (early.unwrap(), 500),
        (f.session.cut().unwrap(), 4000),
        (f.other().cut("s").unwrap(), 4000),
    ] {
        assert!(
            (0..)
                .zip(&parts)
                .all(|(seed, &part)| content(&cut, part) == prose(seed, 4000).as_bytes()[..len])
        );
    }
    f.assert_inside_budget();
}

#[test]
fn try_append_answers_at_once_while_the_disk_is_held() {
    let f = Fixture::new();
    let (part, delta) = (f.stream(), prose(1, 1000));
    f.session.commit().unwrap();
    f.gates.writes.hold();
    let accepted = (0..2000).take_while(|_| f.session.try_append(part, &delta).is_ok()).count();
    f.gates.writes.await_arrival();
    assert!(matches!(f.session.try_append(part, &prose(1, 100_000)), Err(Error::WouldBlock)));
    f.gates.writes.open();
    eventually(|| f.session.try_append(part, &delta).is_ok());
    assert!(content(&f.session.cut().unwrap(), part) == delta.repeat(accepted + 1).as_bytes());
    f.assert_inside_budget();
}

#[test]
fn a_failed_spill_shows_in_the_report_loses_nothing_and_resumes() {
    let f = Fixture::quiet();
    let (part, delta) = (f.stream(), prose(1, 1000));
    f.session.commit().unwrap();
    f.gates.writes.fail(ErrorKind::StorageFull);
    let refusal = (0..2000).find_map(|count| Some((count, f.session.append(part, &delta).err()?)));
    let Some((accepted, Error::BudgetFull { cause: Some(cause), .. })) = refusal else {
        panic!("{refusal:?}")
    };
    assert!(
        matches!(&*cause, StorageError::Io { source, .. } if source.kind() == ErrorKind::StorageFull)
    );
    assert!(f.session.report().unwrap().fault.is_some() && f.session.commit().is_err());
    assert!(content(&f.session.cut().unwrap(), part) == delta.repeat(accepted).as_bytes());
    assert_eq!(content(&f.other().cut("s").unwrap(), part), b"");

    f.gates.writes.open();
    f.session.append(part, &delta).unwrap();
    f.session.commit().unwrap();
    assert!(f.session.report().unwrap().fault.is_none());
    assert!(content(&f.other().cut("s").unwrap(), part) == delta.repeat(accepted + 1).as_bytes());
    f.assert_inside_budget();
}

#[test]
fn appends_wait_when_syncs_fall_behind_and_cuts_do_not() {
    const TOTAL_BYTES: u64 = 40_000_000;
    let f = Fixture::new();
    let (part, delta) = (f.stream(), prose(1, 1000));
    let len = || f.session.cut().unwrap().part(part).unwrap().len.bytes;
    f.gates.syncs.hold();
    let (stalled_at, lag) = std::thread::scope(|scope| {
        let writer = scope.spawn(|| {
            for _ in 0..TOTAL_BYTES / 1000 {
                f.session.append(part, &delta).unwrap();
                f.session.flush().unwrap();
            }
        });
        let mut last = (0, 0);
        eventually(|| {
            last = if len() == last.0 { (last.0, last.1 + 1) } else { (len(), 0) };
            let refuses = matches!(f.session.try_append(part, ""), Err(Error::WouldBlock));
            writer.is_finished() || (refuses && last.1 > 20)
        });
        let stalled = (len(), f.session.report().unwrap().unsynced_bytes);
        f.gates.syncs.open();
        stalled
    });
    assert!(stalled_at < TOTAL_BYTES / 2 && lag >= stalled_at / 2, "{stalled_at}, {lag}");
    assert_eq!(len(), TOTAL_BYTES);
}

#[test]
fn everything_is_given_back_when_the_sessions_close() {
    let f = Fixture::quiet();
    f.session.append(f.stream(), &prose(1, 300_000)).unwrap();
    drop(f.session.cut().unwrap());
    drop(f.session);
    let Ledger { resident_bytes, spilled_live_bytes, pinned_only_bytes, nodes, .. } =
        f.store.ledger();
    assert_eq!([resident_bytes, spilled_live_bytes, pinned_only_bytes, nodes], [0; 4]);
}
