//! Text to a spanned YAML 1.1 tree, read as opentide reads it. The only place that knows the parser.

mod build;
mod json;
mod mapping;
mod node;
mod scalar;
mod strictness;
#[cfg(test)]
mod tests;
mod typing;

use crate::source::Span;
pub use build::{Dialect, parse, parse_with};
pub use json::Tree;
pub use node::{Entry, Node, Value};
pub use scalar::{Kind, Scalar, is_timestamp};

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub message: String,
    pub span: Span,
}

fn error<T>(span: Span, message: impl Into<String>) -> Result<T, Error> {
    Err(Error {
        message: message.into(),
        span,
    })
}
