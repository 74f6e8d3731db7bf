//! Agents' session files and event streams as [`Event`](sessile_context::Event)s.
//!
//! Input passes through three stages, so that a caller can spread the work over threads:
//!
//! 1. [`Batches`] cuts it into whole lines.
//! 2. [`parse`] does nearly all the work, on any thread and in any order.
//! 3. A [`Decoder`] folds the results in input order.
//!
//! No stage keeps state that grows with the session. Damaged input never stops the decoder: the
//! bytes are kept, and a [`Problem`] reports them.
//!
//! ```
//! use sessile_formats::{Batches, Decoder, parse};
//!
//! let input = br#"{"type":"message","message":{"role":"user","content":"Hello"}}"#;
//! let mut batches = Batches::new(&input[..]);
//! let format = batches.detect()?.expect("the input is not blank");
//! let mut decoder = Decoder::new(format);
//! let mut decoded = Vec::new();
//! while let Some(batch) = batches.next_batch()? {
//!     decoder.fold(parse(format, batch), &mut decoded);
//! }
//! decoder.finish(&mut decoded);
//! assert_eq!(decoded.len(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod base64;
mod batch;
mod buffers;
mod carve;
mod decoder;
mod detect;
mod format;
mod json;
mod limits;
mod pi;
mod problem;
mod rebuild;

pub use batch::{Batch, Batches, ReadError};
pub use decoder::{Decoded, Decoder, Item, Parsed, parse};
pub use detect::{DetectError, NotASession, Seems, detect};
pub use format::{Format, UnknownFormat};
pub use json::write_json_string_body;
pub use limits::*;
pub use problem::Problem;
pub use rebuild::rebuild;
