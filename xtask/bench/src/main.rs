//! The command line of the benchmarks.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Parser, Subcommand};
use sessile_bench::input::{InputFile, Kind};
use sessile_bench::rows::memory::Job;
use sessile_bench::rows::{Row, Settings};
use sessile_bench::{process, table};

/// Measures Sessile beside its peers, and prints a Markdown table
#[derive(Parser)]
#[command(bin_name = "cargo xtask bench", args_conflicts_with_subcommands = true)]
#[command(
    after_help = "`cargo xtask bench --criterion [FILTER]` runs the small operations under criterion."
)]
struct Arguments {
    /// The rows to measure [default: all]
    rows: Vec<Row>,
    /// Build and run Sessile alone
    #[arg(long, global = true)]
    no_peers: bool,
    #[command(flatten)]
    settings: Settings,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Write one of the seeded inputs to a file
    Input { kind: Kind, amount: u64, path: PathBuf },
    #[command(hide = true)]
    Launch { report: PathBuf, command: Vec<OsString> },
    #[command(hide = true)]
    Job { job: Job, folder: PathBuf },
    #[cfg(feature = "peers")]
    #[command(hide = true)]
    Txcript { path: PathBuf },
}

fn main() -> Result<()> {
    let Arguments { rows, no_peers, settings, command } = Arguments::parse();
    ensure!(
        !(no_peers && cfg!(feature = "peers")),
        "this build has the peers; run `cargo xtask bench --no-peers` for one without"
    );
    match command {
        None => measure(&rows, &settings),
        Some(Command::Input { kind, amount, path }) => {
            InputFile::write(kind, amount, &path).map(drop)
        }
        Some(Command::Launch { report, command }) => process::launch(&report, &command),
        Some(Command::Job { job, folder }) => job.run(&folder),
        #[cfg(feature = "peers")]
        Some(Command::Txcript { path }) => sessile_bench::peers::loaders::load_with_txcript(&path),
    }
}

/// A miss is a result. Only a row that could not be measured is a failure.
fn measure(rows: &[Row], settings: &Settings) -> Result<()> {
    table::print_header();
    let mut failures = 0;
    for row in Row::select(rows) {
        if let Err(error) = row.run(settings) {
            eprintln!("{row:?} failed: {error:#}");
            failures += 1;
        }
    }
    ensure!(failures == 0, "{failures} of the rows failed");
    Ok(())
}
