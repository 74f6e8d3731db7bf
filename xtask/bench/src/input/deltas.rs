//! ASCII deltas of one size.

use std::sync::LazyLock;

use super::{Alphabet, Digest, Prose};

/// Small enough to stay in the processor's cache, as a delta that has just arrived is.
const POOL_BYTES: usize = 128 << 10;

static POOL: LazyLock<String> = LazyLock::new(|| Prose::new(1).text(POOL_BYTES, Alphabet::Ascii));

/// A run of deltas, which go round a pool of text.
#[derive(Clone, Copy)]
pub struct Deltas {
    pub each_bytes: u64,
    pub count: u64,
}

impl Deltas {
    /// Deltas that add up to `total_bytes`. `each_bytes` is a power of two.
    pub fn up_to(total_bytes: u64, each_bytes: u64) -> Self {
        Self { each_bytes, count: total_bytes / each_bytes }
    }

    pub fn len_bytes(self) -> u64 {
        self.each_bytes * self.count
    }

    #[inline]
    pub fn iter(self) -> impl Iterator<Item = &'static str> {
        // A constant length would let the compiler specialise the copy.
        let (pool, each) = (POOL.as_str(), std::hint::black_box(self.each_bytes as usize));
        (0..self.count as usize).map(move |number| {
            let start = number * each % POOL_BYTES;
            &pool[start..start + each]
        })
    }

    /// The digest of all the deltas, joined.
    pub fn digest(self) -> Digest {
        let total = self.len_bytes() as usize;
        let starts = (0..total).step_by(POOL_BYTES);
        Digest::of_pieces(starts.map(|start| &POOL[..POOL_BYTES.min(total - start)]))
    }
}
