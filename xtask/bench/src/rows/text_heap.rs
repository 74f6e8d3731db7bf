//! The heap that a resident text takes. The `text-heap` binary counts it.

use std::process::Command;

use anyhow::{Context, Result, ensure};

pub fn run() -> Result<()> {
    let binary = std::env::current_exe()?.with_file_name("text-heap");
    let status = Command::new(&binary).status().with_context(|| binary.display().to_string())?;
    ensure!(status.success(), "counting the heap failed");
    Ok(())
}
