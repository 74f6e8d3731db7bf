//! A leaf's bytes: a buffer that one writer extends while others read what is already there.
//!
//! Invariant: the first `len` bytes are initialised and never change. Only
//! [`Buffer::push`] writes, and only past them.

#![expect(unsafe_code, reason = "readers and the writer share one allocation")]

use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::Arc;

use crate::sync::atomic::AtomicUsize;
use crate::sync::atomic::Ordering::{Acquire, Release};

/// The bytes of a leaf, kept in memory for as long as this is held.
#[derive(Clone)]
pub struct LeafBytes(pub(crate) Arc<Buffer>);

impl Deref for LeafBytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.0.bytes()
    }
}

/// The parts of a `Vec<u8>`, with a length that can grow through a shared reference.
pub(crate) struct Buffer {
    start: *mut u8,
    capacity: usize,
    len: AtomicUsize,
}

// SAFETY: the buffer owns its allocation, as the `Vec` that it came from did.
unsafe impl Send for Buffer {}
// SAFETY: shared access reads only published bytes, and `push` has one caller at a time.
unsafe impl Sync for Buffer {}

impl Buffer {
    pub fn new(bytes: Vec<u8>) -> Arc<Self> {
        let mut bytes = ManuallyDrop::new(bytes);
        let len = AtomicUsize::new(bytes.len());
        Arc::new(Self { start: bytes.as_mut_ptr(), capacity: bytes.capacity(), len })
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: by the module's invariant. The load pairs with the store in `push`.
        unsafe { std::slice::from_raw_parts(self.start, self.len.load(Acquire)) }
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// Adds `bytes` at `len`.
    ///
    /// # Safety
    /// `len` is the buffer's length, `bytes` fit its capacity, and nobody else is pushing.
    #[inline]
    pub unsafe fn push(&self, len: usize, bytes: &[u8]) {
        let copy = |offset: usize, piece: &[u8]| {
            // SAFETY: each piece goes to its own place within `bytes`' range, which is inside the
            // allocation and past every slice that `bytes()` gave out.
            unsafe {
                self.start.add(len + offset).copy_from_nonoverlapping(piece.as_ptr(), piece.len())
            }
        };
        match (bytes.len(), bytes.first_chunk::<8>(), bytes.last_chunk::<8>()) {
            // Two moves that may overlap, in place of a call.
            (count @ ..=16, Some(first), Some(last)) => {
                copy(0, first);
                copy(count - 8, last);
            }
            _ => copy(0, bytes),
        }
        self.len.store(len + bytes.len(), Release);
    }

    /// Takes the allocation out, without its bytes, and leaves an empty buffer.
    pub fn take(&mut self) -> Vec<u8> {
        let start = std::mem::replace(&mut self.start, std::ptr::dangling_mut());
        let capacity = std::mem::take(&mut self.capacity);
        self.len = AtomicUsize::new(0);
        // SAFETY: these are the parts of one `Vec`, or of an empty one, and are used only once.
        unsafe { Vec::from_raw_parts(start, 0, capacity) }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.take();
    }
}
