//! What a check returns.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::catalogue::Code;
use crate::source::Span;
use crate::workspace::objects::ObjectType;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// Always fails the run.
    Error,
    /// Fails the run under `--strict`.
    Warning,
    /// Never fails the run.
    Advice,
}

impl Level {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Advice => "advice",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub code: &'static Code,
    /// One line, lower case, no full stop. It holds no line number, so that baselines survive edits.
    pub message: String,
    pub help: Option<String>,
    /// Absolute.
    pub file: Option<PathBuf>,
    pub span: Option<Span>,
    pub field_path: Vec<String>,
    /// The type and uuid of the object that it is about.
    pub object: Option<(ObjectType, String)>,
}

impl Finding {
    pub fn new(code: &'static Code, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            help: None,
            file: None,
            span: None,
            field_path: Vec::new(),
            object: None,
        }
    }

    pub fn in_file(self, file: &Path) -> Self {
        Self {
            file: Some(file.to_owned()),
            ..self
        }
    }

    pub fn at(self, span: impl Into<Option<Span>>) -> Self {
        Self {
            span: span.into(),
            ..self
        }
    }

    pub fn help(self, help: impl Into<Option<String>>) -> Self {
        Self {
            help: help.into(),
            ..self
        }
    }

    pub fn field(self, path: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            field_path: path.into_iter().map(Into::into).collect(),
            ..self
        }
    }
}
