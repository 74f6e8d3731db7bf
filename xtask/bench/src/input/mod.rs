//! Seeded inputs. All text is made up here, and is the same in every run.

mod deltas;
mod digest;
mod prose;

pub use deltas::Deltas;
pub use digest::Digest;
pub use prose::{Alphabet, Prose};
