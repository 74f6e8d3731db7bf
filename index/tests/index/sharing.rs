//! Texts that move in and out of rows, and that several rows own.

use sessile_index::{Cursor, Direction, Index, PageLimits, Shape};
use sessile_text_roots::{Text, Wtf8Buf};

use crate::rig::{KIB, MIB, Model, Rig, get, paged, seeds};

#[test]
fn two_indexes_and_duplicate_references_share_one_leaf() {
    for first_to_go in 0..2 {
        let rig = Rig::new(MIB);
        let mut text = Text::sealed(&rig.space, [&[7; 5000][..]]).unwrap();
        let leaf = text.tree().slots().next().unwrap().clone();
        let mut indexes = vec![Index::new(&rig.space), Index::new(&rig.space)];
        for index in &mut indexes {
            index.insert_text(b"a", &mut text.fork()).unwrap();
            index.insert_text(b"b", &mut text.fork()).unwrap();
        }
        text.clear();
        let waiting = |indexes: &[Index]| -> Vec<usize> {
            indexes.iter().map(|index| index.view().root().unwrap().unstored_children()).collect()
        };
        assert_eq!(waiting(&indexes), [1, 1], "a duplicate counts once for readiness");
        rig.space.persist(&[leaf]).unwrap();
        assert_eq!(waiting(&indexes), [0, 0]);
        indexes.iter().for_each(|index| index.persist().unwrap());
        assert_eq!((rig.backing.chunks(), rig.backing.chunks_written()), (3, 3));

        drop(indexes.remove(first_to_go));
        let mut last = indexes.pop().unwrap();
        assert!(last.remove(b"a").unwrap());
        rig.budget.settle();
        assert_eq!(get(last.view(), b"b").unwrap(), [7; 5000], "and twice for ownership");
        // The backing panics if a chunk is freed twice.
        drop(last);
        rig.assert_empty();
    }
}

#[test]
fn a_surrogate_pair_joins_across_a_row() {
    for len in [1, 5000] {
        let rig = Rig::new(MIB);
        let mut index = Index::new(&rig.space);
        let mut units = vec![u16::from(b'x'); len];
        units.push(0xD83D);
        index.insert(b"k", Wtf8Buf::from_utf16(&units).as_bytes()).unwrap();
        let mut text = index.take_text(b"k").unwrap();
        assert_eq!(get(index.view(), b"k").unwrap(), b"");
        text.append(Wtf8Buf::from_utf16(&[0xDE00]).as_wtf8()).unwrap();
        index.insert_text(b"k", &mut text).unwrap();
        assert!(get(index.view(), b"k").unwrap().ends_with("x😀".as_bytes()), "{len}");
    }
}

/// Three rows to a leaf make branches of over a hundred children. The keys share their first bytes,
/// and many differ only in trailing zeros.
#[test]
fn copies_of_wide_branches_change_apart() {
    for mut rng in seeds(4) {
        let rig = Rig::new([256 * KIB, 16 * MIB][rng.usize(..2)]);
        let index = Index::new(&rig.space).with_shape(Shape::new(128, 1024));
        let mut maps = vec![(index, Model::new())];
        let mut snapshots = Vec::new();
        for step in 0..6000_u32 {
            let key: Vec<u8> =
                (0..rng.usize(..7)).map(|_| [0, 1, 2, 255][rng.usize(..4)]).collect();
            let at = rng.usize(..maps.len());
            let (index, model) = &mut maps[at];
            if step < 4000 {
                let value = step.to_le_bytes().repeat(64);
                index.insert(&key, &value).unwrap();
                model.insert(key, value);
            } else {
                assert_eq!(index.remove(&key).unwrap(), model.remove(&key).is_some());
            }
            if step % 500 == 0 {
                snapshots.push((index.freeze(), model.clone()));
            }
            if step % 2500 == 2499 {
                let fork = (index.fork(), model.clone());
                maps.push(fork);
            }
        }
        snapshots.extend(maps.drain(..).map(|(index, model)| (index.freeze(), model)));
        for (snapshot, model) in snapshots {
            let rows = paged(&snapshot, Cursor::all(Direction::Forward), PageLimits::default());
            assert!(rows == Vec::from_iter(model));
        }
        rig.assert_within_budget();
        rig.assert_empty();
    }
}
