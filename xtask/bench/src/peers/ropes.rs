//! crop and ropey.

use std::hint::black_box;
use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::input::{Deltas, Digest};
use crate::race::Race;
use crate::rows::range_read::Reads;

pub trait Rope: Default + Clone + for<'a> From<&'a str> {
    const NAME: &str;
    fn push(&mut self, delta: &str);
    fn read(&self, units: Range<usize>) -> String;
    fn digest(&self) -> Digest;
}

pub fn enter_append(race: &mut Race<'_>, deltas: Deltas) {
    race.add(crop::Rope::NAME, move || append::<crop::Rope>(deltas));
    race.add(ropey::Rope::NAME, move || append::<ropey::Rope>(deltas));
}

pub fn with_freezing(mut race: Race<'_>, deltas: Deltas) -> Race<'_> {
    race.add(crop::Rope::NAME, move || append_and_clone::<crop::Rope>(deltas));
    race.add(ropey::Rope::NAME, move || append_and_clone::<ropey::Rope>(deltas));
    race
}

pub fn with_range_reads<'a>(mut race: Race<'a>, reads: &'a Reads) -> Race<'a> {
    fn enter<'a, R: Rope + 'a>(race: &mut Race<'a>, reads: &'a Reads) {
        // Built in one go, a rope has full leaves.
        let rope = R::from(&reads.text);
        race.add(R::NAME, move || reads.time(|units| Ok(rope.read(units))));
    }
    enter::<crop::Rope>(&mut race, reads);
    enter::<ropey::Rope>(&mut race, reads);
    race
}

/// A rope of `deltas`, appended one by one.
pub fn grown<R: Rope>(deltas: Deltas) -> R {
    let mut rope = R::default();
    deltas.iter().for_each(|delta| rope.push(delta));
    rope
}

fn append<R: Rope>(deltas: Deltas) -> Result<Duration> {
    let start = Instant::now();
    let rope = grown::<R>(deltas);
    let time = start.elapsed();
    rope.digest().check(deltas.digest())?;
    Ok(time)
}

fn append_and_clone<R: Rope>(deltas: Deltas) -> Result<Duration> {
    let (mut rope, mut version) = (R::default(), R::default());
    let start = Instant::now();
    for delta in deltas.iter() {
        rope.push(delta);
        version = rope.clone();
        black_box(&version);
    }
    let time = start.elapsed();
    version.digest().check(deltas.digest())?;
    Ok(time)
}

impl Rope for crop::Rope {
    const NAME: &str = "crop";

    #[inline]
    fn push(&mut self, delta: &str) {
        self.insert(self.byte_len(), delta);
    }

    fn read(&self, units: Range<usize>) -> String {
        let slice = self.utf16_slice(units);
        let mut text = String::with_capacity(slice.byte_len());
        text.extend(slice.chunks());
        text
    }

    fn digest(&self) -> Digest {
        Digest::of_pieces(self.chunks())
    }
}

impl Rope for ropey::Rope {
    const NAME: &str = "ropey";

    #[inline]
    fn push(&mut self, delta: &str) {
        self.insert(self.len_chars(), delta);
    }

    fn read(&self, units: Range<usize>) -> String {
        self.slice(self.utf16_cu_to_char(units.start)..self.utf16_cu_to_char(units.end)).into()
    }

    fn digest(&self) -> Digest {
        Digest::of_pieces(self.chunks())
    }
}
