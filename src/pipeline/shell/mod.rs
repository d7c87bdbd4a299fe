//! Reads Bash into a tree. It runs nothing.

mod cursor;
mod parse;
mod syntax;
#[cfg(test)]
mod tests;
mod word;

pub use parse::parse;
pub use syntax::*;
pub use word::unescape;
