//! One diagnostic as a miette frame.

use std::fmt::{self, Display};

use miette::{
    Diagnostic, GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteError,
    MietteSpanContents, Severity, SourceCode, SourceSpan, SpanContents,
};

use crate::excerpt::Excerpt;
use crate::text::inert_line;

#[derive(Debug)]
pub struct Frame<'a> {
    pub code: &'a str,
    pub severity: Severity,
    pub message: &'a str,
    pub help: Option<&'a str>,
    pub path: Option<&'a str>,
    pub excerpt: Option<&'a Excerpt>,
}

/// `path:line:column`, or as much of it as is known.
pub fn position(path: &str, excerpt: Option<&Excerpt>) -> String {
    let path = inert_line(path);
    excerpt.map_or_else(
        || path.to_string(),
        |excerpt| format!("{path}:{}:{}", excerpt.start.line, excerpt.start.column),
    )
}

impl Frame<'_> {
    pub fn render(&self, colour: bool) -> String {
        let theme = if colour {
            GraphicalTheme::unicode()
        } else {
            GraphicalTheme::unicode_nocolor()
        };
        // Wrapping would split paths and ids that people search for and copy.
        let handler = GraphicalReportHandler::new_themed(theme)
            .with_wrap_lines(false)
            .with_links(false);
        let mut frame = String::new();
        match handler.render_report(&mut frame, self) {
            Ok(()) => frame,
            Err(_) => format!("{}: {self}\n", self.code),
        }
    }

    fn shown(&self) -> Option<&Excerpt> {
        self.excerpt
            .filter(|excerpt| !excerpt.text.trim().is_empty())
    }
}

impl Display for Frame<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let (Some(path), None) = (self.path, self.shown()) {
            write!(f, "{}: ", position(path, self.excerpt))?;
        }
        f.write_str(&inert_line(self.message))
    }
}

impl std::error::Error for Frame<'_> {}

impl Diagnostic for Frame<'_> {
    fn code<'a>(&'a self) -> Option<Box<dyn Display + 'a>> {
        let level = match self.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Advice => "advice",
        };
        Some(Box::new(format!("{level}[{}]", self.code)))
    }

    fn severity(&self) -> Option<Severity> {
        Some(self.severity)
    }

    fn help<'a>(&'a self) -> Option<Box<dyn Display + 'a>> {
        Some(Box::new(inert_line(self.help?)))
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        self.shown().and(Some(self))
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(std::iter::once(LabeledSpan::underline(
            self.shown()?.mark.clone(),
        ))))
    }
}

/// Gives miette the excerpt, under the line and column that it has in the whole file.
impl SourceCode for Frame<'_> {
    fn read_span<'a>(
        &'a self,
        _: &SourceSpan,
        before: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let Excerpt { start, text, .. } = self.shown().ok_or(MietteError::OutOfBounds)?;
        let line_count = text.lines().count();
        // miette asks without context when it wants the position for the heading.
        let (line, column) = if before == 0 {
            (start.line - 1, start.column - 1)
        } else {
            (start.line - line_count, 0)
        };
        let name = inert_line(self.path.unwrap_or_default()).into_owned();
        Ok(Box::new(MietteSpanContents::new_named(
            name,
            text.as_bytes(),
            (0, text.len()).into(),
            line,
            column,
            line_count,
        )))
    }
}
