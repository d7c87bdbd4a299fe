//! Putting arbitrary text into Markdown as text.

use crate::text;

/// Safe inside a paragraph, a heading or a table cell.
pub fn inline(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text::inert_line(text).chars() {
        if "\\`*_[]<>|&!#~$".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// A code block whose fence is longer than any run of backticks inside it.
pub fn block(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{}\n{fence}\n", text::inert(text))
}
