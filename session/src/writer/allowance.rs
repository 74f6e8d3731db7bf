//! The share of the budget that sessions may keep in buffers, which cannot spill.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use sessile_ownership::{Budget, Charge};

/// The heap of an open session beside its rows and buffers.
const SESSION_BYTES: u64 = 3 * 1024;

/// One for a store. While it is exceeded, a session flushes and frees its buffers after each use.
pub(crate) struct Allowance {
    budget: Budget,
    limit_bytes: u64,
    used_bytes: AtomicU64,
}

/// One session's charge.
pub(crate) struct Share {
    allowance: Arc<Allowance>,
    buffer_bytes: u64,
    charge: Charge,
}

impl Allowance {
    pub fn new(budget: &Budget) -> Arc<Self> {
        let limit_bytes = budget.ledger().limit_bytes / 8;
        Arc::new(Self { budget: budget.clone(), limit_bytes, used_bytes: AtomicU64::new(0) })
    }

    pub fn share(self: &Arc<Self>) -> Share {
        Share {
            allowance: self.clone(),
            buffer_bytes: 0,
            charge: self.budget.charge(SESSION_BYTES),
        }
    }
}

impl Share {
    /// Charges the session's buffers, and says whether it may keep them.
    #[inline]
    pub fn resize(&mut self, buffer_bytes: u64) -> bool {
        let Allowance { limit_bytes, used_bytes, .. } = &*self.allowance;
        if buffer_bytes != self.buffer_bytes {
            used_bytes.fetch_add(buffer_bytes.wrapping_sub(self.buffer_bytes), Ordering::Relaxed);
            self.charge.resize(SESSION_BYTES + buffer_bytes);
            self.buffer_bytes = buffer_bytes;
        }
        used_bytes.load(Ordering::Relaxed) <= *limit_bytes
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.resize(0);
    }
}
