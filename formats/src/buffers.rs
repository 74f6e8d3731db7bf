//! Read buffers that are used again once nothing points into them.
//!
//! Fresh pages cost several times the copy that fills them. Capacity that was never written is
//! only address space, so buffers are reserved generously and initialised a step at a time.

use bytes::BytesMut;

use crate::BATCH_BYTES;

/// Holds what one read left over and the whole of the next.
const USUAL_BYTES: usize = 2 * BATCH_BYTES + (64 << 10);

/// Above the size at which allocators map a block by itself, and then grow it without a copy.
const LARGE_BYTES: usize = 64 << 20;

const MAX_SPARES: usize = 12;

/// A read is not worth making into less room than this.
const MIN_READ_BYTES: usize = 16 << 10;

/// Input that was read but not yet handed out, with room for more behind it.
#[derive(Default)]
pub(crate) struct ReadBuffer {
    /// The pending input, then initialised room.
    current: BytesMut,
    len_pending: usize,
    /// The size of the allocation that `current` is the end of.
    allocated_bytes: usize,
    spares: Vec<BytesMut>,
    /// Only one, so that long lines cost one copy of the longest.
    large_spare: Option<BytesMut>,
}

impl ReadBuffer {
    pub fn pending(&self) -> &[u8] {
        &self.current[..self.len_pending]
    }

    /// Room for the next read, to be followed by [`filled`](Self::filled).
    pub fn room(&mut self) -> &mut [u8] {
        if self.current.len() - self.len_pending < MIN_READ_BYTES {
            let wanted = self.len_pending + BATCH_BYTES;
            let is_shared = self.current.capacity() < self.allocated_bytes;
            if is_shared || wanted > self.allocated_bytes {
                self.make_room(wanted);
            }
            self.current.resize(wanted, 0);
        }
        &mut self.current[self.len_pending..]
    }

    pub fn filled(&mut self, len_bytes: usize) {
        self.len_pending += len_bytes;
    }

    /// Hands out the start of the pending input.
    pub fn take(&mut self, len_bytes: usize) -> BytesMut {
        self.len_pending -= len_bytes;
        let taken = self.current.split_to(len_bytes);
        if self.allocated_bytes >= LARGE_BYTES {
            // Short lines must not keep the large buffer from the next long one.
            self.move_to(USUAL_BYTES);
        }
        taken
    }

    fn make_room(&mut self, wanted: usize) {
        if wanted <= USUAL_BYTES {
            self.move_to(USUAL_BYTES);
        } else if self.allocated_bytes < LARGE_BYTES {
            self.move_to(LARGE_BYTES);
        } else {
            self.current.reserve(wanted - self.current.len());
            self.allocated_bytes = self.current.capacity();
        }
    }

    fn move_to(&mut self, size_bytes: usize) {
        let reclaimed = if size_bytes == USUAL_BYTES {
            let free = self.spares.iter_mut().position(|spare| spare.try_reclaim(size_bytes));
            free.map(|at| self.spares.remove(at))
        } else {
            let spare = self.large_spare.take();
            spare.and_then(|mut spare| spare.try_reclaim(size_bytes).then_some(spare))
        };
        let mut next = reclaimed.unwrap_or_else(|| BytesMut::with_capacity(size_bytes));
        next.extend_from_slice(self.pending());

        let mut old = std::mem::replace(&mut self.current, next);
        old.clear();
        match std::mem::replace(&mut self.allocated_bytes, size_bytes) {
            USUAL_BYTES => {
                if self.spares.len() == MAX_SPARES {
                    self.spares.remove(0);
                }
                self.spares.push(old);
            }
            LARGE_BYTES => self.large_spare = Some(old),
            _ => {}
        }
    }
}
