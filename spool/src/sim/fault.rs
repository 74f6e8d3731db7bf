//! Calls that fail.

use std::io;

use rustix::io::Errno;

/// Which calls fail, and how.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Fault {
    /// What goes wrong.
    pub failure: Failure,
    /// How many of the calls that can fail in this way succeed first.
    pub after_calls: u64,
    /// Whether all later ones fail too.
    pub is_lasting: bool,
}

/// What can go wrong with a call. A write that fails leaves half of its bytes behind. A file's sync
/// that fails drops the unsynced writes, though the cache still shows them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Failure {
    /// `ENOSPC` from creates, renames and writes.
    NoSpace,
    /// `EIO` from any call.
    Io,
    /// `EIO` from syncs.
    Sync,
    /// `EIO` from removals.
    Unlink,
    /// A write takes half of its bytes and says so.
    ShortWrite,
    /// `EMFILE` from calls that need a descriptor.
    TooManyOpenFiles,
}

impl Failure {
    /// Every kind.
    pub const ALL: [Self; 6] = [
        Self::NoSpace,
        Self::Io,
        Self::Sync,
        Self::Unlink,
        Self::ShortWrite,
        Self::TooManyOpenFiles,
    ];

    fn applies_to(self, call: Call) -> bool {
        match self {
            Self::NoSpace => matches!(call, Call::CreateFile | Call::Name | Call::Write),
            Self::Io => true,
            Self::Sync => call == Call::Sync,
            Self::Unlink => call == Call::Remove,
            Self::ShortWrite => call == Call::Write,
            Self::TooManyOpenFiles => matches!(call, Call::Open | Call::CreateFile),
        }
    }
}

impl From<Failure> for io::Error {
    fn from(failure: Failure) -> Self {
        Self::from(match failure {
            Failure::NoSpace => Errno::NOSPC,
            Failure::TooManyOpenFiles => Errno::MFILE,
            _ => Errno::IO,
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Call {
    Open,
    CreateFile,
    /// A rename, or a new folder.
    Name,
    Remove,
    Read,
    Write,
    Sync,
    Lock,
}

#[derive(Default)]
pub(super) struct Injector {
    fault: Option<Fault>,
    pub failed_calls: u64,
}

impl Injector {
    pub fn arm(&mut self, fault: Option<Fault>) {
        self.fault = fault;
    }

    pub fn admit(&mut self, call: Call) -> Result<(), Failure> {
        let Some(fault) = self.fault.as_mut().filter(|fault| fault.failure.applies_to(call)) else {
            return Ok(());
        };
        if fault.after_calls > 0 {
            fault.after_calls -= 1;
            return Ok(());
        }
        let failure = fault.failure;
        self.fault.take_if(|fault| !fault.is_lasting);
        self.failed_calls += 1;
        Err(failure)
    }
}
