//! Notes on stderr, under a progress bar if that is a terminal.

use std::fmt::Display;
use std::mem::{Discriminant, discriminant};

use indicatif::{ProgressBar, ProgressStyle};
use sessile::{Note, Problem, Progress};

use super::{counted, harmless, write_stderr};

/// Further notes of one kind are only counted.
const MAX_NOTES_OF_A_KIND: u64 = 5;

/// Dropping it clears the bar, and says how many notes were held back.
pub struct Notes {
    bar: ProgressBar,
    counts: Vec<(Kind, u64)>,
}

#[derive(PartialEq)]
enum Kind {
    Problem(Discriminant<Problem>),
    Other(Discriminant<Note>),
    Skipped,
}

impl Notes {
    pub fn without_progress() -> Self {
        Self { bar: ProgressBar::hidden(), counts: Vec::new() }
    }

    /// With a bar if the total is known, and otherwise a running count.
    pub fn with_progress(verb: &'static str, total_bytes: Option<u64>) -> Self {
        let (bar, template) = match total_bytes {
            Some(total) => (ProgressBar::new(total), "{msg} {wide_bar} {bytes} of {total_bytes}"),
            None => (ProgressBar::no_length(), "{msg} {bytes}"),
        };
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        Self { bar: bar.with_style(style).with_message(verb), counts: Vec::new() }
    }

    /// Takes news of the input `source`, which follows `earlier_bytes` of other inputs.
    pub fn take(&mut self, source: impl Display, earlier_bytes: u64, progress: Progress<'_>) {
        match progress {
            Progress::Stored(bytes) => self.bar.set_position(earlier_bytes + bytes),
            Progress::Note { line, note } => {
                let kind = match note {
                    Note::Problem(problem) => Kind::Problem(discriminant(problem)),
                    other => Kind::Other(discriminant(other)),
                };
                self.note(kind, format_args!("{source}, line {line}: {note}"));
            }
        }
    }

    pub fn skipped(&mut self, source: impl Display, reason: impl Display) {
        self.note(Kind::Skipped, format_args!("skipped {source}: {reason}"));
    }

    /// Takes the bar off the terminal while `print` runs.
    pub fn aside<R>(&self, print: impl FnOnce() -> R) -> R {
        self.bar.suspend(print)
    }

    fn note(&mut self, kind: Kind, text: impl Display) {
        let index = self.counts.iter().position(|(known, _)| *known == kind).unwrap_or_else(|| {
            self.counts.push((kind, 0));
            self.counts.len() - 1
        });
        self.counts[index].1 += 1;
        if self.counts[index].1 <= MAX_NOTES_OF_A_KIND {
            self.aside(|| write_stderr(&format!("note: {}", harmless(&text.to_string()))));
        }
    }
}

impl Drop for Notes {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
        let held_back = |(_, count): &(Kind, u64)| count.saturating_sub(MAX_NOTES_OF_A_KIND);
        match self.counts.iter().map(held_back).sum() {
            0 => {}
            count => write_stderr(&format!("note: and {} like these", counted(count, "more note"))),
        }
    }
}
