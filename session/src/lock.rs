//! The lock on a session's writer, which is taken for every delta.
//!
//! An ordinary mutex spends as much on unlocking as on locking, and lets a thread that appends in
//! a loop take it back before a waiter has woken. This one unlocks with a plain store. Waiters
//! line up on an ordinary mutex; the first of them turns newcomers away and polls.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use sessile_ownership::sync::Mutex;
use spin::mutex::SpinMutex;
pub(crate) use spin::mutex::SpinMutexGuard as Guard;

/// Enough to outlast a delta or a cut.
const SPINS: u32 = 200;

/// A holder that takes longer is on the disk, and is looked at less and less often, up to this.
const LONGEST_NAP: Duration = Duration::from_millis(1);

pub(crate) struct Lock<T> {
    value: SpinMutex<T>,
    line: Mutex<()>,
    has_waiter: AtomicBool,
}

impl<T> Lock<T> {
    pub fn new(value: T) -> Self {
        Self {
            value: SpinMutex::new(value),
            line: Mutex::default(),
            has_waiter: AtomicBool::new(false),
        }
    }

    #[inline]
    pub fn lock(&self) -> Guard<'_, T> {
        self.try_lock().unwrap_or_else(|| self.wait())
    }

    #[inline]
    pub fn try_lock(&self) -> Option<Guard<'_, T>> {
        if self.has_waiter.load(Relaxed) { None } else { self.value.try_lock() }
    }

    #[cold]
    fn wait(&self) -> Guard<'_, T> {
        let _first = self.line.lock();
        self.has_waiter.store(true, Relaxed);
        let mut polls = 0_u32;
        loop {
            if let Some(guard) = (!self.value.is_locked()).then(|| self.value.try_lock()).flatten()
            {
                self.has_waiter.store(false, Relaxed);
                return guard;
            }
            polls = polls.saturating_add(1);
            match polls.checked_sub(SPINS) {
                None => std::hint::spin_loop(),
                Some(naps) => std::thread::sleep(LONGEST_NAP.min(Duration::from_micros(5) * naps)),
            }
        }
    }
}
