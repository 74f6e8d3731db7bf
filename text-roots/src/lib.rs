//! Persistent text that grows at its end, spills under a budget, and is read in bounded ranges.
//!
//! A [`Text`] is a counted tree over leaves of up to 32 KiB, with one open tail. Freezing it gives
//! a [`TextRoot`] in constant time. It holds any JavaScript string: see [`Wtf8`].
//!
//! ```
//! use sessile_ownership::{Budget, Space, testing::MemoryBacking};
//! use sessile_text_roots::{ReadLimits, Span, Text};
//!
//! let mut text = Text::new(&Space::new(&Budget::default(), MemoryBacking::new()));
//! text.append("Hello, ")?;
//! let before = text.freeze();
//! text.append("world")?;
//! assert_eq!(before.len().units, 7);
//! assert_eq!(text.freeze().read(Span::Units(7..12), ReadLimits::default())?, "world");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod branch;
mod len;
mod range;
mod reader;
mod root;
mod text;
mod tree;
mod wtf8;

pub use len::Len;
pub use range::{RangeError, ReadLimits, Span, slice};
pub use reader::{Pieces, Reader};
pub use root::TextRoot;
pub use text::{Shape, Text};
pub use tree::{End, Leaf, Tree};
pub use wtf8::{InvalidWtf8, Piece, Wtf8, Wtf8Buf};
