//! `sessile verify`: reads everything, and says what is damaged.

use std::io;
use std::ops::RangeInclusive;

use indicatif::HumanBytes;
use serde_json::json;
use sessile::{Error, MessageId, StorageError, Store, Verified};

use crate::failure::Failure;
use crate::output::{Stdout, counted};

#[derive(clap::Args)]
pub struct Args {
    /// The session
    name: String,
}

/// What a piece of damage costs.
enum Affects {
    Messages(RangeInclusive<MessageId>),
    /// A table that only finds messages.
    Lookup,
    /// The session does not open.
    Session,
}

pub fn run(Args { name }: &Args, store: &Store, out: &mut Stdout) -> Result<(), Failure> {
    // Damage decides the exit code even if nobody reads the output.
    let mut printed = Ok(());
    let mut totals = Verified::default();
    match store.cut(name) {
        Ok(cut) => {
            totals = cut.verify(|finding| {
                let affects = finding.messages.map_or(Affects::Lookup, Affects::Messages);
                if printed.is_ok() {
                    printed = print_damage(out, &finding.damage, &affects);
                }
            })?;
        }
        Err(Error::Storage(damage)) if matches!(*damage, StorageError::Damaged { .. }) => {
            printed = print_damage(out, &damage, &Affects::Session);
            totals.findings = 1;
        }
        Err(error) => return Err(error.into()),
    }
    let value = json!({
        "type": "totals",
        "name": name,
        "ok": totals.findings == 0,
        "findings": totals.findings,
        "sound_records": totals.sound_messages,
        "checked_bytes": totals.checked_bytes,
    });
    let verdict = if totals.findings == 0 { "sound" } else { "damaged" };
    let (records, size) =
        (counted(totals.sound_messages, "record"), HumanBytes(totals.checked_bytes));
    let text = format_args!("{name} is {verdict}: {records} whole, {size} checked");
    let printed = printed.and_then(|()| out.result(&value, text));
    if totals.findings > 0 {
        let places = counted(totals.findings, "place");
        return Err(Failure::new(format_args!("session {name:?} is damaged in {places}"))
            .hint("restore it from a backup, or `sessile remove` it and import its source again"));
    }
    Ok(printed?)
}

fn print_damage(out: &mut Stdout, damage: &StorageError, affects: &Affects) -> io::Result<()> {
    let mut value = json!({ "type": "damage" });
    if let StorageError::Damaged { path, offset_bytes, what } = damage {
        value["file"] = path.to_string_lossy().into();
        value["offset_bytes"] = (*offset_bytes).into();
        value["what"] = (*what).into();
    }
    let (kind, cost) = match affects {
        Affects::Messages(range) if range.start() == range.end() => {
            ("messages", range.start().to_string())
        }
        Affects::Messages(range) => ("messages", format!("{} to {}", range.start(), range.end())),
        Affects::Lookup => ("lookup", "a table that finds messages".into()),
        Affects::Session => ("session", "the whole session".into()),
    };
    value["affects"] = kind.into();
    if let Affects::Messages(range) = affects {
        value["first"] = range.start().to_string().into();
        value["last"] = range.end().to_string().into();
    }
    out.result(&value, format_args!("{damage} (affects {cost})"))
}
