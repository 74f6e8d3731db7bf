//! Bulk inserts.

use std::io::ErrorKind;
use std::ops::Bound;

use sessile_index::{Direction, Index, Shape};
use sessile_ownership::Error;

use crate::rig::{KIB, MIB, Model, Rig, expected, key, scanned, seeds, value};

#[track_caller]
fn assert_rows(index: &Index, model: &Model) {
    let (start, direction) = (Bound::Unbounded, Direction::Forward);
    assert!(scanned(index.view(), start, direction) == expected(model, start, direction));
}

#[test]
fn the_last_row_of_a_key_wins_across_runs_and_merges() {
    for mut rng in seeds(6) {
        let rig = Rig::new([256, 1024][rng.usize(..2)] * KIB);
        let mut index = rig.filled(Shape::default(), 3000);
        let mut model: Model = (0..3000).map(|n| (key(n), value(n))).collect();
        let (before, old) = (index.freeze(), model.clone());
        let mut batch = index.batch();
        for n in 0..20_000 {
            let mut key = key(if n < 3000 { 2 * n } else { rng.u32(..8000) });
            key.resize(if rng.u8(..50) == 0 { [0, 5, 300][rng.usize(..3)] } else { 16 }, 0);
            let len = if n == 15_000 {
                9000
            } else {
                [0, 4, 40, 40, 40, 2000][rng.usize(..5 + usize::from(n % 9 == 0))]
            };
            let value: Vec<u8> = n.to_le_bytes().into_iter().cycle().take(len).collect();
            batch.insert(&key, &value).unwrap();
            model.insert(key, value);
        }
        batch.finish().unwrap();
        assert_rows(&index, &model);
        let kept =
            before.read(|view| Ok::<_, Error>(scanned(view, Bound::Unbounded, Direction::Forward)));
        assert!(kept.unwrap() == Vec::from_iter(old));
        rig.assert_within_budget();
        drop((index, before));
        rig.assert_empty();
    }
}

#[test]
fn scattered_rows_fill_each_page_once() {
    const ROWS: u32 = 100_000;
    let rig = Rig::new(MIB);
    let mut index = Index::new(&rig.space);
    let rows = (0..ROWS).map(|n| n * 7919 % ROWS).map(|n| (key(n), value(n)));
    let ((), work) = rig.measure(|| index.extend(rows.clone()).unwrap());
    assert!(work.nodes_loaded < 100 && work.nodes_made < 900, "{work:?}");
    assert_rows(&index, &rows.collect());
    index.persist().unwrap();
    rig.budget.settle();
    assert_eq!(rig.backing.chunks(), 790, "full pages, and no run left");
    rig.assert_within_budget();
}

#[test]
fn a_batch_that_cannot_spill_fails_and_leaves_no_run() {
    let rig = Rig::new(512 * KIB);
    let mut index = Index::new(&rig.space);
    rig.backing.writes.fail(ErrorKind::StorageFull);
    let result = index.extend((0..100_000).rev().map(|n| (key(n), value(n))));
    assert!(matches!(result, Err(Error::BudgetFull { cause: Some(_), .. })));
    rig.assert_empty();
}
