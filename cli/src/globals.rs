//! The options that every command takes.

use std::env;
use std::path::PathBuf;

use sessile::{MIN_MEMORY_BYTES, Options, Store};

use crate::failure::Failure;

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Globals {
    /// The folder of sessions [default: $SESSILE_STORE, else in your data folder]
    #[arg(long, global = true, value_name = "DIR")]
    store: Option<PathBuf>,
    /// The memory budget, such as 8MiB or 1GB
    #[arg(long, global = true, value_name = "SIZE", default_value = "16MiB")]
    #[arg(value_parser = parse_budget)]
    memory: u64,
    /// Print results as JSON, one object a line
    #[arg(long, global = true)]
    pub json: bool,
}

const _: () = assert!(sessile::DEFAULT_MEMORY_BYTES == 16 << 20 && MIN_MEMORY_BYTES == 1 << 20);

impl Globals {
    /// Opens the store. This creates nothing.
    pub fn open_store(&self) -> Result<Store, Failure> {
        let folder = (self.store.clone())
            .or_else(|| path_variable("SESSILE_STORE"))
            .or_else(|| Some(data_folder()?.join("sessile")))
            .ok_or_else(|| {
                Failure::new("cannot find your data folder, as HOME is not set")
                    .hint("name a folder with --store or SESSILE_STORE")
            })?;
        Ok(Options::default().memory_bytes(self.memory).open(folder)?)
    }
}

fn data_folder() -> Option<PathBuf> {
    if cfg!(target_os = "macos") {
        return Some(path_variable("HOME")?.join("Library/Application Support"));
    }
    (path_variable("XDG_DATA_HOME").filter(|path| path.is_absolute()))
        .or_else(|| Some(path_variable("HOME")?.join(".local/share")))
}

fn path_variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn parse_budget(text: &str) -> Result<u64, &'static str> {
    const EXPECTED: &str = "expected a size such as 8MiB, 1.5GiB or 64MB";
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit_bytes: u64 = match unit.to_ascii_lowercase().as_str() {
        "" | "b" => 1,
        "k" | "kib" => 1 << 10,
        "m" | "mib" => 1 << 20,
        "g" | "gib" => 1 << 30,
        "kb" => 1_000,
        "mb" => 1_000_000,
        "gb" => 1_000_000_000,
        _ => return Err(EXPECTED),
    };
    let bytes = number.trim().parse::<f64>().map_err(|_| EXPECTED)? * unit_bytes as f64;
    match bytes as u64 {
        ..MIN_MEMORY_BYTES => Err("the least budget is 1MiB"),
        bytes if bytes > 1 << 40 => Err("the largest budget is 1024GiB"),
        bytes => Ok(bytes),
    }
}
