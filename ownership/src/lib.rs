//! Who holds each chunk, and one memory budget for all of them. No I/O and no threads.
//!
//! A [`Slot`] links to a chunk, which is a leaf of bytes or a tree [`Node`]. The chunk is
//! resident, stored in a [`Backing`], or both, and the [`Budget`] may spill it at any time.
//!
//! A chunk is **live** while it has an owner: a node of the current state or a root handle. It
//! is born with one. Once its last owner has released it, it is **pinned-only** while a
//! [`Frozen`] version taken during its life remains, and **dead** after that. A [`Space`] keeps
//! those books for the chunks of one backing.
//!
//! ```
//! use sessile_ownership::{Budget, Space, Wait, testing::MemoryBacking};
//!
//! let budget = Budget::default();
//! let space = Space::new(&budget, MemoryBacking::new());
//! let leaf = space.leaf(b"hello", Wait::Yes)?;
//! let cut = space.freeze(leaf.clone());
//! leaf.release();
//! assert_eq!(budget.ledger().pinned_only_bytes, 5);
//! cut.release();
//! assert_eq!(budget.ledger().pinned_only_bytes, 0);
//! # Ok::<(), sessile_ownership::Error>(())
//! ```

mod backing;
mod barrier;
mod budget;
mod buffer;
pub mod codec;
mod error;
mod extents;
mod frozen;
mod graves;
mod relief;
mod resident;
mod slot;
mod space;
mod spill;
pub mod sync;
mod tail;
pub mod testing;

pub use backing::{Address, Backing, Class, MAX_CHUNK_BYTES, SegmentId, Usage};
pub use budget::{Budget, Charge, Job, LEAF_BYTES, Ledger, Limits, Wait};
pub use buffer::LeafBytes;
pub use error::{Error, StorageError};
pub use extents::{Extent, Extents};
pub use frozen::{Frozen, Lease, WeakFrozen};
pub use slot::{Cache, Node, Slot};
pub use space::{Activity, Space, WeakSpace};
pub use spill::Books;
pub use tail::Tail;
