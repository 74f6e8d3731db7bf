//! The Markdown table of figures.

use crate::MIB;
use crate::race::{Figures, OURS};

/// What a figure counts. Lower is always better.
#[derive(Clone, Copy)]
pub enum Unit {
    Seconds,
    /// Seconds for each byte, shown as a rate.
    SecondsPerByte,
    Bytes,
    Number,
}

/// What a figure should be.
#[derive(Clone, Copy)]
pub enum Target {
    /// At least this many times better than the peer's.
    Beats(f64),
    /// At most this many times the peer's.
    Within(f64),
    /// At most this, in the figure's unit.
    AtMost(f64),
    /// It is only reported.
    None,
}

/// One line of the table.
#[must_use]
pub struct Line {
    row: &'static str,
    work: String,
    unit: Unit,
    ours: f64,
    peer: Option<(&'static str, f64)>,
}

pub fn print_header() {
    println!("| Row | Work | Sessile | Peer | Ratio | Target | Result |");
    println!("|---|---|---|---|---|---|---|");
}

impl Line {
    pub fn new(row: &'static str, work: impl Into<String>, unit: Unit, ours: f64) -> Self {
        Self { row, work: work.into(), unit, ours, peer: None }
    }

    /// Sessile against the best of `peers`.
    pub fn versus(
        row: &'static str,
        work: impl Into<String>,
        unit: Unit,
        figures: &Figures,
        peers: &[&str],
    ) -> Self {
        Self::new(row, work, unit, figures.of(OURS)).beside(figures.best_of(peers))
    }

    pub fn beside(mut self, peer: Option<(&'static str, f64)>) -> Self {
        self.peer = peer;
        self
    }

    pub fn print(self, target: Target) {
        let Self { row, work, unit, ours, peer } = self;
        let ratio = peer.map(|(_, theirs)| match target {
            Target::Within(_) => ours / theirs,
            _ => theirs / ours,
        });
        let (wanted, met) = match target {
            Target::Beats(least) => (format!("≥ {least}×"), ratio.map(|ratio| ratio >= least)),
            Target::Within(most) => (format!("≤ {most}×"), ratio.map(|ratio| ratio <= most)),
            Target::AtMost(most) => (format!("≤ {}", unit.show(most)), Some(ours <= most)),
            Target::None => (String::new(), None),
        };
        let peer =
            peer.map_or(String::new(), |(name, theirs)| format!("{name} {}", unit.show(theirs)));
        let ratio = ratio.map_or(String::new(), |ratio| format!("{}×", rounded(ratio)));
        let result = met.map_or("", |met| if met { "met" } else { "MISS" });
        println!(
            "| {row} | {work} | {} | {peer} | {ratio} | {wanted} | {result} |",
            unit.show(ours)
        );
    }
}

impl Target {
    pub fn at_most_mib(mib: u64) -> Self {
        Self::AtMost((mib * MIB) as f64)
    }
}

impl Unit {
    fn show(self, figure: f64) -> String {
        let (figure, suffix) = match self {
            Self::Seconds if figure < 1e-6 => (figure * 1e9, " ns"),
            Self::Seconds if figure < 1e-3 => (figure * 1e6, " µs"),
            Self::Seconds if figure < 1.0 => (figure * 1e3, " ms"),
            Self::Seconds => (figure, " s"),
            Self::SecondsPerByte => (1e-6 / figure, " MB/s"),
            Self::Bytes => (figure / MIB as f64, " MiB"),
            Self::Number => (figure, ""),
        };
        rounded(figure) + suffix
    }
}

/// About three significant digits.
fn rounded(figure: f64) -> String {
    let decimals = match figure {
        _ if figure.fract() == 0.0 => 0,
        ..10.0 => 2,
        ..100.0 => 1,
        _ => 0,
    };
    format!("{figure:.decimals$}")
}

/// A size in the largest binary unit that divides it.
pub fn size(bytes: u64) -> String {
    let power = (bytes.trailing_zeros() / 10).min(3);
    format!("{} {}", bytes >> (10 * power), ["B", "KiB", "MiB", "GiB"][power as usize])
}
