//! A memory barrier whose whole cost falls on the side that rarely runs.
//!
//! [`light`] on one thread and [`heavy`] on another order memory as two full fences would. On
//! Linux, `membarrier` has every running thread of the process execute a fence, so the light side
//! need only keep the compiler from moving its accesses. Elsewhere there is no such pair.

pub(crate) use system::{heavy, is_available, light};

#[cfg(all(target_os = "linux", not(any(feature = "loom", feature = "shuttle"))))]
mod system {
    use std::sync::LazyLock;
    use std::sync::atomic::{Ordering, compiler_fence};

    use rustix::thread::{MembarrierCommand, membarrier};

    /// The first call can take milliseconds.
    pub fn is_available() -> bool {
        static IS_REGISTERED: LazyLock<bool> =
            LazyLock::new(|| membarrier(MembarrierCommand::RegisterPrivateExpedited).is_ok());
        *IS_REGISTERED
    }

    #[inline]
    pub fn light() {
        compiler_fence(Ordering::SeqCst);
    }

    pub fn heavy() {
        // Once the process is registered, it fails only while the kernel is short of memory.
        while membarrier(MembarrierCommand::PrivateExpedited).is_err() {
            std::thread::yield_now();
        }
    }
}

/// Two full fences. They gain nothing, so only the model checkers use them.
#[cfg(not(all(target_os = "linux", not(any(feature = "loom", feature = "shuttle")))))]
mod system {
    use crate::sync::atomic::{Ordering, fence};

    pub fn is_available() -> bool {
        cfg!(any(feature = "loom", feature = "shuttle"))
    }

    pub fn light() {
        fence(Ordering::SeqCst);
    }

    pub use light as heavy;
}
