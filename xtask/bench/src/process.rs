//! Measures a whole process: its time, its peak of memory and the bytes that it writes.
//!
//! A child's peak starts at the peak of the process that spawned it. So a small, fresh launcher
//! stands between the benchmarks and the process that they measure.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;
use wait4::Wait4;

use crate::folders;

/// A process to run, with an empty environment and a home of its own.
pub struct Process {
    launcher: Command,
    piped_file: Option<File>,
    home: TempDir,
}

/// What a process used.
pub struct Usage {
    pub time: Duration,
    pub peak_bytes: u64,
    /// What it sent, or left to be sent, to the disk. Only Linux tells.
    pub written_bytes: Option<u64>,
}

/// A process that succeeded.
pub struct Finished {
    pub usage: Usage,
    home: TempDir,
}

impl Process {
    pub fn new(program: impl AsRef<OsStr>) -> Result<Self> {
        let home = folders::scratch()?;
        let mut launcher = Command::new(std::env::current_exe()?);
        launcher.arg("launch").arg(home.path().join("usage")).arg("--").arg(program);
        launcher.env_clear().env("HOME", home.path()).current_dir(home.path());
        launcher.stdin(Stdio::null());
        launcher.stdout(File::create(home.path().join("stdout"))?);
        launcher.stderr(File::create(home.path().join("stderr"))?);
        Ok(Self { launcher, piped_file: None, home })
    }

    /// One of this program's own hidden commands.
    pub fn own(command: &str) -> Result<Self> {
        Ok(Self::new(std::env::current_exe()?)?.arg(command))
    }

    #[must_use]
    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    #[must_use]
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.launcher.args(arguments);
        self
    }

    /// Makes the file its standard input.
    pub fn reading(mut self, path: &Path) -> Result<Self> {
        self.launcher.stdin(File::open(path)?);
        Ok(self)
    }

    /// Feeds it the file through a pipe.
    pub fn piping(mut self, path: &Path) -> Result<Self> {
        self.launcher.stdin(Stdio::piped());
        self.piped_file = Some(File::open(path)?);
        Ok(self)
    }

    pub fn run(self) -> Result<Finished> {
        let Self { mut launcher, piped_file, home } = self;
        let mut child = launcher.spawn()?;
        let fed = (piped_file.zip(child.stdin.take()))
            .map(|(mut file, mut pipe)| io::copy(&mut file, &mut pipe));
        if !child.wait()?.success() {
            bail!("{}", fs::read_to_string(home.path().join("stderr"))?.trim());
        }
        fed.transpose()?;
        let (time, peak_bytes, written_bytes) =
            serde_json::from_slice(&fs::read(home.path().join("usage"))?)?;
        Ok(Finished { usage: Usage { time, peak_bytes, written_bytes }, home })
    }
}

impl Finished {
    /// The file that holds its standard output.
    pub fn output_path(&self) -> PathBuf {
        self.home.path().join("stdout")
    }

    /// Its output, which is a list of `N` numbers.
    pub fn numbers<const N: usize>(&self) -> Result<[u64; N]> {
        let output = fs::read_to_string(self.output_path())?;
        let numbers: Vec<u64> = serde_json::from_str(&output).with_context(|| output.clone())?;
        numbers.try_into().ok().with_context(|| format!("{output} is not {N} numbers"))
    }
}

impl Usage {
    pub fn seconds(&self) -> f64 {
        self.time.as_secs_f64()
    }

    pub fn peak(&self) -> f64 {
        self.peak_bytes as f64
    }
}

/// The launcher: runs `command`, and writes what it used to `report`.
pub fn launch(report: &Path, command: &[OsString]) -> Result<()> {
    let (program, arguments) = command.split_first().context("no program")?;
    let name = program.display();
    let start = Instant::now();
    let child = Command::new(program).args(arguments).spawn();
    let ended = child.with_context(|| format!("cannot start {name}"))?.wait4()?;
    let time = start.elapsed();
    ensure!(ended.status.success(), "{name} ended with {}", ended.status);
    // A process's totals include those of the children that it has waited for.
    let written_bytes = own_figure("io", "write_bytes");
    Ok(fs::write(report, serde_json::to_vec(&(time, ended.rusage.maxrss, written_bytes))?)?)
}

/// A field of a file in Linux's `/proc/self`.
pub fn own_figure(file: &str, field: &str) -> Option<u64> {
    let text = fs::read_to_string(Path::new("/proc/self").join(file)).ok()?;
    text.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':')?.trim().parse().ok())
}
