//! The command line of the benchmarks.

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use sessile_bench::rows::{Row, Settings};
use sessile_bench::table;

/// Measures Sessile beside its peers, and prints a Markdown table
#[derive(Parser)]
#[command(bin_name = "cargo xtask bench")]
struct Arguments {
    /// The rows to measure [default: all]
    rows: Vec<Row>,
    /// Build and run Sessile alone
    #[arg(long)]
    no_peers: bool,
    #[command(flatten)]
    settings: Settings,
}

fn main() -> Result<()> {
    let Arguments { rows, no_peers, settings } = Arguments::parse();
    ensure!(
        !(no_peers && cfg!(feature = "peers")),
        "this build has the peers; run `cargo xtask bench --no-peers` for one without"
    );
    let rows = if rows.is_empty() { Row::value_variants() } else { &rows };
    table::print_header();
    let mut failures = 0;
    for row in rows {
        if let Err(error) = row.run(&settings) {
            eprintln!("{row:?} failed: {error:#}");
            failures += 1;
        }
    }
    ensure!(failures == 0, "{failures} of the rows failed");
    Ok(())
}
