use sessile::*;

use crate::{Fixture, branch, content, prose};

#[test]
fn rejected_events_change_nothing() {
    let f = Fixture::quiet();
    let (done, open) = (f.say("done"), f.stream().message);
    let result = [NewPart::tool_result("c1", false), NewPart::text("out").nested()];
    let tool = f.session.start(NewMessage::streaming(Role::Tool, result)).unwrap();
    f.session.checkpoint().unwrap();
    let (before, resident) = (f.session.report().unwrap().summary, f.store.ledger().resident_bytes);

    let set =
        |id: PartId, part| Event::SetPart { message: id.message.into(), index: id.index, part };
    let append = |id: PartId| Event::Append {
        message: id.message.into(),
        index: id.index,
        text: "x".into(),
    };
    let long = || NewPart::text(prose(1, 100_000));
    let settle = |id: MessageId, parts| Event::Settle {
        message: id.into(),
        parts,
        status: Status::Appended,
        source: None,
    };
    let (missing, closed) =
        (MessageId(99), Rejected::Closed { message: done, status: Status::Appended });
    let orphan =
        NewMessage { parent: Parent::Id(missing), ..NewMessage::new(Role::User, [long()]) };
    for (event, expected) in [
        (append(done.part(0)), closed.clone()),
        (settle(done, vec![long()]), closed),
        (append(open.part(1)), Rejected::NoPart(open.part(1))),
        (append(tool.part(0)), Rejected::NotText { part: tool.part(0), kind: "tool_result" }),
        (set(open.part(2), long()), Rejected::Gap { part: open.part(2), count: 1 }),
        (set(open.part(1), long().nested()), Rejected::Nesting(open.part(1))),
        (set(tool.part(0), long()), Rejected::Nesting(tool.part(0))),
        (settle(open, vec![long(), long().nested()]), Rejected::Nesting(open.part(1))),
        (Event::Start(orphan), Rejected::NoMessage(missing)),
        (Event::Remove { message: missing.into() }, Rejected::NoMessage(missing)),
        (
            Event::Mark { message: done.into(), status: Status::Streaming },
            Rejected::Backwards { message: done, from: Status::Appended, to: Status::Streaming },
        ),
    ] {
        let Err(Error::Rejected(rejected)) = f.session.apply(&event) else { panic!("{expected}") };
        assert_eq!(rejected, expected);
    }
    let report = f.session.report().unwrap();
    assert_eq!((report.summary, report.unsynced_bytes), (before, 0));
    assert_eq!(f.store.ledger().resident_bytes, resident);
    assert_eq!(f.say("next"), MessageId(4));
}

#[test]
fn a_pair_split_across_a_flush_and_a_reopening_joins() {
    for start in [String::new(), prose(1, 50_000)] {
        let f = Fixture::quiet();
        let mut units: Vec<u16> = start.encode_utf16().collect();
        units.push(0xD83E);
        let message =
            NewMessage::streaming(Role::Assistant, [NewPart::text(Wtf8Buf::from_utf16(&units))]);
        let part = f.session.start(message).unwrap().part(0);
        f.session.close().unwrap();

        let session = f.store.session("s").unwrap();
        for unit in [0xDDAA, 0xD83E, 0xDDAA, 0xD800] {
            session.append(part, &Wtf8Buf::from_utf16(&[unit])).unwrap();
            session.flush().unwrap();
            units.push(unit);
            let cut = Store::open(f.folder.path()).unwrap().cut("s").unwrap();
            assert_eq!(content(&cut, part), Wtf8Buf::from_utf16(&units).as_bytes());
        }
    }
}

#[test]
fn attachments_are_stored_once_and_keep_their_own_metadata() {
    let f = Fixture::quiet();
    let mut png = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\x1f\x41".to_vec();
    png.extend(std::iter::repeat_with(|| fastrand::u8(..)).take(3_000_000));
    let show = |name: &str| {
        let part = NewPart::attachment("image/png", png.clone()).described(Some(name.into()), None);
        f.session.start(NewMessage::new(Role::User, [part.clone(), part])).unwrap()
    };
    let (first, second) = (show("a.png"), show("b.png"));
    f.session.checkpoint().unwrap();
    let stored = || f.session.report().unwrap().spilled_live_bytes;
    assert!((3_000_000..3_050_000).contains(&stored()), "{}", stored());

    let (cut, loaded) = (f.session.cut().unwrap(), f.session.activity().leaves_loaded);
    let PartKind::Attachment(seen) = cut.part(second.part(1)).unwrap().kind else { panic!() };
    assert_eq!((seen.filename, seen.dimensions), (Some("b.png".into()), Some((1, 8001))));
    assert_eq!((seen.len_bytes, f.session.activity().leaves_loaded), (png.len() as u64, loaded));
    assert!(matches!(cut.text(first.part(0)), Err(Error::NotText { .. })));
    drop(cut);

    f.session.remove(first).unwrap();
    f.session.set_part(second.part(0), NewPart::text("[image]")).unwrap();
    f.store.settle();
    assert!(content(&f.other().cut("s").unwrap(), second.part(1)) == png);
    f.session.remove(second).unwrap();
    f.store.settle();
    assert!(stored() < 1000 && f.session.report().unwrap().summary.attachments == 0);
    f.assert_inside_budget();
}

#[test]
fn changes_name_each_message_once_and_deltas_do_not_count() {
    let f = Fixture::quiet();
    let (kept, gone, part) = (f.say("kept"), f.say("gone"), f.stream());
    let since = f.session.report().unwrap().summary.revision;
    f.session.append(part, "delta").unwrap();
    assert_eq!(f.session.cut().unwrap().changes(since).unwrap(), []);

    f.session.set_part(kept.part(0), NewPart::text("once")).unwrap();
    f.session.remove(gone).unwrap();
    f.session.set_part(kept.part(0), NewPart::text("twice")).unwrap();
    f.session.flush().unwrap();
    let changes = f.other().cut("s").unwrap().changes(since).unwrap();
    assert_eq!(
        changes.iter().map(|c| (c.message, c.removed)).collect::<Vec<_>>(),
        [(gone, true), (kept, false)]
    );

    (0..5000).for_each(|_| f.session.remove(f.say("brief")).unwrap());
    let cut = f.session.cut().unwrap();
    let Err(Error::BehindHorizon { horizon }) = cut.changes(since) else { panic!() };
    assert_eq!(cut.changes(horizon).unwrap().len(), 128);
    assert_eq!(branch(&cut), ["twice", "delta"]);
}

#[test]
fn settling_a_stream_does_not_store_its_text_again() {
    let f = Fixture::quiet();
    let (part, text) = (f.stream(), prose(1, 3_000_000));
    f.session.append(part, &text).unwrap();
    let parts = vec![NewPart::text(text)];
    f.session
        .apply(&Event::Settle {
            message: MessageRef::Streamed,
            parts,
            status: Status::Appended,
            source: None,
        })
        .unwrap();
    f.session.commit().unwrap();
    let report = f.session.report().unwrap();
    assert!(report.spilled_live_bytes + report.reclaim_debt_bytes < 3_100_000, "{report:?}");
    assert_eq!(report.summary.streaming, 0);
}
