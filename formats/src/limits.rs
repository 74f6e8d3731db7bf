//! The bounds on input, which keep memory and work in proportion to its size.

/// How much is asked of a reader at once, and so the usual size of a batch from a file.
pub const BATCH_BYTES: usize = 512 << 10;

/// The most lines in a batch. A parsed line takes a few hundred bytes, however short it was.
pub const MAX_BATCH_LINES: usize = 4096;

/// The longest line, without its line feed.
pub const MAX_LINE_BYTES: usize = 1 << 30;

/// How deep one value of a record may nest.
pub const MAX_DEPTH: usize = 1024;

/// The most content blocks in a message.
pub const MAX_BLOCKS: usize = 16_384;

/// How many blocks a stream may pass over. Each becomes an empty part until the message ends.
pub const MAX_SKIPPED_BLOCKS: usize = 16;

/// The most calls whose output is held until their result comes.
pub const MAX_OPEN_CALLS: usize = 256;

/// The most that is held for all of those calls.
pub const MAX_OPEN_CALL_BYTES: usize = 4 << 20;

/// The most records taken from one damaged line.
pub const MAX_GLUED_RECORDS: usize = 1024;

/// How many lines may come before the first that shows the format.
pub const MAX_DETECT_LINES: usize = 100;
