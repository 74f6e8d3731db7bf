//! Persistent text trees with bounded range reads.

#![forbid(unsafe_code)]

mod wtf8;

pub use wtf8::{InvalidWtf8, Piece, Wtf8, Wtf8Buf};
