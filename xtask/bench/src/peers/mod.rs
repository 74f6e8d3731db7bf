//! The peers' bodies, each tuned as its own users would tune it.

pub mod logs;
pub mod ropes;
