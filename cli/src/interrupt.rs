//! Ctrl-C, SIGTERM and SIGHUP, as seen by a reader that may be waiting for input.

use std::fs::File;
use std::io::{self, PipeReader, Read};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::event::{PollFd, PollFlags, poll};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::failure::Failure;

/// The most that is read after a signal or the writer's exit. A pipe holds no more, unless it was
/// enlarged by root.
const MAX_DRAIN_BYTES: u64 = 1 << 20;

/// Catches the signals that ask a process to end, from its creation on.
pub struct Interrupt {
    happened: Arc<AtomicBool>,
    /// Readable for good once a signal has come, since nothing reads it.
    wake: UnixStream,
}

/// What a signal means for an input.
#[derive(Clone, Copy)]
pub enum OnSignal {
    /// It ends after what has already arrived.
    End,
    /// It fails, so that a prefix is never taken for the whole.
    Fail,
}

/// An input that a signal cuts short.
pub struct Interruptible<'a> {
    file: File,
    interrupt: &'a Interrupt,
    on_signal: OnSignal,
    /// Closes when the input's writer has exited.
    exited: Option<PipeReader>,
    /// Set once the signal or the exit has been seen.
    left_bytes: Option<u64>,
}

impl Interrupt {
    pub fn catch() -> Result<Self, Failure> {
        let register = || -> io::Result<Self> {
            let (happened, (wake, waker)) = (Arc::default(), UnixStream::pair()?);
            let hangup = (!ignores_hangup()).then_some(SIGHUP);
            for signal in [SIGINT, SIGTERM].into_iter().chain(hangup) {
                signal_hook::flag::register(signal, Arc::clone(&happened))?;
                signal_hook::low_level::pipe::register(signal, waker.try_clone()?)?;
            }
            Ok(Self { happened, wake })
        };
        register().map_err(|error| {
            let failure = Failure::of(&error).context("cannot watch for signals");
            failure.hint("raise the limit on open files")
        })
    }

    pub fn happened(&self) -> bool {
        self.happened.load(Ordering::SeqCst)
    }

    pub fn guard(&self, file: File, on_signal: OnSignal) -> Interruptible<'_> {
        Interruptible { file, interrupt: self, on_signal, exited: None, left_bytes: None }
    }
}

/// Whether we run under `nohup`. Only Linux tells without unsafe code.
fn ignores_hangup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    mask.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok())
        .is_some_and(|mask| mask & (1 << (SIGHUP - 1)) != 0)
}

impl Interruptible<'_> {
    /// Also ends the input, after what has already arrived, when `exited` closes.
    pub fn until(self, exited: Option<PipeReader>) -> Self {
        Self { exited, ..self }
    }
}

impl Read for Interruptible<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self { file, interrupt, on_signal, exited, left_bytes } = self;
        let wake = interrupt.wake.as_fd();
        let mut watched = [file.as_fd(), wake, exited.as_ref().map_or(wake, AsFd::as_fd)]
            .map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN));
        poll(&mut watched, None)?;
        let has_exited = exited.is_some() && !watched[2].revents().is_empty();
        if !interrupt.happened() && !has_exited {
            return file.read(buffer);
        }
        match on_signal {
            OnSignal::Fail if interrupt.happened() => {
                Err(io::Error::other("interrupted by a signal"))
            }
            OnSignal::Fail | OnSignal::End => {
                let arrived = || rustix::io::ioctl_fionread(&*file).unwrap_or(0);
                let left_bytes = left_bytes.get_or_insert_with(|| arrived().min(MAX_DRAIN_BYTES));
                let len_bytes = file.take(*left_bytes).read(buffer)?;
                *left_bytes -= len_bytes as u64;
                Ok(len_bytes)
            }
        }
    }
}
