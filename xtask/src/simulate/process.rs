//! The real `sessile` command on a real store.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::Arc;

use anyhow::{Result, ensure};
use sessile::Store;

use super::model::Timeline;

/// The text of each message of a session, in order.
pub type Texts = Vec<Vec<u8>>;

pub struct Sessile<'a> {
    pub binary: &'a Path,
    /// Stands for the user's home, and holds the store.
    pub home: &'a Path,
}

impl Sessile<'_> {
    pub fn store(&self) -> PathBuf {
        self.home.join("store")
    }

    /// Starts the command, and a thread that feeds it `input` until either ends.
    pub fn start(&self, arguments: &[&str], input: &Arc<str>) -> Result<Child> {
        let mut command = Command::new(self.binary);
        command.env_clear().env("HOME", self.home).current_dir(self.home);
        command.arg("--store").arg(self.store()).arg("--memory=1MiB").args(arguments);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
        let mut child = command.spawn()?;
        let (mut stdin, input) = (child.stdin.take().expect("it is piped"), input.clone());
        std::thread::spawn(move || {
            input.as_bytes().chunks(3000).try_for_each(|chunk| stdin.write_all(chunk))
        });
        Ok(child)
    }

    pub fn attempt(&self, arguments: &[&str], input: &Arc<str>) -> Result<Output> {
        Ok(self.start(arguments, input)?.wait_with_output()?)
    }

    pub fn run(&self, arguments: &[&str], input: &Arc<str>) -> Result<()> {
        let Output { status, stderr, .. } = self.attempt(arguments, input)?;
        ensure!(status.success(), "{arguments:?}: {status}: {}", String::from_utf8_lossy(&stderr));
        Ok(())
    }

    /// The session as this process sees it, if there is one.
    pub fn read(&self, name: &'static str) -> Result<Option<Texts>> {
        let state = Timeline::new(name).read(&Store::open(self.store())?)?;
        Ok(state.map(|content| {
            let parts = content.branch.iter().map(|id| &content.messages[id].parts);
            parts
                .map(|parts| parts.iter().map(|p| &*p.bytes).collect::<Vec<_>>().concat())
                .collect()
        }))
    }

    /// Fails if a host has left anything outside the sessions.
    pub fn check_tidy(&self) -> Result<()> {
        for folder in ["hosts", "staging"] {
            let left = std::fs::read_dir(self.store().join(folder))?.next();
            ensure!(left.is_none(), "{left:?} leaks");
        }
        Ok(())
    }
}

/// Whether a session that went on from `short` could become `long`.
pub fn is_prefix(short: &[Vec<u8>], long: &[Vec<u8>]) -> bool {
    short.split_last().is_none_or(|(last, whole)| {
        long.starts_with(whole) && long.get(whole.len()).is_some_and(|text| text.starts_with(last))
    })
}
