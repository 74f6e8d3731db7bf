//! The index's integration tests.

mod batches;
mod bounds;
mod damage;
mod large_values;
mod leases;
mod long_rows;
mod model;
mod rig;
mod sharing;
mod sorted;
mod values;
