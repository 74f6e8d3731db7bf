//! Ownership, the budget and spilling, through the public interface.

mod budget;
mod codec;
mod cuts;
mod extents;
mod fixture;
mod reclaim;
mod retirement;
mod spill;
mod tail;
