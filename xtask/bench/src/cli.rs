//! The `sessile` command, run on a store of its own.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::Command;
use std::sync::Once;

use anyhow::{Result, ensure};
use sessile::{Direction, Scope, Store};
use tempfile::TempDir;

use crate::folders;
use crate::input::{Digest, InputFile};
use crate::process::{Process, Usage};

/// The name of the store's one session.
pub const SESSION: &str = "bench";

/// A store that is removed on drop.
pub struct Cli {
    pub folder: TempDir,
    binary: PathBuf,
    memory: Option<&'static str>,
}

impl Cli {
    /// An empty store. The first call builds the release binary.
    pub fn new() -> Result<Self> {
        static BUILT: Once = Once::new();
        let target = folders::checkout().join("target");
        if !BUILT.is_completed() {
            let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
            cargo.current_dir(folders::checkout());
            cargo.args(["build", "--quiet", "--release", "--package", "sessile-cli"]);
            ensure!(cargo.arg("--target-dir").arg(&target).status()?.success(), "cargo failed");
            BUILT.call_once(|| ());
        }
        Ok(Self {
            folder: folders::scratch()?,
            binary: target.join("release/sessile"),
            memory: None,
        })
    }

    /// Passes `--memory` to every command.
    #[must_use]
    pub fn with_memory(mut self, size: &'static str) -> Self {
        self.memory = Some(size);
        self
    }

    pub fn command(&self, name: &str) -> Result<Process> {
        let process = Process::new(&self.binary)?.arg("--store").arg(self.folder.path());
        Ok(process.args(self.memory.into_iter().flat_map(|size| ["--memory", size])).arg(name))
    }

    /// Imports a session file, and checks that the session gives it back byte for byte.
    pub fn import(&self, input: &InputFile) -> Result<Usage> {
        let expected = Digest::of(File::open(&input.path)?)?;
        let usage = self.command("import")?.arg(&input.path).args(["--name", SESSION]).run()?.usage;
        self.check_messages(input)?;
        let (cut, mut digest) = (Store::open(self.folder.path())?.cut(SESSION)?, Digest::default());
        for message in cut.messages(Scope::All, Direction::Forward).with_meta() {
            cut.write_source(message?.id, &mut digest)?;
            digest.write_all(b"\n")?;
        }
        digest.check(expected)?;
        Ok(usage)
    }

    /// Runs `show --json`, which must print `messages` lines.
    pub fn show(&self, options: &[&str], messages: u64) -> Result<Usage> {
        let shown = self.command("show")?.args([SESSION, "--json"]).args(options).run()?;
        let mut output = BufReader::new(File::open(shown.output_path())?).split(b'\n');
        let lines = output.try_fold(0, |count, line| line.map(|_| count + 1))?;
        ensure!(lines == messages, "{lines} messages were shown, not {messages}");
        Ok(shown.usage)
    }

    pub fn check_messages(&self, input: &InputFile) -> Result<()> {
        let found = Store::open(self.folder.path())?.report(SESSION)?.summary.messages;
        ensure!(found == input.messages, "{found} messages were stored, not {}", input.messages);
        Ok(())
    }

    pub fn stored_bytes(&self) -> Result<u64> {
        folders::len_bytes(self.folder.path())
    }
}
