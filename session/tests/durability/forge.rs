//! Changes to stored bytes, with their checksums made valid again so that the decoders see them.

use fastrand::Rng;
use sessile_ownership::codec::{Decoder, Encoder};

/// A journal record without its framing.
#[derive(Default)]
pub struct Record {
    pub payload: Vec<u8>,
    pub addresses: Vec<u8>,
    pub synced_bytes: u32,
}

/// A few small edits. Numbers at the edges of their ranges are likely.
pub fn mutate(bytes: &mut Vec<u8>, rng: &mut Rng) {
    for _ in 0..rng.u8(1..=3) {
        let at = rng.usize(..=bytes.len());
        let (mut new, mut replaced) = (Vec::new(), 1);
        match rng.u8(..10) {
            0 => replaced = bytes.len(),
            1 => replaced = rng.usize(1..8),
            2 => (new, replaced) = (vec![rng.u8(..)], 0),
            3 => new.extend(bytes.get(at).map(|byte| byte ^ 1 << rng.u8(..8))),
            4 => (new, replaced) = (vec![0xFF; 4], 4),
            5 | 6 => new.int(edge(rng)),
            _ => new.push(rng.u8(..8)),
        }
        bytes.splice(at..bytes.len().min(at + replaced), new);
    }
}

pub fn edge(rng: &mut Rng) -> u64 {
    let bits = rng.choice([1, 2, 3, 7, 16, 31, 32, 32, 50, 62, 63, 64]).unwrap();
    (u64::MAX >> (64 - bits)) - rng.u64(..2)
}

pub fn head(bytes: &mut Vec<u8>, rng: &mut Rng) {
    let mut fields = bytes[8..bytes.len() - 4].to_vec();
    mutate(&mut fields, rng);
    bytes.splice(8.., fields);
    bytes.extend(crc32fast::hash(bytes).to_le_bytes());
}

/// Says that only the first byte of the journal is synced, so that its records may change length.
pub fn head_for(generation: u32) -> Vec<u8> {
    let mut bytes = b"SESSILE1".to_vec();
    bytes.int(generation);
    bytes.int(1_u8);
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

pub fn packed_table(bytes: &mut Vec<u8>, id: u32, rng: &mut Rng) {
    let count = word(bytes, 0) as usize;
    let mut runs: Vec<_> = (1..=2 * count).map(|index| word(bytes, index)).collect();
    runs.resize(2 * rng.usize(..count + 3), 0);
    runs.iter_mut()
        .for_each(|figure| *figure = if rng.bool() { edge(rng) as u32 } else { *figure });
    let words = [runs.len() as u32 / 2].into_iter().chain(runs);
    let mut table: Vec<_> = words.flat_map(u32::to_le_bytes).collect();
    let mut hasher = crc32fast::Hasher::new_with_initial(id);
    hasher.update(&table);
    table.extend(hasher.finalize().to_le_bytes());
    bytes.splice(..8 + 8 * count, table);
}

/// Changes one section of a checkpoint: the segment table, the books or the session's state.
pub fn checkpoint(payload: &mut Vec<u8>, section: usize, rng: &mut Rng) {
    let (input, mut out) = (&mut Decoder(payload), Vec::new());
    (0..3).for_each(|_| out.int(input.int::<u64>().unwrap()));
    for index in 0..3 {
        let mut bytes = input.bytes().unwrap().to_vec();
        if index == section {
            mutate_numbers(&mut bytes, rng);
        }
        out.bytes(&bytes);
    }
    *payload = out;
}

/// As [`mutate`], but mostly replaces one whole integer, so that what follows still decodes.
pub fn mutate_numbers(bytes: &mut Vec<u8>, rng: &mut Rng) {
    let mut numbers: Vec<_> = bytes.split_inclusive(|byte| *byte < 0x80).map(Vec::from).collect();
    if numbers.is_empty() || rng.u8(..4) == 0 {
        return mutate(bytes, rng);
    }
    for _ in 0..rng.u8(1..=2) {
        let at = rng.usize(..numbers.len());
        numbers[at].clear();
        numbers[at].int(if rng.bool() { edge(rng) } else { rng.u64(..8) });
    }
    *bytes = numbers.concat();
}

pub fn unframe(mut journal: &[u8]) -> Vec<Record> {
    let mut records = Vec::new();
    while !journal.is_empty() {
        let (payload, rest) = journal[20..].split_at(word(journal, 0) as usize);
        let (addresses, rest) = rest.split_at(word(journal, 1) as usize);
        let synced_bytes = word(journal, 2);
        records.push(Record { payload: payload.into(), addresses: addresses.into(), synced_bytes });
        journal = rest;
    }
    records
}

pub fn frame(records: &[Record], generation: u32) -> Vec<u8> {
    let mut journal = Vec::new();
    for Record { payload, addresses, synced_bytes } in records {
        let (offset, body) = (journal.len() as u32, [&payload[..], addresses].concat());
        let (synced, checksum) = (offset.min(*synced_bytes), crc32fast::hash(&body));
        let words = [payload.len() as u32, addresses.len() as u32, synced, checksum];
        let mix = |state: u32, word: u32| (state ^ word).wrapping_mul(0x9E37_79B1).rotate_left(15);
        let check = words.into_iter().chain([generation, offset]).fold(0x5E55_11E0, mix);
        journal.extend(words.into_iter().chain([check]).flat_map(u32::to_le_bytes).chain(body));
    }
    journal
}

fn word(bytes: &[u8], index: usize) -> u32 {
    u32::from_le_bytes(bytes.as_chunks().0[index])
}
