//! Values many times the size of the budget: what they cost to store and to read.

use std::io::read_to_string;
use std::iter::{once, repeat_n};

use sessile_index::value::{Kind, Step};
use sessile_index::{Index, PageLimits};

use crate::rig::{MIB, Rig};

const MEMBERS: u64 = 1_000_000;

/// Runs one read, which must load no more than a path of pages for each table and a few leaves.
#[track_caller]
fn bounded<R>(rig: &Rig, leaves: u64, read: impl FnOnce() -> R) -> R {
    let (result, work) = rig.measure(read);
    assert!(work.nodes_loaded <= 10 && work.leaves_loaded <= leaves, "{work:?}");
    result
}

fn container(open: &str, member: fn(u64) -> String, close: &str) -> impl Iterator<Item = String> {
    let members = (0..MEMBERS).map(move |n| member(n) + if n + 1 < MEMBERS { "," } else { "" });
    once(open.to_owned()).chain(members).chain(once(close.to_owned()))
}

fn samples() -> impl Iterator<Item = u64> {
    (0..MEMBERS).step_by(9973).chain([MEMBERS - 1])
}

#[test]
fn an_array_of_a_million_items_is_read_by_position_and_page() {
    let rig = Rig::new(2 * MIB);
    let mut index = Index::new(&rig.space);
    index.insert_value("v", container("[", |n| format!("{n}.0"), "]")).unwrap();
    let snapshot = rig.cold(index).freeze();
    let value = snapshot.value("v").unwrap().unwrap();
    let root = bounded(&rig, 1, || value.root().unwrap());
    assert_eq!(bounded(&rig, 0, || value.count(root).unwrap()), MEMBERS);
    for n in samples() {
        let item = bounded(&rig, 3, || value.get([n.into()]).unwrap().unwrap());
        assert_eq!(read_to_string(value.json(item)).unwrap(), format!("{n}.0"));
        let page = bounded(&rig, 2, || value.page(root, n, PageLimits::default()).unwrap());
        let items = page.members.into_iter().map(|member| member.value.json.unwrap());
        assert!(items.eq((n..MEMBERS).take(128).map(|n| format!("{n}.0").into_bytes())));
    }
    assert!(rig.budget.ledger().nodes <= 12);
    rig.assert_within_budget();
}

#[test]
fn an_object_of_a_million_keys_is_built_in_order_and_read_by_key() {
    let rig = Rig::new(8 * MIB);
    let mut index = Index::new(&rig.space);
    let text = || container("{", |n| format!(r#""k{}":{n}"#, n * 7919 % MEMBERS), "}");
    let ((), work) = rig.measure(|| index.insert_value("v", text()).unwrap());
    // No page is loaded back, and the sorted runs are read about once.
    assert!(work.nodes_loaded <= 100 && work.leaves_loaded <= 1300, "{work:?}");
    let mut index = rig.cold(index);
    let snapshot = index.freeze();
    let value = snapshot.value("v").unwrap().unwrap();
    let root = value.root().unwrap();
    assert!(rig.space.usage().live_bytes < 2 * root.len_bytes());
    for n in samples() {
        let key = format!("k{}", n * 7919 % MEMBERS);
        let found = bounded(&rig, 3, || value.pointer(&format!("/{key}")).unwrap().unwrap());
        assert_eq!(read_to_string(value.json(found)).unwrap(), n.to_string());
        assert_eq!(bounded(&rig, 0, || value.child(root, &*format!("x{n}")).unwrap()), None);
        let page = bounded(&rig, 2, || value.page(root, n, PageLimits::default()).unwrap());
        let first = page.members[0].key.as_ref().unwrap().node;
        assert_eq!(read_to_string(value.string(first).unwrap()).unwrap(), key);
    }
    assert!(rig.budget.ledger().nodes <= 250);
    assert!(read_to_string(value.json(root)).unwrap() == text().collect::<String>());

    assert!(index.remove_value("v").unwrap() && index.view().root().is_none());
    assert!(value.pointer("/k5").unwrap().is_some(), "the snapshot keeps it");
    rig.assert_within_budget();
    drop(value);
    drop(snapshot);
    rig.assert_empty();
}

#[test]
fn a_string_of_100_mb_is_skipped_and_streamed() {
    let rig = Rig::new(8 * MIB);
    let mut index = Index::new(&rig.space);
    let line = "x".repeat(9986) + r"\ud83d\ude00\n";
    let text = once(r#"{"content":""#).chain(repeat_n(&*line, 10_000)).chain([r#"","path":"a"}"#]);
    index.insert_value("v", text).unwrap();
    let snapshot = rig.cold(index).freeze();
    let value = snapshot.value("v").unwrap().unwrap();
    let path = bounded(&rig, 2, || value.get([Step::from("path")]).unwrap().unwrap());
    assert_eq!(read_to_string(value.string(path).unwrap()).unwrap(), "a");

    let page = bounded(&rig, 3, || value.page(value.root().unwrap(), 0, PageLimits::default()));
    let content = &page.unwrap().members[0].value;
    assert_eq!((content.node.kind(), content.node.len_bytes()), (Kind::String, 100_000_002));
    assert_eq!(content.json, None);
    let decoded = ("x".repeat(9986) + "😀\n").repeat(5);
    let (mut string, mut len) = (value.string(content.node).unwrap(), 0);
    while let Some(piece) = string.next_piece().unwrap() {
        assert!(decoded.as_bytes()[len % 9991..].starts_with(&piece));
        len += piece.len();
    }
    assert_eq!(len, 99_910_000);
    rig.assert_within_budget();
}

#[test]
fn a_new_value_replaces_the_rows_of_the_old() {
    let rig = Rig::new(MIB);
    let mut index = Index::new(&rig.space);
    for (name, len) in [("v", 50_000), ("v2", 10_000), ("v", 20_000), ("v", 3)] {
        index.insert_value(name, [format!("{:?}", Vec::from_iter(len..2 * len))]).unwrap();
        let value = index.value(name).unwrap().unwrap();
        let last = value.get([(len - 1).into()]).unwrap().unwrap();
        assert_eq!(read_to_string(value.json(last)).unwrap(), (2 * len - 1).to_string());
    }
    assert!(index.remove_value("v2").unwrap() && index.remove(b"v").unwrap());
    rig.assert_empty();
}
