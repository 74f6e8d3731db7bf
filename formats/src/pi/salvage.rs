//! Finds the whole records in a damaged line.
//!
//! Invariant: the pieces cover the line but for white space between them, and finding them is
//! linear in its length.

use super::fields::Record;
use crate::batch::trim;
use crate::json::{Fault, Scanner, Span};
use crate::{MAX_GLUED_RECORDS, Problem};

/// How many times over a line may be scanned. Each object left open by a cut costs one pass.
const MAX_PASSES: usize = 16;

/// A stretch of a damaged line.
pub(super) struct Piece {
    pub span: Span,
    /// Whether it is a whole record, though perhaps not UTF-8.
    pub is_record: bool,
}

/// Splits `line` into whole records and the damage between them.
pub(super) fn split(line: &[u8]) -> Vec<Piece> {
    let mut pieces = Vec::new();
    let mut budget_bytes = line.len().saturating_mul(MAX_PASSES);
    let (mut covered, mut from, mut records) = (0, 0, 0);
    while records < MAX_GLUED_RECORDS
        && budget_bytes > 0
        && let Some(start) = memchr::memchr(b'{', &line[from..]).map(|at| from + at)
    {
        let mut scanner = Scanner::new(line, start);
        let scanned = Record::scan(&mut scanner, line);
        let end = scanner.position();
        budget_bytes = budget_bytes.saturating_sub(end - start);
        let Ok(record) = scanned else {
            from = start + 1;
            continue;
        };
        from = end;
        // Inside damage an object may be a value of the record that was cut.
        let is_nested = matches!(scanner.peek(), b',' | b']' | b'}');
        let is_entry = record.id.is_some() && record.parent_id.is_some() && record.has_timestamp;
        if start == covered || !is_nested && (record.is_pi() || is_entry) {
            push_damage(&mut pieces, line, Span { start: covered, end: start });
            pieces.push(Piece { span: Span { start, end }, is_record: true });
            covered = end;
            records += 1;
        }
    }
    push_damage(&mut pieces, line, Span { start: covered, end: line.len() });
    pieces
}

fn push_damage(pieces: &mut Vec<Piece>, line: &[u8], span: Span) {
    if !trim(span.of(line)).is_empty() {
        pieces.push(Piece { span, is_record: false });
    }
}

/// Says what is wrong with a piece that is no record.
pub(super) fn diagnose(damage: &[u8]) -> Problem {
    let Some(last) = damage.iter().rposition(|&byte| byte != 0) else {
        return Problem::NulBytes { len_bytes: damage.len() as u64 };
    };
    let written = &damage[..=last];
    let mut scanner = Scanner::new(written, 0);
    match Record::scan(&mut scanner, written) {
        Err(Fault::TooDeep) => Problem::TooDeep,
        Err(Fault::Syntax) if scanner.position() == written.len() => {
            Problem::CutShort { len_bytes: written.len() as u64 }
        }
        _ => Problem::NotARecord,
    }
}

/// Whether a trimmed line, damaged or not, holds a record that is surely pi's.
pub(crate) fn holds_record(line: &[u8]) -> bool {
    split(line).iter().any(|piece| {
        let mut scanner = Scanner::new(line, piece.span.start);
        piece.is_record && Record::scan(&mut scanner, line).is_ok_and(|record| record.is_pi())
    })
}
