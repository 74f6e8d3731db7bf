//! Where the benchmarks keep their files: all under the checkout's `target`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tempfile::TempDir;

/// The root of the checkout.
pub fn checkout() -> &'static Path {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    package.ancestors().nth(2).expect("the package is two folders deep")
}

/// A folder that lasts between runs.
pub fn cache(name: &str) -> Result<PathBuf> {
    let folder = checkout().join("target/bench").join(name);
    fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// An empty folder that is removed on drop. The system's own may be in memory, where syncs are free.
pub fn scratch() -> Result<TempDir> {
    Ok(tempfile::Builder::new().prefix("run-").tempdir_in(cache("scratch")?)?)
}

/// The total length of the files beneath `folder`. Files may vanish meanwhile.
pub fn len_bytes(folder: &Path) -> Result<u64> {
    let mut total = 0;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        total += match entry.metadata() {
            Ok(metadata) if metadata.is_dir() => len_bytes(&entry.path())?,
            Ok(metadata) => metadata.len(),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => 0,
            Err(error) => return Err(error.into()),
        };
    }
    Ok(total)
}
