//! Mutated pages and text nodes that pass the backing's checks: errors are fine, panics and endless
//! loops are not.

use std::ops::Bound;
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use sessile_index::{Cursor, Direction, Index, PageLimits, Shape, View};
use sessile_ownership::codec::Decoder;
use sessile_ownership::{
    Address, Backing, Budget, Class, Error, Extent, Limits, SegmentId, Space, StorageError, Usage,
};
use sessile_text_roots::{Pieces, ReadLimits, Span, Text};

use crate::rig::seeds;

/// More steps than any traversal of these maps takes.
const ENDLESS: usize = 20_000;

/// Has no checksums, takes a wrong length or a second free in its stride, and forgets what is freed.
#[derive(Default)]
struct Credulous(Mutex<Vec<(Class, Vec<u8>)>>);

impl Backing for Credulous {
    fn write(&self, class: Class, chunks: &[&[u8]]) -> Result<Vec<Address>, StorageError> {
        let mut stored = self.0.lock().unwrap();
        let store = |chunk: &&[u8]| {
            let (segment, len_bytes) = (SegmentId(stored.len() as u32), chunk.len() as u32);
            stored.push((class, chunk.to_vec()));
            Address { extent: Extent { segment, offset_bytes: 0, len_bytes }, checksum: 0 }
        };
        Ok(chunks.iter().map(store).collect())
    }

    fn read(&self, address: Address, into: &mut [u8]) -> Result<(), StorageError> {
        let stored = self.0.lock().unwrap();
        let chunk = stored.get(address.extent.segment.0 as usize);
        let chunk = chunk.and_then(|(_, chunk)| chunk.get(..into.len()));
        into.copy_from_slice(chunk.ok_or_else(|| self.damage(address, "no such chunk"))?);
        Ok(())
    }

    fn free(&self, extent: Extent) -> bool {
        if let Some((_, chunk)) = self.0.lock().unwrap().get_mut(extent.segment.0 as usize) {
            chunk.clear();
        }
        false
    }

    fn reclaim(&self) -> Result<(), StorageError> {
        Ok(())
    }

    fn usage(&self) -> Usage {
        Usage::default()
    }

    fn damage(&self, address: Address, what: &'static str) -> StorageError {
        StorageError::damaged("memory", address.extent.segment.0.into(), what)
    }
}

fn key(n: u8) -> Vec<u8> {
    [&b"a long prefix"[..if n.is_multiple_of(8) { 13 } else { 0 }], &[n]].concat()
}

fn shape() -> Shape {
    Shape::new(4, 128)
}

fn text_shape() -> sessile_text_roots::Shape {
    sessile_text_roots::Shape::new(8, 3)
}

/// The chunks of a map, the link to its root and the space's books.
fn image() -> (Vec<(Class, Vec<u8>)>, Vec<u8>) {
    let backing = Arc::new(Credulous::default());
    let space = Space::new(&Budget::default(), backing.clone());
    let mut index = Index::new(&space).with_shape(shape());
    for n in (0..48).map(|n: u8| n.wrapping_mul(101)) {
        if n % 12 == 0 {
            let mut text = Text::new(&space).with_shape(text_shape());
            text.append(&*"aé€😀".repeat(10)).unwrap();
            index.insert_text(&key(n), &mut text).unwrap();
        } else {
            index.insert(&key(n), &[n; 3]).unwrap();
        }
    }
    index.persist().unwrap();
    let mut head = Vec::new();
    space.with_books(|books| books.encode(&mut head)).unwrap();
    index.view().encode(&mut head);
    space.detach();
    (backing.0.lock().unwrap().clone(), head)
}

fn mutate(chunks: &mut [(Class, Vec<u8>)], rng: &mut Rng) {
    let nodes: Vec<usize> = (0..chunks.len()).filter(|&at| chunks[at].0 == Class::Node).collect();
    let other = chunks[nodes[rng.usize(..nodes.len())]].1.clone();
    let chunk = &mut chunks[nodes[rng.usize(..nodes.len())]].1;
    let at = rng.usize(..chunk.len());
    match rng.u8(..8) {
        0..3 => chunk[at] ^= 1 << rng.u8(..8),
        3 => chunk[at] = [0, 1, 0x7F, 0x80, 0xFF][rng.usize(..5)],
        4 => chunk[at] = rng.u8(..),
        5 => chunk[0] = rng.u8(..4),
        6 => chunk[at..].rotate_left(1),
        _ => *chunk = other,
    }
}

fn read(index: &Index) {
    let snapshot = index.freeze();
    for direction in [Direction::Forward, Direction::Backward] {
        if let Ok(mut scan) = index.view().scan(Bound::Unbounded, direction) {
            let entries = std::iter::from_fn(|| scan.next_entry().ok().flatten());
            let read = entries.take(ENDLESS).inspect(|entry| {
                _ = (entry.value().to_vec(), entry.value().piece(50));
                if let Some(tree) = entry.value().tree {
                    _ = tree.read(Span::Units(7..33), ReadLimits::default());
                    _ = tree.read(Span::Bytes(10..60), ReadLimits::default());
                }
            });
            assert!(read.count() < ENDLESS);
        }
        let next = |cursor: &Cursor| Some(snapshot.page(cursor, PageLimits::default()).ok()??.next);
        let cursors = std::iter::successors(Some(Cursor::all(direction)), next);
        assert!(cursors.take(ENDLESS).count() < ENDLESS);
    }
}

fn edit(index: &mut Index, rng: &mut Rng) -> Result<(), Error> {
    let at = key(rng.u8(..48).wrapping_mul(101));
    match rng.u8(..8) {
        0 | 1 => index.insert(&key(rng.u8(..)), &[0; 30][..rng.usize(..30)]),
        2 | 3 => index.remove(&at).map(drop),
        4 => index.remove_range(&at, &key(rng.u8(..))),
        5 => {
            let rounds = std::iter::successors(Some(vec![]), |at| index.compact(at, 2).ok()?);
            assert!(rounds.take(ENDLESS).count() < ENDLESS);
            index.persist()
        }
        _ => {
            let at = key(rng.u8(..4).wrapping_mul(12).wrapping_mul(101));
            let mut text = index.take_text(&at)?.with_shape(text_shape());
            text.append("more than one leaf of text")?;
            index.insert_text(&at, &mut text)
        }
    }
}

#[test]
fn mutated_nodes_are_read_and_edited_without_a_panic() {
    let (chunks, head) = image();
    let (mut refused, mut accepted) = (0, 0);
    for mut rng in seeds(4000) {
        let mut chunks = chunks.clone();
        (0..rng.u8(1..4)).for_each(|_| mutate(&mut chunks, &mut rng));
        let budget = Budget::new(Limits::new(if rng.bool() { 16 << 10 } else { 1 << 20 }));
        let space = Space::new(&budget, Arc::new(Credulous(Mutex::new(chunks))));
        let input = &mut Decoder(&head);
        space.restore(input).unwrap();
        let view = View::decode(input, &space).unwrap();
        let mut index = Index::from_view(&space, view).with_shape(shape());
        read(&index);
        for _ in 0..24 {
            *if edit(&mut index, &mut rng).is_ok() { &mut accepted } else { &mut refused } += 1;
        }
        read(&index);
    }
    assert!(refused > 1000 && accepted > refused, "{refused} refused, {accepted} accepted");
}
