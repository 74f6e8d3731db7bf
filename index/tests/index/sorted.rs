use std::collections::BTreeMap;
use std::ops::Bound;

use sessile_index::{Direction, Index, Shape};
use sessile_ownership::testing::MemoryBacking;
use sessile_ownership::{Budget, Space};

#[test]
fn sorted_runs_land_in_the_right_leaves() {
    let space = Space::new(&Budget::default(), MemoryBacking::new());
    let (mut index, mut model) =
        (Index::new(&space).with_shape(Shape::new(4, 64)), BTreeMap::new());
    let mut rng = fastrand::Rng::with_seed(1);
    for round in 0..500 {
        let (start, step) = (rng.u16(..5000), rng.u16(1..50));
        let row = |n: u16| {
            ((start + n * step).to_be_bytes().to_vec(), vec![round as u8; rng.usize(..24)])
        };
        let run: Vec<_> = (0..round % 12).map(row).collect();
        let rows: Vec<_> = run.iter().map(|(key, value)| (&key[..], &value[..])).collect();
        index.insert_sorted(&rows).unwrap();
        model.extend(run);
    }
    let mut scan = index.view().scan(Bound::Unbounded, Direction::Forward).unwrap();
    for (key, value) in &model {
        assert_eq!(scan.next_entry().unwrap().unwrap().key().inline, key);
        assert_eq!(&index.view().get(key).unwrap().unwrap().value().to_vec().unwrap(), value);
    }
    assert!(scan.next_entry().unwrap().is_none());
}
