use sessile_context::Event;
use sessile_formats::{Item, MAX_OPEN_CALL_BYTES, MAX_OPEN_CALLS, Problem};

use crate::model::{decode, delta, fold, load, update};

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

fn tool_update(id: &str, text: &str) -> String {
    let result = format!(r#"{{"content":[{{"type":"text","text":"{text}"}}]}}"#);
    format!(r#"{{"type":"tool_execution_update","toolCallId":"{id}","partialResult":{result}}}"#)
}

fn tool_result(id: &str) -> String {
    format!(r#"{{"type":"message_end","message":{{"role":"toolResult","toolCallId":"{id}"}}}}"#)
}

#[test]
fn output_whose_result_never_comes_is_kept() {
    let end = r#"{"type":"tool_execution_end","toolCallId":"b","result":{"content":"done"},"isError":false}"#;
    let bare = r#"{"type":"tool_execution_end","toolCallId":"d","result":{"content":[]}}"#;
    let last = tool_update("a", &r"line\n".repeat(9));
    let [a, b, c] = ["a", "b", "c"].map(|id| tool_update(id, "early"));
    let session = load([&a, &b, &c, &last, end, bare, &tool_result("c")].join("\n"));
    assert_eq!(
        session.outline(),
        [
            "tool: tool_result(c error=false)",
            &format!("tool failed: tool_result(a error=true) >text({})", "line\n".repeat(9)),
            "tool failed: tool_result(b error=false) >text(done)",
            "meta"
        ]
    );
    assert_eq!(session.records()[1..], [&last, end, bare].map(str::as_bytes));
    assert_eq!(session.problems.len(), 3);
}

#[test]
fn a_shell_commands_deltas_are_kept_until_its_result() {
    let [a, b] = [r"a\ud83d", r"\ude00"]
        .map(|text| format!(r#"{{"type":"bash_execution_update","id":"1","delta":"{text}"}}"#));
    let response = |id| format!(r#"{{"type":"response","id":"{id}","command":"bash"}}"#);
    let message = r#"{"type":"message_end","message":{"role":"bashExecution","output":"a"}}"#;
    let kept = "tool failed: tool_result(1 error=true) >text(a😀)";
    check(&[&a, &b, &response(2)], &["meta", kept]);
    check(&[&a, &b, &response(1)], &["meta"]);
    check(&[&a, &b, message], &["user: text(a)"]);
}

#[test]
fn output_that_cannot_be_held_is_stored_at_once() {
    let many: Vec<_> = (0..=MAX_OPEN_CALLS).map(|n| tool_update(&n.to_string(), "x")).collect();
    let session = load(many.join("\n"));
    assert_eq!(session.outline()[0], "meta");
    assert_eq!(session.records(), many.iter().map(String::as_bytes).collect::<Vec<_>>());

    let long = tool_update("a", &"x".repeat(MAX_OPEN_CALL_BYTES));
    let input = [tool_update("a", "x"), long.clone()].join("\n");
    let session = fold(decode(input.as_bytes()));
    assert!(session.outline() == ["meta"] && session.records() == [long.as_bytes()]);
}
