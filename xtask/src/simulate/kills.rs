//! `kill -9` of `sessile record` and `sessile import` at random moments.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Child;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;

use super::process::{Sessile, is_prefix};
use super::transcript::Transcript;

/// How often in a row a command is killed before it may finish.
const KILLS_IN_A_ROW: usize = 4;

const SIGKILL: i32 = 9;

/// Returns how many kills hit a running process. The seed fixes the input, but not the timing.
pub fn run(binary: &Path, seed: u64) -> Result<u64> {
    let (home, rng) = (tempfile::tempdir()?, &mut Rng::with_seed(seed));
    let sessile = Sessile { binary, home: home.path() };
    let len_bytes = if rng.u8(..8) == 0 { 5 << 20 } else { 300 << 10 };
    let transcript = Transcript::new(rng, len_bytes);
    let kills = record(&sessile, &transcript, rng).context("record")?;
    Ok(kills + import(&sessile, &transcript, rng).context("import")?)
}

fn record(sessile: &Sessile<'_>, transcript: &Transcript, rng: &mut Rng) -> Result<u64> {
    let (stream, mut kept, mut kills) = (&transcript.stream(), Vec::new(), 0);
    let whole_run = timed(|| sessile.run(&["record", "timed"], stream))?;
    for _ in 0..KILLS_IN_A_ROW {
        let offered = [kept.clone(), transcript.texts()].concat();
        let child = sessile.start(&["record", "live"], stream)?;
        std::thread::sleep(whole_run.mul_f64(rng.f64()));
        let seen = if rng.bool() { sessile.read("live") } else { Ok(None) };
        let was_running = kill(child)?;
        let found = sessile.read("live")?.unwrap_or_default();
        ensure!(found.starts_with(&kept), "what an earlier run left has changed");
        ensure!(is_prefix(&seen?.unwrap_or_default(), &found), "what a reader saw is gone");
        ensure!(is_prefix(&found, &offered), "the session is no prefix of its input");
        ensure!(was_running || found == offered, "a run that exited 0 lost something");
        (kept, kills) = (found, kills + u64::from(was_running));
    }
    sessile.run(&["record", "live"], stream)?;
    let expected = [kept, transcript.texts()].concat();
    ensure!(sessile.read("live")? == Some(expected), "the last run did not continue the session");
    sessile.run(&["verify", "live"], &"".into())?;
    sessile.check_tidy().map(|()| kills)
}

fn import(sessile: &Sessile<'_>, transcript: &Transcript, rng: &mut Rng) -> Result<u64> {
    std::fs::write(sessile.home.join("imported.jsonl"), transcript.file())?;
    let (arguments, nothing, mut kills) = (["import", "imported.jsonl"], &"".into(), 0);
    let whole_run = timed(|| sessile.run(&arguments, nothing))?;
    for _ in 0..KILLS_IN_A_ROW {
        sessile.run(&["remove", "imported"], nothing)?;
        let child = sessile.start(&arguments, nothing)?;
        std::thread::sleep(whole_run.mul_f64(rng.f64()));
        let was_running = kill(child)?;
        let is_whole = sessile.read("imported")?.map(|found| found == transcript.texts());
        ensure!(is_whole.unwrap_or(was_running), "an unfinished import shows as a session");
        sessile.run(&arguments, nothing)?;
        ensure!(sessile.read("imported")? == Some(transcript.texts()), "a second run fell short");
        kills += u64::from(was_running);
    }
    // A run that found the import done was no host, and so swept nothing.
    sessile.run(&["remove", "imported"], nothing)?;
    sessile.check_tidy().map(|()| kills)
}

/// Says whether the process was still running. If not, it must have succeeded.
fn kill(mut child: Child) -> Result<bool> {
    child.kill()?;
    let output = child.wait_with_output()?;
    let was_running = output.status.signal() == Some(SIGKILL);
    ensure!(was_running || output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(was_running)
}

fn timed(work: impl FnOnce() -> Result<()>) -> Result<Duration> {
    let start = Instant::now();
    work().map(|()| start.elapsed())
}
