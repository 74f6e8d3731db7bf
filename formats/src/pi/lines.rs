//! The lines of a batch to steps.

use bytes::{Buf, BytesMut};

use super::calls::News;
use super::deltas::{MAX_MERGED_DELTA_BYTES, Run};
use super::fields::Record;
use super::kind::Kind;
use super::salvage::{self, Piece};
use super::update::{Action, Inert, Phase};
use super::{Step, message, meta};
use crate::batch::trim;
use crate::json::Scanner;
use crate::{Batch, Problem};

/// The batch's steps, each with its line, and the number of its last line.
pub(crate) fn parse(batch: Batch) -> (Vec<(u64, Step)>, u64) {
    let mut lines = Lines { number: batch.first_line() - 1, steps: Vec::new(), run: None };
    let mut input = batch.bytes;
    while !input.is_empty() {
        lines.number += 1;
        match lines.run.as_mut().and_then(|run| run.push_alike(&input)) {
            Some(len) => input.advance(len),
            None => {
                let len = memchr::memchr(b'\n', &input).map_or(input.len(), |at| at + 1);
                lines.line(input.split_to(len));
            }
        }
    }
    lines.end_run();
    (lines.steps, lines.number)
}

struct Lines {
    number: u64,
    steps: Vec<(u64, Step)>,
    run: Option<Run>,
}

impl Lines {
    fn line(&mut self, mut line: BytesMut) {
        let range = trim(&line);
        if range.is_empty() {
            return;
        }
        let bytes = &line[range.clone()];
        let mut scanner = Scanner::new(bytes, 0);
        let scanned = Record::scan(&mut scanner, bytes);
        let record = scanned.as_ref().ok().filter(|_| scanner.position() == bytes.len());
        let is_utf8 = simdutf8::basic::from_utf8(bytes).is_ok();
        if is_utf8 && record.is_some_and(|record| self.merge(record, &line, range.start)) {
            return;
        }
        line.truncate(range.end);
        line.advance(range.start);
        match record {
            Some(record) if is_utf8 => self.record(record, line),
            _ => self.damaged(line),
        }
    }

    /// Adds the record at `start` of `line` to the run, if it is a short delta.
    fn merge(&mut self, record: &Record, line: &[u8], start: usize) -> bool {
        if record.kind != Kind::MessageUpdate {
            return false;
        }
        let action = Action::of(record, &line[start..]);
        let Ok(Action { kind, index, phase: Phase::Delta(mut delta) }) = action else {
            return false;
        };
        if delta.body.len() > MAX_MERGED_DELTA_BYTES {
            return false;
        }
        if !self.run.as_ref().is_some_and(|run| run.is_for(kind, index)) {
            self.end_run();
        }
        delta.body.start += start;
        delta.body.end += start;
        self.run.get_or_insert_with(|| Run::new(self.number, kind, index)).push(delta, line);
        true
    }

    /// `record` was scanned from `bytes`, which are UTF-8.
    fn record(&mut self, record: &Record, bytes: BytesMut) {
        match record.kind {
            Kind::Repeat => {}
            Kind::MessageUpdate => match Action::of(record, &bytes) {
                Ok(action) => self.push(Step::Update(action.decode(record, bytes))),
                Err(Inert::Repeat) => {}
                Err(Inert::Unknown) => self.push(Step::Whole(meta(bytes.freeze()))),
                Err(Inert::Missing(field)) => self.keep(bytes, Problem::MissingField { field }),
            },
            Kind::ToolOutput | Kind::BashOutput => {
                self.push(Step::Call(News::output(record, bytes)))
            }
            _ => {
                if let Some(news) = News::bash_result(record, &bytes) {
                    self.push(Step::Call(news));
                }
                message::decode(record, bytes, |step| self.push(step));
            }
        }
    }

    #[cold]
    fn damaged(&mut self, mut line: BytesMut) {
        let pieces = salvage::split(&line);
        if pieces.len() > 1 && pieces.iter().all(|piece| piece.is_record) {
            self.push(Step::Problem(Problem::MissingLineBreak));
        }
        let mut at = 0;
        for Piece { span, is_record } in pieces {
            line.advance(span.start - at);
            at = span.end;
            let bytes = line.split_to(span.len());
            match Record::scan(&mut Scanner::new(&bytes, 0), &bytes) {
                Ok(record) if is_record => self.salvaged(&record, bytes),
                _ => {
                    let problem = salvage::diagnose(&bytes);
                    self.keep(bytes, problem);
                }
            }
        }
    }

    fn salvaged(&mut self, record: &Record, bytes: BytesMut) {
        let Err(error) = simdutf8::compat::from_utf8(&bytes) else {
            return self.record(record, bytes);
        };
        // With its links the record keeps its place, and its children their branch.
        let mut ids = record.id.into_iter().chain(record.parent_id.flatten());
        let has_links = ids.all(|id| str::from_utf8(id.body.of(&bytes)).is_ok());
        let links = has_links.then(|| message::links(record, &bytes));
        let mut message = meta(bytes.freeze());
        if let Some(links) = links {
            (message.source_id, message.parent) = links;
        }
        self.push(Step::Whole(message));
        self.push(Step::Problem(Problem::InvalidUtf8 { offset_bytes: error.valid_up_to() as u64 }));
    }

    fn keep(&mut self, bytes: BytesMut, problem: Problem) {
        self.push(Step::Whole(meta(bytes.freeze())));
        self.push(Step::Problem(problem));
    }

    fn push(&mut self, step: Step) {
        self.end_run();
        self.steps.push((self.number, step));
    }

    fn end_run(&mut self) {
        if let Some(run) = self.run.take() {
            self.steps.push((run.first_line, Step::Update(run.finish())));
        }
    }
}
