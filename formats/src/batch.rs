//! Input in batches of whole lines.
//!
//! Invariant: the batches, joined in order, are the input byte for byte.

use std::collections::VecDeque;
use std::fmt;
use std::io::{self, Read};
use std::ops::Range;

use bytes::BytesMut;

use crate::buffers::ReadBuffer;
use crate::{
    BATCH_BYTES, DetectError, Format, MAX_BATCH_LINES, MAX_DETECT_LINES, MAX_LINE_BYTES, detect,
};

/// Cuts a reader's bytes into [`Batch`]es.
///
/// A batch's buffer is used again once the batch and all events made from it are dropped. To
/// hold one copy of a long line and no more, drop those before asking for the next batch.
pub struct Batches<R> {
    reader: R,
    buffer: ReadBuffer,
    /// How much of the pending input is known to hold no line feed.
    searched_bytes: usize,
    next_line: u64,
    limit_bytes: usize,
    at_end: bool,
    /// Batches that detection has looked at.
    held: VecDeque<Batch>,
}

/// Whole lines of input. Only the last line of the last batch may lack its line feed.
pub struct Batch {
    pub(crate) bytes: BytesMut,
    first_line: u64,
}

/// Input could not be read.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// The reader failed.
    #[error("cannot read line {line}")]
    Io {
        /// The first line that was not handed out.
        line: u64,
        /// The cause.
        source: io::Error,
    },
    /// A line is over the limit.
    #[error("line {line} is longer than {limit_bytes} bytes")]
    LineTooLong {
        /// The line.
        line: u64,
        /// The limit.
        limit_bytes: u64,
    },
}

impl<R: Read> Batches<R> {
    /// Reads from `reader`, which needs no buffering.
    pub fn new(reader: R) -> Self {
        Self {
            reader,
            buffer: ReadBuffer::default(),
            searched_bytes: 0,
            next_line: 1,
            limit_bytes: MAX_LINE_BYTES,
            at_end: false,
            held: VecDeque::new(),
        }
    }

    /// Replaces [`MAX_LINE_BYTES`] as the limit. A limit below [`BATCH_BYTES`] counts as that.
    #[must_use]
    pub fn with_line_limit(mut self, limit_bytes: usize) -> Self {
        self.limit_bytes = limit_bytes.max(BATCH_BYTES);
        self
    }

    /// The next lines, or `None` at the end. Never reads again while it has a whole line.
    ///
    /// # Errors
    /// If the reader fails or a line is too long. All earlier lines were handed out.
    pub fn next_batch(&mut self) -> Result<Option<Batch>, ReadError> {
        match self.held.pop_front() {
            Some(batch) => Ok(Some(batch)),
            None => self.read_batch(),
        }
    }

    /// Reads ahead until the format is clear. `None` means that the whole input is blank.
    ///
    /// Unlike [`detect`] on one batch, this waits past a banner that a pipe delivers by itself.
    /// What it reads still comes out of [`next_batch`](Self::next_batch).
    ///
    /// # Errors
    /// If reading fails, or no record shows a format within [`MAX_DETECT_LINES`] lines.
    pub fn detect(&mut self) -> Result<Option<Format>, DetectError> {
        let mut refusal = None;
        let mut held_bytes = 0;
        let mut lines = 0;
        while lines < MAX_DETECT_LINES && held_bytes < 4 * BATCH_BYTES {
            let Some(batch) = self.read_batch()? else {
                return refusal.map_or(Ok(None), |refusal| Err(DetectError::NotASession(refusal)));
            };
            let verdict = detect(&batch);
            held_bytes += batch.len_bytes();
            lines += batch.records().count();
            match self.held.back_mut() {
                Some(last) if verdict == Ok(None) => last.bytes.unsplit(batch.bytes),
                _ => self.held.push_back(batch),
            }
            match verdict {
                Ok(Some(format)) => return Ok(Some(format)),
                Ok(None) => {}
                Err(certain) if certain.is_certain() => return Err(certain.into()),
                Err(likely) => refusal = refusal.or(Some(likely)),
            }
        }
        Err(refusal.unwrap_or(crate::Seems::PlainText.into()).into())
    }

    fn read_batch(&mut self) -> Result<Option<Batch>, ReadError> {
        loop {
            let pending = self.buffer.pending();
            let from = self.searched_bytes;
            let first_end = memchr::memchr(b'\n', &pending[from..]).map(|at| from + at);
            if first_end.unwrap_or(pending.len()) > self.limit_bytes {
                let limit_bytes = self.limit_bytes as u64;
                return Err(ReadError::LineTooLong { line: self.next_line, limit_bytes });
            }
            if let Some(first_end) = first_end {
                let ends = memchr::memchr_iter(b'\n', &pending[first_end..]).take(MAX_BATCH_LINES);
                let (lines, last) = ends.fold((0, 0), |(lines, _), at| (lines + 1, at));
                return Ok(Some(self.take(first_end + last + 1, lines)));
            }
            let len_bytes = pending.len();
            self.searched_bytes = len_bytes;
            if self.at_end {
                return Ok((len_bytes > 0).then(|| self.take(len_bytes, 1)));
            }
            match self.reader.read(self.buffer.room()) {
                Ok(0) => self.at_end = true,
                Ok(len_bytes) => self.buffer.filled(len_bytes),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(source) => return Err(ReadError::Io { line: self.next_line, source }),
            }
        }
    }

    fn take(&mut self, len_bytes: usize, lines: u64) -> Batch {
        let first_line = self.next_line;
        self.next_line += lines;
        self.searched_bytes = 0;
        Batch { bytes: self.buffer.take(len_bytes), first_line }
    }
}

impl Batch {
    /// The number of its first line, from 1.
    pub fn first_line(&self) -> u64 {
        self.first_line
    }

    /// Its size, line endings included.
    pub fn len_bytes(&self) -> usize {
        self.bytes.len()
    }

    /// The bytes as they were read.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The lines that are not blank, trimmed.
    pub(crate) fn records(&self) -> impl Iterator<Item = &[u8]> {
        let mut start = 0;
        let ends = memchr::memchr_iter(b'\n', &self.bytes).chain([self.bytes.len()]);
        ends.filter_map(move |end| {
            let line = &self.bytes[std::mem::replace(&mut start, end + 1)..end];
            Some(&line[trim(line)]).filter(|record| !record.is_empty())
        })
    }
}

impl fmt::Debug for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batch")
            .field("first_line", &self.first_line)
            .field("len_bytes", &self.len_bytes())
            .finish()
    }
}

/// Where `line` is without white space and a byte order mark, which joined files have on any line.
pub(crate) fn trim(line: &[u8]) -> Range<usize> {
    let rest = line.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(line).trim_ascii_start();
    let start = line.len() - rest.len();
    start..start + rest.trim_ascii_end().len()
}
