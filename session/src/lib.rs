//! Keeps an AI agent's session on disk under a hard memory budget.
//!
//! A [`Store`] is a folder of sessions with one budget. One host writes a [`Session`]. Anyone, in
//! any process, reads a [`Cut`]: a frozen view that costs the same at any size.
//!
//! ```
//! use sessile::{NewMessage, NewPart, Role, Status, Store};
//!
//! # let folder = tempfile::tempdir()?;
//! let store = Store::open(folder.path())?;
//! let session = store.create("demo")?;
//! let reply = session.start(NewMessage::streaming(Role::Assistant, [NewPart::text("")]))?;
//! session.append(reply.part(0), "Hello, ")?;
//! let cut = session.cut()?;
//! session.append(reply.part(0), "world")?;
//! session.mark(reply, Status::Appended)?;
//! session.commit()?; // It now survives a power loss.
//! assert_eq!(cut.text(reply.part(0))?, "Hello, ");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod cut;
mod error;
mod header;
mod hosted;
mod ingest;
mod key;
mod lineage;
mod listing;
mod lock;
mod reducer;
mod row;
mod session;
mod state;
mod status;
mod store;
pub mod value;
mod verify;
mod writer;

pub use cut::{Change, Cut, Message, Part};
pub use error::{Error, Rejected};
pub use ingest::{Imported, Ingested, Input, Note, Progress};
pub use listing::{Messages, Parts, Scope};
pub use reducer::Applied;
pub use session::Session;
pub use status::{Report, Summary};
pub use store::{
    DEFAULT_MEMORY_BYTES, MAX_NAME_BYTES, MIN_MEMORY_BYTES, Options, Store, check_name,
    is_name_char, is_name_start,
};
pub use verify::{Finding, Verified};

pub use sessile_context::*;
pub use sessile_formats::{
    Format, NotASession, Problem, ReadError, Seems, UnknownFormat, write_json_string_body,
};
pub use sessile_index::Direction;
pub use sessile_ownership::{Activity, Ledger, StorageError};
pub use sessile_text_roots::{Len, Piece, Pieces, ReadLimits, Reader, Span};
