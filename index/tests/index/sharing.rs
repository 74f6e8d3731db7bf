//! Texts that move in and out of rows, and that several rows own.

use sessile_index::Index;
use sessile_text_roots::{Text, Wtf8Buf};

use crate::rig::{MIB, Rig, get};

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
