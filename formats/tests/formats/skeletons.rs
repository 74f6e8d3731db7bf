use std::io;

use base64::prelude::{BASE64_STANDARD, Engine};
use sessile_context::{Encoding, Filler, Hole, PartIndex, Skeleton};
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
fn only_the_spelling_of_json_stringify_or_json_dumps_leaves_a_hole() {
    let long = |escape| format!(r#""{}{escape}""#, "x".repeat(40));
    for escape in ["", r#"\"\\\b\f\n\r\t"#, r"\u001b", r"\ud83d", r"\ude00\ud83d", r"\\u00e9"] {
        check(&long(escape), &[Encoding::JsonString]);
    }
    for escape in [r"\u00e9", r"\ud83d\ude00", r#"\u007f\u001b\"\\/\n\ude00\ud83d\uffff"#] {
        check(&long(escape), &[Encoding::AsciiJsonString]);
    }
    for escape in
        [r"\/", r"\u00E9", r"\u00e9é", "\\u00e9\x7F", r"\u0041", r"\u001B", r"\u000a", r"\uD83D"]
    {
        check(&long(escape), &[]);
    }
    check(r#""short\n""#, &[]);
}

#[test]
fn characters_are_rebuilt_wherever_a_read_ends() {
    for lead in ["", "x", "xx", "xxx"] {
        for escape in [r"\u00e9", r"\u20ac", r"\ud83d\ude00"] {
            check(&format!(r#""{lead}{}""#, escape.repeat(6000)), &[Encoding::AsciiJsonString]);
        }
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
    let hole: Hole =
        Hole { offset_bytes: 3, filler: Filler::Part(PartIndex(0)), encoding: Encoding::Verbatim };
    let skeleton = Skeleton { bytes: vec!["{}".into()], holes: vec![hole] };
    let error = rebuild(&skeleton, |_| Ok(io::empty()), io::sink()).unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::InvalidData);
}

#[test]
fn long_base64_outside_the_parts_becomes_an_attachment() {
    let data = |len| BASE64_STANDARD.encode(vec![0xFF; len]);
    let (long, short) = (data(3072), data(3069));
    for (members, count) in [
        (format!(r#""a":"{long}""#), 1),
        (format!(r#""a":["{long}","{long}", "{short}","{long}"]"#), 3),
        (format!(r#""a":"{long}A","b":"{long}\n","thinkingSignature": "{long}""#), 0),
    ] {
        for lead in [0, 1, 2000, 4090] {
            let lead = " ".repeat(lead);
            let content =
                format!(r#"[{{{lead}{members},"type":"text","text":"{long}",{members}}}]"#);
            let line = user(&content);
            let session = load(&line);
            assert_eq!(session.records(), [line.as_bytes()]);
            assert_eq!(session.outline(), [format!("user: text({long})")]);
            assert_eq!(
                session.messages[0].source.as_ref().unwrap().attachments().count(),
                2 * count
            );
        }
    }
}
