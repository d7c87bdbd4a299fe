//! Output formats. Each turns data into text; none decides anything.

pub mod deployment;
pub mod findings;
pub mod frame;
pub mod html;
pub mod legs;
mod markdown;
pub mod matrix;
pub mod style;

/// Text that XML 1.0 can hold.
fn xml_text(text: &str) -> String {
    crate::text::inert(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

/// Indented JSON with a final line feed.
pub fn json(value: &impl serde::Serialize) -> anyhow::Result<String> {
    Ok(serde_json::to_string_pretty(value)? + "\n")
}
