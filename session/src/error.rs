//! What can go wrong with a store.

use std::path::PathBuf;
use std::sync::Arc;

use sessile_context::{MessageId, PartId, Revision, Status};
use sessile_formats::{DetectError, NotASession, ReadError};
use sessile_ownership::{self as ownership, StorageError};
use sessile_text_roots::RangeError;

use crate::value::{JsonError, Kind};
use crate::{MAX_NAME_BYTES, MIN_MEMORY_BYTES};

/// An operation on a store, a session or a cut gave no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages document the fields")]
pub enum Error {
    #[error(
        "{name:?} is not a session name: use up to {MAX_NAME_BYTES} bytes of letters, digits, \
         spaces and ._-+@=, and start with a letter, a digit or _"
    )]
    InvalidName { name: String },
    #[error("there is no session named {name:?}")]
    NoSession { name: String },
    #[error("there is already a session named {name:?}")]
    NameTaken { name: String },
    #[error("session {name:?} is being written by process {process}")]
    Hosted { name: String, process: u32 },
    #[error("{} has a {found:?} of its own, so it cannot become a store", path.display())]
    NotAStore { path: PathBuf, found: String },
    #[error("the store {} uses the format feature {feature:?}, which this build lacks", path.display())]
    NewerFormat { path: PathBuf, feature: String },
    #[error("a memory budget of {requested_bytes} bytes is below the least, {MIN_MEMORY_BYTES}")]
    BudgetTooSmall { requested_bytes: u64 },
    #[error("cannot start a background thread")]
    Threads(#[source] std::io::Error),

    /// The event does not fit the session, and changed nothing.
    #[error(transparent)]
    Rejected(#[from] Rejected),
    #[error("the input is empty")]
    EmptyInput,
    #[error(transparent)]
    NotASession(#[from] NotASession),
    #[error(transparent)]
    Input(#[from] ReadError),

    #[error("there is no part {0}")]
    NoPart(PartId),
    #[error("{part} is a {kind} and holds no text")]
    NotText { part: PartId, kind: &'static str },
    #[error("a range of {requested} is over the size limit of {limit}")]
    SizeLimit { requested: u64, limit: u64 },
    #[error("the read is over the count limit of {limit}")]
    CountLimit { limit: usize },
    #[error("the range {start}..{end} is outside a text of length {len}")]
    OutOfBounds { start: u64, end: u64, len: u64 },
    #[error("the range starts or ends inside a character")]
    InsideCharacter,
    #[error("there is no source record for {0}")]
    NoSource(MessageId),
    #[error("the source record of {0} is not stored whole: its parts hold some of it")]
    SourceInParts(MessageId),
    #[error("the text cannot be read as JSON")]
    NotJson(#[source] JsonError),
    #[error("a JSON Pointer is empty or starts with `/`, and has `0` or `1` after each `~`")]
    InvalidPointer,
    #[error("the JSON has nothing at {pointer:?}")]
    NoPath { pointer: String },
    #[error("expected {expected}, found {found}")]
    WrongKind { expected: &'static str, found: Kind },
    #[error("removals up to revision {} are forgotten; start again from a whole cut", horizon.0)]
    BehindHorizon { horizon: Revision },
    #[error("cannot write the output")]
    Output(#[source] std::io::Error),

    #[error("the cut was released")]
    Released,
    #[error("the store was retired")]
    Retired,
    #[error("the memory budget is full until the disk catches up")]
    WouldBlock,
    #[error("the memory budget of {limit_bytes} bytes is full and nothing more can be spilled")]
    BudgetFull {
        limit_bytes: u64,
        #[source]
        cause: Option<Arc<StorageError>>,
    },
    /// The disk failed, or what it holds is damaged.
    #[error(transparent)]
    Storage(Arc<StorageError>),
}

/// Why an event does not fit a session.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages document the fields")]
pub enum Rejected {
    #[error("there is no message {0}")]
    NoMessage(MessageId),
    #[error("no message has been streamed")]
    NothingStreamed,
    #[error("there is no part {0}")]
    NoPart(PartId),
    #[error("{part} would leave a gap: its message has {count} parts")]
    Gap { part: PartId, count: u32 },
    #[error("{part} is a {kind} and takes no text")]
    NotText { part: PartId, kind: &'static str },
    #[error("{message} is {} and takes no more", status.name())]
    Closed { message: MessageId, status: Status },
    #[error("{message} is {} and cannot become {}", from.name(), to.name())]
    Backwards { message: MessageId, from: Status, to: Status },
    #[error("{0} is nested, or has nested parts, with no tool result to hold them")]
    Nesting(PartId),
    #[error("a message has at most {} parts", u32::MAX)]
    TooManyParts,
}

impl From<ownership::Error> for Error {
    fn from(error: ownership::Error) -> Self {
        match error {
            ownership::Error::Released => Self::Released,
            ownership::Error::Retired => Self::Retired,
            ownership::Error::WouldBlock => Self::WouldBlock,
            ownership::Error::BudgetFull { limit_bytes, cause } => {
                Self::BudgetFull { limit_bytes, cause }
            }
            ownership::Error::Storage(error) => Self::Storage(error),
        }
    }
}

impl From<StorageError> for Error {
    fn from(error: StorageError) -> Self {
        Self::Storage(Arc::new(error))
    }
}

impl From<RangeError> for Error {
    fn from(error: RangeError) -> Self {
        match error {
            RangeError::SizeLimit { requested, limit } => Self::SizeLimit { requested, limit },
            RangeError::CountLimit { limit } => Self::CountLimit { limit },
            RangeError::OutOfBounds { start, end, len } => Self::OutOfBounds { start, end, len },
            RangeError::InsideCharacter => Self::InsideCharacter,
            RangeError::Access(error) => error.into(),
        }
    }
}

impl From<DetectError> for Error {
    fn from(error: DetectError) -> Self {
        match error {
            DetectError::Read(error) => error.into(),
            DetectError::NotASession(error) => error.into(),
        }
    }
}
