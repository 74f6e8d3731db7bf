use sessile_context::Parent;
use sessile_formats::{MAX_DEPTH, Problem};

use crate::files::TREE;
use crate::model::{load, user};

/// Checks that `pieces`, joined as line 2, come back one by one between two good lines.
#[track_caller]
fn check(pieces: &[&[u8]], outline: &[&str], problems: &[Problem]) {
    let good = user("\"good\"");
    let session = load([good.as_bytes(), &pieces.concat(), good.as_bytes()].join(&b'\n'));
    assert_eq!(session.outline(), [&["user: text(good)"], outline, &["user: text(good)"]].concat());
    assert_eq!(session.records()[1..=pieces.len()], *pieces);
    assert_eq!(session.problems, problems.iter().map(|&problem| (2, problem)).collect::<Vec<_>>());
}

#[test]
fn nul_bytes_are_kept_and_reported() {
    let problems = [Problem::NulBytes { len_bytes: 9 }];
    check(&[&[0; 9]], &["meta"], &problems);
    check(&[&[0; 9], user("\"x\"").as_bytes()], &["meta", "user: text(x)"], &problems);
}

#[test]
fn a_whole_record_is_read_behind_any_half() {
    let whole = user("\"whole\"");
    for line in TREE.lines().map(str::as_bytes) {
        for len in (1..line.len()).filter(|&len| line[len - 1] != b' ') {
            let problem = Problem::CutShort { len_bytes: len as u64 };
            check(&[&line[..len], whole.as_bytes()], &["meta", "user: text(whole)"], &[problem]);
        }
    }
}

#[test]
fn a_cut_last_line_is_kept_whole() {
    let line = format!(r#"{{"type":"custom","data":[{},1]}}"#, user("\"nested\""));
    let cut = &line[..line.len() - 2];
    let session = load(cut);
    assert_eq!(session.records(), [cut.as_bytes()]);
    assert_eq!(session.problems, [(1, Problem::CutShort { len_bytes: cut.len() as u64 })]);
}

#[test]
fn records_without_a_line_break_are_all_read() {
    let (a, b) = (user("\"a\""), user("\"b\""));
    let outline = ["user: text(a)", "user: text(b)"];
    check(&[a.as_bytes(), b.as_bytes()], &outline, &[Problem::MissingLineBreak]);
}

#[test]
fn invalid_utf8_keeps_its_place_in_the_tree() {
    let line = b"{\"type\":\"label\",\"id\":\"b\",\"parentId\":\"a\",\"label\":\"\xFF\"}";
    check(&[line], &["meta"], &[Problem::InvalidUtf8 { offset_bytes: 49 }]);
    let message = &load(line).messages[0];
    assert_eq!(message.source_id, Some("b".into()));
    assert_eq!(message.parent, Parent::Source("a".into()));
}

#[test]
fn other_text_is_kept_and_reported() {
    for text in ["Warning: no key", "42", "[1]", r#"{"a":01}"#, r#"{"a":"\x        "}"#] {
        check(&[text.as_bytes()], &["meta"], &[Problem::NotARecord]);
    }
    check(&[br#"{"type":"message"}"#], &["meta"], &[Problem::MissingField { field: "message" }]);
}

#[test]
fn nesting_is_bounded() {
    let nested = |depth| format!(r#"{{"a":{}0{}}}"#, "[".repeat(depth), "]".repeat(depth));
    check(&[nested(MAX_DEPTH).as_bytes()], &["meta"], &[]);
    check(&[nested(MAX_DEPTH + 1).as_bytes()], &["meta"], &[Problem::TooDeep]);
    check(&[r#"{"a":"#.repeat(200_000).as_bytes()], &["meta"], &[Problem::TooDeep]);
}
