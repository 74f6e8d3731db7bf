//! `record`, `import` and `remove` on a file system that is really full.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;

use super::process::{Sessile, is_prefix};
use super::transcript::Transcript;

const MOUNT: &str = r#"mount -t tmpfs -o size=8m tmpfs "$0" && exec "$@""#;

/// How much room each round leaves. Each input is larger.
const FREE_BYTES: [u64; 8] =
    [0, 4 << 10, 8 << 10, 20 << 10, 64 << 10, 200 << 10, 600 << 10, 1 << 20];

/// Runs this program again in a private mount namespace, where it calls [`run_inside`].
pub fn run(binary: &Path) -> Result<()> {
    let mount_point = tempfile::tempdir()?;
    let unshare = || {
        let mut command = Command::new("unshare");
        command.args(["--user", "--map-root-user", "--mount", "sh", "-c", MOUNT]);
        command.arg(mount_point.path());
        command
    };
    let refusal = match unshare().arg("true").output() {
        Ok(output) if output.status.success() => None,
        Ok(output) => Some(String::from_utf8_lossy(&output.stderr).trim().to_owned()),
        Err(error) => Some(format!("cannot run unshare: {error}")),
    };
    if let Some(reason) = refusal {
        println!("a full file system NOT TESTED: this machine allows no private tmpfs ({reason})");
        return Ok(());
    }
    let mut command = unshare();
    command.arg(std::env::current_exe()?).args(["simulate", "--inside-tmpfs"]);
    ensure!(command.args([mount_point.path(), binary]).status()?.success(), "a full disk failed");
    println!("a full file system passed, with {} amounts of room", FREE_BYTES.len());
    Ok(())
}

pub fn run_inside(mount_point: &Path, binary: &Path) -> Result<()> {
    let rng = &mut Rng::with_seed(0);
    let (small, large) = (Transcript::new(rng, 50 << 10), Transcript::new(rng, 2 << 20));
    FREE_BYTES.into_iter().try_for_each(|free_bytes| {
        let home = tempfile::tempdir_in(mount_point)?;
        let sessile = Sessile { binary, home: home.path() };
        round(&sessile, &small, &large, free_bytes).with_context(|| format!("{free_bytes} free"))
    })
}

fn round(
    sessile: &Sessile<'_>,
    small: &Transcript,
    large: &Transcript,
    free_bytes: u64,
) -> Result<()> {
    let (import, file) = (["import", "-", "--name=imported"], &large.file().into());
    let (record, nothing) = (["record", "live"], &"".into());
    sessile.run(&record, &small.stream())?;
    sessile.run(&["record", "spare"], &small.stream())?;
    let ballast = sessile.home.join("ballast");
    fill(&ballast, free_bytes)?;

    check_no_space(&sessile.attempt(&import, file)?)?;
    ensure!(sessile.read("imported")?.is_none(), "a failed import shows as a session");
    sessile.check_tidy()?;
    check_no_space(&sessile.attempt(&record, &large.stream())?)?;
    let kept = sessile.read("live")?.unwrap_or_default();
    ensure!(kept.starts_with(&small.texts()), "what was acknowledged is gone");
    ensure!(is_prefix(&kept, &[small.texts(), large.texts()].concat()), "no prefix of the input");

    fill(&ballast, 0)?;
    sessile.run(&["verify", "live"], nothing)?;
    sessile.run(&["remove", "spare"], nothing)?;

    fs::remove_file(ballast)?;
    sessile.run(&record, &small.stream())?;
    ensure!(sessile.read("live")? == Some([kept, small.texts()].concat()), "it did not continue");
    sessile.run(&import, file)?;
    ensure!(sessile.read("imported")? == Some(large.texts()), "a second import fell short");
    sessile.check_tidy()
}

fn fill(ballast: &Path, free_bytes: u64) -> Result<()> {
    let mut file = File::options().create(true).append(true).open(ballast)?;
    let error = std::iter::repeat_with(|| file.write_all(&[0; 4096])).find_map(Result::err);
    ensure!(error.is_some_and(|error| error.kind() == ErrorKind::StorageFull), "it is not full");
    Ok(file.set_len(file.metadata()?.len() - free_bytes)?)
}

fn check_no_space(output: &Output) -> Result<()> {
    let stderr = String::from_utf8_lossy(&output.stderr);
    let is_clear = output.status.code() == Some(1) && stderr.contains("No space left");
    ensure!(is_clear, "{}: {stderr}", output.status);
    Ok(())
}
