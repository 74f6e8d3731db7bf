//! The two stages that turn batches into events.

use sessile_context::Event;

use crate::{Batch, Format, Problem, pi};

/// Folds [`Parsed`] batches into events. It remembers only the message that is streaming, and
/// the output of calls that have no result yet.
#[derive(Debug)]
pub struct Decoder {
    stream: pi::Stream,
    last_line: u64,
}

/// A batch with all work done that needs no earlier batch.
#[derive(Debug)]
pub struct Parsed {
    steps: Vec<(u64, pi::Step)>,
    last_line: u64,
}

/// An event or a problem, and where it came from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Decoded {
    /// The line, from 1. For merged deltas it is that of the first.
    pub line: u64,
    /// What the line gave.
    pub item: Item,
}

/// What a line gives. One line may give several.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Item {
    /// A change to the session.
    Event(Event),
    /// A fault to report.
    Problem(Problem),
}

/// Parses a batch. Batches may be parsed on any thread, in any order.
///
/// Long content is decoded where it lies, and the events point into the batch's buffer.
pub fn parse(format: Format, batch: Batch) -> Parsed {
    let (steps, last_line) = match format {
        Format::Pi => pi::parse(batch),
    };
    Parsed { steps, last_line }
}

impl Decoder {
    /// A decoder at the start of an input.
    pub fn new(format: Format) -> Self {
        match format {
            Format::Pi => Self { stream: pi::Stream::default(), last_line: 0 },
        }
    }

    /// Adds the items of the next batch to `out`. Batches must come in input order.
    pub fn fold(&mut self, parsed: Parsed, out: &mut Vec<Decoded>) {
        out.reserve(parsed.steps.len());
        for (line, step) in parsed.steps {
            self.stream.fold(line, step, out);
        }
        self.last_line = parsed.last_line;
    }

    /// Ends the input. A message that is still streaming is marked as failed, the output of calls
    /// without a result is kept, and both are reported.
    pub fn finish(&mut self, out: &mut Vec<Decoded>) {
        self.stream.finish(self.last_line, out);
    }
}
