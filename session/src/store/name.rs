//! Session names. A name is one folder's name, so it must not be able to mean anything else.

use crate::Error;

/// The longest session name.
pub const MAX_NAME_BYTES: usize = 200;

/// Checks a session name: up to [`MAX_NAME_BYTES`] of [name characters](is_name_char), with a
/// [proper start](is_name_start) and no space at the end.
///
/// # Errors
/// [`Error::InvalidName`].
pub fn check_name(name: &str) -> Result<(), Error> {
    let is_valid = name.len() <= MAX_NAME_BYTES
        && name.starts_with(is_name_start)
        && !name.ends_with(' ')
        && name.chars().all(is_name_char);
    if is_valid { Ok(()) } else { Err(Error::InvalidName { name: name.into() }) }
}

/// Whether a session name may start with `c`: a letter, a digit or `_`.
pub fn is_name_start(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Whether a session name may hold `c`: a letter, a digit, a space or one of `._-+@=`.
pub fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || " ._-+@=".contains(c)
}
