//! Prints the text-heap row. It is a binary of its own, as counting slows every allocation.

use std::alloc::System;

use anyhow::{Result, ensure};
use sessile_bench::input::Deltas;
use sessile_bench::rows::append::TEXT_BYTES;
use sessile_bench::rows::space::{RESIDENT, ScratchSpace};
use sessile_bench::table::{Line, Target, Unit};
use sessile_text_roots::Text;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

fn main() -> Result<()> {
    let deltas = Deltas::up_to(TEXT_BYTES, 16);
    // The pool of deltas is made on first use, and is no part of any text.
    deltas.digest();
    let space = ScratchSpace::new(RESIDENT)?;
    let ours = heap_per_byte(|| {
        let mut text = Text::new(space.get());
        deltas.iter().try_for_each(|delta| text.append(delta))?;
        ensure!(text.len().bytes == TEXT_BYTES, "the text is short");
        ensure!(space.get().usage().live_bytes == 0, "the text spilled");
        Ok(text)
    })?;
    let line = Line::new("text-heap", "Heap for each byte, 16 B deltas", Unit::Number, ours);
    #[cfg(feature = "peers")]
    let line = {
        use sessile_bench::peers::ropes::{Rope, grown};
        let crop = heap_per_byte(|| Ok(grown::<crop::Rope>(deltas)))?;
        let ropey = heap_per_byte(|| Ok(grown::<ropey::Rope>(deltas)))?;
        let best = if crop < ropey { (crop::Rope::NAME, crop) } else { (ropey::Rope::NAME, ropey) };
        line.beside(Some(best))
    };
    line.print(Target::AtMost(1.05));
    Ok(())
}

fn heap_per_byte<T>(build: impl FnOnce() -> Result<T>) -> Result<f64> {
    let region = Region::new(HEAP);
    let _text = build()?;
    let change = region.change();
    Ok((change.bytes_allocated - change.bytes_deallocated) as f64 / TEXT_BYTES as f64)
}
