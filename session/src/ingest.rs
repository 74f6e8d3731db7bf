//! Bringing an agent's file or live stream into a session.

use std::io::Read;

use sessile_formats::{
    BATCH_BYTES, Batch, Batches, Decoded, Decoder, Format, Item, Problem, parse,
};

use crate::header::Origin;
use crate::hosted::Hosted;
use crate::{Error, Rejected, Session, Store, Summary};

/// An import starts a sync whenever this much is waiting, so that the last one has little to do.
const WRITEBACK_BYTES: u64 = 8 << 20;

/// An agent's records, in a known format.
pub struct Input<R> {
    batches: Batches<R>,
    format: Format,
    checksum: crc32fast::Hasher,
    len_bytes: u64,
}

/// What an import or a recording tells its caller as it goes.
#[derive(Debug)]
pub enum Progress<'a> {
    /// This many bytes of input are stored so far.
    Stored(u64),
    /// Something was odd about a line. Nothing was lost.
    Note {
        /// The line, from 1.
        line: u64,
        /// What it was.
        note: &'a Note,
    },
}

/// Something odd in the input.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Note {
    /// The decoder met damage.
    #[error(transparent)]
    Problem(Problem),
    /// A record names a parent that no earlier record is.
    #[error("its parent does not come before it, so it follows the record before it")]
    MissingParent,
    /// An event did not fit, because another writer changed the message that it belongs to.
    #[error("{0}")]
    Rejected(Rejected),
}

/// The result of reading an input to its end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ingested {
    /// The input's length.
    pub input_bytes: u64,
    /// How many [`Note`]s there were.
    pub notes: u64,
    /// The session afterwards.
    pub summary: Summary,
}

/// The result of an import.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Imported {
    /// The session was made.
    New(Ingested),
    /// An earlier import made it from the same input.
    Already(Ingested),
}

impl<R: Read> Input<R> {
    /// Reads just enough of `reader` to tell its format.
    ///
    /// # Errors
    /// [`Error::NotASession`], [`Error::EmptyInput`] or [`Error::Input`].
    pub fn detect(reader: R) -> Result<Self, Error> {
        let mut batches = Batches::new(reader);
        let format = batches.detect()?.ok_or(Error::EmptyInput)?;
        Ok(Self { batches, format, checksum: crc32fast::Hasher::new(), len_bytes: 0 })
    }

    /// Takes `reader` to be in `format`.
    pub fn with_format(reader: R, format: Format) -> Self {
        Self {
            batches: Batches::new(reader),
            format,
            checksum: crc32fast::Hasher::new(),
            len_bytes: 0,
        }
    }

    /// The format.
    pub fn format(&self) -> Format {
        self.format
    }

    fn next_batch(&mut self) -> Result<Option<Batch>, Error> {
        Ok(self.batches.next_batch()?.inspect(|batch| {
            self.checksum.update(batch.as_bytes());
            self.len_bytes += batch.len_bytes() as u64;
        }))
    }

    fn origin(&self) -> Origin {
        Origin { len_bytes: self.len_bytes, checksum: self.checksum.clone().finalize() }
    }
}

impl Store {
    /// Stores all of `input` as the new session `name`. Durable on return. The session appears
    /// whole or not at all, so an import that was interrupted can simply be run again.
    ///
    /// # Errors
    /// [`Error::NameTaken`] if a session of that name has other content, [`Error::Input`], or a
    /// failure to store.
    pub fn import<R: Read + Send>(
        &self,
        name: &str,
        mut input: Input<R>,
        progress: impl FnMut(Progress<'_>),
    ) -> Result<Imported, Error> {
        if self.contains(name)? {
            let header = self.cut(name)?.with_tables(|tables| Ok(*tables.header))?;
            let known_bytes = header.origin.map(|origin| origin.len_bytes);
            while Some(input.len_bytes) <= known_bytes && input.next_batch()?.is_some() {}
            if header.origin != Some(input.origin()) {
                return Err(Error::NameTaken { name: name.into() });
            }
            self.sync_names()?;
            let summary = Summary::of(&header);
            return Ok(Imported::Already(Ingested {
                input_bytes: input.len_bytes,
                notes: 0,
                summary,
            }));
        }
        self.build(name, |hosted| {
            let mut sink = Sink::new(hosted, input.format, progress);
            pump(&mut input, &mut sink)?;
            if input.len_bytes == 0 {
                return Err(Error::EmptyInput);
            }
            let ingested = sink.finish()?;
            hosted.with_writer(|writer, journal| {
                let mut next = ingested.summary.tip;
                while let Some(from) = next {
                    next = writer.change(journal, |plan| plan.list_branch(from))?;
                }
                writer.change(journal, |plan| {
                    plan.header.origin = Some(input.origin());
                    Ok(())
                })
            })?;
            Ok(Imported::New(ingested))
        })
    }
}

impl Session {
    /// Adds `input` to the session as it arrives, and commits at its end. Other processes see each
    /// record as soon as it is read. A message that the input or an earlier host left unfinished
    /// is kept, as failed.
    ///
    /// # Errors
    /// [`Error::Input`], or a failure to store. What came before is kept.
    pub fn record<R: Read>(
        &self,
        mut input: Input<R>,
        progress: impl FnMut(Progress<'_>),
    ) -> Result<Ingested, Error> {
        self.fail_streaming()?;
        let mut sink = Sink::new(self.hosted(), input.format, progress);
        let read = loop {
            match input.next_batch() {
                Ok(Some(batch)) => sink.take(batch.len_bytes(), parse(input.format, batch))?,
                other => break other,
            }
            self.flush()?;
        };
        let ingested = sink.finish()?;
        self.commit()?;
        read.map(|_| ingested)
    }
}

/// Reads and parses on a second thread, while this one stores.
fn pump<R: Read + Send, P: FnMut(Progress<'_>)>(
    input: &mut Input<R>,
    sink: &mut Sink<'_, P>,
) -> Result<(), Error> {
    let (parsed_out, parsed_in) = crossbeam_channel::bounded(2);
    let (done_out, done_in) = crossbeam_channel::bounded(1);
    // Only one long line may be in memory, so the reader waits until it has been stored.
    let is_long = |len_bytes: usize| len_bytes > 2 * BATCH_BYTES;
    std::thread::scope(|scope| {
        let read = move || {
            while let Some(batch) = input.next_batch()? {
                let len_bytes = batch.len_bytes();
                let sent = parsed_out.send((len_bytes, parse(input.format, batch))).is_ok();
                if !sent || (is_long(len_bytes) && done_in.recv().is_err()) {
                    break;
                }
            }
            Ok(())
        };
        let builder = std::thread::Builder::new().name("sessile-parse".into());
        let reader = builder.spawn_scoped(scope, read).map_err(Error::Threads)?;
        // Both ends drop with this closure, which lets the reader go after an error here.
        let done_out = done_out;
        for (len_bytes, parsed) in parsed_in {
            sink.take(len_bytes, parsed)?;
            let journal = &sink.hosted.journal;
            if journal.has_space_to_release(true) {
                sink.hosted.with_writer(|writer, journal| {
                    writer.checkpoint(journal).map(|()| writer.stop_logging())
                })?;
                sink.hosted.space.request_reclaim();
            } else if journal.unsynced_bytes() >= WRITEBACK_BYTES {
                sink.hosted.request_visit();
            }
            if is_long(len_bytes) {
                _ = done_out.send(());
            }
        }
        reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

struct Sink<'a, P> {
    hosted: &'a Hosted,
    decoder: Decoder,
    decoded: Vec<Decoded>,
    progress: P,
    input_bytes: u64,
    notes: u64,
}

impl<'a, P: FnMut(Progress<'_>)> Sink<'a, P> {
    fn new(hosted: &'a Hosted, format: Format, progress: P) -> Self {
        let decoder = Decoder::new(format);
        Self { hosted, decoder, decoded: Vec::new(), progress, input_bytes: 0, notes: 0 }
    }

    fn take(&mut self, len_bytes: usize, parsed: sessile_formats::Parsed) -> Result<(), Error> {
        self.decoder.fold(parsed, &mut self.decoded);
        self.store()?;
        self.input_bytes += len_bytes as u64;
        (self.progress)(Progress::Stored(self.input_bytes));
        Ok(())
    }

    fn finish(mut self) -> Result<Ingested, Error> {
        self.decoder.finish(&mut self.decoded);
        self.store()?;
        let summary = self.hosted.report()?.summary;
        Ok(Ingested { input_bytes: self.input_bytes, notes: self.notes, summary })
    }

    fn store(&mut self) -> Result<(), Error> {
        for Decoded { line, item } in self.decoded.drain(..) {
            let note = match item {
                Item::Problem(problem) => Note::Problem(problem),
                Item::Event(event) => match self.hosted.apply(&event) {
                    Ok(applied) if applied.parent_missing => Note::MissingParent,
                    Ok(_) => continue,
                    Err(Error::Rejected(rejected)) => Note::Rejected(rejected),
                    Err(error) => return Err(error),
                },
            };
            self.notes += 1;
            (self.progress)(Progress::Note { line, note: &note });
        }
        Ok(())
    }
}
