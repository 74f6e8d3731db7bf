//! Times each stage on one thread, beside parsing every line into a `serde_json::Value`.
//!
//! `cargo run --release -p sessile-formats --example throughput FILE`
//!
//! The file is read into memory first, and repeated up to 128 MiB.

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use sessile_formats::{Batches, Decoder, Format, parse};

const INPUT_BYTES: usize = 128 << 20;

fn main() -> Result<(), Box<dyn Error>> {
    let file = std::fs::read(std::env::args_os().nth(1).ok_or("usage: throughput FILE")?)?;
    let input = file.repeat(INPUT_BYTES.div_ceil(file.len().max(1)));
    let lines: Vec<_> = input.split_inclusive(|&byte| byte == b'\n').collect();

    let mut best = [Duration::MAX; 4];
    for _ in 0..3 {
        let mut spent = [Duration::ZERO; 4];
        let mut batches = Batches::new(&input[..]);
        let mut decoder = Decoder::new(Format::Pi);
        let mut decoded = Vec::new();
        while let Some(batch) = timed(&mut spent[0], || batches.next_batch())? {
            let parsed = timed(&mut spent[1], || parse(Format::Pi, batch));
            timed(&mut spent[2], || {
                decoder.fold(parsed, &mut decoded);
                black_box(&mut decoded).clear();
            });
        }
        timed(&mut spent[3], || {
            for line in &lines {
                drop(black_box(serde_json::from_slice::<serde_json::Value>(line)));
            }
        });
        best = std::array::from_fn(|stage| best[stage].min(spent[stage]));
    }

    for (stage, time) in ["read", "parse", "fold and drop", "serde_json::Value"].iter().zip(best) {
        let rate = input.len() as f64 / 1e6 / time.as_secs_f64();
        let each = time.as_nanos() / lines.len().max(1) as u128;
        println!("{stage:<18} {rate:>9.0} MB/s {each:>9} ns a line");
    }
    Ok(())
}

fn timed<T>(total: &mut Duration, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    *total += start.elapsed();
    result
}
