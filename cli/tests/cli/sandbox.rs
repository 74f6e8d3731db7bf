//! A private folder, home and store for each test, and a transcript of what ran there.

use std::cell::RefCell;
use std::ffi::OsStr;
use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use regex_lite::Regex;
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{self, OpenptFlags};

const PATIENCE: Duration = Duration::from_secs(30);

/// What varies between runs, systems or versions of the on-disk format.
const VARIABLE: [(&str, &str); 7] = [
    (r"process \d+", "process [ID]"),
    (r#""host_process":\d+"#, r#""host_process":[ID]"#),
    (r" \(os error \d+\)", ""),
    (r#""(spilled_live|reclaim_debt|checked|offset)_bytes":\d+"#, r#""${1}_bytes":[N]"#),
    (r"(Stored +|To reclaim +|whole, )[\d.]+ \w*B", "${1}[SIZE]"),
    (r" +[\d.]+ \w*B  (idle|written)", "  [SIZE]  ${1}"),
    (r"damaged at byte \d+", "damaged at byte [N]"),
];

pub struct Sandbox {
    root: PathBuf,
    transcript: RefCell<String>,
    _folder: tempfile::TempDir,
}

/// A command that is still running. Dropping it kills it.
pub struct Running {
    line: String,
    child: Option<Child>,
}

impl Sandbox {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        Self { root, transcript: RefCell::default(), _folder: folder }
    }

    /// A sandbox whose store has `content` as the session `s`.
    pub fn with_session(content: &str) -> Self {
        let sandbox = Self::new();
        sandbox.write("s.jsonl", content);
        sandbox.stdout("import s.jsonl");
        sandbox
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Everything below a folder, sorted.
    pub fn tree(&self, relative: &str) -> Vec<PathBuf> {
        let walk = walkdir::WalkDir::new(self.path(relative)).min_depth(1).sort_by_file_name();
        walk.into_iter().flatten().map(walkdir::DirEntry::into_path).collect()
    }

    /// `program` in the sandbox, with piped streams and none of our environment.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear().env("PATH", "/usr/bin:/bin");
        command.env("HOME", self.path("home")).env("SESSILE_STORE", "store");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// `sessile` with the words of `line` as its arguments.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_sessile"));
        command.args(line.split(' ').filter(|word| !word.is_empty()));
        command
    }

    pub fn start(&self, line: &str) -> Running {
        Running::of(line, &mut self.command(line))
    }

    /// Runs a command, and adds it to the transcript.
    pub fn run(&self, line: &str) {
        self.finish(self.start(line));
    }

    pub fn run_with_input(&self, line: &str, input: &str) {
        let mut running = self.start(line);
        running.send(input);
        self.finish(running);
    }

    /// Closes the command's stdin, waits for it, and adds it to the transcript.
    pub fn finish(&self, mut running: Running) {
        let output = running.child.take().unwrap().wait_with_output().unwrap();
        self.transcribe(&running.line, &output);
    }

    /// Sends a signal, and keeps stdin open until the command has ended.
    pub fn stop(&self, mut running: Running, signal: Signal) {
        running.signal(signal);
        wait_until(|| running.child().try_wait().unwrap().is_some());
        self.finish(running);
    }

    /// Runs a command whose stdout nobody reads.
    pub fn run_into_closed_pipe(&self, line: &str) {
        // A socket, since a child that another test is starting may still hold a pipe's end.
        let (reader, writer) = std::os::unix::net::UnixStream::pair().unwrap();
        reader.shutdown(std::net::Shutdown::Both).unwrap();
        let writer = std::os::fd::OwnedFd::from(writer);
        self.finish(Running::of(&format!("{line} | true"), self.command(line).stdout(writer)));
    }

    /// Runs a command with a terminal as its stdout and stderr, and returns what that received.
    pub fn on_terminal(&self, command: &mut Command) -> String {
        let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        pty::grantpt(&master).and_then(|()| pty::unlockpt(&master)).unwrap();
        let name = pty::ptsname(&master, Vec::new()).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let path = Path::new(OsStr::from_bytes(name.as_bytes()));
        let terminal = rustix::fs::open(path, flags, Mode::empty()).unwrap();
        let mut child =
            command.stdout(terminal.try_clone().unwrap()).stderr(terminal).spawn().unwrap();
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let mut received = Vec::new();
        // Linux reports the end as an error.
        _ = File::from(master).read_to_end(&mut received);
        let status = child.wait().unwrap();
        format!("{}[{status}]\n", String::from_utf8(received).unwrap().replace("\r\n", "\n"))
    }

    /// The stdout of a command that must succeed. It is not added to the transcript.
    pub fn stdout(&self, line: &str) -> Vec<u8> {
        let output = self.command(line).output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }

    /// Runs a command until its stdout holds `text`.
    pub fn wait_for(&self, line: &str, text: &str) {
        let stdout = || self.command(line).output().unwrap().stdout;
        wait_until(|| String::from_utf8_lossy(&stdout()).contains(text));
    }

    /// What has run since the last call. Lines of stderr start with `!`.
    pub fn transcript(&self) -> String {
        let text = self.transcript.take().replace(self.root.to_str().unwrap(), "[ROOT]");
        VARIABLE.iter().fold(text, |text, (pattern, stable)| {
            Regex::new(pattern).unwrap().replace_all(&text, *stable).into_owned()
        })
    }

    fn transcribe(&self, line: &str, output: &Output) {
        let mut text = self.transcript.borrow_mut();
        writeln!(text, "$ sessile {}", line.replace('\x1b', "<ESC>")).unwrap();
        *text += str::from_utf8(&output.stdout).unwrap();
        if !text.ends_with('\n') {
            *text += "[no newline]\n";
        }
        for line in str::from_utf8(&output.stderr).unwrap().lines() {
            writeln!(text, "{}", format!("! {line}").trim_end()).unwrap();
        }
        writeln!(text, "[{}]\n", output.status).unwrap();
    }
}

impl Running {
    pub fn of(line: &str, command: &mut Command) -> Self {
        Self { line: line.into(), child: Some(command.spawn().unwrap()) }
    }

    /// Writes to its stdin, which it is free not to read.
    pub fn send(&mut self, input: &str) {
        _ = self.child().stdin.as_mut().unwrap().write_all(input.as_bytes());
    }

    pub fn signal(&mut self, signal: Signal) {
        kill_process(Pid::from_child(self.child()), signal).unwrap();
    }

    fn child(&mut self) -> &mut Child {
        self.child.as_mut().unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(child) = &mut self.child {
            _ = child.kill().and_then(|()| child.wait());
        }
    }
}

pub fn wait_until(mut is_done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < PATIENCE, "timed out");
        std::thread::sleep(Duration::from_millis(5));
    }
}
