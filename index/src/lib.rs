//! A persistent ordered map from bytes to bytes, in pages that spill like any chunk.
//!
//! An [`Index`] is a B+ tree. Freezing it gives a [`Snapshot`] in constant time; a change then
//! copies only its own path. Keys and values of any size are welcome: long ones live outside the
//! page, in text trees. A [`Batch`] loads many rows at once, and [`value`] stores JSON to be read by
//! path.
//!
//! ```
//! use sessile_index::Index;
//! use sessile_ownership::{Budget, Space, testing::MemoryBacking};
//!
//! let mut index = Index::new(&Space::new(&Budget::default(), MemoryBacking::new()));
//! index.insert(b"colour", b"green")?;
//! let before = index.freeze();
//! index.insert(b"colour", b"blue")?;
//! assert_eq!(before.get(b"colour")?.unwrap().to_vec(64)?, b"green");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod batch;
mod children;
mod edit;
mod index;
mod page;
mod scan;
mod shape;
mod snapshot;
mod sort;
pub mod value;
mod view;

pub use batch::Batch;
pub use index::Index;
pub use page::{Cell, MAX_PAGE_BYTES, MAX_PAGE_ROWS};
pub use scan::{Direction, Scan};
pub use shape::Shape;
pub use snapshot::{Cursor, Field, PageError, PageLimits, Rows, Snapshot};
pub use view::{Entry, View};
