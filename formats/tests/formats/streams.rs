use sessile_context::Event;
use sessile_formats::{Item, Problem};

use crate::model::{decode, delta, load, update};

pub const STREAM: &str = include_str!("stream.jsonl");
const START: &str = r#"{"type":"message_start","message":{"role":"assistant","content":[]}}"#;

#[track_caller]
fn check(lines: &[&str], outline: &[&str]) {
    assert_eq!(load(lines.join("\n")).outline(), outline);
}

#[test]
fn a_stream_keeps_messages_and_status_but_no_repeats() {
    let session = load(STREAM);
    let reply = r#"assistant: text(Ok!) tool_call(c1 ls {"a":1})"#;
    let result = "tool: tool_result(c1 error=false)";
    assert_eq!(
        session.outline(),
        [
            "meta",
            "meta",
            "user: text(Go.)",
            reply,
            "meta",
            result,
            "summary: text(Listed.)",
            "meta"
        ]
    );
    assert!(session.messages.iter().all(|message| message.source_id.is_none()));
    assert_eq!(session.problems, []);
}

#[test]
fn a_stream_that_stops_keeps_what_arrived() {
    let lines: Vec<_> = STREAM.lines().collect();
    check(&lines[5..9], &["assistant failed: text(Ok)"]);
    check(&lines[5..13], &[r#"assistant failed: text(Ok.) tool_call(c1 ls {"a": )"#, "meta"]);
    check(&lines[5..14], &[r#"assistant failed: text(Ok.) tool_call(c1 ls {"a":1})"#, "meta"]);
    let problems = load(lines[..9].join("\n")).problems;
    assert_eq!(problems, [(9, Problem::UnfinishedMessage { start_line: 6 })]);
}

#[test]
fn a_new_message_fails_an_unfinished_one() {
    let end = r#"{"type":"message_end","message":{"role":"user","content":"u"}}"#;
    check(
        &[START, &delta("text", 0, "a"), START, &delta("text", 0, "b"), end],
        &["assistant failed: text(a)", "assistant failed: text(b)", "user: text(u)"],
    );
}

#[test]
fn copies_that_run_ahead_or_are_null_are_not_folded() {
    let ahead = r#"{"role":"assistant","content":[{"type":"text","text":"a copy that is \"well\" ahead of the deltas"},{"type":"toolCall","id":"c","name":"ls","arguments":{}}]}"#;
    let start = format!(r#"{{"type":"message_start","message":{ahead}}}"#);
    let text = |copy| update("text_delta", 0, &format!(r#","delta":"a","partial":{copy}"#));
    let call_start = update("toolcall_start", 1, &format!(r#","partial":{ahead}"#));
    let call = delta("toolcall", 1, "{");
    let expected = ["assistant failed: text(aa) tool_call(c ls {)"];
    check(&[START, &text(ahead), &text("null"), &call_start, &call], &expected);
    check(&[&start, &text(ahead), &text("null"), &call], &expected);
    assert_eq!(load(format!("{start}\n{}", text(ahead))).records(), [start.as_bytes()]);
}

#[test]
fn missing_starts_and_gaps_are_filled() {
    check(
        &[&delta("text", 2, "c"), &delta("thinking", 0, "a")],
        &["assistant failed: thinking(a) text() text(c)"],
    );
}

#[test]
fn a_far_block_is_kept_and_reported() {
    let session = load(delta("text", 5000, "far"));
    assert_eq!(session.outline(), ["assistant failed:", "meta: text(far)"]);
    assert_eq!(session.problems[0], (1, Problem::BlockOutOfReach { index: 5000, len_blocks: 0 }));
    let beyond = load(delta("text", usize::MAX, "far"));
    assert_eq!(beyond.problems, [(1, Problem::MissingField { field: "contentIndex" })]);
}

#[test]
fn adjacent_deltas_merge_and_join_a_split_pair() {
    let mut input = update("text_start", 0, "") + "\n";
    for body in ["a", r"\ud83d", r"\ude00", r"\n"] {
        input += &(delta("text", 0, body) + "\n");
    }
    let appends = decode(input.as_bytes()).into_iter().filter_map(|decoded| match decoded.item {
        Item::Event(Event::Append { text, .. }) => Some((decoded.line, text)),
        _ => None,
    });
    assert_eq!(appends.collect::<Vec<_>>(), [(2, "a😀\n".into())]);
}

#[test]
fn a_line_that_only_starts_like_the_last_is_parsed() {
    let moved = delta("text", 0, "b").replace("\"b\"", r#""b","contentIndex":1"#);
    check(&[&delta("text", 0, "a"), &moved, ""], &["assistant failed: text(a) text(b)"]);
}

#[test]
fn a_long_delta_keeps_its_order() {
    let lines = ["a", &r"\n".repeat(50_000), "b"].map(|body| delta("text", 0, body));
    let expected = format!("assistant failed: text(a{}b)", "\n".repeat(50_000));
    check(&lines.each_ref().map(String::as_str), &[&expected]);
}
