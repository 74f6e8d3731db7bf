//! JSON in parts and source records, read by path and by page.

use std::io::read_to_string;

use sessile::value::{JsonError, Kind, MAX_DEPTH, PageLimits, Value};
use sessile::{
    Cut, Encoding, Error, Event, Filler, Hole, MessageId, NewMessage, NewPart, PartId, PartIndex,
    Role, Session, Skeleton, Status,
};

use crate::{Fixture, prose};

/// An object whose key `k<n>` has `<n>.50`, with the keys in falling order.
fn object(keys: u32) -> String {
    let members: Vec<_> = (0..keys).rev().map(|n| format!(r#""k{n}":{n}.50"#)).collect();
    format!("{{{}}}", members.join(","))
}

fn array(items: u32) -> String {
    format!("{:?}", Vec::from_iter(0..items))
}

fn call(json: &str) -> NewPart {
    NewPart::tool_call("c", "tool", json)
}

fn record(json: &str) -> Skeleton {
    let (head, rest) = json.as_bytes().split_at(json.len() / 3);
    Skeleton { bytes: vec![head.to_vec().into(), rest.to_vec().into()], holes: vec![] }
}

fn add(session: &Session, status: Status, json: &str) -> PartId {
    let message = NewMessage { status, ..NewMessage::new(Role::Assistant, [call(json)]) };
    session.start(message).unwrap().part(0)
}

fn settle(session: &Session, id: MessageId, parts: Vec<NewPart>, source: Option<Skeleton>) {
    let status = Status::Pending;
    session.apply(&Event::Settle { message: id.into(), parts, status, source }).unwrap();
}

fn at(value: &Value<'_>, pointer: &str) -> String {
    read_to_string(value.json(value.pointer(pointer).unwrap())).unwrap()
}

/// What a check reads beside the content of parts: little but navigation rows and records.
fn overhead_bytes(cut: &Cut) -> u64 {
    let parts = cut.branch().flat_map(|message| cut.parts(&message.unwrap()));
    let content: u64 = parts.map(|part| part.unwrap().len.bytes).sum();
    cut.verify(|finding| panic!("{finding:?}")).unwrap().checked_bytes - content
}

/// Whether the rows of an [`object`] are stored. Another process must replay to the same answer.
#[track_caller]
fn has_rows(fixture: &Fixture) -> bool {
    fixture.session.flush().unwrap();
    let bytes = overhead_bytes(&fixture.session.cut().unwrap());
    assert_eq!(overhead_bytes(&fixture.other().cut("s").unwrap()), bytes);
    bytes > 1000
}

/// Runs `read`, which may load a few pages and leaves.
#[track_caller]
fn check_cheap(session: &Session, read: impl FnOnce(&Cut)) {
    let (cut, before) = (session.cut().unwrap(), session.activity());
    read(&cut);
    let after = session.activity();
    let leaves = after.leaves_loaded - before.leaves_loaded;
    let nodes = after.nodes_loaded - before.nodes_loaded;
    assert!((1..=8).contains(&leaves) && nodes <= 10, "{leaves} leaves and {nodes} nodes");
}

#[test]
fn a_path_or_a_page_loads_a_few_leaves_before_and_after_reopening() {
    let fixture = Fixture::quiet();
    let json = format!(r#"{{"map":{},"list":{}}}"#, object(150_000), array(300_000));
    let part = add(&fixture.session, Status::Appended, &json);
    let unknown = NewMessage { source: Some(record(&json)), ..NewMessage::new(Role::Meta, []) };
    let unknown = fixture.session.start(unknown).unwrap();
    fixture.session.checkpoint().unwrap();
    fixture.store.settle();

    let check = |session: &Session| {
        for is_source in [false, true] {
            let cheap = |read: &dyn Fn(Value<'_>)| {
                check_cheap(session, |cut| {
                    read(
                        if is_source { cut.source_value(unknown) } else { cut.value(part) }
                            .unwrap(),
                    );
                });
            };
            cheap(&|value| assert_eq!(at(&value, "/map/k77777"), "77777.50"));
            cheap(&|value| assert_eq!(at(&value, "/list/299999"), "299999"));
            cheap(&|value| {
                let map = value.pointer("/map").unwrap();
                assert_eq!(value.count(map).unwrap(), 150_000);
                let page = value.page(map, 100_000, PageLimits::default()).unwrap();
                assert_eq!((page.members.len(), page.next), (128, Some(100_128)));
                let key = page.members[0].key.as_ref().unwrap().node;
                assert_eq!(read_to_string(value.string(key).unwrap()).unwrap(), "k49999");
            });
        }
    };
    check(&fixture.session);
    let other = fixture.other();
    let cut = other.cut("s").unwrap();
    assert!(at(&cut.value(part).unwrap(), "") == json);
    assert!(at(&cut.source_value(unknown).unwrap(), "") == json);
    fixture.session.close().unwrap();
    check(&other.session("s").unwrap());
}

#[test]
fn rows_are_no_larger_than_their_text_and_sorting_leaves_nothing_behind() {
    let fixture = Fixture::quiet();
    let json = object(100_000);
    // The second is sorted almost to its end before it proves unfinished.
    let parts = [&json[..], &json[..json.len() - 1]]
        .map(|json| add(&fixture.session, Status::Appended, json));
    let row_bytes = overhead_bytes(&fixture.session.cut().unwrap());
    assert!((1_000_000..json.len() as u64).contains(&row_bytes), "{row_bytes}");
    fixture.assert_inside_budget();

    parts.iter().for_each(|part| fixture.session.remove(part.message).unwrap());
    fixture.session.checkpoint().unwrap();
    fixture.store.settle();
    let ledger = fixture.store.ledger();
    assert!(ledger.spilled_live_bytes < 4096, "{ledger:?}");
}

#[test]
fn rows_go_with_the_text_that_they_describe() {
    let fixture = Fixture::quiet();
    let (session, old) = (&fixture.session, object(3000));
    let part = add(session, Status::Pending, &old);
    assert!(has_rows(&fixture));
    let before = session.cut().unwrap();

    // As long as the old text, with every key in another place.
    let new = format!("[{}]", " ".repeat(old.len() - 2));
    session.set_part(part, call(&new)).unwrap();
    assert!(!has_rows(&fixture));
    let cut = session.cut().unwrap();
    let value = cut.value(part).unwrap();
    assert_eq!(value.count(value.root().unwrap()).unwrap(), 0);
    assert_eq!(at(&before.value(part).unwrap(), "/k7"), "7.50");

    for next in [call("{}"), call(&prose(1, old.len())), NewPart::tool_result("c", false)] {
        session.set_part(part, call(&old)).unwrap();
        assert!(has_rows(&fixture));
        session.set_part(part, next).unwrap();
        assert!(!has_rows(&fixture));
    }

    settle(session, part.message, vec![], Some(record(&old)));
    assert!(overhead_bytes(&session.cut().unwrap()) > old.len() as u64 + 1000);
    settle(session, part.message, vec![], None);
    assert!(!has_rows(&fixture));
}

#[test]
fn a_delta_cuts_off_the_rows() {
    let fixture = Fixture::quiet();
    let part = add(&fixture.session, Status::Streaming, &object(3000));
    assert!(has_rows(&fixture));
    fixture.session.append(part, "x").unwrap();
    fixture.session.flush().unwrap();
    for cut in [fixture.session.cut().unwrap(), fixture.other().cut("s").unwrap()] {
        let found = cut.value(part).unwrap().pointer("/k7");
        assert!(matches!(found, Err(Error::NotJson(JsonError::Invalid { .. }))), "{found:?}");
    }
    fixture.session.mark(part.message, Status::Appended).unwrap();
    assert!(!has_rows(&fixture));
}

#[test]
fn a_streamed_part_is_scanned_until_it_is_set_settled_or_marked() {
    type Ending<'a> = &'a dyn Fn(&Session, PartId);
    let json = array(200_000);
    let endings: [Ending<'_>; 3] = [
        &|session, part| session.set_part(part, call(&json)).unwrap(),
        &|session, part| settle(session, part.message, vec![call(&json)], None),
        &|session, part| session.mark(part.message, Status::Appended).unwrap(),
    ];
    for end in endings {
        let fixture = Fixture::quiet();
        let (session, part) = (&fixture.session, add(&fixture.session, Status::Streaming, ""));
        for delta in json.as_bytes().chunks(5000) {
            session.append(part, str::from_utf8(delta).unwrap()).unwrap();
        }
        let read = |cut: &Cut| assert_eq!(at(&cut.value(part).unwrap(), "/150000"), "150000");
        read(&session.cut().unwrap());
        end(session, part);
        session.checkpoint().unwrap();
        fixture.store.settle();
        check_cheap(session, read);
        fixture.assert_inside_budget();
    }
}

#[test]
fn the_end_of_a_stream_makes_no_rows_that_the_budget_cannot_hold() {
    let fixture = Fixture::quiet();
    let part = add(&fixture.session, Status::Streaming, "");
    fixture.session.append(part, object(30_000).as_str()).unwrap();
    fixture.session.mark(part.message, Status::Appended).unwrap();
    assert!(!has_rows(&fixture));
    assert_eq!(at(&fixture.session.cut().unwrap().value(part).unwrap(), "/k7"), "7.50");
}

#[test]
fn a_rejected_event_leaves_no_rows() {
    let fixture = Fixture::quiet();
    let part = add(&fixture.session, Status::Pending, "{}");
    let (parts, status) = (vec![call(&object(3000))], Status::Streaming);
    let event = Event::Settle { message: part.message.into(), parts, status, source: None };
    assert!(matches!(fixture.session.apply(&event), Err(Error::Rejected(_))));
    fixture.say("next");
    assert!(!has_rows(&fixture));
}

#[test]
fn each_failure_has_its_own_error() {
    macro_rules! fails {
        ($result:expr, $error:pat) => {
            let error = $result.err();
            assert!(matches!(error, Some($error)), "{error:?}");
        };
    }
    let fixture = Fixture::quiet();
    let deep = "[".repeat(MAX_DEPTH + 1);
    let parts = [r#"{"a":[true]}"#, r#"{"a":"#, "prose", &deep].map(call);
    let parts = parts.into_iter().chain([NewPart::tool_result("c", false)]);
    let hole =
        Hole { offset_bytes: 1, filler: Filler::Part(PartIndex(0)), encoding: Encoding::Verbatim };
    let source = Some(Skeleton { holes: vec![hole], ..record("[]") });
    let id = fixture.session.start(NewMessage { source, ..NewMessage::new(Role::Tool, parts) });
    let (id, sourceless) = (id.unwrap(), fixture.say("hello"));

    let cut = fixture.session.cut().unwrap();
    let root = |index| cut.value(id.part(index))?.root();
    fails!(root(1), Error::NotJson(JsonError::Unfinished { len_bytes: 5 }));
    fails!(root(2), Error::NotJson(JsonError::Invalid { offset_bytes: 0 }));
    fails!(root(3), Error::NotJson(JsonError::TooDeep { .. }));
    fails!(root(4), Error::NotText { .. });
    fails!(root(5), Error::NoPart(_));
    fails!(cut.source_value(id), Error::SourceInParts(_));
    fails!(cut.source_value(sourceless), Error::NoSource(_));

    let value = cut.value(id.part(0)).unwrap();
    let list = value.child(value.root().unwrap(), "a").unwrap().unwrap();
    fails!(value.pointer("/a/1"), Error::NoPath { .. });
    fails!(value.pointer("a"), Error::InvalidPointer);
    fails!(value.string(list), Error::WrongKind { found: Kind::Array, .. });
    fails!(value.page(list, 0, PageLimits { rows: 129, bytes: 9 }), Error::CountLimit { .. });
    fails!(value.page(list, 0, PageLimits { rows: 1, bytes: 3 }), Error::SizeLimit { .. });
    cut.release();
    fails!(value.root(), Error::Released);
    fails!(value.json(list).next_piece().map_err(Error::from), Error::Released);
}
