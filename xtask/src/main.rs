//! Checks, simulations and benchmarks of Sessile. Run them with `cargo xtask`.

#![forbid(unsafe_code)]

mod layers;
mod workspace;

use clap::Parser;

#[derive(Parser)]
enum Task {
    /// Check that crates depend only on the layers beneath them
    Layers,
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Layers => layers::run(),
    }
}
