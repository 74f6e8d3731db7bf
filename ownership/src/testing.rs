//! A backing in memory and a gate, for tests and examples.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use crate::sync::{Condvar, Mutex};
use crate::{Address, Backing, Class, Extent, SegmentId, StorageError, Usage};

/// A backing that keeps chunks on the heap, outside the budget. It forgets a chunk the moment
/// that it is freed, and panics on a second free, so mistakes of ownership show at once.
#[derive(Default)]
pub struct MemoryBacking {
    /// Every read passes this first.
    pub reads: Gate,
    /// Every write passes this first.
    pub writes: Gate,
    contents: Mutex<Contents>,
}

#[derive(Default)]
struct Contents {
    chunks: BTreeMap<u32, Vec<u8>>,
    live_bytes: u64,
    written: u32,
}

/// A point that calls pass, and where a test can hold them or make them fail.
#[derive(Default)]
pub struct Gate {
    state: Mutex<GateState>,
    changed: Condvar,
}

#[derive(Default)]
struct GateState {
    holding: bool,
    failure: Option<io::ErrorKind>,
    waiting: usize,
    arrivals: u64,
}

impl Gate {
    /// Makes calls wait here.
    pub fn hold(&self) {
        self.state.lock().holding = true;
    }

    /// Makes calls fail with `kind`.
    pub fn fail(&self, kind: io::ErrorKind) {
        self.state.lock().failure = Some(kind);
    }

    /// Lets calls pass again.
    pub fn open(&self) {
        let mut state = self.state.lock();
        (state.holding, state.failure) = (false, None);
        self.changed.notify_all();
    }

    /// Returns once a call is waiting here.
    pub fn await_arrival(&self) {
        drop(self.changed.wait_while(self.state.lock(), |state| state.waiting == 0));
    }

    /// How many calls have come.
    pub fn arrivals(&self) -> u64 {
        self.state.lock().arrivals
    }

    /// What the gated call does first.
    pub fn pass(&self) -> io::Result<()> {
        let mut state = self.state.lock();
        state.arrivals += 1;
        if state.holding {
            state.waiting += 1;
            self.changed.notify_all();
            state = self.changed.wait_while(state, |state| state.holding);
            state.waiting -= 1;
        }
        state.failure.map_or(Ok(()), |kind| Err(kind.into()))
    }
}

impl MemoryBacking {
    /// An empty backing.
    pub fn new() -> Arc<Self> {
        Arc::default()
    }

    /// How many chunks it holds.
    pub fn chunks(&self) -> usize {
        self.contents.lock().chunks.len()
    }

    /// How many chunks were ever written.
    pub fn chunks_written(&self) -> u32 {
        self.contents.lock().written
    }
}

impl Backing for MemoryBacking {
    fn write(&self, _: Class, chunks: &[&[u8]]) -> Result<Vec<Address>, StorageError> {
        self.writes.pass().map_err(StorageError::io("write", "memory".as_ref()))?;
        let mut contents = self.contents.lock();
        let store = |chunk: &&[u8]| {
            let segment = SegmentId(contents.written);
            contents.written += 1;
            contents.live_bytes += chunk.len() as u64;
            contents.chunks.insert(segment.0, chunk.to_vec());
            let extent = Extent { segment, offset_bytes: 0, len_bytes: chunk.len() as u32 };
            Address { extent, checksum: 0 }
        };
        Ok(chunks.iter().map(store).collect())
    }

    fn read(&self, address: Address, into: &mut [u8]) -> Result<(), StorageError> {
        self.reads.pass().map_err(StorageError::io("read", "memory".as_ref()))?;
        let contents = self.contents.lock();
        let chunk = contents.chunks.get(&address.extent.segment.0);
        let chunk = chunk.filter(|chunk| chunk.len() == into.len());
        into.copy_from_slice(chunk.ok_or_else(|| self.damage(address, "no such chunk"))?);
        Ok(())
    }

    fn free(&self, extent: Extent) -> bool {
        let mut contents = self.contents.lock();
        let chunk = contents.chunks.remove(&extent.segment.0).expect("a chunk is freed once");
        contents.live_bytes -= chunk.len() as u64;
        false
    }

    fn reclaim(&self) -> Result<(), StorageError> {
        Ok(())
    }

    fn usage(&self) -> Usage {
        Usage { live_bytes: self.contents.lock().live_bytes, debt_bytes: 0 }
    }

    fn damage(&self, address: Address, what: &'static str) -> StorageError {
        StorageError::damaged("memory", address.extent.segment.0.into(), what)
    }
}
