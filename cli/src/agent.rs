//! The child process whose output is recorded.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, PipeReader};
use std::os::fd::OwnedFd;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};

use crate::failure::Failure;
use crate::interrupt::Interrupt;

/// How long an agent has between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);

const LONGEST_PAUSE: Duration = Duration::from_millis(50);

/// A child that shares our stdin and stderr. Dropping it ends it.
pub struct Agent(Child);

impl Agent {
    /// Starts it, and returns its stdout too.
    pub fn start(program: &OsStr, arguments: &[OsString]) -> Result<(Self, File), Failure> {
        let spawned = Command::new(program).args(arguments).stdout(Stdio::piped()).spawn();
        let mut child = spawned.map_err(|error| {
            (Failure::of(&error).context(format_args!("cannot start {}", program.display())))
                .hint("check that it is installed and on your PATH; each argument is its own word")
        })?;
        let stdout = child.stdout.take().expect("stdout is piped");
        Ok((Self(child), OwnedFd::from(stdout).into()))
    }

    /// A pipe that closes when it has exited. Its stdout may not: a process that it leaves in the
    /// background keeps that open.
    pub fn watch(&self) -> Result<PipeReader, Failure> {
        let id = Pid::from_child(&self.0);
        let watch = || -> io::Result<_> {
            let (exited, running) = io::pipe()?;
            std::thread::Builder::new().name("sessile-agent".into()).spawn(move || {
                // The child is not reaped here, so that its id and its status stay ours.
                let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
                _ = retry_on_intr(|| waitid(WaitId::Pid(id), options));
                drop(running);
            })?;
            Ok(exited)
        };
        watch().map_err(|error| {
            let failure = Failure::of(&error).context("cannot watch the agent");
            failure.hint("raise the limits on open files and processes")
        })
    }

    /// Waits for its end, unless a signal comes first.
    pub fn wait(&mut self, interrupt: &Interrupt) -> Option<ExitStatus> {
        self.wait_until(|| interrupt.happened())
    }

    /// Waits a moment for its end.
    pub fn wait_briefly(&mut self) -> Option<ExitStatus> {
        let start = Instant::now();
        self.wait_until(|| start.elapsed() > 2 * LONGEST_PAUSE)
    }

    fn wait_until(&mut self, give_up: impl Fn() -> bool) -> Option<ExitStatus> {
        let mut pause = Duration::from_micros(100);
        loop {
            let status = self.0.try_wait().ok()?;
            if status.is_some() || give_up() {
                return status;
            }
            std::thread::sleep(pause);
            pause = LONGEST_PAUSE.min(2 * pause);
        }
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        // Until we have reaped the child, its id cannot pass to another process.
        if let Ok(None) = self.0.try_wait() {
            _ = kill_process(Pid::from_child(&self.0), Signal::TERM);
            let start = Instant::now();
            if self.wait_until(|| start.elapsed() > GRACE).is_none() {
                _ = self.0.kill().and_then(|()| self.0.wait());
            }
        }
    }
}
