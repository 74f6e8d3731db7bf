//! Stores that earlier builds wrote. Every later build must open them, so they never change.
//!
//! A new format feature gets a new folder in `stores/`. Extend [`fill`] and [`check`], then:
//!
//! ```text
//! STORE=2 cargo test -p sessile --test durability -- --ignored write_a_new_store
//! ```

use std::io::Read;
use std::path::{Path, PathBuf};

use sessile::{Direction, Input, MessageId, NewMessage, NewPart, Parent, Role, Scope, Session};
use sessile::{Status, Store};
use sessile_spool::sim::SimDisk;

use crate::disk::{self, FOLDER, Files, say};

const HEADER: &str = r#"{"type":"session","version":3,"id":"s","cwd":"/w"}"#;
const RECORD: &str = r#"{"type":"message","id":"a","parentId":null,"message":{"role":"user","content":"A \"quoted\" question that is long enough for a hole."}}"#;

pub fn first_store() -> Files {
    disk::read_folder(&folder("1"))
}

fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/durability/stores").join(name)
}

fn long_text(word: &str, count: usize) -> String {
    (0..count).map(|number| format!("{word} {number} é😀\n")).collect()
}

fn image() -> Vec<u8> {
    (0..5000_u32).map(|number| (number * 7) as u8).collect()
}

/// Leaves `imported` closed, and `crashed` with a packed segment and a journal to replay.
fn fill(store: &Store) -> Session {
    let file = format!("{HEADER}\n{RECORD}\n");
    store.import("imported", Input::detect(file.as_bytes()).unwrap(), |_| {}).unwrap();
    store.import("crashed", Input::detect(file.as_bytes()).unwrap(), |_| {}).unwrap();

    let session = store.session("crashed").unwrap();
    let parts = [NewPart::text("Look."), NewPart::attachment("image/png", image())];
    let question = session.start(NewMessage::new(Role::User, parts)).unwrap();
    let doomed = say(&session, &long_text("doomed", 800)).unwrap();
    say(&session, &long_text("long", 2500)).unwrap();
    session.checkpoint().unwrap();
    session.remove(doomed).unwrap();
    session.close().unwrap();

    let session = store.session("crashed").unwrap();
    let parts = [NewPart::thinking(long_text("named", 300)), NewPart::tool_call("c1", "bash", "")];
    let reply = NewMessage::streaming(Role::Assistant, parts);
    let reply = session.start(NewMessage { parent: Parent::Id(question), ..reply }).unwrap();
    session.commit().unwrap();
    session.append(reply.part(1), r#"{"command":"#).unwrap();
    session.flush().unwrap();
    session
}

fn check(store: &Store) {
    let [record, question, long, reply] = [2, 3, 5, 6].map(MessageId);
    for name in ["crashed", "imported"] {
        let (cut, mut source) = (store.cut(name).unwrap(), Vec::new());
        assert_eq!(cut.verify(|_| {}).unwrap().findings, 0);
        assert!(cut.write_source(record, &mut source).unwrap());
        assert_eq!(source, RECORD.as_bytes());
    }
    let cut = store.cut("crashed").unwrap();
    let ids = |scope| -> Vec<_> {
        cut.messages(scope, Direction::Forward).map(|message| message.unwrap().id).collect()
    };
    assert_eq!(ids(Scope::All), [record, question, long, reply]);
    assert_eq!(ids(Scope::Branch), [record, question, reply]);
    assert_eq!(cut.message(long).unwrap().unwrap().parent, Some(question));
    assert_eq!(cut.message(reply).unwrap().unwrap().status, Status::Streaming);

    let text = |part| disk::text(&cut, part).unwrap();
    assert_eq!(text(long.part(0)), long_text("long", 2500));
    assert_eq!(text(reply.part(0)), long_text("named", 300));
    assert_eq!(text(reply.part(1)), r#"{"command":"#);
    let mut bytes = Vec::new();
    cut.reader(question.part(1)).unwrap().read_to_end(&mut bytes).unwrap();
    assert_eq!(bytes, image());
}

#[test]
fn the_first_format_opens_for_readers_and_writers() {
    let (copy, files) = (tempfile::tempdir().unwrap(), first_store());
    assert!(files.keys().any(|path| path.extension().is_some_and(|end| end == "packed")));
    disk::write_folder(copy.path(), &files);
    let store = Store::open(copy.path()).unwrap();
    check(&store);
    assert!(store.report("crashed").unwrap().unsynced_bytes > 0, "there is a journal to replay");
    assert!(disk::read_folder(copy.path()) == files, "a reader wrote");

    store.session("crashed").unwrap().close().unwrap();
    check(&store);
    for name in ["crashed", "imported"] {
        say(&store.session(name).unwrap(), "More.").unwrap();
        assert_eq!(disk::texts(&store, name).unwrap().last().unwrap(), "More.");
    }
}

#[test]
#[ignore = "writes a new fixture into the checkout"]
fn write_a_new_store() {
    let target = folder(&std::env::var("STORE").expect("STORE names the new folder"));
    assert!(!target.exists(), "a fixture is never written again");
    let disk = SimDisk::default();
    let _still_open = fill(&disk::open(&disk));
    check(&disk::open(&disk));
    let files = disk.files(Path::new(FOLDER)).into_iter();
    let files =
        files.map(|(path, bytes)| (path.strip_prefix(FOLDER).unwrap().into(), bytes.to_vec()));
    disk::write_folder(&target, &files.collect());
}
