//! Session names. A name is one folder's name, so it must not be able to mean anything else.

use crate::Error;

/// The longest session name.
pub const MAX_NAME_BYTES: usize = 200;

pub(super) fn check(name: &str) -> Result<(), Error> {
    let is_valid = name.len() <= MAX_NAME_BYTES
        && name.starts_with(|c: char| c.is_alphanumeric() || c == '_')
        && !name.ends_with(' ')
        && name.chars().all(|c| c.is_alphanumeric() || " ._-+@=".contains(c));
    if is_valid { Ok(()) } else { Err(Error::InvalidName { name: name.into() }) }
}
