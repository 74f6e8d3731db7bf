//! The index's integration tests.

mod bounds;
mod damage;
mod leases;
mod long_rows;
mod model;
mod rig;
mod sharing;
