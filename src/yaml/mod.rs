//! Text to a spanned YAML 1.1 tree, read as opentide reads it. The only place that knows the parser.

mod build;
mod json;
mod node;
mod scalar;
#[cfg(test)]
mod tests;

pub use build::{Error, Tags, parse, parse_with};
pub use json::Tree;
pub use node::{Entry, Node, Value};
pub use scalar::{Kind, Scalar, is_timestamp};
