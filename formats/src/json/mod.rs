//! JSON as spans of a line.
//!
//! The JSON libraries do not give what a skeleton needs from one pass: where each value stands,
//! whether `JSON.stringify` would spell a string the same way, and lone surrogates unharmed.

mod escape;
mod masks;
mod scanner;
mod string;
mod unescape;

pub(crate) use escape::write_ascii_string_body;
pub use escape::write_json_string_body;
pub(crate) use scanner::{Fault, Scanner, Span};
pub(crate) use string::{Spelling, Str, is_ascii_spelling, scan_string};
pub(crate) use unescape::{unescape_in_place, unescape_onto};
