//! `Extents` against a bitmap.

use sessile_ownership::{Extent, Extents, SegmentId};

const SEGMENT_BYTES: u32 = 96;

/// The runs of `value` inside `within`.
fn runs(bitmap: &[bool], within: Extent, value: bool) -> Vec<Extent> {
    let bits = &bitmap[within.offset_bytes as usize..within.end_bytes() as usize];
    let mut run = Extent { len_bytes: 0, ..within };
    let runs = bits.chunk_by(|a, b| a == b).filter_map(|bits| {
        run = Extent { offset_bytes: run.end_bytes(), len_bytes: bits.len() as u32, ..run };
        (bits[0] == value).then_some(run)
    });
    runs.collect()
}

fn random_extent(rng: &mut fastrand::Rng, most_bytes: u32) -> Extent {
    let offset_bytes = rng.u32(..=SEGMENT_BYTES);
    let len_bytes = rng.u32(..=most_bytes.min(SEGMENT_BYTES - offset_bytes));
    Extent { segment: SegmentId(rng.u32(..3)), offset_bytes, len_bytes }
}

#[test]
fn extents_agree_with_a_bitmap() {
    for seed in 0..200 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let (mut set, mut bitmaps) = (Extents::default(), [[false; SEGMENT_BYTES as usize]; 3]);
        for _ in 0..60 {
            let added = random_extent(rng, 12);
            set.insert(added);
            let bitmap = &mut bitmaps[added.segment.0 as usize];
            bitmap[added.offset_bytes as usize..added.end_bytes() as usize].fill(true);

            let mut all = Vec::new();
            for (segment, bitmap) in (0..).map(SegmentId).zip(&bitmaps) {
                let whole = Extent { segment, offset_bytes: 0, len_bytes: SEGMENT_BYTES };
                let expected = runs(bitmap, whole, true);
                assert_eq!(set.within(segment).collect::<Vec<_>>(), expected, "seed {seed}");
                all.extend(expected);
            }
            assert_eq!(set.iter().collect::<Vec<_>>(), all, "seed {seed}");
            let bits = bitmaps.as_flattened().iter().filter(|&&bit| bit).count();
            assert_eq!((set.runs(), set.len_bytes()), (all.len(), bits as u64), "seed {seed}");

            let asked = random_extent(rng, SEGMENT_BYTES);
            let gaps = runs(&bitmaps[asked.segment.0 as usize], asked, false);
            assert_eq!(set.gaps(asked), gaps, "seed {seed}");
        }
    }
}
