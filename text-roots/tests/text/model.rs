//! Random operations on texts and on `Vec<u16>`, with tiny nodes and budgets.
//!
//! `SEED=n` runs one seed, and `SEEDS=n` that many.

use std::io::ErrorKind;

use fastrand::Rng;
use sessile_ownership::codec::Decoder;
use sessile_ownership::{Error, Wait};
use sessile_text_roots::{Len, RangeError, Shape, Span, Text, TextRoot, Tree, Wtf8, Wtf8Buf};

use crate::fixture::{Fixture, UNLIMITED, bytes_of};

const STEPS: usize = 250;
const TEXTS: usize = 4;
const MOST_ROOTS: usize = 6;

struct World {
    f: Fixture,
    rng: Rng,
    shape: Shape,
    texts: Vec<(Text, Vec<u16>)>,
    roots: Vec<(TextRoot, Vec<u16>)>,
    writes_fail: bool,
    reads_fail: bool,
}

#[test]
fn texts_agree_with_vectors_of_units() {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let seeds = number("SEED").map_or(0..number("SEEDS").unwrap_or(300), |seed| seed..seed + 1);
    for seed in seeds {
        let run = std::panic::catch_unwind(|| {
            let mut world = World::new(seed);
            (0..STEPS).for_each(|_| world.step());
            world.finish();
        });
        assert!(run.is_ok(), "failed with SEED={seed}");
    }
}

impl World {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let f = Fixture::with_limit([32 << 10, 80 << 10, 1 << 20][rng.usize(..3)]);
        if rng.bool() {
            // Nobody answers, so released trees wait for `settle` or for a full budget.
            f.budget.set_waker(|_| ());
        }
        let shape = Shape::new([8, 9, 13, 32, 100, 400][rng.usize(..6)], rng.usize(2..6));
        let texts = (0..TEXTS).map(|_| (f.text(shape, ""), Vec::new())).collect();
        Self { f, rng, shape, texts, roots: Vec::new(), writes_fail: false, reads_fail: false }
    }

    fn step(&mut self) {
        let (at, other) = (self.rng.usize(..TEXTS), self.rng.usize(..TEXTS));
        let (text, model) = &mut self.texts[at];
        match self.rng.u8(..100) {
            0..50 => self.append(at),
            50..62 => {
                self.roots.push((text.freeze(), model.clone()));
                if self.roots.len() > MOST_ROOTS {
                    self.roots.swap_remove(self.rng.usize(..MOST_ROOTS));
                }
            }
            62..68 => self.texts[other] = (text.fork(), model.clone()),
            68..70 => {
                text.clear();
                model.clear();
            }
            70..72 => text.seal(),
            72..78 => self.reload(at),
            78..82 => self.f.evict(),
            82..86 => self.f.budget.settle(),
            86..88 => {
                self.writes_fail = true;
                self.f.backing.writes.fail(ErrorKind::StorageFull);
            }
            88..90 => {
                self.reads_fail = true;
                self.f.backing.reads.fail(ErrorKind::Other);
            }
            _ => self.heal(),
        }
        let (text, model) = &self.texts[at];
        self.check_text(text, model);
        if !self.roots.is_empty() {
            let (root, model) = &self.roots[self.rng.usize(..self.roots.len())];
            self.check(root.len(), model, |span| root.read(span, UNLIMITED));
        }
    }

    fn append(&mut self, at: usize) {
        const UNITS: [&[u16]; 7] =
            [&[0x61], &[0x7A], &[0xE9], &[0x20AC], &[0xD83D, 0xDE00], &[0xD801], &[0xDC37]];
        let rng = &mut self.rng;
        let (most, kinds) = ([2, 6, 40][rng.usize(..3)], [2, 7, 7][rng.usize(..3)]);
        let mut units = vec![0xDC01; usize::from(rng.u8(..3) == 0)];
        (0..rng.usize(..most)).for_each(|_| units.extend(UNITS[rng.usize(..kinds)]));
        units.extend((rng.u8(..3) == 0).then_some(0xDBFF));

        let wait = if rng.u8(..4) == 0 { Wait::No } else { Wait::Yes };
        let (text, model) = &mut self.texts[at];
        match text.append_with(Wtf8Buf::from_utf16(&units).as_wtf8(), wait) {
            Ok(()) => model.extend(units),
            Err(Error::WouldBlock) if wait == Wait::No => {}
            // Unreadable released nodes keep their share of the books.
            Err(Error::BudgetFull { .. }) if self.writes_fail || self.reads_fail => {}
            Err(Error::Storage(_)) if self.reads_fail => {}
            Err(error) => panic!("{error}"),
        }
    }

    /// Stores a text, and perhaps goes on from its encoding as a container would.
    fn reload(&mut self, at: usize) {
        let text = &mut self.texts[at].0;
        if self.f.persist(text).is_err() {
            return assert!(self.writes_fail);
        }
        if self.rng.bool() {
            let mut bytes = Vec::new();
            text.take_tree().encode(&mut bytes);
            let tree = Tree::decode(&mut Decoder(&bytes), &self.f.space).unwrap();
            *text = Text::from_tree(&self.f.space, tree).with_shape(self.shape);
        }
    }

    fn heal(&mut self) {
        self.f.backing.writes.open();
        self.f.backing.reads.open();
        if self.reads_fail {
            self.f.space.request_reclaim();
        }
        (self.writes_fail, self.reads_fail) = (false, false);
    }

    fn check_text(&self, text: &Text, model: &[u16]) {
        self.check(text.len(), model, |span| text.tree().read(span, UNLIMITED));
    }

    /// Compares the length, and a random range in each measure.
    fn check(&self, len: Len, model: &[u16], read: impl Fn(Span) -> Result<Wtf8Buf, RangeError>) {
        let whole = Wtf8Buf::from_utf16(model);
        let bytes = whole.as_bytes();
        assert_eq!(len, Len { bytes: bytes.len() as u64, units: model.len() as u64 });

        let mut rng = self.rng.clone();
        let mut range = |len: usize| {
            let start = rng.usize(..=len);
            let end = rng.usize(start..=len.min(start + 60));
            (start..end, start as u64..end as u64)
        };
        let compare = |span: Span, expected: Option<Wtf8Buf>| match read(span.clone()) {
            Ok(found) => assert_eq!(Some(found), expected, "{span:?}"),
            Err(RangeError::InsideCharacter) => assert_eq!(None, expected, "{span:?}"),
            Err(RangeError::Access(Error::Storage(_))) if self.reads_fail => {}
            Err(error) => panic!("{span:?}: {error}"),
        };
        let (units, span) = range(model.len());
        compare(Span::Units(span), Some(Wtf8Buf::from_utf16(&model[units])));
        let (part, span) = range(bytes.len());
        compare(Span::Bytes(span), Wtf8::from_bytes(&bytes[part]).ok().map(Wtf8Buf::from));
    }

    fn finish(mut self) {
        self.heal();
        for (text, model) in self.texts.drain(..) {
            self.f.budget.settle();
            assert_eq!(bytes_of(text.tree()), Wtf8Buf::from_utf16(&model).as_bytes());
        }
        self.f.budget.settle();
        let ledger = self.f.budget.ledger();
        assert_eq!(ledger.pinned_only_bytes, ledger.resident_bytes + ledger.spilled_live_bytes);
        for (root, model) in self.roots.drain(..) {
            self.f.budget.settle();
            assert_eq!(Wtf8::from_bytes(&bytes_of(root)).unwrap().to_utf16(), model);
        }
        // The smallest budget has less headroom than one edit or read of these deep trees can hold.
        if ledger.limit_bytes > 32 << 10 {
            self.f.assert_inside_budget();
        }
        self.f.assert_empty();
    }
}
