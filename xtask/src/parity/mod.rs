//! Sessile and a plain in-memory reference get the same schedule. Their frozen views must be
//! byte-identical, read after the schedule has ended.

mod reference;
mod schedule;
mod view;

use anyhow::{Context, ensure};
use sessile::{
    Cut, Error, Event, MIN_MEMORY_BYTES, NewMessage, NewPart, Options, Session, Wtf8Buf,
};
use sha2::{Digest, Sha256};

use self::reference::Reference;
use self::schedule::Step;

#[derive(clap::Args)]
pub struct Args {
    /// How many random schedules follow the fixed one
    #[arg(long, default_value_t = 200)]
    schedules: u64,
    /// The seed of the first
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    println!("| View | Bytes | SHA-256 |\n|---|---|---|");
    for (number, view) in (1..).zip(compare(&schedule::fixed())?) {
        println!("| {number} | {} | {:x} |", view.len(), Sha256::digest(&view));
    }
    let views = random(args.seed..args.seed + args.schedules)?;
    println!(
        "parity: the fixed schedule and {} random ones ({views} views) are identical",
        args.schedules
    );
    Ok(())
}

fn random(seeds: std::ops::Range<u64>) -> anyhow::Result<usize> {
    let views =
        |seed| Ok(compare(&schedule::random(seed)).with_context(|| format!("seed {seed}"))?.len());
    seeds.map(views).sum()
}

/// Returns the views that both gave.
fn compare(steps: &[Step]) -> anyhow::Result<Vec<Vec<u8>>> {
    let folder = tempfile::tempdir()?;
    let open = || Options::default().memory_bytes(MIN_MEMORY_BYTES).open(folder.path());
    let store = open()?;
    let mut session = store.create("parity")?;
    let mut reference = Reference::default();
    let mut frozen: Vec<(Reference, Cut)> = Vec::new();
    for (number, step) in steps.iter().enumerate() {
        match step {
            Step::Spill => session.checkpoint()?,
            Step::Freeze => frozen.push((reference.clone(), session.cut()?)),
            Step::FreezeFromFiles => {
                session.flush()?;
                frozen.push((reference.clone(), open()?.cut("parity")?));
            }
            Step::Reopen => {
                session.close()?;
                session = store.session("parity")?;
            }
            change => {
                let (expected, accepted) = (reference.apply(change), apply(&session, change)?);
                ensure!(
                    accepted == expected,
                    "step {number}: accepted is {accepted}, not {expected}"
                );
            }
        }
    }
    let check = |(number, (reference, cut)): (usize, &(Reference, Cut))| {
        let view = view::of_cut(cut)?;
        ensure!(view == view::of_reference(reference), "view {} differs", number + 1);
        Ok(view)
    };
    frozen.iter().enumerate().map(check).collect()
}

/// Says whether the change was accepted.
fn apply(session: &Session, step: &Step) -> anyhow::Result<bool> {
    let text = |units: &[u16]| NewPart::text(Wtf8Buf::from_utf16(units));
    let result = match step {
        Step::Start { role, parent, parts } => {
            let message = NewMessage::streaming(*role, parts.iter().map(|units| text(units)));
            session.start(NewMessage { parent: parent.clone(), ..message }).map(drop)
        }
        Step::Append(part, units) => session.append(*part, &Wtf8Buf::from_utf16(units)),
        Step::Replace(part, units) => session.set_part(*part, text(units)),
        Step::Settle(id, parts, status) => {
            let parts = parts.iter().map(|units| text(units)).collect();
            let event =
                Event::Settle { message: (*id).into(), parts, status: *status, source: None };
            session.apply(&event).map(drop)
        }
        Step::Mark(id, status) => session.mark(*id, *status),
        Step::Remove(id) => session.remove(*id),
        Step::Spill | Step::Freeze | Step::FreezeFromFiles | Step::Reopen => Ok(()),
    };
    match result {
        Err(Error::Rejected(_)) => Ok(false),
        other => Ok(other.map(|()| true)?),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn five_frozen_views_match_the_reference() {
        assert_eq!(super::compare(&super::schedule::fixed()).unwrap().len(), 5);
    }

    #[test]
    fn random_schedules_match_the_reference() {
        assert!(super::random(0..20).unwrap() > 20);
    }
}
