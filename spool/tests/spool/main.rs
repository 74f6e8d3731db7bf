//! What the simulation in `xtask` does not reach, and the simulated disk itself.

mod scratch;
mod sim;
