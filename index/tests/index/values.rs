//! Structured values against a model, with strides so short that small texts have rows.

use std::io::Read;
use std::ops::{Bound, Range};

use bytes::Bytes;
use fastrand::Rng;
use sessile_index::value::{
    JsonError, Kind, MAX_DEPTH, MAX_ITEM_BYTES, Node, ReadError, Step, Surveyor, Value, WriteError,
};
use sessile_index::{Direction, Index, PageError, PageLimits, Shape, View};
use sessile_ownership::Error;
use sessile_text_roots::{Pieces, Wtf8Buf};

use crate::rig::{MIB, Pairs, Rig, scanned, seeds};

/// A text in pieces of one size.
struct Chopped<'a>(&'a [u8], usize);

impl Pieces for Chopped<'_> {
    fn piece(&self, offset_bytes: u64) -> Result<Bytes, Error> {
        let rest = self.0.get(offset_bytes as usize..).unwrap_or_default();
        Ok(Bytes::copy_from_slice(&rest[..rest.len().min(self.1 - offset_bytes as usize % self.1)]))
    }
}

/// What a generated node is.
struct Known {
    kind: Kind,
    range: Range<u64>,
    content: Wtf8Buf,
    members: Vec<(Option<Known>, Known)>,
}

/// Ways to write UTF-16 units.
const SPELLINGS: &[(&[u8], &[u16])] = &[
    (b"a", &[0x61]),
    (b"\\u0061", &[0x61]),
    (b"]}", &[0x5D, 0x7D]),
    (b"\\\"\\\\\\/", &[0x22, 0x5C, 0x2F]),
    (b"\\b\\f\\n\\r\\t", &[8, 12, 10, 13, 9]),
    ("é한".as_bytes(), &[0xE9, 0xD55C]),
    ("😀".as_bytes(), &[0xD83D, 0xDE00]),
    (b"\\uD83d", &[0xD83D]),
    (b"\\ude00", &[0xDE00]),
    (b"\xED\xA0\xBD", &[0xD83D]),
];

fn space(rng: &mut Rng, text: &mut Vec<u8>) {
    text.extend([&b""[..], b"", b"", b" ", b"\r\n\t "][rng.usize(..5)]);
}

fn generate(rng: &mut Rng, text: &mut Vec<u8>, kind: Option<Kind>, depth: u32) -> Known {
    use Kind::*;
    let kinds = [Null, Bool, Number, String, Array, Object, Array, Object];
    let kind = kind.unwrap_or_else(|| kinds[rng.usize(..if depth < 4 { 8 } else { 4 })]);
    space(rng, text);
    let (start, mut units, mut members) = (text.len() as u64, Vec::new(), Vec::new());
    match kind {
        Null => text.extend(b"null"),
        Bool => text.extend(if rng.bool() { "true" } else { "false" }.bytes()),
        Number if rng.u8(..10) == 0 => text.extend(b"9".repeat(rng.usize(126..131))),
        Number => text.extend(["0", "-0.0", "1.50", "12E+03", "-7e1"][rng.usize(..5)].bytes()),
        String => {
            text.push(b'"');
            let most = if rng.u8(..200) == 0 { 2000 } else { [3, 3, 3, 60][rng.usize(..4)] };
            for _ in 0..rng.usize(..most) {
                let (raw, decoded) = SPELLINGS[rng.usize(..SPELLINGS.len())];
                text.extend(raw);
                units.extend(decoded);
            }
            text.push(b'"');
        }
        Array | Object => {
            text.push(if kind == Array { b'[' } else { b'{' });
            for n in 0..rng.usize(..if depth == 0 { 200 } else { 5 }) {
                text.extend((n > 0).then_some(b','));
                let key = (kind == Object).then(|| generate(rng, text, Some(String), 0));
                text.extend(key.as_ref().map(|_| b':'));
                members.push((key, generate(rng, text, None, depth + 1)));
            }
            space(rng, text);
            text.push(if kind == Array { b']' } else { b'}' });
        }
    }
    let range = start..text.len() as u64;
    space(rng, text);
    Known { kind, range, content: Wtf8Buf::from_utf16(&units), members }
}

fn survey(rig: &Rig, text: &[u8], stride: u64, piece: usize) -> Result<Pairs, WriteError> {
    let (mut surveyor, mut rows) = (Surveyor::new(&rig.space).with_stride(stride), Vec::new());
    text.chunks(piece).try_for_each(|piece| surveyor.push(piece))?;
    surveyor.finish()?.emit(|suffix, value| {
        assert!(suffix.len() <= 27 && suffix[0] < 3 && value.len() <= 1000);
        rows.push(([b"v", suffix].concat(), value.to_vec()));
        Ok::<_, Error>(())
    })?;
    Ok(rows)
}

fn drain(mut reader: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

fn check(value: &Value<'_, Chopped<'_>>, text: &[u8], node: Node, known: &Known, rng: &mut Rng) {
    let written = |known: &Known| &text[known.range.start as usize..known.range.end as usize];
    assert_eq!((node.kind(), node.range()), (known.kind, known.range.clone()));
    assert_eq!(drain(value.json(node)), written(known));
    if known.kind == Kind::String {
        assert_eq!(drain(value.string(node).unwrap()), known.content.as_bytes());
    }
    assert_eq!(value.child(node, "absent").unwrap(), None);
    assert_eq!(value.child(node, known.members.len() as u64).unwrap(), None);
    if !known.kind.is_container() {
        return assert!(matches!(value.count(node), Err(ReadError::WrongKind { .. })));
    }
    assert_eq!(value.count(node).unwrap(), known.members.len() as u64);
    let mut next = Some(0);
    while let Some(position) = next {
        let limits = PageLimits { rows: rng.usize(1..=128), bytes: 2 * MAX_ITEM_BYTES };
        let page = value.page(node, position, limits).unwrap();
        let end = position + page.members.len() as u64;
        assert_eq!(page.next, Some(end).filter(|&end| end < known.members.len() as u64));
        let mut bytes = 0;
        for (member, at) in page.members.iter().zip(position..) {
            let (key, item) = &known.members[at as usize];
            assert_eq!(member.key.is_some(), key.is_some());
            for (found, known) in member.key.iter().zip(key).chain([(&member.value, item)]) {
                let inline = Some(written(known)).filter(|json| json.len() <= MAX_ITEM_BYTES);
                assert_eq!(found.json.as_deref(), inline);
                bytes += inline.map_or(0, <[u8]>::len);
                check(value, text, found.node, known, rng);
            }
            let (step, winner) = key.as_ref().map_or((Step::Index(at), item), |key| {
                let mut later = known.members.iter().rev();
                let last = later.find(|(k, _)| k.as_ref().unwrap().content == key.content);
                (Step::Key(key.content.as_wtf8()), &last.unwrap().1)
            });
            assert_eq!(value.child(node, step).unwrap().unwrap().range(), winner.range);
        }
        assert!(bytes <= limits.bytes && page.members.len() <= limits.rows);
        next = page.next;
    }
}

#[test]
fn random_values_read_back_with_all_some_or_none_of_their_rows() {
    for mut rng in seeds(80) {
        let (rig, mut text) = (Rig::new(MIB), Vec::new());
        let known = generate(&mut rng, &mut text, None, 0);
        let stride = [0, 20, 128, 1000][rng.usize(..4)];
        let mut rows = survey(&rig, &text, stride, rng.usize(1..40)).unwrap();
        assert!(rows.is_sorted() && rows == survey(&rig, &text, stride, usize::MAX).unwrap());
        assert_eq!(rows.is_empty(), known.range.end - known.range.start <= stride);
        if rng.u8(..4) == 0 {
            rows.truncate(rows.len() - rng.usize(..=rows.len()) / [1, 8][rng.usize(..2)]);
        }
        let mut index =
            Index::new(&rig.space).with_shape(Shape::new(8, [64, 4096][rng.usize(..2)]));
        index
            .extend(rows.into_iter().chain([(b"u".into(), vec![]), (b"w".into(), vec![])]))
            .unwrap();
        let value = Value::new(Chopped(&text, rng.usize(1..300)), index.view(), b"v");
        check(&value, &text, value.root().unwrap(), &known, &mut rng);
    }
}

#[test]
fn mutated_texts_are_judged_as_serde_json_judges_them() {
    let (rig, empty, mut valid) = (Rig::new(MIB), View::default(), 0);
    for mut rng in seeds(20_000) {
        let mut text = Vec::new();
        generate(&mut rng, &mut text, None, 3);
        text.retain(u8::is_ascii);
        let at = rng.usize(..text.len());
        match rng.u8(..4) {
            0 => text.truncate(at),
            1 => _ = text.remove(at),
            2 => text[at] = rng.u8(..128),
            _ => text.insert(at, rng.choice(*b"[]{},:\"\\0-+.eu\0").unwrap()),
        }
        let is_json = serde_json::from_slice::<&serde_json::value::RawValue>(&text).is_ok();
        let surveyed = survey(&rig, &text, 16, rng.usize(1..20));
        match (surveyed, Value::new(Chopped(&text, 7), &empty, b"").root()) {
            (Ok(_), Ok(_)) if is_json => valid += 1,
            (Err(WriteError::Json(a)), Err(ReadError::Json(b))) if !is_json => assert_eq!(a, b),
            other => panic!("{other:?} for {}", text.escape_ascii()),
        }
    }
    assert!(valid > 2000, "{valid}");
}

#[test]
fn rows_of_another_text_never_cause_a_panic() {
    let mut mismatches = 0;
    for mut rng in seeds(200) {
        let (rig, mut text) = (Rig::new(MIB), Vec::new());
        let kind = [Kind::Array, Kind::Object][rng.usize(..2)];
        generate(&mut rng, &mut text, Some(kind), 0);
        let mut rows = survey(&rig, &text, 100, 1000).unwrap();
        for (_, value) in &mut rows {
            match rng.u8(..16) {
                0 => value[0] = rng.u8(..),
                1 => *value = [[0xFF; 9].as_slice(), &[1, 9]].concat(),
                2 => _ = value.pop(),
                _ => {}
            }
        }
        if rng.bool() {
            text.truncate(rng.usize(..text.len()));
        }
        let mut index = Index::new(&rig.space);
        index.extend(rows).unwrap();
        let value = Value::new(Chopped(&text, 4096), index.view(), b"v");
        let mut nodes = Vec::from_iter(value.root());
        for _ in 0..50 {
            let Some(node) = nodes.pop() else { break };
            _ = (value.count(node), value.child(node, "a"), value.child(node, rng.u64(..200)));
            _ = value.string(node).map(|mut string| string.read_to_end(&mut Vec::new()));
            match value.page(node, rng.u64(..3).pow(6), PageLimits { rows: 8, bytes: 65_536 }) {
                Ok(page) => nodes.extend(page.members.iter().map(|member| member.value.node)),
                Err(error) => mismatches += u32::from(matches!(error, ReadError::Mismatch)),
            }
        }
    }
    assert!(mismatches > 10, "{mismatches}");
}

#[test]
fn a_text_that_is_refused_changes_nothing() {
    let rig = Rig::new(MIB);
    let mut index = Index::new(&rig.space);
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    index.insert_value("v", [nested(MAX_DEPTH)]).unwrap();
    for (text, expected) in [
        (nested(MAX_DEPTH + 1), JsonError::TooDeep { offset_bytes: 1024 }),
        ("[1,]".into(), JsonError::Invalid { offset_bytes: 3 }),
        ("{} 1".into(), JsonError::Invalid { offset_bytes: 3 }),
        ("".into(), JsonError::Unfinished { len_bytes: 0 }),
        (format!("[{}", "1,".repeat(50_000)), JsonError::Unfinished { len_bytes: 100_001 }),
    ] {
        let result = index.insert_value("v", [text]);
        assert!(matches!(result, Err(WriteError::Json(error)) if error == expected), "{result:?}");
    }
    let innermost = index.value("v").unwrap().unwrap().get([Step::Index(0); MAX_DEPTH - 1]);
    assert_eq!(innermost.unwrap().unwrap().range(), 1023..1025);
    assert_eq!(scanned(index.view(), Bound::Unbounded, Direction::Forward).len(), 1);

    let mut surveyor = Surveyor::new(&rig.space);
    assert!(
        surveyor.push(b"x").is_err() && surveyor.push(b"1").is_err() && surveyor.finish().is_err()
    );
}

#[test]
fn pointers_follow_rfc_6901() {
    let rig = Rig::new(MIB);
    let mut index = Index::new(&rig.space);
    index.insert_value("v", [r#"{"":1,"a/b":2,"~1":3,"0":[4,5],"k":6,"\u006b":7}"#]).unwrap();
    let value = index.value("v").unwrap().unwrap();
    let at = |pointer| value.pointer(pointer).unwrap().map(|node| drain(value.json(node)));
    for (pointer, json) in [("/", "1"), ("/a~1b", "2"), ("/~01", "3"), ("/0/1", "5"), ("/k", "7")] {
        assert_eq!(at(pointer).unwrap(), json.as_bytes());
    }
    assert_eq!(value.pointer("").unwrap(), value.root().ok());
    for pointer in ["/0/01", "/0/+1", "/0/-", "/0/2", "/0/", "/k/0", "/0/99999999999999999999"] {
        assert_eq!(at(pointer), None, "{pointer}");
    }
    for pointer in ["k", "/~", "/absent/~2"] {
        assert!(matches!(value.pointer(pointer), Err(ReadError::Pointer)));
    }
}

#[test]
fn a_page_refuses_limits_that_it_cannot_keep() {
    let rig = Rig::new(MIB);
    let mut index = Index::new(&rig.space);
    index.insert_value("v", ["[100,200]"]).unwrap();
    let snapshot = index.freeze();
    let value = snapshot.value("v").unwrap().unwrap();
    let root = value.root().unwrap();
    let page = |rows, bytes| value.page(root, 0, PageLimits { rows, bytes });
    assert_eq!(page(128, 5).unwrap().next, Some(1));
    assert!(matches!(page(128, 2), Err(ReadError::Limit(PageError::SizeLimit { .. }))));
    snapshot.release();
    assert!(matches!(page(128, 65_537), Err(ReadError::Limit(PageError::SizeLimit { .. }))));
    assert!(matches!(page(129, 5), Err(ReadError::Limit(PageError::CountLimit { .. }))));
    assert!(matches!(page(128, 5), Err(ReadError::Access(Error::Released))));
}
