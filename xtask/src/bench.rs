//! Builds and runs the benchmarks, which are a workspace of their own in `xtask/bench`.

use anyhow::{Result, ensure};

use crate::workspace;

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Options {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<String>,
}

pub fn run(options: &Options) -> Result<()> {
    let has = |flag: &str| options.arguments.iter().any(|argument| argument == flag);
    let cargo = |subcommand: &str| {
        let mut command = workspace::cargo();
        command.current_dir(workspace::root().join("xtask/bench"));
        // txcript asks for a newer compiler than it needs.
        command.args([subcommand, "--ignore-rust-version"]);
        if has("--no-peers") {
            command.arg("--no-default-features");
        }
        command
    };
    let status = if has("--criterion") {
        let rest = (options.arguments.iter())
            .filter(|argument| !matches!(argument.as_str(), "--criterion" | "--no-peers"));
        cargo("bench").args(["--bench", "small", "--"]).args(rest).status()?
    } else {
        ensure!(cargo("build").arg("--release").status()?.success(), "the benchmarks do not build");
        cargo("run").args(["--release", "--quiet", "--"]).args(&options.arguments).status()?
    };
    ensure!(status.success(), "the benchmarks failed");
    Ok(())
}
