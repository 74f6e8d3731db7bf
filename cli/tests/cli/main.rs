//! Runs the binary as a user would, and snapshots stdout, stderr and the exit status together.

#![forbid(unsafe_code)]

mod import;
mod pi;
mod read;
mod record;
mod sandbox;
mod show;
mod store;
mod usage;
