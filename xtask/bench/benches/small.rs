//! The small operations under criterion, with the bodies of the table.
//!
//! One iteration is a whole body, and the throughput counts its operations.

use std::time::Duration;

use anyhow::Result;
use criterion::{Criterion, SamplingMode, Throughput};
use sessile_bench::KIB;
use sessile_bench::input::Deltas;
use sessile_bench::race::Race;
use sessile_bench::rows::{append, cut, index, range_read};
use sessile_bench::table::size;

type Group = fn(&mut Criterion) -> Result<()>;

const GROUPS: [(&str, Group); 5] = [
    ("append", append),
    ("freeze", freeze),
    ("range-read", range_read),
    ("cut", cut),
    ("index-get", index_get),
];

fn main() -> Result<()> {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(2))
        .configure_from_args();
    // Criterion's filter would not spare a group its setup, which can write a gigabyte.
    let is_named = |name: &str| std::env::args().skip(1).any(|argument| argument.starts_with(name));
    let has_named = GROUPS.iter().any(|(name, _)| is_named(name));
    for (name, group) in GROUPS {
        if !has_named || is_named(name) {
            group(&mut criterion)?;
        }
    }
    criterion.final_summary();
    Ok(())
}

fn append(criterion: &mut Criterion) -> Result<()> {
    for each_bytes in [16, KIB] {
        let deltas = Deltas::up_to(append::TEXT_BYTES, each_bytes);
        measure(
            criterion,
            &format!("append {}", size(each_bytes)),
            deltas.count,
            append::race(deltas),
        );
    }
    Ok(())
}

/// The text is a sixteenth of the table's, where a rope takes seconds for each iteration.
fn freeze(criterion: &mut Criterion) -> Result<()> {
    let deltas = Deltas::up_to(append::TEXT_BYTES / 16, 16);
    measure(criterion, "freeze", deltas.count, append::freezing_race(deltas));
    Ok(())
}

fn range_read(criterion: &mut Criterion) -> Result<()> {
    for (name, alphabet) in range_read::ALPHABETS {
        let reads = range_read::Reads::new(alphabet);
        measure(
            criterion,
            &format!("range-read {name}"),
            range_read::READS,
            range_read::race(&reads)?,
        );
    }
    Ok(())
}

fn cut(criterion: &mut Criterion) -> Result<()> {
    for (name, len_bytes, open) in cut::SHAPES {
        let streaming = cut::Streaming::new(len_bytes, open)?;
        measure(criterion, &format!("cut {name}"), cut::CUTS, streaming.race());
    }
    Ok(())
}

fn index_get(criterion: &mut Criterion) -> Result<()> {
    measure(criterion, "index-get", index::GETS, index::get_race()?);
    Ok(())
}

/// Measures each entrant of a race whose bodies do `operations` each.
fn measure(criterion: &mut Criterion, name: &str, operations: u64, race: Race<'_>) {
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Elements(operations)).sampling_mode(SamplingMode::Flat);
    for (entrant, mut body) in race.entrants {
        group.bench_function(entrant, |bencher| {
            bencher.iter_custom(|times| (0..times).map(|_| body().expect("the body works")).sum());
        });
    }
}
