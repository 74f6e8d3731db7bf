//! The locks that Sessile's crates share.
//!
//! A panic is one of our own bugs and ends the operation that met it. These locks do not spread
//! it to every other thread by poisoning.
//!
//! The `loom` and `shuttle` features put a model checker's types in their place. Such a build
//! runs the race tests and nothing else.

use std::sync::{PoisonError, TryLockError};

#[cfg(feature = "loom")]
use loom as runtime;
#[cfg(all(feature = "shuttle", not(feature = "loom")))]
use shuttle as runtime;
#[cfg(not(any(feature = "loom", feature = "shuttle")))]
use std as runtime;

use runtime::sync as base;
pub use runtime::sync::{MutexGuard, atomic};
pub(crate) use runtime::thread::yield_now;

/// A mutex without poisoning.
#[derive(Debug, Default)]
pub struct Mutex<T>(base::Mutex<T>);

impl<T> Mutex<T> {
    /// Wraps `value`.
    pub fn new(value: T) -> Self {
        Self(base::Mutex::new(value))
    }

    /// Waits for the lock.
    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes the lock if it is free.
    #[inline]
    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        match self.0.try_lock() {
            Ok(guard) => Some(guard),
            Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        }
    }

    /// The value, through exclusive access.
    #[inline]
    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A condition variable for [`Mutex`].
#[derive(Debug, Default)]
pub struct Condvar(base::Condvar);

impl Condvar {
    /// Sleeps for as long as `condition` holds.
    pub fn wait_while<'a, T>(
        &self,
        mut guard: MutexGuard<'a, T>,
        mut condition: impl FnMut(&mut T) -> bool,
    ) -> MutexGuard<'a, T> {
        while condition(&mut guard) {
            guard = self.0.wait(guard).unwrap_or_else(PoisonError::into_inner);
        }
        guard
    }

    /// Wakes every sleeper.
    pub fn notify_all(&self) {
        self.0.notify_all();
    }
}
