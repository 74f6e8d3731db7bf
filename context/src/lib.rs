//! The conversation model: messages, their parts, and the events that change them.
//!
//! A session is a tree of messages, and a message is a list of parts. Decoders turn an agent's
//! records into [`Event`]s, and a session folds those events. This crate does no I/O.

#![forbid(unsafe_code)]

mod event;
mod id;
mod message;
mod part;
mod source;

pub use event::{Event, MessageRef, NewMessage, Parent};
pub use id::{InvalidId, MessageId, PartId, PartIndex, Revision};
pub use message::{Role, Status};
pub use part::{Attachment, ContentHash, NewPart, PartKind};
pub use sessile_text_roots::{Wtf8, Wtf8Buf};
pub use source::{Blob, Encoding, Filler, Hole, Skeleton};
