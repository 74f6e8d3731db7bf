//! Keeps a log of 30 MB in a budget of 1 MiB, while another thread reads an earlier version.

use std::error::Error;
use std::{io, thread};

use sessile_ownership::testing::MemoryBacking;
use sessile_ownership::{Budget, Limits, Space};
use sessile_text_roots::{ReadLimits, Span, Text};

fn main() -> Result<(), Box<dyn Error>> {
    let budget = Budget::new(Limits::new(1 << 20));
    let mut log = Text::new(&Space::new(&budget, MemoryBacking::new()));
    let write = |log: &mut Text, mut lines: std::ops::Range<u32>| {
        lines.try_for_each(|line| log.append(&format!("{line:07} request served ✓ ok\n")))
    };

    write(&mut log, 0..500_000)?;
    let first_half = log.freeze();
    let exporter = thread::spawn(move || io::copy(&mut first_half.reader(), &mut io::sink()));
    write(&mut log, 500_000..1_000_000)?;
    println!("exported {} bytes", exporter.join().expect("the exporter does not panic")?);

    // Any window costs the same, and one that is too large is refused.
    let now = log.freeze();
    let line_units = now.len().units / 1_000_000;
    let window = Span::Units(123_456 * line_units..123_459 * line_units);
    print!("{}", now.read(window, ReadLimits::default())?);
    if let Err(error) = now.read(Span::Units(0..now.len().units), ReadLimits::default()) {
        println!("{error}");
    }
    println!("{} bytes of text, a peak of {}", now.len().bytes, budget.ledger().peak_bytes);
    Ok(())
}
