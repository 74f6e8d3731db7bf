//! The peers' bodies, each tuned as its own users would tune it.

pub mod loaders;
pub mod logs;
pub mod maps;
pub mod pi;
pub mod ropes;
