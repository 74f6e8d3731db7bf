//! The checkout, and cargo in it.

use std::path::Path;
use std::process::Command;

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is a folder of the workspace")
}

pub fn cargo() -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    command.current_dir(root());
    command
}

/// Builds the `sessile` command for release, and returns its path.
pub fn release_binary() -> anyhow::Result<std::path::PathBuf> {
    let args = [
        "build",
        "--quiet",
        "--release",
        "--package=sessile-cli",
        "--message-format=json-render-diagnostics",
    ];
    let output = cargo().args(args).stderr(std::process::Stdio::inherit()).output()?;
    anyhow::ensure!(output.status.success(), "the release build failed");
    let messages =
        serde_json::Deserializer::from_slice(&output.stdout).into_iter::<serde_json::Value>();
    let path = messages.flatten().find_map(|message| Some(message["executable"].as_str()?.into()));
    path.ok_or_else(|| anyhow::anyhow!("cargo named no executable"))
}
