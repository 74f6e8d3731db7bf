use std::collections::HashSet;
use std::io::{self, Read};

use sessile_formats::{BATCH_BYTES, Batches, MAX_BATCH_LINES, ReadError};

use crate::model::Trickle;

fn lines_of(lens: impl IntoIterator<Item = usize>) -> Vec<u8> {
    let line = |len: usize| [vec![b'a' + (len % 26) as u8; len], vec![b'\n']].concat();
    lens.into_iter().map(line).collect::<Vec<_>>().concat()
}

#[test]
fn batches_are_the_input_in_whole_numbered_lines() {
    let lens = [3, 600_000, 5, 3 << 20, 2 << 20, 0].into_iter().chain([1; 9000]).chain([900; 2000]);
    let input = [lines_of(lens), b"no line feed".to_vec()].concat();
    for read_bytes in [usize::MAX, 65_536, 1001] {
        let mut batches = Batches::new(Trickle(&input, read_bytes));
        let (mut at, mut line) = (0, 1);
        while let Some(batch) = batches.next_batch().unwrap() {
            assert!(input[at..].starts_with(batch.as_bytes()));
            assert_eq!(batch.first_line(), line);
            at += batch.len_bytes();
            assert!(input[at - 1] == b'\n' || at == input.len());
            let lines = memchr::memchr_iter(b'\n', batch.as_bytes()).count();
            assert!(lines <= MAX_BATCH_LINES);
            line += lines as u64;
        }
        assert_eq!(at, input.len());
    }
}

#[test]
fn a_whole_line_is_handed_out_before_the_next_read() {
    struct Broken;
    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::ErrorKind::BrokenPipe.into())
        }
    }
    let mut batches = Batches::new(b"one\ntw".chain(Broken));
    assert_eq!(batches.next_batch().unwrap().unwrap().as_bytes(), b"one\n");
    assert!(matches!(batches.next_batch(), Err(ReadError::Io { line: 2, .. })));
}

#[test]
fn a_line_over_the_limit_is_refused() {
    let input = lines_of([BATCH_BYTES, BATCH_BYTES + 1]);
    let mut batches = Batches::new(&input[..]).with_line_limit(BATCH_BYTES);
    assert_eq!(batches.next_batch().unwrap().unwrap().len_bytes(), BATCH_BYTES + 1);
    assert!(matches!(batches.next_batch(), Err(ReadError::LineTooLong { line: 2, .. })));
}

#[test]
fn buffers_are_used_again() {
    for (line_bytes, lines) in [(999, 10_000), (2 << 20, 6)] {
        let input = lines_of(vec![line_bytes; lines]);
        let mut batches = Batches::new(&input[..]);
        let mut addresses = HashSet::new();
        // These take any block that is freed, so that the allocator cannot hand it out again.
        let mut blockers = Vec::new();
        while let Some(batch) = batches.next_batch().unwrap() {
            addresses.insert(batch.as_bytes().as_ptr());
            drop(batch);
            blockers.push([2 * BATCH_BYTES, 64 << 20].map(Vec::<u8>::with_capacity));
        }
        assert!(addresses.len() <= 2, "{} buffers", addresses.len());
    }
}
