//! An undo history of 12 MiB in a budget of 1 MiB.
//!
//! Each edit replaces a page and keeps a frozen version of the one before. Old pages spill like
//! anything else, and each is freed when the last version that has it goes.

use sessile_ownership::testing::MemoryBacking;
use sessile_ownership::{Budget, Cache, Error, Limits, Space, Wait};

const PAGE_BYTES: usize = 60 * 1024;

fn main() -> Result<(), Error> {
    let budget = Budget::new(Limits::new(1 << 20));
    let space = Space::new(&budget, MemoryBacking::new());
    let report = |when: &str| {
        budget.settle();
        let ledger = budget.ledger();
        println!(
            "{when:<16} in memory {:>7}  spilled {:>8}  only for undo {:>8}  peak {}",
            ledger.resident_bytes,
            ledger.spilled_live_bytes,
            ledger.pinned_only_bytes,
            ledger.peak_bytes,
        );
    };

    let mut page = space.leaf(&[0; PAGE_BYTES], Wait::Yes)?;
    let mut history = Vec::new();
    for edit in 1..=200 {
        history.push(space.freeze(page.clone()));
        let edited = space.leaf(&[edit; PAGE_BYTES], Wait::Yes)?;
        std::mem::replace(&mut page, edited).release();
    }
    report("200 edits");

    let old = history[42].read(|page| page.leaf(Cache::Skip))?;
    println!("version 42 starts with {}", old[0]);

    history.drain(..190);
    report("last 10 kept");
    history.clear();
    page.release();
    report("closed");
    Ok(())
}
