//! Credentials that must never reach a report.

use std::sync::{Mutex, PoisonError};

use crate::text;

/// Masking anything shorter would mangle ordinary words and hide nothing worth guessing.
const SHORTEST: usize = 4;

#[derive(Debug, Default)]
pub struct Secrets(Mutex<Vec<String>>);

impl Secrets {
    pub fn add(&self, secret: &str) {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if secret.len() < SHORTEST || known.iter().any(|other| other == secret) {
            return;
        }
        // A host may echo a credential inside JSON, a Rust string or a URL.
        let json = serde_json::Value::from(secret).to_string();
        let json = &json[1..json.len() - 1];
        let in_url: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        for form in [secret, json, &json.replace('/', "\\/"), &in_url] {
            if !known.iter().any(|other| other == form) {
                known.push(form.to_owned());
            }
        }
        known.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    }

    /// Masks first and clips second, so that a cut cannot leave half a credential.
    pub fn mask(&self, text: &str, limit: usize) -> String {
        let known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut text = text.to_owned();
        for secret in known.iter() {
            if text.contains(secret) {
                text = text.replace(secret, "[redacted]");
            }
        }
        text::clip(&text, limit).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_each_spelling_before_clipping() {
        let secrets = Secrets::default();
        secrets.add("k3y/\"x");
        assert_eq!(
            secrets.mask(r#"k3y/"x k3y/\"x k3y\/\"x k3y%2F%22x"#, 99),
            ["[redacted]"; 4].join(" ")
        );
        assert_eq!(secrets.mask("k3y/\"x", 3), "[re…");
    }
}
