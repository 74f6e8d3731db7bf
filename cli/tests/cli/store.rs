//! `list`, `status`, `verify` and `remove`, and where the store is.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use insta::assert_snapshot;

use crate::pi;
use crate::sandbox::Sandbox;

#[test]
fn a_session_is_listed_checked_and_removed() {
    let sandbox = Sandbox::with_session(pi::SAMPLE);
    for line in ["list", "status s", "verify s"] {
        sandbox.run(line);
        sandbox.run(&format!("{line} --json"));
    }
    sandbox.run("remove s");
    sandbox.stdout("import s.jsonl");
    sandbox.run("remove s --json");
    sandbox.run("list");
    assert_snapshot!(sandbox.transcript());
}

#[test]
fn a_missing_session_creates_nothing() {
    let sandbox = Sandbox::new();
    for line in ["list --json", "status s", "show s", "read s p1.0", "verify s", "remove s"] {
        sandbox.run(line);
    }
    assert!(sandbox.tree("").is_empty());
    assert_snapshot!(sandbox.transcript());
}

#[test]
fn damage_is_located_and_other_messages_stay_readable() {
    let long = "x".repeat(200_000) + "needle";
    let sandbox = Sandbox::with_session(&pi::session(&["first", &long, "last"]));
    let (path, mut bytes, at) = (sandbox.tree("store/sessions/s").into_iter())
        .find_map(|path| {
            let bytes = fs::read(&path).ok()?;
            let at = bytes.windows(6).position(|window| window == b"needle")?;
            Some((path, bytes, at))
        })
        .unwrap();
    bytes[at] ^= 1;
    fs::write(&path, bytes).unwrap();
    sandbox.run("verify s");
    sandbox.run("verify s --json");
    sandbox.run_into_closed_pipe("verify s");
    sandbox.run("read s p3.0 --start 200000");
    sandbox.run("show s --tail 1");
    assert_snapshot!(
        sandbox.transcript().replace(path.file_name().unwrap().to_str().unwrap(), "[FILE]")
    );
}

#[test]
fn a_session_that_does_not_open_hides_no_other() {
    let sandbox = Sandbox::with_session(pi::SAMPLE);
    sandbox.stdout("import s.jsonl --name broken");
    for path in sandbox.tree("store/sessions/broken") {
        fs::write(path, "").unwrap();
    }
    for line in ["list", "list --json", "verify broken", "remove broken", "list"] {
        sandbox.run(line);
    }
    assert_snapshot!(sandbox.transcript());
}

#[test]
fn folders_and_files_are_private() {
    let sandbox = Sandbox::new();
    sandbox.write("s.jsonl", pi::SAMPLE);
    let script = r#"umask 0; export SESSILE_STORE=new/store
        "$0" import s.jsonl && "$0" record live < s.jsonl"#;
    let mut shell = sandbox.program("sh");
    assert!(
        shell
            .args(["-c", script, env!("CARGO_BIN_EXE_sessile")])
            .output()
            .unwrap()
            .status
            .success()
    );
    for path in sandbox.tree("new").into_iter().chain([sandbox.path("new")]) {
        let mode = fs::metadata(&path).unwrap().permissions().mode() & 0o777;
        assert_eq!(mode, if path.is_dir() { 0o700 } else { 0o600 }, "{}", path.display());
    }
}

#[test]
fn names_cannot_leave_the_store() {
    let sandbox = Sandbox::with_session(pi::SAMPLE);
    sandbox.write("outside/precious", "kept");
    symlink(sandbox.path("outside"), sandbox.path("store/sessions/link")).unwrap();
    let before = sandbox.tree("");
    sandbox.run("import s.jsonl --name ../../escaped");
    sandbox.run("record a/b");
    sandbox.run("remove ../../outside");
    sandbox.run("remove ..");
    sandbox.run("show \x1b[2J");
    sandbox.run("remove link");
    assert_eq!(sandbox.tree(""), before);
    assert_snapshot!(sandbox.transcript());
}

#[test]
fn the_option_beats_the_variable_which_beats_the_data_folder() {
    let sandbox = Sandbox::new();
    sandbox.write("s.jsonl", pi::SAMPLE);
    let check = |options: &str, variables: &[(&str, &str)], folder: &str| {
        let mut import = sandbox.command(&format!("import s.jsonl {options}"));
        assert!(import.envs(variables.iter().copied()).output().unwrap().status.success());
        assert!(sandbox.path(folder).join("sessions/s").is_dir(), "{folder}");
    };
    check("--store option", &[], "option");
    check("", &[], "store");
    if cfg!(target_os = "macos") {
        check("", &[("SESSILE_STORE", "")], "home/Library/Application Support/sessile");
    } else {
        check("", &[("SESSILE_STORE", "")], "home/.local/share/sessile");
        let data = sandbox.path("data");
        let variables = [("SESSILE_STORE", ""), ("XDG_DATA_HOME", data.to_str().unwrap())];
        check("", &variables, "data/sessile");
    }
}

#[test]
fn a_store_that_cannot_be_used_is_explained() {
    let sandbox = Sandbox::with_session(pi::SAMPLE);
    sandbox.run("list --store s.jsonl");
    sandbox.write("other/sessions/theirs", "");
    sandbox.run("list --store other");
    sandbox.write("newer/FORMAT", "1 from-the-future\n");
    sandbox.run("list --store newer");
    let mut homeless = sandbox.command("list");
    sandbox.finish(crate::sandbox::Running::of("list", homeless.env_clear()));
    assert_snapshot!(sandbox.transcript());
}
