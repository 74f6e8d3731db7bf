//! The rows of the table: Sessile's bodies, their peers and their targets.

pub mod append;
pub mod cut;
pub mod import;
pub mod index;
pub mod memory;
pub mod range_read;
pub mod record;
pub mod space;
pub mod stream;
pub mod text_heap;

use anyhow::Result;
use clap::ValueEnum;

/// How the rows are run.
#[derive(clap::Args)]
pub struct Settings {
    /// How many turns each entrant has; the best counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    pub rounds: u32,
    /// Also import and reopen a session of ten times the size
    #[arg(long)]
    pub large: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Row {
    Append,
    AppendFreeze,
    RangeRead,
    TextHeap,
    Cut,
    Stream,
    FlushEach,
    Record,
    /// With import-memory
    #[value(alias = "import-memory")]
    Import,
    Reopen,
    Disk,
    Index,
    /// All the rows that follow
    Memory,
    MemoryImport,
    MemoryParts,
    MemoryMessages,
    MemorySessions,
    MemoryChurn,
    MemoryImages,
}

impl Row {
    /// The rows that `asked` stands for, each once and in the table's order. None stands for all.
    pub fn select(asked: &[Self]) -> impl Iterator<Item = Self> {
        Self::value_variants().iter().copied().filter(|row| {
            let is_in_group = *row > Self::Memory && asked.contains(&Self::Memory);
            asked.is_empty() || asked.contains(row) || is_in_group
        })
    }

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
            Self::Record => record::run(settings),
            Self::Import => import::run(settings),
            Self::Reopen => import::run_reopen(settings),
            Self::Disk => import::run_disk(),
            Self::Index => index::run(settings),
            Self::Memory => Ok(()),
            Self::MemoryImport => memory::import(),
            Self::MemoryParts => memory::open_parts(),
            Self::MemoryMessages => memory::short_messages(),
            Self::MemorySessions => memory::sessions(),
            Self::MemoryChurn => memory::churn(),
            Self::MemoryImages => memory::images(),
        }
    }
}
