//! Copies ranges of UTF-16 units from random places in a resident text.

use std::hint::black_box;
use std::ops::Range;
use std::time::Duration;

use anyhow::{Result, ensure};
use sessile_text_roots::{ReadLimits, Span, Text};

use super::Settings;
use super::space::{RESIDENT, ScratchSpace};
use crate::input::{Alphabet, Prose};
use crate::race::{Race, timed};
use crate::table::{Line, Target, Unit};

const TEXT_BYTES: usize = 64 << 20;
const READ_UNITS: usize = 32_768;
const CHECKED_READS: usize = 16;

/// How many reads a body makes.
pub const READS: u64 = 16_384;

pub const ALPHABETS: [(&str, Alphabet); 2] =
    [("ASCII", Alphabet::Ascii), ("mixed", Alphabet::Mixed)];

/// A text, and the ranges to read from it. No range splits a surrogate pair.
pub struct Reads {
    pub text: String,
    ranges: Vec<Range<usize>>,
    expected: Vec<String>,
}

pub fn run(settings: &Settings) -> Result<()> {
    for (name, alphabet) in ALPHABETS {
        let figures = race(&Reads::new(alphabet))?.run(settings.rounds)?.best_each(READS);
        let work = format!("32,768 units of {name} text");
        for (peer, target) in [("ropey", Target::Beats(2.0)), ("crop", Target::None)] {
            Line::versus("range-read", work.clone(), Unit::Seconds, &figures, &[peer])
                .print(target);
        }
    }
    Ok(())
}

pub fn race(reads: &Reads) -> Result<Race<'_>> {
    let space = ScratchSpace::new(RESIDENT)?;
    let mut text = Text::new(space.get());
    reads.text.split_inclusive('\n').try_for_each(|line| text.append(line))?;
    let root = text.freeze();
    let owners = (text, space);
    let race = Race::new(move || {
        let _alive = &owners;
        reads.time(|units| {
            let span = Span::Units(units.start as u64..units.end as u64);
            Ok(root.read(span, ReadLimits::default())?.into_bytes())
        })
    });
    #[cfg(feature = "peers")]
    let race = crate::peers::ropes::with_range_reads(race, reads);
    Ok(race)
}

impl Reads {
    pub fn new(alphabet: Alphabet) -> Self {
        let mut prose = Prose::new(2);
        let text = prose.text(TEXT_BYTES, alphabet);
        let units: Vec<u16> = text.encode_utf16().collect();
        let is_boundary = |at: usize| !(0xDC00..0xE000).contains(&units[at]);
        let ranges: Vec<_> = std::iter::repeat_with(|| prose.rng.usize(..units.len() - READ_UNITS))
            .map(|start| start..start + READ_UNITS)
            .filter(|range| is_boundary(range.start) && is_boundary(range.end))
            .take(READS as usize)
            .collect();
        let expected = (ranges.iter().take(CHECKED_READS))
            .map(|range| String::from_utf16_lossy(&units[range.clone()]))
            .collect();
        Self { text, ranges, expected }
    }

    /// Times `read`, which returns an owned copy, over all the ranges.
    pub fn time<T: AsRef<[u8]>>(
        &self,
        read: impl Fn(Range<usize>) -> Result<T>,
    ) -> Result<Duration> {
        for (range, expected) in self.ranges.iter().zip(&self.expected) {
            ensure!(read(range.clone())?.as_ref() == expected.as_bytes(), "{range:?} differs");
        }
        timed(|| self.ranges.iter().try_for_each(|range| black_box(read(range.clone())).map(drop)))
    }
}
