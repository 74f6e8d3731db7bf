//! The rows of the table: Sessile's bodies, their peers and their targets.

pub mod append;
pub mod cut;
pub mod range_read;
pub mod space;
pub mod stream;
pub mod text_heap;

use anyhow::Result;

/// How the rows are run.
#[derive(clap::Args)]
pub struct Settings {
    /// How many turns each entrant has; the best counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    pub rounds: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Row {
    Append,
    AppendFreeze,
    RangeRead,
    TextHeap,
    Cut,
    Stream,
    FlushEach,
}

impl Row {
    /// Measures the row and prints its lines.
    pub fn run(self, settings: &Settings) -> Result<()> {
        match self {
            Self::Append => append::run(settings),
            Self::AppendFreeze => append::run_freezing(settings),
            Self::RangeRead => range_read::run(settings),
            Self::TextHeap => text_heap::run(),
            Self::Cut => cut::run(settings),
            Self::Stream => stream::run(settings),
            Self::FlushEach => stream::run_flushing_each(settings),
        }
    }
}
