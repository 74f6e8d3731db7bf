//! One file's bytes: in the cache, on the disk, and on their way.
//!
//! A torn write harms only the bytes that it was meant to change.

use std::sync::Arc;

use fastrand::Rng;

const SECTOR_BYTES: usize = 512;

#[derive(Clone, Default)]
pub(super) struct Contents {
    pub cached: Arc<Vec<u8>>,
    durable: Arc<Vec<u8>>,
    unsynced: Vec<Change>,
    /// Whether the cache shows writes that no sync will ever bring to the disk.
    has_lost_writes: bool,
}

#[derive(Clone)]
enum Change {
    Truncate,
    Write { offset_bytes: usize, bytes: Arc<[u8]> },
}

impl Contents {
    pub fn truncate(&mut self) {
        self.change(Change::Truncate);
    }

    pub fn write(&mut self, offset_bytes: usize, bytes: &[u8]) {
        self.change(Change::Write { offset_bytes, bytes: bytes.into() });
    }

    pub fn sync(&mut self) {
        let unsynced = std::mem::take(&mut self.unsynced);
        if self.has_lost_writes {
            unsynced.iter().for_each(|change| change.apply(Arc::make_mut(&mut self.durable)));
        } else {
            self.durable = self.cached.clone();
        }
    }

    /// As on Linux, the pages count as clean from now on and the next sync succeeds without them.
    pub fn fail_sync(&mut self) {
        self.unsynced.retain(|change| matches!(change, Change::Truncate));
        self.has_lost_writes = true;
    }

    pub fn after_power_loss(self: &Arc<Self>, survival: f32, rng: &mut Rng) -> Arc<Self> {
        if self.unsynced.is_empty() && !self.has_lost_writes {
            return self.clone();
        }
        let mut changes: Vec<_> = self.unsynced.iter().collect();
        if survival < 1.0 && rng.bool() {
            rng.shuffle(&mut changes);
        }
        let mut file = Vec::clone(&self.durable);
        for change in changes {
            match change {
                _ if rng.f32() < survival => change.apply(&mut file),
                Change::Write { offset_bytes, bytes } if rng.bool() => {
                    tear(&mut file, *offset_bytes, bytes, rng);
                }
                _ => {}
            }
        }
        let durable = Arc::new(file);
        Arc::new(Self { cached: durable.clone(), durable, ..Self::default() })
    }

    fn change(&mut self, change: Change) {
        change.apply(Arc::make_mut(&mut self.cached));
        self.unsynced.push(change);
    }
}

impl Change {
    fn apply(&self, file: &mut Vec<u8>) {
        match self {
            Self::Truncate => file.clear(),
            Self::Write { offset_bytes, bytes } => put(file, *offset_bytes, bytes),
        }
    }
}

/// Leaves a prefix of the write, or its length with some of its sectors and zeros or junk between.
fn tear(file: &mut Vec<u8>, mut offset_bytes: usize, mut bytes: &[u8], rng: &mut Rng) {
    if rng.bool() {
        return put(file, offset_bytes, &bytes[..rng.usize(..=bytes.len())]);
    }
    let filler = if rng.bool() { 0 } else { rng.u8(..) };
    file.resize(file.len().max(offset_bytes + bytes.len()), filler);
    while !bytes.is_empty() {
        let len = bytes.len().min(SECTOR_BYTES - offset_bytes % SECTOR_BYTES);
        if rng.bool() {
            put(file, offset_bytes, &bytes[..len]);
        }
        (offset_bytes, bytes) = (offset_bytes + len, &bytes[len..]);
    }
}

fn put(file: &mut Vec<u8>, offset_bytes: usize, bytes: &[u8]) {
    file.resize(file.len().max(offset_bytes), 0);
    let (over, beyond) = bytes.split_at(bytes.len().min(file.len() - offset_bytes));
    file[offset_bytes..][..over.len()].copy_from_slice(over);
    file.extend_from_slice(beyond);
}
