use sessile::*;

use crate::{Fixture, branch, content, prose};

#[test]
fn a_cut_keeps_what_the_session_has_replaced_and_reclaimed() {
    let f = Fixture::new();
    let (part, text) = (f.stream(), prose(1, 5_000_000));
    f.session.append(part, &text).unwrap();
    f.session.flush().unwrap();
    let cuts = [f.session.cut().unwrap(), f.other().cut("s").unwrap()];
    f.session.remove(part.message).unwrap();
    f.store.settle();
    assert!(f.store.ledger().pinned_only_bytes >= 5_000_000);

    for cut in cuts {
        f.store.settle();
        assert!(content(&cut, part) == text.as_bytes());
    }
    f.store.settle();
    assert!(crate::folder_bytes(f.folder.path()) < 100_000);
    assert_eq!(f.store.ledger().pinned_only_bytes, 0);
    f.assert_inside_budget();
}

#[test]
fn a_held_read_does_not_block_the_writer_and_is_refused_after_release() {
    let f = Fixture::quiet();
    let part = f.say(&prose(1, 100_000)).part(0);
    f.session.checkpoint().unwrap();
    let cut = f.session.cut().unwrap();
    f.gates.reads.hold();
    std::thread::scope(|scope| {
        let read = scope.spawn(|| cut.read(part, Span::Units(0..10), ReadLimits::default()));
        f.gates.reads.await_arrival();
        f.session.set_part(part, NewPart::text("new")).unwrap();
        f.session.commit().unwrap();
        cut.release();
        f.gates.reads.open();
        assert!(matches!(read.join().unwrap(), Err(Error::Released)));
    });
    assert!(matches!(cut.branch().next(), Some(Err(Error::Released))));
    assert_eq!(branch(&f.session.cut().unwrap()), ["new"]);
}

#[test]
fn retirement_commits_waits_for_reads_and_still_allows_removal() {
    let f = Fixture::quiet();
    let part = f.say(&prose(1, 100_000)).part(0);
    f.session.checkpoint().unwrap();
    let last = f.say("last");
    let cut = f.session.cut().unwrap();
    f.gates.reads.hold();
    std::thread::scope(|scope| {
        let read = scope.spawn(|| cut.read(part, Span::Units(0..10), ReadLimits::default()));
        f.gates.reads.await_arrival();
        let retirement = scope.spawn(|| f.store.retire());
        crate::eventually(|| matches!(cut.summary(), Err(Error::Retired)));
        assert!(!retirement.is_finished());
        f.gates.reads.open();
        assert!(matches!(read.join().unwrap(), Err(Error::Retired)));
        retirement.join().unwrap().unwrap();
    });
    assert!(matches!(f.session.mark(last, Status::Appended), Err(Error::Retired)));
    assert!(matches!(f.store.cut("s"), Err(Error::Retired)));
    assert_eq!(f.other().cut("s").unwrap().text(last.part(0)).unwrap(), "last");
    f.store.remove("s").unwrap();
    assert!(f.other().names().unwrap().is_empty());
}

#[test]
fn reads_are_refused_past_their_limits_with_no_leaf_read() {
    let f = Fixture::quiet();
    let part = f.say(&prose(1, 100_000)).part(0);
    f.session.checkpoint().unwrap();
    let cut = f.session.cut().unwrap();
    let read = |range, segments| {
        cut.read(part, Span::Units(range), ReadLimits { segments, ..ReadLimits::default() })
    };
    assert!(matches!(
        read(0..32_769, 9),
        Err(Error::SizeLimit { requested: 32_769, limit: 32_768 })
    ));
    assert!(matches!(read(1..32_769, 1), Err(Error::CountLimit { limit: 1 })));
    assert!(matches!(read(99_999..100_001, 9), Err(Error::OutOfBounds { len: 100_000, .. })));
    assert!(matches!(cut.text(part), Err(Error::SizeLimit { .. })));
    assert_eq!(f.session.activity().leaves_loaded, 0);
    assert_eq!(read(1..32_769, 2).unwrap(), &prose(1, 100_000)[1..32_769]);
}

#[test]
fn readers_beside_a_stream_see_only_prefixes() {
    let f = Fixture::new();
    let (part, text) = (f.stream(), prose(1, 12_000_000));
    f.session.flush().unwrap();
    std::thread::scope(|scope| {
        for store in [f.store.clone(), f.other()] {
            let text = text.as_bytes();
            scope.spawn(move || {
                let mut seen = 0;
                while seen < text.len() {
                    let now = content(&store.cut("s").unwrap(), part);
                    assert!(
                        now.len() >= seen
                            && now.len().is_multiple_of(500)
                            && text.starts_with(&now)
                    );
                    seen = now.len();
                }
            });
        }
        for start in (0..text.len()).step_by(500) {
            f.session.append(part, &text[start..start + 500]).unwrap();
            if start % 10_000 == 0 {
                f.session.flush().unwrap();
            }
        }
    });
    f.assert_inside_budget();
}

#[test]
fn handles_cross_threads() {
    fn shared<T: Send + Sync>(value: T) -> T {
        value
    }
    let f = Fixture::new();
    let (cut, store) = (shared(f.session.cut().unwrap()), shared(f.store.clone()));
    let (session, all_open) = (shared(&f.session), &std::sync::Barrier::new(4));
    std::thread::scope(|scope| {
        for seed in 0..4 {
            scope.spawn(move || {
                let (part, text) = (crate::stream(session), prose(seed, 200_000));
                all_open.wait();
                text.as_bytes().chunks(50).for_each(|delta| {
                    session.append(part, Wtf8::from_bytes(delta).unwrap()).unwrap()
                });
                assert!(content(&session.cut().unwrap(), part) == text.as_bytes());
            });
        }
    });
    assert_eq!((cut.branch().count(), store.cut("s").unwrap().branch().count()), (0, 4));
}
