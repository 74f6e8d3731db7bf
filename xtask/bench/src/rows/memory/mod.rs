//! Peaks of whole processes under data of every shape, and the disk that stays in use.

mod jobs;

use anyhow::{Result, ensure};
use sessile::Store;

pub use self::jobs::Job;
use crate::cli::{Cli, SESSION};
use crate::input::{IMAGE_BYTES, InputFile, Kind};
use crate::process::{Finished, Process, Usage};
use crate::table::{Line, Target, Unit};
use crate::{MIB, folders};

pub fn import() -> Result<()> {
    let usage = Cli::new()?.import(&InputFile::cached(Kind::Session, 1024)?)?;
    print_peak("Import 1 GiB", &usage, Target::at_most_mib(40));
    Ok(())
}

pub fn open_parts() -> Result<()> {
    let usage = run_job("open-parts")?.usage;
    print_peak("Stream and read 5,000 open parts of 32,000 units", &usage, Target::at_most_mib(40));
    Ok(())
}

pub fn short_messages() -> Result<()> {
    let (cli, input) =
        (Cli::new()?.with_memory("8MiB"), InputFile::cached(Kind::Short, 2_000_000)?);
    let print = |step: &str, usage| {
        print_peak(
            &format!("2,000,000 messages in 8 MiB: {step}"),
            &usage,
            Target::at_most_mib(24),
        );
    };
    print("import", cli.import(&input)?);
    print("show", cli.show(&[], input.messages)?);
    print("show the tail", cli.show(&["--tail", "20"], 20)?);
    let more = InputFile::cached(Kind::Events, 1)?;
    let usage = cli.command("record")?.arg(SESSION).reading(&more.path)?.run()?.usage;
    cli.check_messages(&InputFile { messages: input.messages + more.messages, ..more })?;
    print("reopen and record more", usage);
    Ok(())
}

pub fn sessions() -> Result<()> {
    let finished = run_job("sessions")?;
    let [ledger_peak_bytes, threads, descriptors] = finished.numbers()?.map(|figure| figure as f64);
    let work = |figure: &str| format!("10,000 sessions, 1,000 streaming: {figure}");
    Line::new("memory", work("the ledger's peak"), Unit::Bytes, ledger_peak_bytes)
        .print(Target::at_most_mib(64));
    print_peak(&work("the process's peak"), &finished.usage, Target::at_most_mib(64 + 16));
    if threads > 0.0 {
        Line::new("memory", work("threads"), Unit::Number, threads).print(Target::None);
    }
    Line::new("memory", work("descriptors"), Unit::Number, descriptors)
        .print(Target::AtMost(255.0));
    Ok(())
}

pub fn churn() -> Result<()> {
    let finished = run_job("churn")?;
    let [settled_bytes] = finished.numbers()?;
    let work = |figure: &str| format!("1 GiB of churn, 10 MiB live: {figure}");
    Line::new("memory", work("the open session's folder"), Unit::Bytes, settled_bytes as f64)
        .print(Target::at_most_mib(30));
    print_peak(&work("the process's peak"), &finished.usage, Target::at_most_mib(16 + 16));
    Ok(())
}

pub fn images() -> Result<()> {
    let cli = Cli::new()?;
    let usage = cli.import(&InputFile::cached(Kind::Images, 25)?)?;
    let attachments = Store::open(cli.folder.path())?.report(SESSION)?.summary.attachments;
    ensure!(attachments == 1, "the session has {attachments} attachments");
    let work = |figure: &str| format!("One image on 25 lines of 20 MB: {figure}");
    Line::new("memory", work("bytes stored"), Unit::Bytes, cli.stored_bytes()? as f64)
        .beside(Some(("the image", IMAGE_BYTES as f64)))
        .print(Target::Within(1.1));
    // The promise: the budget, 16 MiB, and the longest record.
    let promised = Target::AtMost((32 * MIB) as f64 + 20e6);
    print_peak(&work("the process's peak"), &usage, promised);
    Ok(())
}

fn run_job(name: &str) -> Result<Finished> {
    let folder = folders::scratch()?;
    Process::own("job")?.arg(name).arg(folder.path()).run()
}

fn print_peak(work: &str, usage: &Usage, target: Target) {
    let work = format!("{work} ({:.2} s)", usage.seconds());
    Line::new("memory", work, Unit::Bytes, usage.peak()).print(target);
}
