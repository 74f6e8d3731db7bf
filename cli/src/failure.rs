//! Why a command ends early: the failure, its causes, and the next step.

use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::process::ExitCode;

use sessile::{Error, ReadError, Seems, StorageError};

use crate::output::{harmless, write_stderr};

const FAILED: u8 = 1;
pub const WRONG_USAGE: u8 = 2;

/// What to print on stderr, and how to exit. A bare [`io::Error`] is taken to be about stdout.
#[derive(Debug)]
pub struct Failure {
    /// The failure, then its causes. Empty if the command ends quietly.
    chain: Vec<String>,
    hint: Option<String>,
    exit_code: u8,
}

impl Failure {
    pub fn new(message: impl Display) -> Self {
        Self { chain: vec![message.to_string()], hint: None, exit_code: FAILED }
    }

    pub fn usage(message: impl Display) -> Self {
        Self { exit_code: WRONG_USAGE, ..Self::new(message) }
    }

    /// An error with all its causes.
    pub fn of(error: &dyn std::error::Error) -> Self {
        let chain = std::iter::successors(Some(error), |error| error.source());
        Self { chain: chain.map(ToString::to_string).collect(), hint: None, exit_code: FAILED }
    }

    /// Makes this the cause of `message`.
    pub fn context(mut self, message: impl Display) -> Self {
        self.chain.insert(0, message.to_string());
        self
    }

    pub fn hint(self, hint: impl Display) -> Self {
        Self { hint: Some(hint.to_string()), ..self }
    }

    /// The failure and its causes, on one line.
    pub fn summary(&self) -> String {
        self.chain.join(": ")
    }

    pub fn report(self) -> ExitCode {
        for (index, message) in self.chain.iter().enumerate() {
            let label = if index == 0 { "error" } else { "  cause" };
            write_stderr(&format!("{label}: {}", harmless(message)));
        }
        if let Some(hint) = &self.hint {
            write_stderr(&format!("hint: {}", harmless(hint)));
        }
        ExitCode::from(self.exit_code)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        if error.kind() == ErrorKind::BrokenPipe {
            return Self { chain: Vec::new(), hint: None, exit_code: 0 };
        }
        Self::of(&error).context("cannot write the output").hint("check where stdout leads")
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let exit_code = match error {
            Error::InvalidName { .. } | Error::InvalidPointer => WRONG_USAGE,
            _ => FAILED,
        };
        Self { exit_code, ..Self::of(&error) }.hint(next_step(&error))
    }
}

fn next_step(error: &Error) -> &'static str {
    match error {
        Error::InvalidName { .. } => "give a name, not a path; `sessile list` shows those in use",
        Error::NoSession { .. } => "`sessile list` shows the sessions; --store picks another store",
        Error::NameTaken { .. } => {
            "its content differs; choose another name with --name, or `sessile remove` it first"
        }
        Error::Hosted { .. } => "wait for that process or stop it; `sessile show` works meanwhile",
        Error::NotAStore { .. } => "give --store a new or empty folder",
        Error::NewerFormat { .. } => "use a newer build of sessile; nothing was changed",
        Error::EmptyInput => "check that the agent wrote its session or its events there",
        Error::NotASession(refusal) => next_step_for_input(refusal.seems),
        Error::Input(ReadError::LineTooLong { .. }) => "check that the input has one record a line",
        Error::Input(_) => "check that the input can be read, and try again",
        Error::NotJson(_) => "leave out --pointer to see the text as it is",
        Error::InvalidPointer => "write it like /edits/0/path, with ~1 for / and ~0 for ~ in a key",
        Error::NoPath { .. } => "a shorter pointer shows what is there; positions count from 0",
        Error::NoPart(_) => "`sessile show --all` gives each part's id",
        Error::BudgetFull { cause: Some(cause), .. } | Error::Storage(cause) => {
            next_step_for_storage(cause)
        }
        Error::BudgetFull { .. } | Error::BudgetTooSmall { .. } => "raise --memory",
        _ => "try again, and report a bug if it persists",
    }
}

fn next_step_for_input(seems: Seems) -> &'static str {
    match seems {
        Seems::Gzip => "unpack it: gzip -dc FILE | sessile import - --name NAME",
        Seems::Zstd => "unpack it: zstd -dc FILE | sessile import - --name NAME",
        Seems::Zip | Seems::Tar => "unpack it, and import the folder",
        Seems::Utf16 => "convert it: iconv -f UTF-16 -t UTF-8 FILE | sessile import - --name NAME",
        Seems::PrettyJson => {
            "put each record on a line: jq -c . FILE | sessile import - --name NAME"
        }
        Seems::JsonArray => {
            "put each record on a line: jq -c '.[]' FILE | sessile import - --name NAME"
        }
        Seems::PlainText | Seems::OtherJsonLines | Seems::CutJson => {
            "give a pi session file or the output of `pi --mode json`; --format pi skips this check"
        }
        _ => "give a pi session file or the output of `pi --mode json`",
    }
}

fn next_step_for_storage(error: &StorageError) -> &'static str {
    match error {
        StorageError::Damaged { .. } => {
            "`sessile verify` says what is affected; restore the file from a backup"
        }
        StorageError::SyncFailed(_) => "check the disk, then run `sessile verify`",
        StorageError::Io { source, .. } => match source.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => {
                "free some space, or pick a store on another disk with --store"
            }
            ErrorKind::NotFound => "if the session was not just removed, run `sessile verify`",
            _ => "check the folder and its permissions, or pick another with --store",
        },
        StorageError::ReadOnly => "try again, and report a bug if it persists",
    }
}
