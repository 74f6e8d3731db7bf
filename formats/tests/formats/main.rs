//! Tests of the public API, on small inputs written for them.

mod batches;
mod damage;
mod detection;
mod files;
mod model;
mod seeded;
mod skeletons;
mod streams;
