//! JSON values of any size, read by path and by page.
//!
//! A value is its JSON text, stored once and never rewritten, so key order and the spelling of
//! numbers and escapes survive. Beside it lie sparse *navigation rows*: where each large part
//! ends, a mark every [`STRIDE_BYTES`] among the members of a container, and a map of each large
//! object's keys. With them, one step of a path visits a logarithmic number of pages and scans about
//! one stride. A value without rows reads the same, by scanning; one of at most a stride has none.
//!
//! ```
//! use sessile_index::{Index, value::Kind};
//! use sessile_ownership::{Budget, Space, testing::MemoryBacking};
//!
//! let mut index = Index::new(&Space::new(&Budget::default(), MemoryBacking::new()));
//! index.insert_value("call", [r#"{"paths": ["a.rs", "b.rs"], "#, r#""limit": 1.50}"#])?;
//!
//! let snapshot = index.freeze();
//! let value = snapshot.value("call")?.unwrap();
//! let limit = value.pointer("/limit")?.unwrap();
//! assert_eq!(limit.kind(), Kind::Number);
//! assert_eq!(std::io::read_to_string(value.json(limit))?, "1.50");
//! let path = value.get(["paths".into(), 1.into()])?.unwrap();
//! assert_eq!(std::io::read_to_string(value.string(path)?)?, "b.rs");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! To keep the text and the rows under keys of your own, make the rows with a [`Surveyor`] and
//! read with [`Value::new`].
//!
//! The grammar is RFC 8259, nested at most [`MAX_DEPTH`] deep. Strings may hold lone surrogates, and
//! decode to WTF-8. Bytes above ASCII inside a string pass through unchecked. Whitespace is always
//! scanned, and so are keys whose 64-bit hashes collide.

mod error;
mod members;
mod path;
mod read;
mod rows;
mod scanner;
mod store;
mod stream;
mod survey;
mod unescape;
mod walk;

pub use error::{JsonError, ReadError, WriteError};
pub use members::{Item, MAX_ITEM_BYTES, Member, Members};
pub use path::Step;
pub use read::{Kind, Node, Value};
pub use stream::StringReader;
pub use survey::{Navigation, Surveyor};

/// The most arrays and objects that may be open at once.
pub const MAX_DEPTH: usize = 1024;

/// A part of a value that is longer than this has navigation rows.
pub const STRIDE_BYTES: u64 = 16 * 1024;
