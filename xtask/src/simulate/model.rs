//! Every state that a session has been in, and which of them a crash may go back to.

use std::sync::Arc;

use anyhow::{Context, ensure};
use sessile::{Error, Store};

use super::content::Content;

/// `None` while there is no such session.
pub type State = Option<Arc<Content>>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Crash {
    Kill,
    PowerLoss,
}

#[derive(Clone)]
pub struct Timeline {
    pub name: &'static str,
    /// Oldest first. Never empty.
    pub states: Vec<State>,
    /// The last state that must survive a kill.
    flushed: usize,
    /// The last state that must survive a power loss.
    committed: usize,
}

impl Timeline {
    pub fn new(name: &'static str) -> Self {
        Self { name, states: vec![None], flushed: 0, committed: 0 }
    }

    pub fn current(&self) -> &State {
        self.states.last().expect("there is always a state")
    }

    pub fn accept(&mut self, state: State) {
        self.states.push(state);
    }

    pub fn flush(&mut self) {
        self.flushed = self.states.len() - 1;
    }

    pub fn commit(&mut self) {
        self.flush();
        self.committed = self.flushed;
    }

    /// Changes with each acknowledgement that covers a further state.
    pub fn promises(&self) -> (usize, usize) {
        (self.flushed, self.committed)
    }

    /// The timeline during the operation that led to `after`: its change may show already, and its
    /// acknowledgement does not count yet.
    pub fn on_the_way_to(&self, after: &Self) -> Self {
        let mut during = self.clone();
        during.states.extend(after.states.iter().skip(self.states.len()).cloned());
        during
    }

    /// The states that `crash` may leave. Other processes see one of those that a kill may leave.
    pub fn survivors(&self, crash: Crash) -> &[State] {
        &self.states[if crash == Crash::Kill { self.flushed } else { self.committed }..]
    }

    /// Fails unless `crash` may leave `found`. Returns how many later states it lacks.
    pub fn check(&self, found: &State, crash: Crash) -> anyhow::Result<usize> {
        let survivors = self.survivors(crash);
        survivors.iter().rev().position(|state| state == found).with_context(|| {
            let is_old = self.states.contains(found);
            let what =
                if is_old { "lost what was acknowledged" } else { "was never in this state" };
            format!("{} {what}\nfound {found:?}\nleast {:?}", self.name, survivors[0])
        })
    }

    /// Goes on from `found`, which `crash` left.
    pub fn resume(&mut self, found: &State, crash: Crash) -> anyhow::Result<()> {
        let lost = self.check(found, crash)?;
        self.states.truncate(self.states.len() - lost);
        if crash == Crash::Kill {
            self.flush()
        } else {
            self.commit()
        }
        Ok(())
    }

    pub fn check_current(&self, found: &State) -> anyhow::Result<()> {
        let expected = self.current();
        ensure!(found == expected, "{} differs\nfound {found:?}\nmodel {expected:?}", self.name);
        Ok(())
    }

    /// The session as `store` shows it.
    pub fn read(&self, store: &Store) -> Result<State, Error> {
        match store.cut(self.name) {
            Err(Error::NoSession { .. }) => Ok(None),
            cut => Ok(Some(Content::read(&cut?)?.into())),
        }
    }
}
