//! Reads are bounded, and refused before any leaf is read.

use sessile_text_roots::{RangeError, ReadLimits, Shape, Span, slice};

use crate::fixture::{Fixture, UNLIMITED};

#[test]
fn one_unit_over_the_size_limit_is_refused_with_no_leaf_read() {
    let f = Fixture::new();
    let mut text = f.text(Shape::default(), &"é".repeat(40_000));
    let root = text.freeze();
    f.evict();

    let refused = root.read(Span::Units(5..32_774), ReadLimits::default());
    assert!(matches!(refused, Err(RangeError::SizeLimit { requested: 32_769, limit: 32_768 })));
    assert_eq!(f.backing.reads.arrivals(), 0);

    let read = root.read(Span::Units(5..32_773), ReadLimits::default()).unwrap();
    assert!(read == &*"é".repeat(32_768));
    assert_eq!(f.space.activity().leaves_loaded, 3);
}

#[test]
fn a_two_leaf_range_needs_two_segments_and_is_refused_with_no_leaf_read() {
    let f = Fixture::new();
    let mut text = f.text(Shape::new(8, 2), "aaaaaaaabbbbbbbbccccccccdddddddd");
    let root = text.freeze();
    f.evict();
    let read = |range, segments| root.read(Span::Units(range), ReadLimits { size: 99, segments });

    for across in [7..9, 15..17, 23..25] {
        assert!(matches!(read(across, 1), Err(RangeError::CountLimit { limit: 1 })));
    }
    assert_eq!(f.space.activity().leaves_loaded, 0);
    assert_eq!(read(7..9, 2).unwrap(), "ab");
    assert_eq!(f.space.activity().leaves_loaded, 2);
    assert_eq!(read(8..16, 1).unwrap(), "bbbbbbbb");
}

#[test]
fn a_tree_and_a_slice_answer_every_span_alike() {
    let content = "aé€😀b😀😀€é";
    let mut text = Fixture::new().text(Shape::new(8, 2), content);
    let root = text.freeze();
    for (start, end) in (0..27).flat_map(|start| (0..27).map(move |end| (start, end))) {
        for span in [Span::Bytes(start..end), Span::Units(start..end)] {
            let from_slice = slice(content.into(), span.clone(), UNLIMITED);
            let from_tree = root.read(span.clone(), UNLIMITED);
            assert_eq!(format!("{from_tree:?}"), format!("{from_slice:?}"), "{span:?}");
        }
    }
    let past_the_end = root.read(Span::Units(3..13), UNLIMITED);
    assert!(matches!(past_the_end, Err(RangeError::OutOfBounds { start: 3, end: 13, len: 12 })));
}
