//! Each call of a workload fails in turn, in each way, once and for good.

use anyhow::{Context, Result, bail, ensure};
use sessile::{Error, StorageError};
use sessile_spool::sim::{Failure, Fault};

use super::crashes::Crashes;
use super::leaks;
use super::operations::{self, CLOSE, COMMIT, NOTE, OPEN, Operation, READ};
use super::world::{Setup, World};

/// Calls fail during this many operations, which follow some that nothing disturbs.
const OPERATIONS_AT_RISK: usize = 10;

/// How many operations follow the first failure before the disk heals.
const OPERATIONS_AFTER_FAILURE: usize = 8;

/// Returns how many runs met a failure.
pub fn run(setup: Setup) -> Result<u64> {
    let mut runs = 0;
    for (failure, is_lasting) in Failure::ALL.into_iter().flat_map(|f| [(f, false), (f, true)]) {
        for after_calls in 0.. {
            let fault = Fault { failure, after_calls, is_lasting };
            if !run_with(setup, fault).with_context(|| format!("{fault:?}"))? {
                break;
            }
            runs += 1;
        }
    }
    Ok(runs)
}

/// Says whether the workload got as far as the fault.
fn run_with(setup: Setup, fault: Fault) -> Result<bool> {
    let (mut world, mut crashes) = (prepare(setup)?, Crashes::new(setup));
    world.disk.inject(fault);
    for _ in 0..OPERATIONS_AT_RISK {
        if world.disk.failed_calls() == 0 {
            let operation = operations::next(&mut world);
            attempt(&mut world, operation, fault.failure)?;
        }
    }
    if world.disk.failed_calls() == 0 {
        return Ok(false);
    }
    for _ in 0..OPERATIONS_AFTER_FAILURE {
        let operation = operations::next(&mut world);
        attempt(&mut world, operation, fault.failure)?;
    }
    let can_read = !matches!(fault.failure, Failure::Io | Failure::TooManyOpenFiles);
    if can_read && world.session.is_some() {
        READ.1(&mut world).context("accepted data is unreadable")?;
    }
    crashes.lose_power(&world)?;

    world.disk.heal();
    if world.session.is_some() {
        READ.1(&mut world).context("accepted data is unreadable on the healed disk")?;
        let is_committed = attempt(&mut world, COMMIT, fault.failure)?;
        ensure!(is_committed || world.has_failed_sync, "a commit fails on the healed disk");
    }
    let ledger = world.store.ledger();
    ensure!(ledger.peak_bytes <= ledger.limit_bytes, "over the budget: {ledger:?}");

    // The next host finds the same cache, with whatever a failed sync left in it.
    (world.session, world.held) = (None, Vec::new());
    world.store = setup.open(&world.disk)?;
    for (name, operation) in [OPEN, NOTE, CLOSE] {
        operation(&mut world).with_context(|| format!("{name} on the healed disk"))?;
    }
    crashes.lose_power(&world)?;
    leaks::check(world).map(|()| true)
}

/// A third of the seeds start with no store, a third with an open session, and a third with one
/// that must first be recovered.
fn prepare(setup: Setup) -> Result<World> {
    let mut world = World::new(setup)?;
    for _ in 0..[0, 25, 25][(setup.seed % 3) as usize] {
        operations::next(&mut world).1(&mut world)?;
    }
    if setup.seed % 3 == 2 {
        let disk = world.disk.snapshot().after_kill();
        let restarted = World::after(super::model::Crash::Kill, disk, setup, world.timelines())?;
        world = World { rng: world.rng.fork(), ..restarted };
    }
    Ok(world)
}

/// Says whether the operation succeeded. It may fail only with the injected error, typed.
fn attempt(world: &mut World, (name, operation): Operation, failure: Failure) -> Result<bool> {
    let Err(error) = operation(world) else { return Ok(true) };
    let cause = match error.downcast_ref() {
        Some(Error::Storage(cause) | Error::BudgetFull { cause: Some(cause), .. }) => &**cause,
        _ => return Err(error.context(name)),
    };
    let cause = if let StorageError::SyncFailed(first) = cause { first } else { cause };
    match cause {
        StorageError::Io { action, source, path }
            if source.raw_os_error() == std::io::Error::from(failure).raw_os_error()
                && failure != Failure::ShortWrite =>
        {
            let is_live = path.components().any(|part| part.as_os_str() == world.live.name);
            let is_copy = path.to_string_lossy().ends_with(".packed.new");
            world.has_failed_sync |= *action == "sync" && is_live && !is_copy;
            Ok(false)
        }
        _ => bail!(error.context(name)),
    }
}
