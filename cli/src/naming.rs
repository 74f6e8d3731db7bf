//! Session names made from paths.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use sessile::{MAX_NAME_BYTES, is_name_char, is_name_start};

const TAG_DIGITS: usize = 8;

/// The longest name to which [`tagged`] can still add.
const MAX_STEM_BYTES: usize = MAX_NAME_BYTES - 1 - TAG_DIGITS;

/// The file's stem as a valid name, after `prefix` and a dash if there is one.
pub fn from_stem(prefix: Option<&str>, path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let mut name = prefix.map(|prefix| format!("{prefix}-")).unwrap_or_default();
    let stem = stem.trim_start_matches(|c| !is_name_start(c));
    for run in stem.split(|c| !is_name_char(c)).filter(|run| !run.is_empty()) {
        name.push_str(run);
        name.push('-');
    }
    name.pop();
    name.truncate(name.floor_char_boundary(MAX_STEM_BYTES));
    match name.trim_end() {
        "" => "session".into(),
        name => name.into(),
    }
}

/// `name` with a tag that depends only on where the file lies within the imported folder.
pub fn tagged(name: &str, relative_path: &Path) -> String {
    let hash = blake3::hash(relative_path.as_os_str().as_bytes()).to_hex();
    format!("{name}-{}", &hash[..TAG_DIGITS])
}
