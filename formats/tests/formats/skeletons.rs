use std::io;

use base64::prelude::{BASE64_STANDARD, Engine};
use sessile_context::{Encoding, Hole, PartIndex, Skeleton};
use sessile_formats::rebuild;

use crate::files::TREE;
use crate::model::{load, user};

/// Checks that a user message is rebuilt exactly, with holes of these encodings.
#[track_caller]
fn check(content: &str, holes: &[Encoding]) -> Vec<u8> {
    let line = user(content);
    let session = load(&line);
    assert_eq!(session.records(), [line.as_bytes()]);
    let found = &session.messages[0].source.as_ref().unwrap().holes;
    assert_eq!(found.iter().map(|hole| hole.encoding).collect::<Vec<_>>(), holes);
    session.messages[0].parts[0].content().to_vec()
}

#[test]
fn every_record_is_rebuilt() {
    assert_eq!(load(TREE).records(), TREE.lines().map(str::as_bytes).collect::<Vec<_>>());
}

#[test]
fn only_the_spelling_of_json_stringify_leaves_a_hole() {
    let long = |escape| format!(r#""{}{escape}""#, "x".repeat(40));
    for escape in ["", r#"\"\\\b\f\n\r\t"#, r"\u001b", r"\ud83d", r"\ude00\ud83d", r"\\u00e9"] {
        check(&long(escape), &[Encoding::JsonString]);
    }
    for escape in [r"\/", r"\u00e9", r"\u001B", r"\u000a", r"\ud83d\ude00", r"\uD83D"] {
        check(&long(escape), &[]);
    }
    check(r#""short\n""#, &[]);
}

#[test]
fn surrogates_are_rebuilt_wherever_a_read_ends() {
    for lead in ["", "x", "xx"] {
        check(&format!(r#""{lead}{}""#, r"\ud800".repeat(6000)), &[Encoding::JsonString]);
    }
}

#[test]
fn images_leave_a_hole_only_as_standard_base64() {
    let image = |data: &str| format!(r#"[{{"type":"image","data":"{data}","mimeType":"a/b"}}]"#);
    for len in [12_288, 12_289, 50_000] {
        let bytes: Vec<u8> = (0..len).map(|n| (n % 251) as u8).collect();
        let data = BASE64_STANDARD.encode(&bytes);
        assert_eq!(check(&image(&data), &[Encoding::Base64]), bytes);
        assert_eq!(check(&image(&data.replace('/', r"\/").replace('=', "")), &[]), bytes);
    }
}

#[test]
fn a_hole_past_the_end_is_an_error() {
    let hole = Hole { offset_bytes: 3, part: PartIndex(0), encoding: Encoding::Verbatim };
    let skeleton = Skeleton { bytes: vec!["{}".into()], holes: vec![hole] };
    let error = rebuild(&skeleton, |_| Ok(io::empty()), io::sink()).unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::InvalidData);
}
