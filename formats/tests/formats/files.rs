use sessile_context::Parent;
use sessile_formats::{MAX_BLOCKS, Problem};

use crate::model::{load, text_of, user};

pub const TREE: &str = include_str!("tree.jsonl");

#[test]
fn each_record_becomes_one_message() {
    let session = load(TREE);
    assert_eq!(
        session.outline(),
        [
            "meta",
            "meta",
            r#"user: text(What is in "notes.txt", and in the picture?)"#,
            r#"assistant: thinking(Look.) tool_call(c1 read {"path": "notes.txt", "limit": 1e3, "all": [true]}) unknown({"type":"providerNative","x":1})"#,
            "tool: tool_result(c1 error=true) >text(é 😀) >attachment(image/png 29)",
            "assistant failed:",
            "summary: text(Gave up.)",
            "summary: text(So far.)",
            "user: text(Note.)",
            "user: text(ls --almost-all --group-directories-first) text(a file whose name is rather long.txt)",
            "user: text(Hook.)",
            "summary: text(Left.)",
            "meta",
            "meta",
        ]
    );
    assert_eq!(session.problems, []);
}

#[test]
fn entries_link_by_id_and_headers_follow_the_tip() {
    let messages = load(format!("{TREE}{}\n{TREE}", user("\"version 1\""))).messages;
    let links = |n: usize| (messages[n].source_id.clone(), messages[n].parent.clone());
    assert_eq!(links(1), (Some("a".into()), Parent::Root));
    assert_eq!(links(6), (Some("f".into()), Parent::Source("b".into())));
    assert_eq!(links(13), (Some("m".into()), Parent::Source("l".into())));
    for unlinked in [0, 14, 15] {
        assert_eq!(links(unlinked), (None, Parent::Tip));
    }
}

#[test]
fn line_endings_and_marks_change_nothing() {
    let clean = load(TREE);
    assert_eq!(load(format!("\u{FEFF}{}", TREE.replace('\n', " \r\n\r\n\t"))), clean);
    assert_eq!(load(TREE.trim_end()), clean);
}

#[test]
fn key_order_and_spaces_change_no_part() {
    let line = r#"{ "message" : { "content" : [ { "text" : "hi" , "\u0074ype" : "text" } ] , "role" : "user" } , "type" : "message" }"#;
    assert_eq!(load(line).outline(), ["user: text(hi)"]);
}

#[test]
fn lone_surrogates_survive() {
    let session = load(user(r#""\ude00a\ud83d\ude00\ud83d""#));
    let units = text_of(&session.messages[0].parts[0]).to_utf16();
    assert_eq!(units, [0xDE00, 0x61, 0xD83D, 0xDE00, 0xD83D]);
}

#[test]
fn bad_base64_is_kept_as_an_unknown_part() {
    for data in ["A".repeat(40_000) + "!AAA", "A".repeat(16_382) + "==AAAA"] {
        let block = format!(r#"{{"type":"image","data":"{data}"}}"#);
        let session = load(user(&format!("[{block}]")));
        assert_eq!(session.outline(), [format!("user: unknown({block})")]);
        assert_eq!(session.problems, [(1, Problem::InvalidBase64)]);
    }
}

#[test]
fn too_many_blocks_become_one_part() {
    let blocks = |count| load(user(&format!("[{}]", vec!["0"; count].join(","))));
    assert_eq!(blocks(MAX_BLOCKS).messages[0].parts.len(), MAX_BLOCKS);
    let over = blocks(MAX_BLOCKS + 1);
    assert_eq!(over.messages[0].parts.len(), 1);
    assert_eq!(over.problems, [(1, Problem::TooManyBlocks)]);
}
