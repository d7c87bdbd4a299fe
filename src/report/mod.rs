//! Output formats. Each turns data into text; none decides anything.

pub mod legs;
mod markdown;
pub mod matrix;
pub mod style;

/// Indented JSON with a final line feed.
pub fn json(value: &impl serde::Serialize) -> anyhow::Result<String> {
    Ok(serde_json::to_string_pretty(value)? + "\n")
}
