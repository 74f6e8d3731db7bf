//! Proof of the durability promise. `docs/durability.md` says which part backs which claim.
//!
//! A [`world`] is a store on a simulated disk beside a plain [`model`] of it. Seeded
//! [`operations`] change both. [`crashes`], [`faults`] and [`damage`] each harm the disk in their
//! own way and compare what is left. A feature joins all three by adding a row to
//! `operations::OPERATIONS`, and its state to [`content::Content`].
//!
//! [`kills`] and [`full_disk`] run the real command on a real file system.

mod content;
mod crashes;
mod damage;
mod faults;
mod full_disk;
mod kills;
mod leaks;
mod model;
mod operations;
mod process;
#[cfg(test)]
mod sabotage;
#[cfg(test)]
mod tests;
mod transcript;
mod world;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Context;

use self::world::Setup;
use crate::workspace;

#[derive(clap::Args)]
pub struct Arguments {
    /// Simulated crashes to recover from. Failing calls and damaged files each get 1 run in 50
    #[arg(long, default_value_t = 1_000_000)]
    points: u64,
    /// Real processes to kill. With 0, the full file system is skipped too
    #[arg(long, default_value_t = 1_000)]
    kills: u64,
    /// The first seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[arg(long, hide = true, num_args = 2, value_names = ["MOUNT_POINT", "BINARY"])]
    inside_tmpfs: Vec<PathBuf>,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<()> {
    let Arguments { points, kills, seed, .. } = *arguments;
    if let [mount_point, binary] = &arguments.inside_tmpfs[..] {
        return full_disk::run_inside(mount_point, binary);
    }
    repeat("crash points", points, seed, |seed| crashes::run(Setup::new(seed)))?;
    repeat("runs with a failing call", points / 50, seed, |seed| faults::run(Setup::new(seed)))?;
    repeat("damaged files", points / 50, seed, |seed| damage::run(Setup::new(seed)))?;
    if kills > 0 {
        let binary = workspace::release_binary()?;
        repeat("real kills", kills, seed, |seed| kills::run(&binary, seed))?;
        full_disk::run(&binary)?;
    }
    Ok(())
}

/// Runs one seed after another until they have made `least` checks.
fn repeat(
    what: &str,
    least: u64,
    first_seed: u64,
    run: impl Fn(u64) -> anyhow::Result<u64>,
) -> anyhow::Result<()> {
    let (start, mut count, mut seed) = (Instant::now(), 0, first_seed);
    while count < least {
        let before = count;
        count += run(seed).with_context(|| format!("{what}, seed {seed}"))?;
        seed += 1;
        if count < least && 10 * count / least > 10 * before / least {
            eprintln!("{count} {what} so far");
        }
    }
    if count > 0 {
        println!("{count} {what} passed: seeds {first_seed}..{seed}, {:.0?}", start.elapsed());
    }
    Ok(())
}
