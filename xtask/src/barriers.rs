//! The ledger at five points in the life of a megabyte of text, beside a design that stores UTF-16
//! and copies each chunk that it writes.
//!
//! Writes and unlinks are held at gates, and each row is read once all other work is idle.

use std::sync::Arc;

use anyhow::ensure;
use sessile_ownership::{Budget, Job, LEAF_BYTES, Ledger, Limits};
use sessile_spool::{Disk, GatedFileSystem, Scratch, Tuning, Workers};
use sessile_text_roots::Text;

const UNITS: usize = 1 << 20;

/// Resident, pending copy, spilled live, pinned-only and reclaim debt.
type Figures = [u64; 5];

/// The UTF-16 design's figures and nodes.
const BARRIERS: [(&str, Figures, u64); 5] = [
    ("First write held", [2_097_152, 65_536, 0, 0, 0], 31),
    ("Spill quiescent", [131_072, 0, 1_966_080, 0, 0], 31),
    ("Current removed, cut retained", [131_072, 0, 1_966_080, 2_097_152, 0], 31),
    ("Cut released, unlink held", [0, 0, 0, 0, 1_966_080], 0),
    ("Reclamation quiescent", [0, 0, 0, 0, 0], 0),
];

pub fn run() -> anyhow::Result<()> {
    let ledgers = check(1024)?;
    println!("Sessile's bytes, with those of the UTF-16 design in brackets:\n");
    println!(
        "| Barrier | Resident | Pending copy | Spilled live | Pinned-only | Reclaim debt | Nodes |"
    );
    println!("|---|---|---|---|---|---|---|");
    for ((name, theirs, nodes), ledger) in BARRIERS.iter().zip(&ledgers) {
        let pairs = figures(ledger).into_iter().zip(*theirs).chain([(ledger.nodes, *nodes)]);
        println!(
            "| {name} |{}",
            pairs.map(|(ours, theirs)| format!(" {ours} ({theirs}) |")).collect::<String>()
        );
    }
    let nodes = |ledgers: [Ledger; 5]| ledgers.map(|ledger| ledger.nodes);
    ensure!(nodes(check(4096)?) == nodes(ledgers), "4,096 appends give other nodes");
    println!("\nbarriers: exactly half, with no pending copy, for 1,024 and for 4,096 appends");
    Ok(())
}

fn check(appends: usize) -> anyhow::Result<[Ledger; 5]> {
    let ledgers = measure(appends)?;
    for ((name, theirs, _), ledger) in BARRIERS.iter().zip(&ledgers) {
        let mut expected = theirs.map(|bytes| bytes / 2);
        expected[1] = 0;
        ensure!(
            figures(ledger) == expected,
            "{name}, {appends} appends: {ledger:?}, not {expected:?}"
        );
    }
    ensure!(ledgers[4].nodes == 0, "nodes are left");
    Ok(ledgers)
}

fn figures(ledger: &Ledger) -> Figures {
    let Ledger { resident_bytes, pending_copy_bytes, spilled_live_bytes, .. } = *ledger;
    [
        resident_bytes,
        pending_copy_bytes,
        spilled_live_bytes,
        ledger.pinned_only_bytes,
        ledger.reclaim_debt_bytes,
    ]
}

fn measure(appends: usize) -> anyhow::Result<[Ledger; 5]> {
    let leaf = LEAF_BYTES as u64;
    let budget = Budget::new(Limits {
        spill_above_bytes: 4 * leaf,
        spill_down_to_bytes: 2 * leaf,
        ..Limits::default()
    });
    let _workers = Workers::start(&budget)?;
    let (parent, gates) = (tempfile::tempdir()?, GatedFileSystem::default());
    let disk = Disk::with(Arc::new(gates.clone()), &budget, Tuning::default());
    let scratch = Scratch::create(&disk, parent.path())?;

    gates.writes.hold();
    gates.unlinks.hold();
    let mut text = Text::new(scratch.space());
    let delta = "x".repeat(UNITS / appends);
    (0..appends).try_for_each(|_| text.append(&delta))?;
    let cut = text.freeze();
    gates.writes.await_arrival();
    let first_write_held = budget.ledger();

    gates.writes.open();
    budget.settle();
    let spill_quiescent = budget.ledger();

    drop(text);
    budget.settle();
    let cut_retained = budget.ledger();

    cut.release();
    gates.unlinks.await_arrival();
    budget.run(Job::Spill);
    let unlink_held = budget.ledger();

    gates.unlinks.open();
    budget.settle();
    let files = disk.list(scratch.folder())?;
    ensure!(files.is_empty(), "segment files are left: {files:?}");
    Ok([first_write_held, spill_quiescent, cut_retained, unlink_held, budget.ledger()])
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_ledger_is_half_of_utf16_at_every_barrier() {
        super::check(1024).unwrap();
        super::check(4096).unwrap();
    }
}
