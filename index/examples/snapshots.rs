//! Loads a map and a JSON value that are many times the budget, and reads an old version of both.

use std::io::read_to_string;

use sessile_index::{Cursor, Direction, Index, PageLimits};
use sessile_ownership::testing::MemoryBacking;
use sessile_ownership::{Budget, Limits, Space};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // A real program spills to disk, with the backing of `sessile-spool`.
    let budget = Budget::new(Limits::new(1 << 20));
    let mut index = Index::new(&Space::new(&budget, MemoryBacking::new()));
    index.extend((0..500_000_u64).map(|n| (format!("square/{n:06}"), (n * n).to_string())))?;
    let cubes = (0..500_000_u64).map(|n| format!("{}{}", if n == 0 { "[" } else { "," }, n.pow(3)));
    index.insert_value("cubes", cubes.chain(["]".to_owned()]))?;

    let before = index.freeze();
    index.remove_range(b"square/", b"square0")?;
    index.remove_value("cubes")?;

    let limits = PageLimits { rows: 3, ..PageLimits::default() };
    let last = before.page(&Cursor::all(Direction::Backward), limits)?.ok_or("no rows")?;
    for (key, value) in last.iter() {
        println!("{} = {}", key.inline.escape_ascii(), value.inline.escape_ascii());
    }
    let cubes = before.value("cubes")?.ok_or("no value")?;
    let cube = cubes.pointer("/123456")?.ok_or("no item")?;
    println!("cubes/123456 = {}", read_to_string(cubes.json(cube))?);

    let ledger = budget.ledger();
    println!(
        "{} bytes spilled, {} at most in memory",
        ledger.spilled_live_bytes, ledger.peak_bytes
    );
    Ok(())
}
