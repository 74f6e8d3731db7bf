use std::fmt::Write;

use fastrand::Rng;
use serde_json::value::RawValue;
use sessile_context::Wtf8Buf;
use sessile_formats::{Batches, Problem, write_json_string_body};

use crate::files::TREE;
use crate::model::{decode, fold, text_of, user};
use crate::streams::STREAM;

fn mutate(rng: &mut Rng, input: &str) -> Vec<u8> {
    const BYTES: &[u8] = b"{}[]\",:\\\n\0u0-e.d \xED\xFF";
    let mut bytes = input.as_bytes().to_vec();
    for _ in 0..rng.usize(1..5) {
        let at = rng.usize(..bytes.len());
        let end = bytes.len().min(at + rng.usize(..60));
        match rng.u8(..4) {
            0 => bytes[at] = BYTES[rng.usize(..BYTES.len())],
            1 => bytes.insert(at, BYTES[rng.usize(..BYTES.len())]),
            2 => drop(bytes.drain(at.max(1).min(end)..end)),
            _ => {
                let (copy, to) = (bytes[at..end].to_vec(), rng.usize(..bytes.len()));
                bytes.splice(to..to, copy);
            }
        }
    }
    bytes
}

fn without_space(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect()
}

#[test]
fn a_mutated_file_loses_no_byte() {
    for seed in 0..5000 {
        let input = mutate(&mut Rng::with_seed(seed), TREE);
        let kept = fold(decode(&input[..])).records().concat();
        assert!(without_space(&kept) == without_space(&input), "seed {seed}");
    }
}

#[test]
fn a_mutated_stream_gives_only_valid_events() {
    for seed in 0..5000 {
        println!("seed {seed}");
        let input = mutate(&mut Rng::with_seed(seed), STREAM);
        drop(Batches::new(&input[..]).detect());
        fold(decode(&input[..])).records();
    }
}

#[test]
fn a_line_is_damaged_exactly_when_serde_json_refuses_it() {
    let lines: Vec<_> = TREE.lines().chain(STREAM.lines()).collect();
    for seed in 0..30_000 {
        let rng = &mut Rng::with_seed(seed);
        let mut line = mutate(rng, lines[seed as usize % lines.len()]);
        line.retain(|&byte| byte != b'\n');
        let parsed = serde_json::from_slice::<&RawValue>(&line);
        let is_valid = parsed.is_ok_and(|value| value.get().starts_with('{'));
        let is_damaged = fold(decode(&line[..])).problems.iter().any(|(_, problem)| {
            use Problem::{CutShort, InvalidUtf8, MissingLineBreak, NotARecord, NulBytes};
            matches!(
                problem,
                CutShort { .. }
                    | InvalidUtf8 { .. }
                    | MissingLineBreak
                    | NotARecord
                    | NulBytes { .. }
            )
        });
        assert!(is_valid != is_damaged || line.trim_ascii().is_empty(), "seed {seed}");
    }
}

#[test]
fn any_string_survives_escaping_and_decoding() {
    const UNITS: [u16; 14] =
        [0x5C, 0x5C, 0x22, 0x0A, 0x09, 0x0D, 0, 0x1F, 0x75, 0x7F, 0xE9, 0xD7FF, 0xD83D, 0xDE00];
    for seed in 0..3000 {
        let mut rng = Rng::with_seed(seed);
        let (len, rarity) = (rng.usize(..if seed % 8 == 0 { 5000 } else { 200 }), rng.usize(1..20));
        let unit = |_| UNITS.get(rng.usize(..UNITS.len() * rarity)).copied().unwrap_or(0x6E);
        let units: Vec<u16> = (0..len).map(unit).collect();

        let mut body = Vec::new();
        write_json_string_body(&mut body, Wtf8Buf::from_utf16(&units).as_bytes()).unwrap();
        let quoted = format!("\"{}\"", String::from_utf8(body).unwrap());
        if let Ok(text) = String::from_utf16(&units) {
            assert_eq!(quoted, serde_json::to_string(&text).unwrap(), "seed {seed}");
        }
        let mut all_escaped = String::new();
        units.iter().for_each(|unit| write!(all_escaped, "\\u{unit:04X}").unwrap());

        for line in [user(&quoted), user(&format!("\"{all_escaped}\""))] {
            let session = fold(decode(line.as_bytes()));
            assert_eq!(text_of(&session.messages[0].parts[0]).to_utf16(), units, "seed {seed}");
            assert_eq!(session.records(), [line.as_bytes()], "seed {seed}");
        }
    }
}
