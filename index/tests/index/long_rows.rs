//! Keys and values that are larger than a page.

use std::io::Read;
use std::ops::Bound;

use sessile_index::{Cursor, Direction, Index, PageError, PageLimits, Shape};

use crate::rig::{KIB, MIB, Model, Rig, expected, get, paged};

/// Keys that agree in their first 70,000 bytes.
fn long_key(n: u32) -> Vec<u8> {
    [&[b'k'; 70_000][..], &n.to_be_bytes()].concat()
}

#[test]
fn long_keys_with_a_common_prefix_keep_their_order() {
    let rig = Rig::new(MIB);
    let (mut index, mut model) = (Index::new(&rig.space), Model::new());
    let prefixes = [0, 255, 256, 257, 32_768 + 256, 70_000].map(|len| vec![b'k'; len]);
    for (n, key) in (0..100).map(|n| long_key(n * 37 % 100 * 2)).chain(prefixes).enumerate() {
        let value = vec![n as u8; if n % 10 == 0 { 100_000 } else { 10 }];
        index.insert(&key, &value).unwrap();
        model.insert(key, value);
    }
    for n in (0..200).step_by(6) {
        assert!(index.remove(&long_key(n)).unwrap() && model.remove(&long_key(n)).is_some());
    }
    let index = rig.cold(index);
    for n in 0..200 {
        let (found, work) = rig.measure(|| index.view().get(&long_key(n)).unwrap());
        assert!(found.map(|row| row.value().to_vec().unwrap()).as_ref() == model.get(&long_key(n)));
        // About log2(rows) comparisons, each of three leaves under one node.
        assert!(work.leaves_loaded <= 3 * 10 && work.nodes_loaded <= 2 + 10, "{work:?}");
    }
    let (snapshot, middle) = (index.freeze(), long_key(101));
    for direction in [Direction::Forward, Direction::Backward] {
        for start in [Bound::Unbounded, Bound::Included(&middle[..])] {
            let cursor = Cursor { start: start.map(<[u8]>::to_vec), direction };
            let found = paged(&snapshot, cursor, PageLimits::default());
            assert!(found == expected(&model, start, direction));
        }
    }
    rig.assert_within_budget();
    drop((index, snapshot));
    rig.assert_empty();
}

#[test]
fn a_value_above_the_budget_streams_and_is_never_cut_short() {
    let rig = Rig::new(256 * KIB);
    let value: Vec<u8> = (0..1_000_000_u32).map(|n| (n % 251) as u8).collect();
    let mut index = Index::new(&rig.space);
    index.insert(b"k", &value).unwrap();
    let snapshot = rig.cold(index).freeze();
    let (field, work) = rig.measure(|| {
        snapshot.page(&Cursor::all(Direction::Forward), PageLimits::default()).unwrap().unwrap();
        let field = snapshot.get(b"k").unwrap().unwrap();
        assert!(matches!(field.to_vec(999_999), Err(PageError::SizeLimit { .. })));
        field
    });
    assert_eq!((work.nodes_loaded, work.leaves_loaded), (1, 0));
    assert_eq!((field.len_bytes(), field.inline()), (1_000_000, None));
    let mut streamed = Vec::new();
    field.reader().read_to_end(&mut streamed).unwrap();
    assert!(streamed == value);
    rig.assert_within_budget();
}

#[test]
fn the_largest_inline_rows_fit_a_stored_page() {
    let rig = Rig::new(MIB);
    let shape = Shape::new(128, usize::MAX);
    let (mut index, mut model) = (Index::new(&rig.space).with_shape(shape), Model::new());
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let mut key = rng.u16(..1000).to_be_bytes().to_vec();
        key.resize([2, 2, 1024, 1025][rng.usize(..4)], 0);
        let value = vec![1; [0, 0, shape.inline_value_bytes(), 5000][rng.usize(..4)]];
        index.insert(&key, &value).unwrap();
        model.insert(key, value);
    }
    let index = rig.cold(index);
    assert!(model.iter().all(|(key, value)| get(index.view(), key).as_ref() == Some(value)));
}
