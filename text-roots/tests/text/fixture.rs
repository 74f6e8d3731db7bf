//! A space over memory, and ways to look at a text.

use std::io::Read;
use std::sync::Arc;

use sessile_ownership::testing::MemoryBacking;
use sessile_ownership::{Budget, Error, Ledger, Limits, Space, Wait};
use sessile_text_roots::{Pieces, ReadLimits, Reader, Shape, Text};

pub const UNLIMITED: ReadLimits = ReadLimits { size: u64::MAX, segments: usize::MAX };

pub struct Fixture {
    pub budget: Budget,
    pub backing: Arc<MemoryBacking>,
    pub space: Space,
}

impl Fixture {
    pub fn new() -> Self {
        Self::with_limit(16 << 20)
    }

    pub fn with_limit(limit_bytes: u64) -> Self {
        let (budget, backing) = (Budget::new(Limits::new(limit_bytes)), MemoryBacking::new());
        Self { space: Space::new(&budget, backing.clone()), budget, backing }
    }

    pub fn text(&self, shape: Shape, content: &str) -> Text {
        let mut text = Text::new(&self.space).with_shape(shape);
        text.append(content).unwrap();
        text
    }

    pub fn persist(&self, text: &Text) -> Result<(), Error> {
        self.space.persist(&text.tree().slots().cloned().collect::<Vec<_>>())
    }

    /// Pushes out of memory all that can go, by asking for all the room that there is.
    pub fn evict(&self) {
        let limit = self.budget.ledger().limit_bytes;
        _ = self.budget.reserve(limit - (limit / 4).min(512 << 10), Wait::Yes);
    }

    #[track_caller]
    pub fn assert_inside_budget(&self) {
        let Ledger { peak_bytes, limit_bytes, .. } = self.budget.ledger();
        assert!(peak_bytes <= limit_bytes, "a peak of {peak_bytes} in {limit_bytes}");
    }

    #[track_caller]
    pub fn assert_empty(&self) {
        self.budget.settle();
        assert_eq!((self.backing.chunks(), self.budget.ledger().resident_bytes), (0, 0));
        // Spare buffers stay charged until the room is wanted.
        self.evict();
        let ledger = Ledger { peak_bytes: 0, limit_bytes: 0, ..self.budget.ledger() };
        assert_eq!(ledger, Ledger::default());
    }
}

pub fn bytes_of(source: impl Pieces) -> Vec<u8> {
    let mut bytes = Vec::new();
    Reader::new(source).read_to_end(&mut bytes).unwrap();
    bytes
}
