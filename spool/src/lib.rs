//! Bytes on disk: append-only segments, a journal, checkpoints and reclamation.
//!
//! A [`Spool`] is a [`Backing`](sessile_ownership::Backing) in one folder. It knows nothing of
//! trees. On its own, as a [`Scratch`], it is a place to spill. With a [`Journal`] it is durable,
//! and [`Recovery`] opens it again, for its one writer or for any number of readers.
//!
//! All I/O goes through a [`FileSystem`], so that tests can lose power. The feature `sim` adds
//! one that does.

#![forbid(unsafe_code)]

mod disk;
mod fs;
mod gated;
mod head;
mod journal;
mod os;
mod reclaim;
mod record;
mod recovery;
mod scratch;
mod segment;
#[cfg(feature = "sim")]
pub mod sim;
mod spool;
mod table;
mod workers;

pub use disk::{Disk, Tuning};
pub use fs::{File, FileSystem, Lock, Open};
pub use gated::GatedFileSystem;
pub use journal::{Continuity, Journal};
pub use os::OsFileSystem;
pub use record::Record;
pub use recovery::{Access, Recovery};
pub use scratch::Scratch;
pub use spool::Spool;
pub use workers::Workers;
