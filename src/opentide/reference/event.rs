//! An error, a warning or a log record of the reference.

use serde::Serialize;
use uuid::Uuid;

use super::store::Binding;
use crate::source::{Lines, Span};
use crate::validate::Level;

/// A value, or the reason why a rule is left alone.
pub type Checked<T> = Result<T, Box<Event>>;

#[derive(Clone, Debug, Serialize)]
pub struct Event {
    pub code: &'static str,
    pub level: Level,
    /// Complete without the fields below, which repeat its facts for programs.
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uuid: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub platform: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub external_id: Option<String>,
    #[serde(skip)]
    span: Option<Span>,
}

impl Event {
    pub fn error(code: &'static str, message: impl Into<String>) -> Self {
        Self {
            code,
            level: Level::Error,
            message: message.into(),
            help: None,
            file: None,
            line: None,
            uuid: None,
            platform: None,
            tenant: None,
            external_id: None,
            span: None,
        }
    }

    pub fn warning(code: &'static str, message: impl Into<String>) -> Self {
        Self::error(code, message).lenient()
    }

    /// The same, as a warning.
    pub fn lenient(self) -> Self {
        Self {
            level: Level::Warning,
            ..self
        }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self {
            help: Some(help.into()),
            ..self
        }
    }

    /// [`Event::in_text`] turns the span into a line.
    pub fn at(self, span: Span) -> Self {
        Self {
            span: Some(span),
            ..self
        }
    }

    pub fn in_file(self, file: &str) -> Self {
        Self {
            file: Some(file.to_owned()),
            ..self
        }
    }

    pub fn in_text(self, file: &str, text: &str) -> Self {
        let line = |span: Span| Lines::new(text).position(span.range().start).line;
        Self {
            line: self.span.map(line),
            ..self.in_file(file)
        }
    }

    pub fn of_rule(self, uuid: Uuid) -> Self {
        Self {
            uuid: Some(uuid.to_string()),
            ..self
        }
    }

    pub fn on(self, platform: &str, tenant: &str, id: Option<&str>) -> Self {
        Self {
            platform: Some(platform.to_owned()),
            tenant: Some(tenant.to_owned()),
            external_id: id.map(str::to_owned),
            ..self
        }
    }

    pub fn about(self, binding: &Binding, id: Option<&str>) -> Self {
        self.of_rule(binding.uuid)
            .on(binding.platform, binding.tenant, id)
    }
}
