//! Builds and runs the benchmarks, which are a workspace of their own in `xtask/bench`.

use std::process::Command;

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
    let target = workspace::root().join("target/bench");
    let cargo = |subcommand: &str| {
        let mut command = workspace::cargo();
        command.args([subcommand, "--manifest-path", "xtask/bench/Cargo.toml"]);
        // txcript asks for a newer compiler than it needs.
        command.arg("--ignore-rust-version").arg("--target-dir").arg(&target);
        command.args(has("--no-peers").then_some("--no-default-features"));
        command
    };
    let status = if has("--criterion") {
        let rest = (options.arguments.iter())
            .filter(|argument| !matches!(argument.as_str(), "--criterion" | "--no-peers"));
        let mut bench = cargo("bench");
        bench.env("CRITERION_HOME", target.join("criterion"));
        bench.args(["--bench", "small", "--"]).args(rest).status()?
    } else {
        ensure!(cargo("build").arg("--release").status()?.success(), "the benchmarks do not build");
        let mut bench = Command::new(target.join("release/sessile-bench"));
        // Whether glibc keeps an entrant's freed memory for its next turn otherwise depends on the
        // sizes that it allocates, and fresh pages cost more than the work. This keeps it for all.
        bench.env("MALLOC_TRIM_THRESHOLD_", u32::MAX.to_string());
        bench.env("MALLOC_MMAP_THRESHOLD_", (32 << 20).to_string());
        bench.args(&options.arguments).status()?
    };
    ensure!(status.success(), "the benchmarks failed");
    Ok(())
}
