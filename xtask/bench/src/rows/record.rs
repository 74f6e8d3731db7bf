//! `sessile record` on delta-only events, beside merely parsing them.

use std::fs;
use std::time::Duration;

use anyhow::Result;

use super::Settings;
use crate::cli::{Cli, SESSION};
use crate::input::{InputFile, Kind};
use crate::process::Process;
use crate::race::{OURS, Race};
use crate::table::{Line, Target, Unit};

const PIPED: &str = "sessile from a pipe";
const PARSE: &str = "`serde_json::Value`";

pub fn run(settings: &Settings) -> Result<()> {
    let input = InputFile::cached(Kind::Events, 256)?;
    let text = fs::read_to_string(&input.path)?;
    let events: Vec<_> = text.lines().collect();
    let record = |feed: fn(Process, &std::path::Path) -> Result<Process>| -> Result<Duration> {
        let cli = Cli::new()?;
        let time = feed(cli.command("record")?.arg(SESSION), &input.path)?.run()?.usage.time;
        cli.check_messages(&input)?;
        Ok(time)
    };
    let mut race = Race::new(|| record(Process::reading));
    race.add(PIPED, || record(Process::piping));
    #[cfg(feature = "peers")]
    race.add(PARSE, || crate::peers::loaders::parse_values(&events));
    let count = events.len() as u64;
    let figures = race.run(settings.rounds)?.best_each(count);
    for (entrant, source, target) in
        [(OURS, "file", Target::Beats(2.0)), (PIPED, "pipe", Target::None)]
    {
        let work = format!("An event of {} B, from a {source} of 256 MiB", input.len_bytes / count);
        Line::new("record", work, Unit::Seconds, figures.of(entrant))
            .beside(figures.best_of(&[PARSE]))
            .print(target);
    }
    Ok(())
}
