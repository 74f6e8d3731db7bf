//! Seeded inputs. All text is made up here, and is the same in every run.

mod conversation;
mod deltas;
mod digest;
mod events;
mod file;
mod prose;
mod session;

pub use deltas::Deltas;
pub use digest::Digest;
pub use file::{InputFile, Kind};
pub use prose::{Alphabet, Prose};
pub use session::IMAGE_BYTES;
