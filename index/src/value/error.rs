//! What can go wrong with a value.

use sessile_ownership::Error;

use super::{Kind, MAX_DEPTH};
use crate::PageError;

/// A text is not one JSON value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum JsonError {
    /// No JSON text has this byte here.
    #[error("invalid JSON at byte {offset_bytes}")]
    Invalid {
        /// Where the byte is.
        offset_bytes: u64,
    },
    /// The text ends before its value does.
    #[error("the JSON is unfinished after {len_bytes} bytes")]
    Unfinished {
        /// The length of the text.
        len_bytes: u64,
    },
    /// More than [`MAX_DEPTH`] containers are open.
    #[error("the JSON is nested more than {MAX_DEPTH} deep at byte {offset_bytes}")]
    TooDeep {
        /// Where the one too many starts.
        offset_bytes: u64,
    },
}

/// A value could not be surveyed or stored.
#[derive(Debug, Clone, thiserror::Error)]
pub enum WriteError {
    /// The text is at fault.
    #[error(transparent)]
    Json(#[from] JsonError),
    /// Memory or storage is.
    #[error(transparent)]
    Access(#[from] Error),
}

/// A read of a value gave nothing.
#[derive(Debug, Clone, thiserror::Error)]
pub enum ReadError {
    /// The text is not JSON.
    #[error(transparent)]
    Json(#[from] JsonError),
    /// The path is not a JSON Pointer.
    #[error("a JSON Pointer is empty or starts with `/`, and has `0` or `1` after each `~`")]
    Pointer,
    /// The read does not apply to this kind of node.
    #[error("expected {expected}, found {found}")]
    WrongKind {
        /// What the read applies to.
        expected: &'static str,
        /// What the node is.
        found: Kind,
    },
    /// The rows under the prefix were not made from this text.
    #[error("the navigation rows do not match the value")]
    Mismatch,
    /// A page's limits are out of range, or too small for its first member.
    #[error(transparent)]
    Limit(PageError),
    /// The text or the rows could not be reached.
    #[error(transparent)]
    Access(#[from] Error),
}
