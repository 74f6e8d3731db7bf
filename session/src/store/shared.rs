//! What a store's handles share: its host, its threads, and the sessions that it has claimed.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::AcqRel;
use std::sync::{Arc, OnceLock, Weak};

use sessile_ownership::sync::{Condvar, Mutex, MutexGuard};
use sessile_ownership::{Space, WeakSpace};
use sessile_spool::{Disk, Workers};

use super::clock::{Clock, Threads};
use super::host::{self, Host};
use super::layout::Layout;
use super::name;
use crate::Error;
use crate::hosted::{Claim, Hosted};
use crate::writer::Allowance;

type Claims = HashMap<String, Weak<Claim>>;

pub(crate) struct Shared {
    pub(super) layout: Layout,
    pub clock: Arc<Clock>,
    pub allowance: Arc<Allowance>,
    has_threads: bool,
    /// The lock is held while the host starts.
    threads: Mutex<Option<(Threads, Workers)>>,
    host: OnceLock<Host>,
    /// An entry whose claim is gone is being opened or closed. Wait for `claims_changed`.
    claims: Mutex<Claims>,
    claims_changed: Condvar,
    /// Every space that retirement must end, or `None` after it.
    spaces: Mutex<Option<Vec<WeakSpace>>>,
}

impl Shared {
    pub(super) fn new(layout: Layout, has_threads: bool) -> Self {
        let (threads, host, claims, claims_changed) = Default::default();
        let spaces = Mutex::new(Some(Vec::new()));
        Self {
            allowance: Allowance::new(layout.disk.budget()),
            layout,
            clock: Clock::new(),
            has_threads,
            threads,
            host,
            claims,
            claims_changed,
            spaces,
        }
    }

    pub fn disk(&self) -> &Disk {
        &self.layout.disk
    }

    pub(super) fn folder_of(&self, name: &str) -> Result<PathBuf, Error> {
        name::check_name(name)?;
        Ok(self.layout.sessions().join(name))
    }

    pub(super) fn existing_folder(&self, name: &str) -> Result<PathBuf, Error> {
        let folder = self.folder_of(name)?;
        if self.layout.is_folder(&folder)? {
            Ok(folder)
        } else {
            Err(Error::NoSession { name: name.into() })
        }
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        if self.spaces.lock().is_some() { Ok(()) } else { Err(Error::Retired) }
    }

    pub(super) fn register(&self, space: &Space) -> Result<(), Error> {
        let mut spaces = self.spaces.lock();
        let spaces = spaces.as_mut().ok_or(Error::Retired)?;
        if spaces.len() == spaces.capacity() {
            spaces.retain(WeakSpace::is_alive);
            spaces.reserve(spaces.len());
        }
        spaces.push(space.downgrade());
        Ok(())
    }

    pub(super) fn host(&self) -> Result<&Host, Error> {
        let mut threads = self.threads.lock();
        if let Some(host) = self.host.get() {
            return Ok(host);
        }
        let host = Host::start(&self.layout)?;
        if self.has_threads {
            let clock = self.clock.start().map_err(Error::Threads)?;
            *threads =
                Some((clock, Workers::start(self.layout.disk.budget()).map_err(Error::Threads)?));
        }
        Ok(self.host.get_or_init(|| host))
    }

    pub(super) fn claimed(&self, name: &str) -> Option<Arc<Claim>> {
        self.settled_claim(name).1
    }

    /// The claim on `name`, once nobody is opening or closing it.
    fn settled_claim(&self, name: &str) -> (MutexGuard<'_, Claims>, Option<Arc<Claim>>) {
        let mut found = None;
        let claims = self.claims_changed.wait_while(self.claims.lock(), |claims| {
            found = claims.get(name).and_then(Weak::upgrade);
            found.is_none() && claims.contains_key(name)
        });
        (claims, found)
    }

    /// Claims `name` for a new session handle.
    pub(super) fn claim(self: &Arc<Self>, name: &str) -> Result<Arc<Claim>, Error> {
        self.check()?;
        let folder = self.existing_folder(name)?;
        let (mut claims, found) = self.settled_claim(name);
        if let Some(claim) = found {
            drop(claims);
            if claim.has_writer.swap(true, AcqRel) {
                return Err(Error::Hosted { name: name.into(), process: std::process::id() });
            }
            return Ok(claim);
        }
        claims.insert(name.into(), Weak::new());
        drop(claims);

        let opened = self.open(name, &folder).map(|hosted| {
            let (has_writer, is_given_up) = (AtomicBool::new(true), AtomicBool::new(false));
            Arc::new(Claim {
                hosted,
                name: name.into(),
                has_writer,
                is_given_up,
                store: self.clone(),
            })
        });
        self.set_claim(name, opened.as_ref().ok().map(Arc::downgrade));
        opened
    }

    /// Ends the claim on `name`, once nothing writes to its folder any more.
    pub fn give_up(&self, name: &str) {
        // If the file stays, it keeps other hosts out only until this one ends.
        _ = host::unclaim(&self.layout, &self.layout.sessions().join(name));
        self.set_claim(name, None);
    }

    /// Fails if a live host has the session. Call it under the store's lock.
    pub(super) fn check_unclaimed(
        &self,
        name: &str,
        folder: &Path,
        is_opening: bool,
    ) -> Result<(), Error> {
        let Some(holder) = host::holder(&self.layout, folder)? else { return Ok(()) };
        let is_left_over = self.host.get().is_some_and(|host| host.id == holder.host_id)
            && ((is_opening && holder.name == name)
                || !self.claims.lock().contains_key(&holder.name));
        if is_left_over {
            Ok(())
        } else {
            Err(Error::Hosted { name: name.into(), process: holder.process })
        }
    }

    pub(super) fn retire(&self) -> Result<(), Error> {
        let spaces = self.spaces.lock().take().unwrap_or_default();
        let names: Vec<_> = self.claims.lock().keys().cloned().collect();
        let claims: Vec<_> = names.iter().filter_map(|name| self.claimed(name)).collect();
        let mut result = Ok(());
        for claim in claims.iter().filter(|claim| claim.hosted.space.check().is_ok()) {
            result = result.and(claim.hosted.close());
        }
        for claim in &claims {
            claim.hosted.retire();
            claim.give_up();
        }
        spaces.iter().filter_map(WeakSpace::upgrade).for_each(|space| space.retire());
        result
    }

    fn open(&self, name: &str, folder: &Path) -> Result<Arc<Hosted>, Error> {
        let (layout, host) = (&self.layout, self.host()?);
        let (lock, _) = layout.lock()?;
        self.check_unclaimed(name, folder, true)?;
        host.claim(layout, &self.existing_folder(name)?, name)?;
        drop(lock);
        let open = || {
            // Whoever made the session may have died before its name was durable.
            layout.disk.sync_folder(&layout.sessions())?;
            layout.disk.budget().admit(sessile_ownership::Wait::Yes)?;
            let hosted = Hosted::open(self, folder, host.epoch)?;
            self.register(&hosted.space).inspect_err(|_| hosted.retire())?;
            Ok(hosted)
        };
        open().inspect_err(|_| _ = host::unclaim(layout, folder))
    }

    fn set_claim(&self, name: &str, claim: Option<Weak<Claim>>) {
        let mut claims = self.claims.lock();
        match claim {
            Some(claim) => claims.insert(name.into(), claim),
            None => claims.remove(name),
        };
        self.claims_changed.notify_all();
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        *self.threads.get_mut() = None;
        if let Some(host) = self.host.take() {
            // The next host sweeps it otherwise.
            _ = self.layout.disk.remove_file(&self.layout.hosts().join(&host.id));
        }
    }
}
