//! A file of legs that are known to fail: one id a line, `#` starts a comment.

use std::path::Path;

use anyhow::{Context, Result, bail};

use super::Leg;
use crate::text;

/// An id that no suite has is an error, or a typo would excuse nothing in silence.
pub fn read(path: &Path, legs: &[Leg]) -> Result<Vec<String>> {
    let content = std::fs::read_to_string(path)
        .with_context(|| format!("cannot read the baseline {}", path.display()))?;
    let mut ids = Vec::new();
    for (number, line) in (1..).zip(text::without_bom(&content).lines()) {
        let id = line.split('#').next().unwrap_or_default().trim();
        if id.is_empty() {
            continue;
        }
        if !legs.iter().any(|leg| leg.id == id) {
            let hint = text::did_you_mean(id, legs.iter().map(|leg| leg.id.as_str()));
            let id = text::clip(id, 200);
            bail!(
                "{}:{number}: `{id}` is not a leg (a baseline holds one leg id a line){hint}",
                path.display()
            );
        }
        ids.push(id.to_owned());
    }
    Ok(ids)
}
