use std::sync::atomic::{AtomicBool, Ordering};

use sessile::*;

use crate::{Fixture, branch, eventually, prose};

/// The pages that `work` loads and makes.
fn pages(session: &Session, work: impl FnOnce()) -> u64 {
    let total = |activity: Activity| activity.nodes_loaded + activity.nodes_made;
    let before = total(session.activity());
    work();
    total(session.activity()) - before
}

#[test]
fn one_of_a_hundred_thousand_parts_changes_without_the_others() {
    let Fixture { session, store, folder: _folder, .. } = Fixture::quiet();
    let parts = (0..100_000).map(|index| NewPart::text(format!("part {index}")));
    let id = session.start(NewMessage::streaming(Role::Assistant, parts)).unwrap();
    session.start(NewMessage::new(Role::User, [NewPart::text("after")])).unwrap();
    session.close().unwrap();

    let session = store.session("s").unwrap();
    let before = session.cut().unwrap();
    let visited = pages(&session, || {
        session.set_part(id.part(54_321), NewPart::text("changed")).unwrap();
        session.append(id.part(99_999), "!").unwrap();
        let cut = session.cut().unwrap();
        assert_eq!(cut.text(id.part(54_321)).unwrap(), "changed");
        assert_eq!(branch(&cut), ["part 0", "after"]);
        assert_eq!(cut.messages(Scope::Branch, Direction::Backward).count(), 2);
    });
    assert!(visited <= 24 && store.ledger().nodes <= 24, "{visited} pages");
    assert_eq!(before.text(id.part(54_321)).unwrap(), "part 54321");

    session.remove(id).unwrap();
    assert_eq!(
        before.parts(&before.message(id).unwrap().unwrap()).map(Result::unwrap).count(),
        100_000
    );
    let ledger = store.ledger();
    assert!(ledger.peak_bytes <= ledger.limit_bytes, "{ledger:?}");
}

#[test]
fn status_recovery_and_either_end_visit_few_pages() {
    let f = Fixture::quiet();
    (0..60_000).for_each(|number| _ = f.say(&number.to_string()));
    f.session.checkpoint().unwrap();
    f.say("in the journal");
    f.session.flush().unwrap();
    f.assert_inside_budget();
    assert_eq!(
        pages(&f.session, || assert_eq!(f.session.report().unwrap().summary.messages, 60_001)),
        0
    );

    let gates = sessile_spool::GatedFileSystem::default();
    let reader =
        Options::default().file_system(std::sync::Arc::new(gates.clone()), Default::default());
    let reader = reader.open(f.folder.path()).unwrap();
    let cut = reader.cut("s").unwrap();
    for (direction, expected) in
        [(Direction::Forward, "0"), (Direction::Backward, "in the journal")]
    {
        let end = cut.messages(Scope::Branch, direction).next().unwrap().unwrap();
        assert_eq!(cut.text(end.id.part(0)).unwrap(), expected);
    }
    let (reads, resident) = (gates.reads.arrivals(), reader.ledger().nodes);
    assert!(reads <= 24 && resident <= 16, "{reads} reads, {resident} pages");
    assert_eq!(cut.branch().count(), 60_001);
}

#[test]
fn a_cut_makes_no_page_however_many_messages_are_open() {
    let f = Fixture::quiet();
    let parts: Vec<_> = (0..1000).map(|_| f.stream()).collect();
    parts.iter().for_each(|&part| f.session.append(part, "x").unwrap());
    let mut cuts = Vec::new();
    let made = pages(&f.session, || {
        for _ in 0..100 {
            f.session.append(parts[999], "x").unwrap();
            cuts.push(f.session.cut().unwrap());
        }
    });
    assert_eq!(made, 0);
    assert!((2..).zip(&cuts).all(|(len, cut)| cut.part(parts[999]).unwrap().len.units == len));
}

#[cfg(target_os = "linux")]
#[test]
fn many_sessions_share_few_descriptors() {
    let folder = tempfile::tempdir().unwrap();
    let store = Options::default().memory_bytes(4 << 20).open(folder.path()).unwrap();
    let open = |number| {
        store.create(&format!("s{number}")).map(|session| (crate::stream(&session), session))
    };
    let sessions: Vec<_> = (0..300).map(|number| open(number).unwrap()).collect();
    for _ in 0..3 {
        for (part, session) in &sessions {
            session.append(*part, &prose(1, 10_000)).unwrap();
            session.flush().unwrap();
        }
    }
    let targets = std::fs::read_dir("/proc/self/fd")
        .unwrap()
        .flat_map(|entry| entry.unwrap().path().read_link());
    let descriptors = targets.filter(|target| target.starts_with(folder.path())).count();
    assert!((100..150).contains(&descriptors), "{descriptors}");
    assert!(
        sessions.iter().all(|(part, session)| session
            .cut()
            .unwrap()
            .part(*part)
            .unwrap()
            .len
            .bytes
            == 30_000)
    );
    assert!(store.ledger().peak_bytes <= 4 << 20);
}

#[test]
fn a_busy_session_does_not_starve_a_quiet_one() {
    let f = Fixture::new();
    let (quiet, is_done) = (f.store.create("quiet").unwrap(), AtomicBool::new(false));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let (part, text) = (f.stream(), prose(1, 500_000));
            while !is_done.load(Ordering::Relaxed) {
                f.session.set_part(part, NewPart::text(&text[..])).unwrap();
            }
        });
        let (part, other) = (crate::stream(&quiet), f.other());
        (0..100).for_each(|_| quiet.append(part, &prose(2, 20_000)).unwrap());
        eventually(|| {
            other.cut("quiet").unwrap().part(part).is_ok_and(|part| part.len.bytes == 2_000_000)
        });
        eventually(|| quiet.report().unwrap().unsynced_bytes == 0);
        is_done.store(true, Ordering::Relaxed);
    });
}
