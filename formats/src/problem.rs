//! What can be wrong with a line.

use crate::{MAX_BLOCKS, MAX_DEPTH};

/// A fault in the input. Decoding goes on, and the bytes at fault are kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// Nothing but NUL bytes, as a file system leaves after a crash.
    #[error("a run of NUL bytes, {len_bytes} long")]
    NulBytes {
        /// How many.
        len_bytes: u64,
    },
    /// The start of a record without its end.
    #[error("a record is cut short at byte {len_bytes}")]
    CutShort {
        /// How much of it is there.
        len_bytes: u64,
    },
    /// Anything else that is not a JSON object.
    #[error("text that is not a JSON record")]
    NotARecord,
    /// Whole records with no line break between them. All are read.
    #[error("a line break is missing between records")]
    MissingLineBreak,
    /// A record that is not UTF-8.
    #[error("a record has invalid UTF-8 at byte {offset_bytes}")]
    InvalidUtf8 {
        /// Where the first bad sequence starts in the record.
        offset_bytes: u64,
    },
    /// A record that nests deeper than [`MAX_DEPTH`].
    #[error("a record nests more than {MAX_DEPTH} levels deep")]
    TooDeep,
    /// Content with more than [`MAX_BLOCKS`] blocks. It becomes one unknown part.
    #[error("a message has more than {MAX_BLOCKS} blocks")]
    TooManyBlocks,
    /// An image whose data does not decode. Its block becomes an unknown part.
    #[error("an image is not valid base64")]
    InvalidBase64,
    /// A record of a known type without a field that it needs.
    #[error("a record has no usable `{field}`")]
    MissingField {
        /// The field.
        field: &'static str,
    },
    /// An update for a block far past its message's last. It is kept as a meta message's part.
    #[error("an update is for block {index}, but the message has {len_blocks}")]
    BlockOutOfReach {
        /// The block that the update names.
        index: u32,
        /// How many the message has.
        len_blocks: u32,
    },
    /// A streaming message that never ended. It is kept, and marked as failed.
    #[error("the message that started on line {start_line} never ended")]
    UnfinishedMessage {
        /// Where it started.
        start_line: u64,
    },
    /// A call with output but no result. The output is kept, as a failed message.
    #[error("the input ends before the result of a call; its output so far is kept")]
    UnfinishedCall,
}
