//! Any JavaScript string survives.

use sessile_text_roots::{Shape, Span, Wtf8, Wtf8Buf};

use crate::fixture::{Fixture, UNLIMITED, bytes_of};

const HIGH: u16 = 0xD83D;
const LOW: u16 = 0xDE00;

#[test]
fn a_split_pair_joins_and_the_version_between_keeps_its_half() {
    let f = Fixture::new();
    let mut text = f.text(Shape::default(), "a");
    text.append(&Wtf8Buf::from_utf16(&[HIGH])).unwrap();
    let between = text.freeze();
    text.append("").unwrap();
    text.append_bytes(b"").unwrap();
    f.evict();
    text.append(&Wtf8Buf::from_utf16(&[LOW])).unwrap();
    assert_eq!(bytes_of(text.tree()), "a😀".as_bytes());
    assert_eq!(bytes_of(between), b"a\xED\xA0\xBD");
}

#[test]
fn only_wtf8_passes_the_check() {
    let check = |bytes| Wtf8::from_bytes(bytes).map(Wtf8::to_utf16).map_err(|e| e.offset_bytes);
    assert_eq!(check(b"\xED\xB8\x80\xED\xA0\xBD"), Ok(vec![LOW, HIGH]));
    assert_eq!(check(b"\xED\x9F\xBF"), Ok(vec![0xD7FF]));
    assert_eq!(check(b"a\xED\xA0\xBD\xED\xB8\x80"), Err(1));
    assert_eq!(check(b"ab\xED\xA0"), Err(2));
    assert_eq!(check(b"\xED\xA0\xBD\x80"), Err(3));
    assert_eq!(check(b"\xC0\x80"), Err(0));
}

#[test]
fn units_are_found_in_full_leaves_of_uneven_width() {
    let rng = &mut fastrand::Rng::with_seed(0);
    let runs = (0..60).map(|_| ["a", "é", "€", "😀"][rng.usize(..4)].repeat(rng.usize(..3000)));
    let content: String = runs.collect();
    let units: Vec<u16> = content.encode_utf16().collect();
    let root = Fixture::new().text(Shape::default(), &content).freeze();
    assert_eq!(root.len().units, units.len() as u64);
    for start in (0..units.len() - 5).step_by(13) {
        let read = root.read(Span::Units(start as u64..start as u64 + 5), UNLIMITED).unwrap();
        assert_eq!(read, Wtf8Buf::from_utf16(&units[start..start + 5]), "at {start}");
    }
}
