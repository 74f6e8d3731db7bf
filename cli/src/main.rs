//! The `sessile` command: arguments, output and exit codes around the `sessile` library.

#![forbid(unsafe_code)]

mod agent;
mod commands;
mod failure;
mod globals;
mod interrupt;
mod naming;
mod output;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;

use crate::commands::Command;
use crate::failure::{Failure, WRONG_USAGE};
use crate::globals::Globals;
use crate::output::{Stdout, harmless, write_stderr};

/// Keeps AI agents' sessions on disk under a hard memory budget
#[derive(Parser)]
#[command(name = "sessile", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    globals: Globals,
}

fn main() -> ExitCode {
    match Cli::try_parse() {
        Ok(cli) => run(cli).map_or_else(Failure::report, |()| ExitCode::SUCCESS),
        // These repeat the arguments, which may hold anything.
        Err(error) if error.use_stderr() => {
            error.to_string().lines().for_each(|line| write_stderr(&harmless(line)));
            ExitCode::from(WRONG_USAGE)
        }
        Err(help) => help.exit(),
    }
}

fn run(cli: Cli) -> Result<(), Failure> {
    let store = cli.globals.open_store()?;
    let mut out = Stdout::open(cli.globals.json)?;
    let result = cli.command.run(&store, &mut out);
    let flushed = out.flush();
    result.and(flushed.map_err(Failure::from))
}
