//! Checks, simulations and benchmarks of Sessile. Run them with `cargo xtask`.

#![forbid(unsafe_code)]

mod barriers;
mod bench;
mod corpus;
mod layers;
mod parity;
mod simulate;
mod workspace;

use clap::Parser;

#[derive(Parser)]
enum Task {
    /// Print the ledger at five barriers, and check it
    Barriers,
    /// Import a folder of real files with the release build, and check what it shows
    Corpus {
        /// One folder for each format, with pi's files in those named `pi-*`
        folder: std::path::PathBuf,
    },
    /// Compare frozen views with a plain in-memory reference
    Parity(parity::Args),
    /// Measure Sessile beside its peers
    Bench(bench::Options),
    /// Check that crates depend only on the layers beneath them
    Layers,
    /// Lose power, fail calls, damage files and kill processes, and check that nothing is lost
    Simulate(simulate::Arguments),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Barriers => barriers::run(),
        Task::Corpus { folder } => corpus::run(&folder),
        Task::Parity(args) => parity::run(&args),
        Task::Bench(options) => bench::run(&options),
        Task::Layers => layers::run(),
        Task::Simulate(arguments) => simulate::run(&arguments),
    }
}
