use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;

use insta::assert_snapshot;
use rustix::process::{Pid, Signal, kill_process_group};

use crate::pi;
use crate::sandbox::{Running, Sandbox, wait_until};

#[test]
fn a_file_is_imported_once() {
    let sandbox = Sandbox::new();
    sandbox.write("tides.jsonl", pi::SAMPLE);
    sandbox.run("import tides.jsonl");
    sandbox.run("import tides.jsonl");
    sandbox.run("import tides.jsonl --json --name other");
    assert_eq!(fs::read_to_string(sandbox.path("tides.jsonl")).unwrap(), pi::SAMPLE);
    sandbox.write("tides.jsonl", pi::session(&["changed"]));
    sandbox.run("import tides.jsonl");
    assert_snapshot!(sandbox.transcript());
}

#[test]
fn stdin_needs_a_name() {
    let sandbox = Sandbox::new();
    sandbox.run_with_input("import -", pi::SAMPLE);
    sandbox.run_with_input("import - --name piped", pi::SAMPLE);
    assert_snapshot!(sandbox.transcript());
}

#[test]
fn any_stem_becomes_a_name() {
    let sandbox = Sandbox::new();
    for stem in ["--a(1)", ".hidden", "潮", "$$$", "red\x1b[31m", &"é".repeat(110)] {
        sandbox.write(&format!("{stem}.jsonl"), pi::session(&["hi"]));
        sandbox.run(&format!("import ./{stem}.jsonl"));
    }
    assert_snapshot!(sandbox.transcript());
}

#[test]
fn what_is_no_session_is_named_and_leaves_nothing() {
    let sandbox = Sandbox::new();
    let files: [(&str, &[u8]); 5] = [
        ("empty", b""),
        ("notes\x1b[2J.txt", b"Buy milk\n"),
        ("packed.gz", b"\x1f\x8b\x08\0\0\0\0\0"),
        ("array.json", b"[{\"type\":\"session\"}]\n"),
        ("log.jsonl", b"{\"level\":\"info\"}\n"),
    ];
    for (name, content) in files {
        sandbox.write(name, content);
        sandbox.run(&format!("import {name}"));
    }
    sandbox.run("import missing.jsonl");
    assert!(!sandbox.path("store").exists());
    sandbox.run("import log.jsonl --format pi");
    assert_snapshot!(sandbox.transcript());
}

#[test]
fn repeated_notes_are_counted_and_hide_no_other_kind() {
    let sandbox = Sandbox::new();
    let orphan = pi::entry("x", "gone", &pi::message("user", "orphan"));
    sandbox.write("s.jsonl", pi::session(&["hi"]) + &"\0\0\0\n".repeat(8) + &orphan);
    sandbox.run("import s.jsonl");
    assert_snapshot!(sandbox.transcript());
}

#[test]
fn a_folder_is_completed_and_its_names_stay() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a/chat.jsonl", pi::session(&["a"]));
    sandbox.write("in/a/chat.txt", "No session, so no rival for the name\n");
    sandbox.write("in/b/twin.jsonl", pi::session(&["b"]));
    sandbox.write("in/c/Twin.jsonl", pi::session(&["c"]));
    symlink("..", sandbox.path("in/a/loop")).unwrap();
    sandbox.run("import in");
    sandbox.write("in/0/chat.jsonl", pi::session(&["new"]));
    fs::remove_file(sandbox.path("in/c/Twin.jsonl")).unwrap();
    sandbox.run("import ./in/");
    sandbox.run("import in/b --name work --json");
    assert_snapshot!(sandbox.transcript());
}

#[test]
fn one_failure_does_not_stop_a_folder() {
    let sandbox = Sandbox::with_session(&pi::session(&["old"]));
    sandbox.write("s.jsonl", pi::session(&["changed"]));
    sandbox.write("t.jsonl", pi::session(&["next"]));
    // The store lies in this folder too.
    sandbox.run("import .");
    sandbox.write("none/readme.txt", "Nothing here\n");
    sandbox.run("import none");
    assert_snapshot!(sandbox.transcript());
}

#[test]
fn a_closed_pipe_does_not_cut_a_folder_short() {
    let sandbox = Sandbox::new();
    sandbox.write("in/a.jsonl", pi::session(&["a"]));
    sandbox.write("in/b.jsonl", pi::session(&["b"]));
    sandbox.run_into_closed_pipe("import in");
    assert_snapshot!(sandbox.transcript());
}

#[test]
fn an_interrupted_import_is_no_session_and_can_be_run_again() {
    let sandbox = Sandbox::new();
    for signal in [Signal::INT, Signal::KILL] {
        let mut running = sandbox.start("import - --name s");
        running.send(&pi::session(&["the first half"]));
        wait_until(|| !sandbox.tree("store/staging").is_empty());
        sandbox.stop(running, signal);
        assert!(sandbox.tree("store/sessions").is_empty());
        assert!(signal == Signal::KILL || sandbox.tree("store/staging").is_empty());
    }
    sandbox.run_with_input("import - --name s", pi::SAMPLE);
    assert!(sandbox.tree("store/staging").is_empty());
    assert_snapshot!(sandbox.transcript());
}

#[test]
fn a_signal_to_a_whole_pipeline_is_not_the_end_of_the_input() {
    let sandbox = Sandbox::new();
    sandbox.write("s.jsonl", pi::SAMPLE);
    let mut writer =
        sandbox.program("cat").args(["s.jsonl", "-"]).process_group(0).spawn().unwrap();
    let (line, group) = ("import - --name s", Pid::from_child(&writer));
    let mut import = sandbox.command(line);
    import.stdin(writer.stdout.take().unwrap()).process_group(group.as_raw_pid());
    let running = Running::of(line, &mut import);
    wait_until(|| !sandbox.tree("store/staging").is_empty());
    kill_process_group(group, Signal::TERM).unwrap();
    sandbox.finish(running);
    writer.wait().unwrap();
    assert!(sandbox.tree("store/sessions").is_empty());
    assert_snapshot!(sandbox.transcript());
}

#[test]
fn a_terminal_gets_a_progress_bar() {
    let sandbox = Sandbox::new();
    sandbox.write("s.jsonl", pi::SAMPLE);
    let screen = sandbox.on_terminal(sandbox.command("import s.jsonl").env("TERM", "xterm"));
    assert!(screen.contains("Importing") && screen.contains("Imported s: 6 messages"), "{screen}");
}
