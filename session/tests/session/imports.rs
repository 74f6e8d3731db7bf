use sessile::*;

use crate::{Fixture, branch, folder_bytes, prose};

const HEADER: &str = "{\"type\":\"session\",\"version\":3,\"id\":\"s\"}\n";

fn entry(id: &str, parent: &str, text: &str) -> String {
    let parent = if parent.is_empty() { "null".into() } else { format!("{parent:?}") };
    format!(
        r#"{{"type":"message","id":"{id}","parentId":{parent},"message":{{"role":"user","content":"{text}"}}}}"#
    ) + "\n"
}

/// Also returns the lines of the notes.
fn import(store: &Store, input: &str) -> Result<(Imported, Vec<u64>), Error> {
    let mut lines = Vec::new();
    let imported = store.import("i", Input::detect(input.as_bytes())?, |progress| {
        if let Progress::Note { line, .. } = progress {
            lines.push(line);
        }
    })?;
    Ok((imported, lines))
}

#[track_caller]
fn check(records: &[String], expected: &[&str], all: usize, noted_lines: &[u64]) {
    let f = Fixture::new();
    assert_eq!(import(&f.store, &(HEADER.to_owned() + &records.concat())).unwrap().1, noted_lines);
    let cut = f.other().cut("i").unwrap();
    assert_eq!(branch(&cut), expected);
    assert_eq!(cut.messages(Scope::All, Direction::Forward).count(), all);
}

#[test]
fn the_branch_is_the_path_from_the_last_entry() {
    let mut records =
        vec![entry("a", "", "1"), entry("b", "a", "2"), entry("c", "a", "3"), entry("d", "c", "4")];
    check(&records, &["1", "3", "4"], 4, &[]);
    records.push("{\"type\":\"label\",\"id\":\"e\",\"parentId\":\"b\"}\n".into());
    check(&records, &["1", "2"], 4, &[]);
}

#[test]
fn history_before_a_missing_parent_stays_on_the_branch() {
    check(
        &[entry("a", "", "1"), entry("b", "lost", "2"), entry("c", "c", "3")],
        &["1", "2", "3"],
        3,
        &[3, 4],
    );
}

#[test]
fn two_records_with_one_id_are_both_kept() {
    let records =
        [entry("a", "", "1"), entry("a", "a", "2"), entry("b", "a", "3"), entry("c", "a", "4")];
    check(&records, &["1", "2", "4"], 4, &[]);
}

#[test]
fn good_lines_around_damage_are_read() {
    let glued = entry("x", "b", "cut")[..30].to_owned() + &entry("c", "b", "3");
    check(
        &[entry("a", "", "1"), "\0\0\0\n".into(), entry("b", "a", "2"), glued],
        &["1", "2", "3"],
        3,
        &[3, 5],
    );
}

#[test]
fn a_parent_from_long_ago_is_found() {
    let mut records: Vec<_> =
        (1..40_000).map(|n| entry(&format!("e{n}"), &format!("e{}", n - 1), "later")).collect();
    records.insert(0, entry("e0", "", "first"));
    records.push(entry("fork", "e0", "fork"));
    check(&records, &["first", "fork"], 40_001, &[]);
}

#[test]
fn two_branches_that_grow_in_turn_import_and_can_be_continued() {
    let f = Fixture::new();
    let record = |n: i32| {
        entry(
            &format!("e{n}"),
            &if n < 2 { String::new() } else { format!("e{}", n - 2) },
            &n.to_string(),
        )
    };
    import(&f.store, &(0..20_000).map(record).collect::<String>()).unwrap();
    let session = f.store.session("i").unwrap();
    let numbers = |first: i32| (first..20_000).step_by(2).map(|n| n.to_string());
    for (parent, first) in [(Parent::Tip, 1), (Parent::Source("e19998".into()), 0)] {
        session
            .start(NewMessage { parent, ..NewMessage::new(Role::User, [NewPart::text("new")]) })
            .unwrap();
        assert!(
            branch(&session.cut().unwrap()).into_iter().eq(numbers(first).chain(["new".into()]))
        );
    }
}

#[test]
fn every_record_comes_back_byte_for_byte() {
    let f = Fixture::new();
    let long = prose(1, 3_000_000) + "\\n\\\"\\ud83e";
    let unknown = format!("{{\"type\":\"novel\",\"n\":1.50,\"blob\":\"{}\"}}\n", prose(2, 200_000));
    let input =
        [HEADER.into(), entry("a", "", &long), unknown, entry("b", "a", "\\u00e9\\/")].concat();
    import(&f.store, &input).unwrap();
    let (cut, mut output) = (f.other().cut("i").unwrap(), Vec::new());
    for message in cut.messages(Scope::All, Direction::Forward).with_meta() {
        assert!(cut.write_source(message.unwrap().id, &mut output).unwrap());
        output.push(b'\n');
    }
    assert!(output == input.as_bytes());
    assert!(folder_bytes(f.folder.path()) < input.len() as u64 * 101 / 100);
    f.assert_inside_budget();
}

#[test]
fn importing_again_succeeds_only_for_the_same_input() {
    let f = Fixture::new();
    let input = HEADER.to_owned() + &entry("a", "", "1");
    assert!(matches!(import(&f.store, &input), Ok((Imported::New(_), _))));
    assert!(matches!(import(&f.store, &input), Ok((Imported::Already(_), _))));
    for other in [input.replace('1', "2"), input.clone() + &entry("b", "a", "2")] {
        assert!(matches!(import(&f.store, &other), Err(Error::NameTaken { .. })));
    }
    f.store.session("i").unwrap().remove(MessageId(2)).unwrap();
    assert!(matches!(import(&f.store, &input), Err(Error::NameTaken { .. })));
}

#[test]
fn a_failed_import_leaves_nothing() {
    struct Broken;
    impl std::io::Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> std::io::Result<usize> {
            Err(std::io::ErrorKind::BrokenPipe.into())
        }
    }
    let f = Fixture::new();
    let (before, start) =
        (folder_bytes(f.folder.path()), HEADER.to_owned() + &entry("a", "", &prose(1, 3_000_000)));
    let input = Input::detect(std::io::Read::chain(start.as_bytes(), Broken)).unwrap();
    assert!(matches!(f.store.import("i", input, |_| {}), Err(Error::Input(_))));
    assert!(matches!(import(&f.store, "# A heading\n"), Err(Error::NotASession(_))));
    assert!(matches!(import(&f.store, "\n"), Err(Error::EmptyInput)));
    assert_eq!(
        (f.store.names().unwrap(), folder_bytes(f.folder.path())),
        (vec!["s".into()], before)
    );
}

#[test]
fn a_stream_that_ends_early_keeps_its_partial_message_as_failed() {
    let f = Fixture::new();
    let delta = |text: &str| {
        format!(
            r#"{{"type":"message_update","assistantMessageEvent":{{"type":"text_delta","contentIndex":0,"delta":"{text}"}}}}"#
        )
    };
    let start = r#"{"type":"message_start","message":{"role":"assistant","content":[]}}"#;
    let input = [
        start.into(),
        delta("half \\ud83e"),
        r#"{"type":"queue_update"}"#.into(),
        delta("\\uddaa"),
    ]
    .join("\n");
    for _ in 0..2 {
        f.session.record(Input::detect(input.as_bytes()).unwrap(), |_| {}).unwrap();
    }
    let cut = f.other().cut("s").unwrap();
    assert_eq!(branch(&cut), ["half 🦪", "half 🦪"]);
    assert!(cut.branch().all(|message| message.unwrap().status == Status::Failed));
}

#[test]
fn an_image_outside_the_content_is_stored_once() {
    let f = Fixture::new();
    let image = format!(r#"{{"type":"image","data": "{}"}}"#, prose(1, 400_000));
    let result = format!(r#"{{"role":"toolResult","content":[{image}],"details":[{image}]}}"#);
    let mut input = HEADER.to_owned();
    for _ in 0..5 {
        input +=
            &format!("{{\"type\":\"compaction\",\"retainedTail\":[{image}],\"summary\":\"s\"}}\n");
        input += &format!("{{\"type\":\"message\",\"message\":{result}}}\n");
    }
    import(&f.store, &input).unwrap();
    assert!(folder_bytes(f.folder.path()) < 400_000);
    let (cut, mut output) = (f.other().cut("i").unwrap(), Vec::new());
    for message in cut.messages(Scope::All, Direction::Forward).with_meta() {
        assert!(cut.write_source(message.unwrap().id, &mut output).unwrap());
        output.push(b'\n');
    }
    assert!(output == input.as_bytes());
    assert_eq!(cut.message(MessageId(2)).unwrap().unwrap().part_count, 1);
    assert_eq!(cut.verify(drop).unwrap().findings, 0);
}

#[test]
fn an_image_outside_the_content_goes_with_its_last_record() {
    let f = Fixture::new();
    let event = |kind: &str, seed| {
        let (data, filler) = (prose(seed, 8000), prose(9, 100_000));
        let message = format!(r#"{{"role":"user","details":{{"data":"{data}","x":"{filler}."}}}}"#);
        format!("{{\"type\":\"message_{kind}\",\"message\":{message}}}\n")
    };
    let input = [event("start", 1), event("end", 2), event("start", 2), event("end", 2)].concat();
    f.session.record(Input::detect(input.as_bytes()).unwrap(), |_| {}).unwrap();
    let attachments = || f.session.report().unwrap().summary.attachments;
    assert_eq!(attachments(), 1);
    f.session.remove(MessageId(1)).unwrap();
    assert_eq!(f.session.cut().unwrap().verify(drop).unwrap().findings, 0);
    assert_eq!(attachments(), 1);
    f.session.remove(MessageId(2)).unwrap();
    assert_eq!(attachments(), 0);
}
