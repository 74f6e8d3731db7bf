//! Seeded operations against `BTreeMap`, with tiny pages, tiny budgets and a failing backing.

use std::io::ErrorKind;
use std::ops::Bound;
use std::sync::atomic::{AtomicBool, Ordering};

use fastrand::Rng;
use sessile_index::{Cursor, Direction, Index, PageLimits, Shape, Snapshot};
use sessile_ownership::Error;
use sessile_text_roots::Text;

use crate::rig::{KIB, Model, Rig, expected, get, paged, scanned, seeds};

struct Run<'a> {
    rig: &'a Rig,
    rng: Rng,
    maps: Vec<(Index, Model)>,
    frozen: Vec<(Snapshot, Model)>,
    /// The next key of a run of appends.
    serial: u16,
    failures: u32,
}

#[test]
fn random_operations_match_a_btree_map() {
    let mut failures = 0;
    for mut rng in seeds(40) {
        let rig = Rig::new([48, 96, 4096][rng.usize(..3)] * KIB);
        failures += Run::check(&rig, rng);
        rig.assert_empty();
    }
    assert!(failures > 100, "only {failures} operations failed");
}

#[test]
fn random_operations_match_beside_background_work() {
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }
    for rng in seeds(6) {
        let (rig, stopped) = (Rig::new(96 * KIB), AtomicBool::new(false));
        std::thread::scope(|scope| {
            let worker = scope.spawn(|| {
                while !stopped.load(Ordering::Relaxed) {
                    rig.budget.settle();
                    std::thread::park_timeout(std::time::Duration::from_millis(5));
                }
            });
            let (worker, _stop) = (worker.thread().clone(), Stop(&stopped));
            rig.budget.set_waker(move |_| worker.unpark());
            Run::check(&rig, rng);
        });
        rig.assert_empty();
    }
}

impl<'a> Run<'a> {
    /// Returns how many operations failed.
    fn check(rig: &'a Rig, rng: Rng) -> u32 {
        let mut run = Self { rig, rng, maps: vec![], frozen: vec![], serial: 0, failures: 0 };
        let index = Index::new(&rig.space).with_shape(run.shape());
        run.maps.push((index, Model::new()));
        for step in 0..1500 {
            run.step(step % 750 > 500);
            if step % 100 == 99 {
                run.compare();
            }
        }
        run.failures
    }

    fn shape(&mut self) -> Shape {
        Shape::new(self.rng.usize(4..10), [64, 128, 512][self.rng.usize(..3)])
    }

    fn key(&mut self) -> Vec<u8> {
        let mut key = vec![b'p'; [0, 0, 0, 0, 3, 8, 40][self.rng.usize(..7)]];
        if self.rng.u8(..4) == 0 {
            self.serial += 1;
            return [&b"b"[..], &self.serial.to_be_bytes()].concat();
        }
        key.extend((0..self.rng.usize(..5)).map(|_| [0, b'a', b'p', 255][self.rng.usize(..4)]));
        key
    }

    fn value(&mut self) -> Vec<u8> {
        let most = [1, 16, 16, 40, 300][self.rng.usize(..5)];
        (0..self.rng.usize(..most)).map(|_| self.rng.u8(..)).collect()
    }

    fn step(&mut self, shrinking: bool) {
        let backing = &self.rig.backing;
        let (reads_fail, writes_fail) = (self.rng.u8(..8) == 0, self.rng.u8(..8) == 0);
        if reads_fail {
            backing.reads.fail(ErrorKind::Other);
        }
        if writes_fail {
            backing.writes.fail(ErrorKind::StorageFull);
        }
        let at = self.rng.usize(..self.maps.len());
        let (mut index, mut model) = self.maps.swap_remove(at);
        let mut key = self.key();
        if shrinking || self.rng.u8(..4) == 0 {
            key = model.range(key.clone()..).next().map_or(key, |(key, _)| key.clone());
        }
        let result = self.operate(&mut index, &mut model, &key, shrinking);
        self.open_gates();
        if let Err(error) = result {
            let is_full = matches!(error, Error::BudgetFull { .. });
            assert!(reads_fail || writes_fail || is_full, "{error}");
            self.failures += 1;
        }
        assert_eq!(get(index.view(), &key).as_ref(), model.get(&key));
        if self.rng.u8(..100) == 0 {
            index = index.with_shape(self.shape());
        }
        self.maps.push((index, model));
    }

    fn open_gates(&self) {
        self.rig.backing.reads.open();
        self.rig.backing.writes.open();
    }

    fn operate(
        &mut self,
        index: &mut Index,
        model: &mut Model,
        key: &[u8],
        shrinking: bool,
    ) -> Result<(), Error> {
        let value = self.value();
        match self.rng.u8(..100) {
            0..3 if !shrinking => {
                let rows: Vec<_> =
                    (0..self.rng.u8(..20)).map(|_| (self.key(), self.value())).collect();
                if index.extend(rows.iter().cloned()).is_err() {
                    self.open_gates();
                    index.extend(rows.iter().cloned()).unwrap();
                }
                model.extend(rows);
            }
            0..65 if !shrinking => {
                index.insert(key, &value)?;
                model.insert(key.to_vec(), value);
            }
            0..72 => assert_eq!(index.remove(key)?, model.remove(key).is_some()),
            72..75 => {
                let end = model.range(key.to_vec()..).nth(self.rng.usize(..30));
                let end = end.map_or_else(|| self.key(), |(end, _)| end.clone());
                if index.remove_range(key, &end).is_err() {
                    self.open_gates();
                    index.remove_range(key, &end).unwrap();
                }
                model.retain(|other, _| !(key <= &other[..] && *other < end));
            }
            75..85 => {
                let shape = sessile_text_roots::Shape::new(32, 3);
                let mut text: Text = index.take_text(key)?.with_shape(shape);
                let old = model.get_mut(key).map(std::mem::take).unwrap_or_default();
                assert_eq!(text.len().bytes, old.len() as u64);
                text.append_bytes(&value)?;
                let len = text.len();
                index.insert_text(key, &mut text).inspect_err(|_| assert_eq!(text.len(), len))?;
                model.insert(key.to_vec(), [old, value].concat());
            }
            85..89 => _ = index.compact(key, self.rng.usize(..6))?,
            89..94 => index.persist()?,
            94..98 => {
                self.frozen.push((index.freeze(), model.clone()));
                if self.frozen.len() > 3 {
                    self.frozen.swap_remove(self.rng.usize(..4));
                }
            }
            98 if self.maps.is_empty() => self.maps.push((index.fork(), model.clone())),
            _ => self.maps.clear(),
        }
        Ok(())
    }

    fn compare(&mut self) {
        let key = self.key();
        for direction in [Direction::Forward, Direction::Backward] {
            let bound = [Bound::Included(&key[..]), Bound::Excluded(&key)][self.rng.usize(..2)];
            for start in [Bound::Unbounded, bound] {
                for (index, model) in &self.maps {
                    let found = scanned(index.view(), start, direction);
                    assert!(found == expected(model, start, direction));
                }
                for (snapshot, model) in &self.frozen {
                    let cursor = Cursor { start: start.map(<[u8]>::to_vec), direction };
                    let limits = PageLimits { rows: self.rng.usize(1..12), bytes: 160 };
                    assert!(paged(snapshot, cursor, limits) == expected(model, start, direction));
                }
            }
        }
    }
}
