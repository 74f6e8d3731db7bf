//! Whatever a session's files hold, it gives results or errors: no panic, no endless loop and no
//! allocation of a size that the files chose.
//!
//! `CASES=n` sets how many seeds each test tries, and `SEED=n` the first.

use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use fastrand::Rng;
use sessile::{Cut, Direction, MessageId, NewMessage, NewPart, Parent, Revision, Role};
use sessile::{Scope, Session, Status};
use sessile_ownership::codec::Encoder;

use crate::allocator::with_largest_bytes;
use crate::disk::{self, Files, say};
use crate::fixture::first_store;
use crate::forge::{self, Record, mutate, mutate_numbers};

const SESSION: &str = "sessions/crashed";
const MAX_ALLOCATION_BYTES: usize = 1 << 20;

/// A case takes under a millisecond.
const PATIENCE: Duration = Duration::from_secs(20);

/// The fixture's messages, and one more.
const MESSAGES: std::ops::RangeInclusive<u8> = 1..=7;

fn check(harm: impl Fn(&mut Files, &mut Rng)) {
    let setting = |name, default| std::env::var(name).map_or(default, |n| n.parse().unwrap());
    let (first, original, mut opened) = (setting("SEED", 0), first_store(), 0);
    let ((cases, inbox), (outbox, results)) = (mpsc::channel(), mpsc::channel());
    std::thread::spawn(move || {
        inbox.iter().try_for_each(|files| outbox.send(with_largest_bytes(|| exercise(&files))))
    });
    for seed in first..first + setting("CASES", 1000) {
        let mut files = original.clone();
        harm(&mut files, &mut Rng::with_seed(seed));
        cases.send(files).unwrap();
        let (has_opened, largest) =
            results.recv_timeout(PATIENCE).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert!(largest <= MAX_ALLOCATION_BYTES, "seed {seed} allocates {largest} bytes");
        opened += u64::from(has_opened);
    }
    assert!(opened > 0, "no case got past the checksums");
}

/// Says whether the session opened.
fn exercise(files: &Files) -> bool {
    let store = disk::open(&disk::simulate(files));
    let opened = store.cut("crashed").map(|cut| read(&cut)).is_ok();
    _ = store.report("crashed");
    if let Ok(session) = store.session("crashed") {
        write(&session);
        store.settle();
        _ = session.close();
        _ = store.cut("crashed").map(|cut| read(&cut));
    }
    opened
}

fn read(cut: &Cut) {
    _ = (cut.summary(), cut.changes(Revision(1)), cut.verify(|_| {}));
    for scope in [Scope::All, Scope::Branch] {
        for direction in [Direction::Forward, Direction::Backward] {
            cut.messages(scope, direction).for_each(drop);
        }
    }
    for message in cut.messages(Scope::All, Direction::Forward).with_meta().flatten() {
        _ = cut.write_source(message.id, &mut std::io::sink());
        for part in cut.parts(&message).flatten() {
            _ = cut.text(part.id);
            _ = cut.reader(part.id).map(|mut from| std::io::copy(&mut from, &mut std::io::sink()));
        }
    }
}

fn write(session: &Session) {
    let ids = || MESSAGES.map(|number| MessageId(number.into()));
    _ = say(session, &"long ".repeat(1000));
    for id in ids() {
        _ = [0, 1].map(|index| session.append(id.part(index), "more"));
        _ = session.start(NewMessage { parent: Parent::Id(id), ..NewMessage::new(Role::User, []) });
    }
    _ = (session.fail_streaming(), session.checkpoint());
    for id in ids().rev() {
        _ = session.set_part(id.part(1), NewPart::text("new"));
        _ = (session.mark(id, Status::Failed), session.remove(id));
    }
}

/// The session's file with that extension, and the number in its name.
fn find(files: &Files, extension: &str) -> (PathBuf, u32) {
    let is_wanted =
        |path: &&PathBuf| path.starts_with(SESSION) && path.extension() == Some(extension.as_ref());
    let path = files.keys().find(is_wanted).unwrap();
    (path.clone(), path.file_stem().unwrap().to_str().unwrap().parse().unwrap())
}

fn check_records(harm: impl Fn(&mut Vec<Record>, &mut Rng)) {
    check(|files, rng| {
        let (path, generation) = find(files, "journal");
        let mut records = forge::unframe(&files[&path]);
        harm(&mut records, rng);
        files.insert(path, forge::frame(&records, generation));
        files.insert(Path::new(SESSION).join("head"), forge::head_for(generation));
    });
}

#[test]
fn any_bytes() {
    check(|files, rng| {
        let of_session = files.iter_mut().filter(|(path, _)| path.starts_with(SESSION));
        let (_, bytes) = rng.choice(of_session.collect::<Vec<_>>()).unwrap();
        // Tables and headers are at the start.
        let rest = bytes.split_off(bytes.len().min(1 << rng.u8(3..16)));
        mutate(bytes, rng);
        bytes.extend(rest);
    });
}

#[test]
fn head_record() {
    check(|files, rng| forge::head(files.get_mut(&Path::new(SESSION).join("head")).unwrap(), rng));
}

#[test]
fn packed_segment_table() {
    check(|files, rng| {
        let (path, id) = find(files, "packed");
        forge::packed_table(files.get_mut(&path).unwrap(), id, rng);
    });
}

#[test]
fn checkpoint() {
    check_records(|records, rng| match rng.usize(..3) {
        0 => mutate_numbers(&mut records[0].payload, rng),
        section => forge::checkpoint(&mut records[0].payload, section, rng),
    });
}

#[test]
fn segment_table() {
    check_records(|records, rng| forge::checkpoint(&mut records[0].payload, 0, rng));
}

#[test]
fn journal_records() {
    check_records(|records, rng| {
        let (at, other) = (rng.usize(1..records.len()), rng.usize(..records.len()));
        match rng.u8(..8) {
            0 => records.swap(at, other),
            1 => records
                .push(Record { payload: records[other].payload.clone(), ..Record::default() }),
            2 | 3 => mutate_numbers(&mut records[at].addresses, rng),
            _ => mutate_numbers(&mut records[at].payload, rng),
        }
    });
}

#[test]
fn rows() {
    check_records(|records, rng| {
        let mut payload = Vec::new();
        for _ in 0..rng.u8(1..4) {
            let (key, mut value) = row(rng);
            mutate_numbers(&mut value, rng);
            let (tag, second) = match rng.u8(..10) {
                0 => (1, None),
                1 => (2, Some(row(rng).0)),
                _ => (0, Some(value)),
            };
            payload.push(tag);
            [key].into_iter().chain(second).for_each(|bytes| payload.bytes(&bytes));
        }
        records.push(Record { payload, ..Record::default() });
    });
}

/// A key of one of the session's tables, and a value of the right shape.
fn row(rng: &mut Rng) -> (Vec<u8>, Vec<u8>) {
    let (id, part) = (rng.u8(MESSAGES), rng.u8(..2));
    let attachment = [&[5, 1, b'x', 9][..], &[0; 32], &[1, 1, 1, 0, 0]].concat();
    let kinds = [vec![0], vec![3, 1, b'c', 1, b'n'], vec![0x84, 1, b'c', 0], attachment];
    match rng.u8(..8) {
        0 | 1 => (vec![b'M', id, 0], vec![0x20, 1, 3, 2, 1]),
        2 => (vec![b'M', id, 1], vec![2, 1, 0, 1, 2, 1, 2, b'a', b'b', b'c']),
        3 => (vec![b'M', id, 2, part, 0], rng.choice(kinds).unwrap()),
        4 => (vec![b'M', id, 2, part, 1], "é😀".into()),
        _ => (vec![rng.choice(*b"BORVXIM").unwrap(), id], vec![rng.u8(MESSAGES)]),
    }
}
