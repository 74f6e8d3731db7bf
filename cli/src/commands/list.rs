//! `sessile list`: one line for each session.

use indicatif::{HumanBytes, HumanCount};
use serde_json::json;
use sessile::{Error, Store};

use super::status;
use crate::failure::Failure;
use crate::output::{Stdout, counted, write_stderr};

pub fn run(store: &Store, out: &mut Stdout) -> Result<(), Failure> {
    let names = store.names()?;
    let Some(width) = names.iter().map(|name| name.chars().count().max("NAME".len())).max() else {
        let folder = store.folder().display().to_string();
        let folder = crate::output::harmless(&folder);
        write_stderr(&format!("note: no sessions in {folder}; add one with `sessile import FILE`"));
        return Ok(());
    };
    let row = |name: &str, messages: &str, size: &str, state: &str| {
        format!("{name:width$}  {messages:>9}  {size:>11}  {state}")
    };
    if !out.is_json {
        out.line(row("NAME", "MESSAGES", "STORED", "STATE"))?;
    }
    let mut unreadable = 0;
    for name in &names {
        match store.report(name) {
            Ok(report) => {
                let state = (report.host_process)
                    .map_or("idle".into(), |process| format!("written by process {process}"));
                let messages = HumanCount(report.summary.messages).to_string();
                let size = HumanBytes(report.spilled_live_bytes).to_string();
                out.result(&status::to_json(name, &report), row(name, &messages, &size, &state))?;
            }
            // It was removed since we listed it.
            Err(Error::NoSession { .. }) => {}
            Err(error) => {
                unreadable += 1;
                let error = Failure::from(error).summary();
                let text = row(name, "-", "-", &format!("unreadable: {error}"));
                out.result(&json!({ "name": name, "error": error }), text)?;
            }
        }
    }
    if unreadable > 0 {
        let failure = Failure::new(format!("cannot read {}", counted(unreadable, "session")));
        return Err(failure.hint("restore from a backup, or delete with `sessile remove`"));
    }
    Ok(())
}
