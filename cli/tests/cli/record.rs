use std::fs;
use std::time::{Duration, Instant};

use insta::{allow_duplicates, assert_snapshot};
use rustix::process::{Pid, Signal, kill_process, test_kill_process};

use crate::pi;
use crate::sandbox::{Running, Sandbox};

/// An agent that starts a reply and then hangs.
fn write_hanging_agent(sandbox: &Sandbox, prologue: &str, output: &str) {
    sandbox.write("output", output);
    sandbox.write("agent", format!("{prologue}\necho $$ > pid\ncat output\nexec sleep 60 2>&-\n"));
}

fn assert_agent_ended(sandbox: &Sandbox) {
    let id = fs::read_to_string(sandbox.path("pid")).unwrap().trim().parse().unwrap();
    assert!(test_kill_process(Pid::from_raw(id).unwrap()).is_err());
}

#[test]
fn a_second_recording_continues_the_session() {
    let sandbox = Sandbox::new();
    sandbox.run_with_input("record s", &(pi::said("user", "one") + &pi::begun("cut sh")));
    sandbox.write("events", pi::said("user", "two"));
    sandbox.run("record s --json -- cat events");
    sandbox.run("show s");
    assert_snapshot!(sandbox.transcript());
}

#[test]
fn others_read_but_do_not_write_meanwhile() {
    let sandbox = Sandbox::new();
    let mut host = sandbox.start("record s");
    host.send(&pi::begun("Hel"));
    sandbox.wait_for("show s", "Hel");
    sandbox.run("show s");
    host.send(&pi::delta("lo"));
    sandbox.wait_for("read s p1.0", "Hello");
    sandbox.run("list");
    sandbox.run("record s -- touch started");
    sandbox.run("remove s");
    sandbox.wait_for("status s --json", r#""streaming":1"#);
    sandbox.wait_for("status s", "Host            process");
    sandbox.stdout("verify s");
    sandbox.finish(host);
    assert!(!sandbox.path("started").exists());
    assert_snapshot!(sandbox.transcript());
}

#[test]
fn a_signal_keeps_what_had_arrived() {
    for signal in [Signal::INT, Signal::TERM] {
        check_signal(signal);
    }
}

#[test]
fn a_hangup_keeps_what_had_arrived() {
    // Under `nohup` our children would inherit the ignored signal. A handler is not inherited.
    signal_hook::flag::register(signal_hook::consts::SIGHUP, std::sync::Arc::default()).unwrap();
    check_signal(Signal::HUP);
}

fn check_signal(signal: Signal) {
    let sandbox = Sandbox::new();
    let mut host = sandbox.start("record s");
    host.send(&pi::begun("Hel"));
    sandbox.wait_for("show s", "Hel");
    // The last delta is still in the pipe when the signal is handled.
    host.signal(Signal::STOP);
    host.send(&pi::delta("lo"));
    host.signal(signal);
    sandbox.stop(host, Signal::CONT);
    sandbox.run("show s");
    allow_duplicates! {
        assert_snapshot!(sandbox.transcript(), @r"
        $ sessile record s
        Recorded s: 1 message from 274 B
        ! note: stdin, line 3: the message that started on line 1 never ended
        ! note: stopped by a signal; what had arrived is kept
        [exit status: 0]

        $ sessile show s
        m1 assistant (failed)
          p1.0 text
            Hello
        [exit status: 0]
        ");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn nohup_is_respected() {
    let sandbox = Sandbox::new();
    let mut nohup = sandbox.program("nohup");
    let mut host =
        Running::of("record s", nohup.args([env!("CARGO_BIN_EXE_sessile"), "record", "s"]));
    host.send(&pi::said("user", "before"));
    sandbox.wait_for("show s", "before");
    host.signal(Signal::HUP);
    host.send(&pi::said("user", "after"));
    sandbox.finish(host);
    assert_snapshot!(sandbox.transcript());
}

#[test]
fn ctrl_c_ends_even_an_agent_that_ignores_it() {
    let sandbox = Sandbox::new();
    write_hanging_agent(&sandbox, "trap '' INT TERM", &pi::begun("Hel"));
    let host = sandbox.start("record s --json -- sh agent");
    sandbox.wait_for("show s", "Hel");
    sandbox.stop(host, Signal::INT);
    assert_agent_ended(&sandbox);
    assert_snapshot!(sandbox.transcript());
}

#[test]
fn a_killed_host_needs_no_cleanup() {
    let sandbox = Sandbox::new();
    let mut host = sandbox.start("record s");
    host.send(&pi::begun("Hel"));
    sandbox.wait_for("show s", "Hel");
    sandbox.stop(host, Signal::KILL);
    sandbox.run_with_input("record s", &pi::said("user", "again"));
    sandbox.run("show s");
    assert_snapshot!(sandbox.transcript());
}

#[test]
fn an_agents_failure_is_ours() {
    let sandbox = Sandbox::new();
    sandbox.write("events", pi::said("user", "kept"));
    sandbox.write("agent", "cat events; echo out of credit >&2; exit 3");
    sandbox.run("record s -- sh agent");
    sandbox.run("read s p1.0");
    assert_snapshot!(sandbox.transcript());
}

#[test]
fn no_stream_leaves_no_session() {
    let sandbox = Sandbox::new();
    sandbox.run("record s");
    sandbox.run("record s --format pi");
    sandbox.run_with_input("record s", "Hello\n");
    sandbox.run("record s -- false");
    sandbox.run("record s -- ./missing");
    write_hanging_agent(&sandbox, "", &"Hello\n".repeat(200));
    sandbox.run("record s -- sh agent");
    assert_agent_ended(&sandbox);
    let host = sandbox.start("record s");
    sandbox.wait_for("list", "written by");
    sandbox.stop(host, Signal::INT);
    assert!(sandbox.tree("store/sessions").is_empty());
    assert_snapshot!(sandbox.transcript());
}

#[test]
fn no_stream_leaves_an_existing_session_alone() {
    let sandbox = Sandbox::with_session(pi::SAMPLE);
    let before = sandbox.stdout("show s --json");
    sandbox.run_with_input("record s", "Hello\n");
    assert_eq!(sandbox.stdout("show s --json"), before);
    assert_snapshot!(sandbox.transcript());
}

#[test]
fn the_recording_ends_with_the_agent_though_its_stdout_stays_open() {
    let sandbox = Sandbox::new();
    sandbox.write("events", pi::said("user", "kept"));
    sandbox.write("agent", "sleep 20 2>&- & echo $! > pid; cat events");
    let start = Instant::now();
    sandbox.stdout("record s -- sh agent");
    assert!(start.elapsed() < Duration::from_secs(20));
    let id = fs::read_to_string(sandbox.path("pid")).unwrap().trim().parse().unwrap();
    kill_process(Pid::from_raw(id).unwrap(), Signal::KILL).unwrap();
    assert_eq!(sandbox.stdout("read s p1.0"), b"kept");
}
