//! The stored format and its guards. The seeded crashes are in `xtask/src/simulate`.

mod allocator;
mod disk;
mod failing;
mod fixture;
mod forge;
mod fuzz;
mod gate;
mod hooked;
mod interrupted;
mod names;
mod overtaken;
