//! The few characters around a span that a frame shows: clipped, and harmless on a terminal.

use std::ops::Range;

use crate::source::{Lines, Position, Span};
use crate::text::{acts_on_terminal, clip};

/// Characters kept in front of the mark, of the mark, and after it.
const BEFORE: usize = 60;
const MARKED: usize = 80;
const AFTER: usize = 40;

#[derive(Clone, Debug)]
pub struct Excerpt {
    pub start: Position,
    /// Exclusive, and on the same line: a longer span is marked on its first line only.
    pub end: Position,
    pub marked: String,
    /// The line above, if any, then the marked line. Empty if the text must not be shown.
    pub text: String,
    /// Where the mark is in `text`.
    pub mark: Range<usize>,
}

impl Excerpt {
    pub fn new(lines: &Lines, span: Span) -> Self {
        let start = lines.position(span.start as usize);
        let (line, range) = (
            lines.line(start.line).unwrap_or_default(),
            lines.range(start.line).unwrap_or_default(),
        );
        let within =
            |offset: u32| line.floor_char_boundary((offset as usize).saturating_sub(range.start));
        let (from, to) = (within(span.start), within(span.end.max(span.start)));
        let marked = clip(&line[from..to], MARKED).into_owned();

        let mut text = String::new();
        if let Some(above) = lines.line(start.line - 1) {
            text += &printable(&clip(above, BEFORE + AFTER));
            text.push('\n');
        }
        let kept = line[..from]
            .char_indices()
            .nth_back(BEFORE)
            .map_or(0, |(at, _)| at);
        text += if kept > 0 { "…" } else { "" };
        text += &printable(&line[kept..from]);
        let mark_start = text.len();
        text += &printable(&marked);
        let mark = mark_start..text.len();
        text += &printable(&clip(&line[to..], AFTER));
        text.push('\n');

        let end = Position {
            column: start.column + line[from..to].chars().count(),
            ..start
        };
        Self {
            start,
            end,
            marked,
            text,
            mark,
        }
    }

    /// Keeps only the position.
    pub fn without_text(self) -> Self {
        Self {
            marked: String::new(),
            text: String::new(),
            mark: 0..0,
            ..self
        }
    }
}

fn printable(text: &str) -> String {
    text.replace(|c| c != '\t' && acts_on_terminal(c), "\u{fffd}")
}
