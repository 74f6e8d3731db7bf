//! An ordered map of a million rows under 16 MiB of cache. Nothing is synced.

use std::ops::Bound;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use sessile_index::{Direction, Index};
use sessile_ownership::{Error, Limits};

use super::Settings;
use super::space::ScratchSpace;
use crate::MIB;
use crate::race::{OURS, Race, timed};
use crate::table::{Line, Target, Unit};

pub const CACHE_BYTES: u64 = 16 * MIB;
pub const GETS: u64 = 200_000;

const ROWS: u64 = 1_000_000;
const UPDATES: u64 = 20_000;
const ONE_BY_ONE: &str = "sessile without batches";

/// Each measurement's name, its operations and its target, in the order of [`measure`].
const MEASUREMENTS: [(&str, u64, f64); 5] = [
    ("ordered insert", ROWS, 3.0),
    ("random insert", ROWS, 2.0),
    ("get", GETS, 1.5),
    ("scan", ROWS, 2.0),
    ("snapshot and update", UPDATES, 4.0),
];

pub type Key = [u8; 16];
pub type Value = [u8; 100];

/// A map under test. Each method is one transaction, where the map has those.
pub trait Map: Sized {
    fn create() -> Result<Self>;
    /// Inserts the rows, and ends with them handed to the operating system.
    fn load(&mut self, rows: impl Iterator<Item = (Key, Value)>) -> Result<()>;
    fn get_each(&self, keys: impl Iterator<Item = Key>, visit: impl FnMut(&[u8])) -> Result<()>;
    fn scan(&self, visit: impl FnMut(&[u8])) -> Result<()>;
    /// Takes a snapshot, changes one row, and drops the snapshot.
    fn update_under_snapshot(&mut self, key: &Key, value: &Value) -> Result<()>;
}

/// A load is one batch, as it is one transaction for the peers, or else single inserts.
struct Ours<const BATCHED: bool = true> {
    index: Index,
    _space: ScratchSpace,
}

pub fn run(settings: &Settings) -> Result<()> {
    let mut race = Race::new(measure::<Ours>);
    race.add(ONE_BY_ONE, measure::<Ours<false>>);
    #[cfg(feature = "peers")]
    let race = crate::peers::maps::with_measurements(race);
    let samples = race.run(settings.rounds)?;
    for (number, (name, count, factor)) in MEASUREMENTS.into_iter().enumerate() {
        let figures = samples.best(|times| times[number].as_secs_f64() / count as f64);
        let print = |entrant, filling: &str, target| {
            Line::new(
                "index",
                format!("1M rows {filling}: {name}"),
                Unit::Seconds,
                figures.of(entrant),
            )
            .beside(figures.best_of(&["redb", "SQLite"]))
            .print(target);
        };
        print(OURS, "in a batch", Target::Beats(factor));
        print(ONE_BY_ONE, "one by one", Target::None);
    }
    Ok(())
}

/// The gets alone.
pub fn get_race() -> Result<Race<'static>> {
    let race = Race::new(getter::<Ours>()?);
    #[cfg(feature = "peers")]
    let race = crate::peers::maps::with_gets(race)?;
    Ok(race)
}

pub fn getter<M: Map>() -> Result<impl FnMut() -> Result<Duration>> {
    let (map, _) = loaded::<M>(random_key)?;
    Ok(move || get(&map))
}

/// Reads and updates go to the map that was filled in random order.
pub fn measure<M: Map>() -> Result<[Duration; 5]> {
    let (map, ordered) = loaded::<M>(|number| u128::from(number).to_be_bytes())?;
    scan(&map)?;
    drop(map);
    let (mut map, random) = loaded::<M>(random_key)?;
    Ok([ordered, random, get(&map)?, scan(&map)?, update(&mut map)?])
}

fn loaded<M: Map>(key: impl Fn(u64) -> Key) -> Result<(M, Duration)> {
    let mut map = M::create()?;
    let time = timed(|| map.load((0..ROWS).map(|number| (key(number), value(number)))))?;
    Ok((map, time))
}

fn get(map: &impl Map) -> Result<Duration> {
    let mut sum = 0;
    let time =
        timed(|| map.get_each(draws(GETS).map(random_key), |value| sum += number_in(value)))?;
    ensure!(sum == draws(GETS).sum::<u64>(), "gets gave other values");
    Ok(time)
}

fn scan(map: &impl Map) -> Result<Duration> {
    let mut sum = 0;
    let time = timed(|| map.scan(|value| sum += number_in(value)))?;
    ensure!(sum == (0..ROWS).sum::<u64>(), "a scan gave other values");
    Ok(time)
}

fn update(map: &mut impl Map) -> Result<Duration> {
    let mut change = |number| map.update_under_snapshot(&random_key(number), &value(ROWS + number));
    let time = timed(|| draws(UPDATES).try_for_each(&mut change))?;
    let mut sum = 0;
    map.get_each(draws(UPDATES).map(random_key), |value| sum += number_in(value))?;
    ensure!(sum == draws(UPDATES).sum::<u64>() + UPDATES * ROWS, "updates were lost");
    Ok(time)
}

/// Row numbers at random.
fn draws(count: u64) -> impl Iterator<Item = u64> {
    let mut rng = fastrand::Rng::with_seed(count);
    (0..count).map(move |_| rng.u64(..ROWS))
}

fn random_key(number: u64) -> Key {
    fastrand::Rng::with_seed(number).u128(..).to_be_bytes()
}

fn value(number: u64) -> Value {
    let mut value = [number as u8; 100];
    value[92..].copy_from_slice(&number.to_le_bytes());
    value
}

fn number_in(value: &[u8]) -> u64 {
    value.last_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes))
}

impl<const BATCHED: bool> Map for Ours<BATCHED> {
    fn create() -> Result<Self> {
        let space = ScratchSpace::new(Limits::new(CACHE_BYTES))?;
        Ok(Self { index: Index::new(space.get()), _space: space })
    }

    fn load(&mut self, mut rows: impl Iterator<Item = (Key, Value)>) -> Result<()> {
        if BATCHED {
            self.index.extend(rows)?;
        } else {
            rows.try_for_each(|(key, value)| self.index.insert(&key, &value))?;
        }
        Ok(self.index.persist()?)
    }

    fn get_each(
        &self,
        keys: impl Iterator<Item = Key>,
        mut visit: impl FnMut(&[u8]),
    ) -> Result<()> {
        let snapshot = self.index.freeze();
        for key in keys {
            let field = snapshot.get(&key)?.context("a row is missing")?;
            visit(field.inline().context("a value is outside its page")?);
        }
        Ok(())
    }

    fn scan(&self, mut visit: impl FnMut(&[u8])) -> Result<()> {
        Ok(self.index.freeze().read(|view| {
            let mut scan = view.scan(Bound::Unbounded, Direction::Forward)?;
            while let Some((_, value)) = scan.next_row()? {
                visit(value.inline);
            }
            Ok::<_, Error>(())
        })?)
    }

    fn update_under_snapshot(&mut self, key: &Key, value: &Value) -> Result<()> {
        let _snapshot = self.index.freeze();
        Ok(self.index.insert(key, value)?)
    }
}
