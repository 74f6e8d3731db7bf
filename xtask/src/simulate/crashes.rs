//! A crash at every step of a workload, and at every step of some of the recoveries.

use anyhow::{Context, Result};
use fastrand::Rng;
use sessile_spool::sim::Snapshot;

use super::leaks;
use super::model::{Crash, Timeline};
use super::operations::{self, CLOSE, NOTE, OPEN, Operation};
use super::world::{Setup, World};

const OPERATIONS_PER_SEED: usize = 80;

/// One in this many recoveries is crashed at each of its own steps.
const CRASHED_RECOVERIES: u32 = 40;

/// One in this many operations is where the workload itself crashes, and goes on from what is left.
const CRASHED_OPERATIONS: u32 = 16;

/// An instant of a run, with what a crash there may leave.
struct Point {
    snapshot: Snapshot,
    timelines: [Timeline; 2],
}

pub struct Crashes {
    setup: Setup,
    rng: Rng,
    checked: u64,
}

/// Returns how many crashes it checked.
pub fn run(setup: Setup) -> Result<u64> {
    let (mut world, mut crashes) = (World::new(setup)?, Crashes::new(setup));
    for number in 0..OPERATIONS_PER_SEED {
        let operation = operations::next(&mut world);
        let context = || format!("operation {number}");
        let points = crashes.at_every_step(&mut world, operation, true).with_context(context)?;
        if crashes.rng.u32(..CRASHED_OPERATIONS) == 0 {
            let point = &points[crashes.rng.usize(..points.len())];
            let crash = if crashes.rng.bool() { Crash::Kill } else { Crash::PowerLoss };
            let restarted = crashes.restart(point, crash).with_context(context)?;
            operations::release_all(&mut world).with_context(context)?;
            world = World { rng: world.rng.fork(), ..restarted };
        }
    }
    operations::release_all(&mut world)?;
    Ok(crashes.checked)
}

impl Crashes {
    pub fn new(setup: Setup) -> Self {
        Self { setup, rng: Rng::with_seed(setup.seed.rotate_left(32)), checked: 0 }
    }

    /// Checks a power loss in `world` as it is now.
    pub fn lose_power(&mut self, world: &World) -> Result<()> {
        self.check(&Point::of(world), Crash::PowerLoss, false).context("after a power loss")
    }

    fn at_every_step(
        &mut self,
        world: &mut World,
        (name, operation): Operation,
        may_nest: bool,
    ) -> Result<Vec<Point>> {
        let before = world.timelines();
        let (result, steps) = world.disk.clone().with_steps(|| operation(world));
        result.context(name)?;
        let returned = Point::of(world);
        if steps.is_empty() && !returned.promises_more_than(&before) {
            return Ok(vec![returned]);
        }
        let during = [0, 1].map(|at| before[at].on_the_way_to(&returned.timelines[at]));
        let inside =
            steps.into_iter().map(|snapshot| Point { snapshot, timelines: during.clone() });
        let points: Vec<_> = inside.chain([returned]).collect();
        for (step, point) in points.iter().enumerate() {
            // A kill has one outcome and a power loss has many, so that gets more tries.
            let crashes = [Crash::PowerLoss, Crash::Kill, Crash::PowerLoss];
            for &crash in &crashes[..if may_nest { 3 } else { 1 }] {
                let nests = may_nest && self.rng.u32(..CRASHED_RECOVERIES) == 0;
                self.check(point, crash, nests)
                    .with_context(|| format!("{crash:?} at step {step} of {name:?}"))?;
            }
        }
        Ok(points)
    }

    /// A reader finds a state that the model allows. A writer goes on from that very state, and
    /// leaves nothing behind.
    fn check(&mut self, point: &Point, crash: Crash, crashes_again: bool) -> Result<()> {
        self.checked += 1;
        let mut world = self.restart(point, crash)?;
        for operation @ (name, run) in [OPEN, NOTE, CLOSE] {
            if crashes_again {
                self.at_every_step(&mut world, operation, false)?;
            } else {
                run(&mut world).context(name)?;
            }
        }
        leaks::check(world)
    }

    fn restart(&mut self, point: &Point, crash: Crash) -> Result<World> {
        let disk = match crash {
            Crash::Kill => point.snapshot.after_kill(),
            Crash::PowerLoss => point.snapshot.after_power_loss(self.rng.u64(..)),
        };
        World::after(crash, disk, self.setup, point.timelines.clone())
    }
}

impl Point {
    fn of(world: &World) -> Self {
        Self { snapshot: world.disk.snapshot(), timelines: world.timelines() }
    }

    fn promises_more_than(&self, before: &[Timeline; 2]) -> bool {
        self.timelines.iter().zip(before).any(|(now, before)| now.promises() != before.promises())
    }
}
