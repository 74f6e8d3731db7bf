use base64::prelude::*;
use insta::assert_snapshot;

use crate::pi;
use crate::sandbox::Sandbox;

#[test]
fn ranges_count_utf16_units() {
    let sandbox = Sandbox::with_session(&pi::session(&[r"a🌊b\udc00"]));
    for options in [
        "",
        "--json",
        "--start 1 --length 2",
        "--length 2",
        "--length 2 --json",
        "--start 2 --json",
        "--start 5",
        "--start 6",
        "--start 1 --length 5",
        "--start 1 --length 18446744073709551615",
    ] {
        sandbox.run(format!("read s p2.0 {options}").trim_end());
    }
    assert_snapshot!(sandbox.transcript());
}

#[test]
fn a_long_range_splits_no_pair() {
    // Whichever unit a range starts at, some of its steps would end inside a pair.
    let text = format!("ab{0}c{0}", "🌊".repeat(40_000));
    let sandbox = Sandbox::with_session(&pi::session(&[&text]));
    for start in [1, 2] {
        assert!(
            sandbox.stdout(&format!("read s p2.0 --start {start}")) == text.as_bytes()[start..]
        );
        let json = sandbox.stdout(&format!("read s p2.0 --start {start} --json"));
        assert!(String::from_utf8(json).unwrap().contains(&text[start..]));
    }
}

#[test]
fn an_attachment_is_its_bytes_but_not_on_a_terminal() {
    let sandbox = Sandbox::with_session(pi::SAMPLE);
    let bytes = sandbox.stdout("read s p6.2");
    assert!(pi::SAMPLE.contains(&format!(r#""data":"{}""#, BASE64_STANDARD.encode(bytes))));
    sandbox.run("read s p6.2 --json");
    sandbox.run("read s p6.2 --start 1");
    let read = sandbox.on_terminal(&mut sandbox.command("read s p6.2"));
    assert_snapshot!(sandbox.transcript() + "On a terminal:\n" + &read);
}

#[test]
fn parts_without_content_are_errors() {
    let sandbox = Sandbox::with_session(pi::SAMPLE);
    for part in ["p4.0", "p4.9", "p99.0", "m4"] {
        sandbox.run(&format!("read s {part}"));
    }
    assert_snapshot!(sandbox.transcript());
}

#[test]
fn a_pointer_gives_json_as_it_was_written() {
    let json = r#"{\"a\":[\"x\\n\udc00\",{\"z\": 1.50,\n\"y\":1E3}],\"b/~\":null}"#;
    let sandbox = Sandbox::with_session(&pi::session(&[json, r#"{\"a\":[1"#, "prose"]));
    for options in [
        "p2.0 --pointer=",
        "p2.0 --pointer /a/0",
        "p2.0 --pointer /a/1",
        "p2.0 --pointer /a/1 --json",
        "p2.0 --pointer /b~1~0",
        "p2.0 --pointer /a/2 --json",
        "p2.0 --pointer a",
        "p2.0 --pointer /a --start 1",
        "p3.0 --pointer /a/0",
        "p4.0 --pointer /a",
    ] {
        sandbox.run(&format!("read s {options}"));
    }
    let sample = Sandbox::with_session(pi::SAMPLE);
    sample.run("read s p6.2 --pointer /a");
    let read = sandbox.on_terminal(&mut sandbox.command("read s p2.0 --pointer /a"));
    assert_snapshot!(sandbox.transcript() + &sample.transcript() + "On a terminal:\n" + &read);
}
