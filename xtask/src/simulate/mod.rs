//! Proof of the durability promise. `docs/durability.md` says which part backs which claim.
//!
//! A [`world`] is a store on a simulated disk beside a plain [`model`] of it. Seeded
//! [`operations`] change both. [`crashes`], [`faults`] and [`damage`] each harm the disk in their
//! own way and compare what is left. A feature joins all three by adding a row to
//! [`operations::OPERATIONS`], and its state to [`model::Content`].

mod content;
mod crashes;
mod damage;
mod faults;
mod leaks;
mod model;
mod operations;
#[cfg(test)]
mod sabotage;
#[cfg(test)]
mod tests;
mod transcript;
mod world;

use std::time::Instant;

use self::world::Setup;

#[derive(clap::Args)]
pub struct Arguments {
    /// Simulated crashes to recover from. Failing calls and damaged files each get 1 run in 50
    #[arg(long, default_value_t = 1_000_000)]
    points: u64,
    /// Real processes to kill
    #[arg(long, default_value_t = 1_000)]
    kills: u64,
    /// The first seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let Arguments { points, kills: _, seed } = *arguments;
    repeat("crash points", points, seed, crashes::run)?;
    repeat("runs with a failing call", points / 50, seed, faults::run)?;
    repeat("damaged files", points / 50, seed, damage::run)?;
    Ok(())
}

/// Runs one seed after another until they have made `least` checks.
fn repeat(
    what: &str,
    least: u64,
    first_seed: u64,
    run: fn(Setup) -> anyhow::Result<u64>,
) -> anyhow::Result<()> {
    let (start, mut count, mut seed) = (Instant::now(), 0, first_seed);
    while count < least {
        let before = count;
        count += run(Setup::new(seed)).map_err(|error| error.context(format!("seed {seed}")))?;
        seed += 1;
        if count / 100_000 > before / 100_000 {
            eprintln!("{count} {what} so far");
        }
    }
    println!("{count} {what} passed: seeds {first_seed}..{seed}, {:.0?}", start.elapsed());
    Ok(())
}
