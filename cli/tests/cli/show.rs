use insta::assert_snapshot;

use crate::pi::{self, entry, message};
use crate::sandbox::Sandbox;

const HOSTILE: &str = r"\u001b]0;title\u0007 \u009b31m \u202eevil\r\nm9 user\rover\tend \ud83d";

#[test]
fn the_sample_is_shown() {
    let sandbox = Sandbox::with_session(pi::SAMPLE);
    sandbox.run("show s");
    sandbox.run("show s --json");
    assert_snapshot!(sandbox.transcript());
}

#[test]
fn tails_and_branches() {
    let user = |id, parent| entry(id, parent, &message("user", id));
    let records =
        [user("root", ""), user("left", "root"), user("right", "root"), user("tip", "right")];
    let sandbox = Sandbox::with_session(&(pi::HEADER.to_owned() + &records.concat()));
    for options in ["", "--all", "--tail 0", "--tail 1", "--tail 3 --all"] {
        sandbox.run(format!("show s {options}").trim_end());
    }
    assert_snapshot!(sandbox.transcript());
    for count in [3, 4, u64::MAX] {
        assert_eq!(sandbox.stdout(&format!("show s --tail {count}")), sandbox.stdout("show s"));
    }
}

#[test]
fn a_tail_may_span_pages() {
    let sandbox = Sandbox::with_session(&pi::session(&["text"; 500]));
    let all = String::from_utf8(sandbox.stdout("show s --json")).unwrap();
    let tail = String::from_utf8(sandbox.stdout("show s --json --tail 300")).unwrap();
    assert_eq!(Vec::from_iter(tail.lines()), Vec::from_iter(all.lines().skip(200)));
}

#[test]
fn empty_failed_and_unknown_content() {
    let records = [
        pi::HEADER.to_owned(),
        entry("a", "", r#"{"role":"assistant","content":[],"stopReason":"error"}"#),
        entry("b", "a", r#"{"role":"toolResult","toolCallId":"c","isError":true,"content":[]}"#),
        entry("c", "b", r#"{"role":"user","content":[{"type":"song"},{"type":"text","text":""}]}"#),
    ];
    let sandbox = Sandbox::with_session(&records.concat());
    sandbox.run("show s");
    sandbox.run("show s --json");
    sandbox.run_with_input("import - --name bare", pi::HEADER);
    sandbox.run("show bare");
    assert_snapshot!(sandbox.transcript());
}

#[test]
fn escapes_in_a_session_stay_text() {
    let call = r#"{"type":"toolCall","id":"a\nb","name":"\u001b[2J","arguments":{}}"#;
    let reply = entry("r", "0", &format!(r#"{{"role":"assistant","content":[{call}]}}"#));
    let sandbox = Sandbox::with_session(&(pi::session(&[HOSTILE]) + &reply));
    sandbox.run("show s");
    let read = sandbox.on_terminal(&mut sandbox.command("read s p2.0"));
    assert_snapshot!(sandbox.transcript() + "On a terminal:\n" + &read);
    let exact = "\x1b]0;title\x07 \u{9b}31m \u{202e}evil\r\nm9 user\rover\tend \u{fffd}";
    assert_eq!(sandbox.stdout("read s p2.0"), exact.as_bytes());
}

#[test]
fn only_a_terminal_gets_styles() {
    let sandbox = Sandbox::with_session(pi::SAMPLE);
    let mut show = sandbox.command("show s");
    assert!(!show.env("TERM", "xterm").output().unwrap().stdout.contains(&0x1b));
    assert!(sandbox.on_terminal(&mut show).contains("\x1b[1mm2 user\x1b[0m"));
    assert!(!sandbox.on_terminal(show.env("NO_COLOR", "1")).contains('\x1b'));
}

#[test]
fn a_part_larger_than_the_budget_is_streamed() {
    let sandbox = Sandbox::with_session(&pi::session(&[&r#"🌊\"é\n"#.repeat(300_000)]));
    let line = sandbox.stdout("show s --json --memory 1MiB");
    let message: serde_json::Value = serde_json::from_slice(&line).unwrap();
    assert!(message["parts"][0]["text"] == "🌊\"é\n".repeat(300_000));
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let sandbox = Sandbox::with_session(&pi::session(&[&"long ".repeat(50_000)]));
    for line in ["show s", "show s --json", "read s p2.0", "list", "status s --json", "verify s"] {
        sandbox.run_into_closed_pipe(line);
    }
    assert_snapshot!(sandbox.transcript());
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_output_is_a_failure() {
    let sandbox = Sandbox::with_session(pi::SAMPLE);
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let line = "show s > /dev/full";
    sandbox.finish(crate::sandbox::Running::of(line, sandbox.command("show s").stdout(full)));
    assert_snapshot!(sandbox.transcript());
}
