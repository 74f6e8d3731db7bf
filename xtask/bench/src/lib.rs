//! Measures Sessile beside its peers. Run it with `cargo xtask bench`.
//!
//! Every body times only its work, and then checks that the work was done. A row lets Sessile and
//! its peers take turns, so that a slow minute of the machine slows them all.

pub mod cli;
pub mod folders;
pub mod input;
#[cfg(feature = "peers")]
pub mod peers;
pub mod process;
pub mod race;
pub mod rows;
pub mod table;

pub const KIB: u64 = 1 << 10;
pub const MIB: u64 = 1 << 20;
pub const GIB: u64 = 1 << 30;
