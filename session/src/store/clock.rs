//! The threads that flush and sync sessions unasked.
//!
//! A session that has changed is *watched*. At each tick every watched session joins one queue,
//! unless it is there already, so a busy session gets no more turns than a quiet one.

use std::io;
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, select};
use sessile_ownership::sync::Mutex;

use crate::hosted::Hosted;

/// Leaves most of the promised second for the sessions ahead in the queue.
const TICK: Duration = Duration::from_millis(300);

/// They mostly wait for the disk, which can merge their syncs.
const SYNC_THREADS: usize = 4;

pub(crate) struct Clock {
    watched: Mutex<Vec<Weak<Hosted>>>,
    queue: (Sender<Weak<Hosted>>, Receiver<Weak<Hosted>>),
}

/// Dropping this ends the threads, after the visits in hand.
pub(super) struct Threads {
    stop: Option<Sender<()>>,
    handles: Vec<JoinHandle<()>>,
}

impl Clock {
    pub(super) fn new() -> Arc<Self> {
        Arc::new(Self { watched: Mutex::default(), queue: crossbeam_channel::unbounded() })
    }

    pub fn watch(&self, session: Weak<Hosted>) {
        self.watched.lock().push(session);
    }

    pub fn visit_soon(&self, session: Weak<Hosted>) {
        _ = self.queue.0.send(session);
    }

    /// One tick and its visits, on the caller's thread.
    pub(super) fn run_once(&self) {
        let watched = self.tick();
        let queued = self.queue.1.try_iter().take(self.queue.1.len());
        queued.filter_map(|session| session.upgrade()).for_each(|session| session.visit());
        // The threads may have taken some of the queue, and those visits must be over too.
        let tended = watched.iter().filter_map(Weak::upgrade);
        tended.filter(|session| session.is_being_visited()).for_each(|session| _ = session.tend());
    }

    /// Returns the sessions that are still watched.
    fn tick(&self) -> Vec<Weak<Hosted>> {
        let mut watched = std::mem::take(&mut *self.watched.lock());
        watched.retain(|session| {
            let session = session.upgrade().filter(|session| session.stays_watched());
            session.inspect(|session| session.request_visit()).is_some()
        });
        self.watched.lock().extend_from_slice(&watched);
        watched
    }

    pub(super) fn start(self: &Arc<Self>) -> io::Result<Threads> {
        let (stop, stopped) = crossbeam_channel::bounded::<()>(0);
        let mut threads = Threads { stop: Some(stop), handles: Vec::new() };
        let named = |name: &str| thread::Builder::new().name(name.into());

        let (clock, ticking) = (self.clone(), stopped.clone());
        threads.handles.push(named("sessile-clock").spawn(move || {
            while ticking.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                clock.tick();
            }
        })?);
        for _ in 0..SYNC_THREADS {
            let (queue, stopped) = (self.queue.1.clone(), stopped.clone());
            threads.handles.push(named("sessile-sync").spawn(move || {
                while let Some(session) = select! {
                    recv(queue) -> session => session.ok(),
                    recv(stopped) -> _ => None,
                } {
                    session.upgrade().inspect(|session| session.visit());
                }
            })?);
        }
        Ok(threads)
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.stop = None;
        self.handles.drain(..).for_each(|thread| _ = thread.join());
    }
}
