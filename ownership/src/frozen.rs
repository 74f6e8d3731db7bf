//! Frozen versions, and the leases of the operations that read them.

use std::ops::Deref;
use std::sync::{Arc, Weak};

use crate::graves::Version;
use crate::sync::Mutex;
use crate::sync::atomic::Ordering::{Acquire, SeqCst};
use crate::{Error, Space};

/// An immutable version of some roots. Every chunk that was live when it was taken stays readable
/// until it is released or dropped, and may spill meanwhile.
///
/// A clone is a hold of its own, taken in constant time.
pub struct Frozen<T>(Mutex<Option<Arc<Pinned<T>>>>);

/// Finds a frozen version again for as long as anyone holds it.
pub struct WeakFrozen<T>(Weak<Pinned<T>>);

/// One operation's hold on a frozen version. It outlasts a release, and retirement waits for it.
pub struct Lease<'a, T> {
    frozen: &'a Frozen<T>,
    pinned: Arc<Pinned<T>>,
}

struct Pinned<T> {
    roots: T,
    pin: Pin,
}

struct Pin {
    space: Space,
    version: Version,
    charged_bytes: u64,
}

/// The heap of a frozen version's reference counts and its entry in the books.
const PIN_BYTES: u64 = 48;

impl Space {
    /// Freezes `roots`: links into this space whose owners are not changing them right now.
    /// Constant work.
    pub fn freeze<T>(&self, roots: T) -> Frozen<T> {
        let mut graves = self.0.graves.lock();
        let version = Version(self.0.clock.load(Acquire));
        graves.pin(version);
        drop(graves);
        let charged_bytes = size_of::<Pinned<T>>() as u64 + PIN_BYTES;
        self.budget().add(charged_bytes);
        let pin = Pin { space: self.clone(), version, charged_bytes };
        Frozen(Mutex::new(Some(Arc::new(Pinned { roots, pin }))))
    }
}

impl<T> Frozen<T> {
    /// Runs `read` on the roots, under a lease.
    ///
    /// # Errors
    /// [`Error::Released`] or [`Error::Retired`] if that happened before `read` ended, whatever it
    /// returned.
    pub fn read<R, E: From<Error>>(&self, read: impl FnOnce(&T) -> Result<R, E>) -> Result<R, E> {
        let lease = self.lease()?;
        let result = read(&lease);
        lease.finish()?;
        result
    }

    /// Starts an operation.
    ///
    /// # Errors
    /// [`Error::Released`] or [`Error::Retired`].
    pub fn lease(&self) -> Result<Lease<'_, T>, Error> {
        let pinned = self.0.lock().clone().ok_or(Error::Released)?;
        pinned.pin.space.0.leases.fetch_add(1, SeqCst);
        let lease = Lease { frozen: self, pinned };
        lease.pinned.pin.space.check()?;
        Ok(lease)
    }

    /// Ends this hold. A second call does nothing.
    pub fn release(&self) {
        let pinned = self.0.lock().take();
        drop(pinned);
    }

    /// A way to find this version again that does not hold it.
    pub fn downgrade(&mut self) -> WeakFrozen<T> {
        WeakFrozen(self.0.get_mut().as_ref().map(Arc::downgrade).unwrap_or_default())
    }

    /// The roots, to compare links with. Reading through them needs a lease.
    #[inline]
    pub fn peek(&mut self) -> Option<&T> {
        self.0.get_mut().as_ref().map(|pinned| &pinned.roots)
    }

    /// As `clone`, without the lock that a concurrent release would need.
    #[inline]
    #[must_use]
    pub fn duplicate(&mut self) -> Self {
        Self(Mutex::new(self.0.get_mut().clone()))
    }
}

impl<T> Clone for Frozen<T> {
    fn clone(&self) -> Self {
        Self(Mutex::new(self.0.lock().clone()))
    }
}

impl<T> WeakFrozen<T> {
    /// One more hold on the version, if it still has any.
    #[inline]
    pub fn upgrade(&self) -> Option<Frozen<T>> {
        Some(Frozen(Mutex::new(Some(self.0.upgrade()?))))
    }
}

impl<T> Default for WeakFrozen<T> {
    fn default() -> Self {
        Self(Weak::new())
    }
}

impl<T> Lease<'_, T> {
    /// Ends the operation, and says whether its result still counts.
    ///
    /// # Errors
    /// [`Error::Released`] or [`Error::Retired`].
    pub fn finish(self) -> Result<(), Error> {
        let is_held = self.frozen.0.lock().is_some();
        if is_held { self.pinned.pin.space.check() } else { Err(Error::Released) }
    }
}

impl<T> Deref for Lease<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.pinned.roots
    }
}

impl<T> Drop for Lease<'_, T> {
    fn drop(&mut self) {
        let space = &self.pinned.pin.space.0;
        if space.leases.fetch_sub(1, SeqCst) == 1 && space.retired.load(SeqCst) {
            let _waiting = space.drained.0.lock();
            space.drained.1.notify_all();
        }
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        self.space.budget().0.used.sub(self.charged_bytes);
        let mut graves = self.space.0.graves.lock();
        let (plots_may_be_free, are_few) = (graves.unpin(self.version), graves.has_few_runs());
        drop(graves);
        if plots_may_be_free && (!are_few || self.space.exhume()) {
            self.space.request_reclaim();
        }
    }
}
