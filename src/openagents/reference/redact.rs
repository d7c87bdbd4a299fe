//! Masking and bounding whatever a provider or a caller could get into a record.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

const MAX_TEXT_CHARS: usize = 500;
const MAX_KEY_CHARS: usize = 60;
const MAX_KEYS: usize = 20;
const MAX_EVENT_BYTES: usize = 4096;
const SENSITIVE_KEYS: &[&str] = &[
    "authorization",
    "cookie",
    "password",
    "prompt",
    "access_token",
];

static PATTERNS: LazyLock<[(Regex, &str); 3]> = LazyLock::new(|| {
    [
        (
            r"(?i-u:bearer\s+|gh[pousr]_|github_pat_|smct_|sig_|oa_pat_|oa_wfg_|sk-)[A-Za-z0-9._~+/=-]{8,}",
            "[REDACTED_CREDENTIAL]",
        ),
        (r"://[!-.0-9;-?A-~]+:[!-.0-?A-~]+@", "://[REDACTED_CREDENTIAL]@"),
        (r"([?&](?i-u:code|state|verifier|access_token)=)[!-%'-~]+", "$1[FILTERED]"),
    ]
    .map(|(pattern, mask)| (Regex::new(pattern).expect("a valid pattern"), mask))
});

/// Masks the given secrets and anything shaped like a credential, then cuts to length.
pub fn text(raw: &str, secrets: &[&str]) -> String {
    // Longest first, so that a secret inside another does not leave the rest of that one showing.
    let mut secrets: Vec<&str> = secrets
        .iter()
        .copied()
        .filter(|secret| secret.len() >= 4)
        .collect();
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    let mut text = raw.to_owned();
    for secret in secrets {
        text = text.replace(secret, "[REDACTED_SECRET]");
    }
    for (pattern, mask) in PATTERNS.iter() {
        text = pattern.replace_all(&text, *mask).into_owned();
    }
    cut(&text, MAX_TEXT_CHARS)
}

pub fn cut(text: &str, chars: usize) -> String {
    text.chars().take(chars).collect()
}

/// A few short keys with flat, masked values.
pub fn payload(raw: &Map<String, Value>, secrets: &[&str]) -> Map<String, Value> {
    let mut entries: Vec<_> = raw.iter().collect();
    entries.sort_by_key(|(key, _)| *key);
    let bounded = entries.into_iter().take(MAX_KEYS).map(|(key, value)| {
        let value = match value {
            _ if SENSITIVE_KEYS
                .iter()
                .any(|name| key.eq_ignore_ascii_case(name)) =>
            {
                "[FILTERED]".into()
            }
            Value::String(raw) => text(raw, secrets).into(),
            Value::Bool(_) => value.clone(),
            Value::Number(number) if !number.is_f64() => {
                let masked = text(&number.to_string(), secrets);
                if masked == number.to_string() {
                    value.clone()
                } else {
                    masked.into()
                }
            }
            _ => Value::Null,
        };
        (cut(&text(key, secrets), MAX_KEY_CHARS), value)
    });
    bounded.collect()
}

/// A payload without its empty entries, nor those that would take it past the size limit.
pub fn event_detail(raw: &Map<String, Value>) -> Map<String, Value> {
    let mut size = "{}".len();
    let mut detail = payload(raw, &[]);
    detail.retain(|key, value| {
        size += Value::from(key.as_str()).to_string().len() + value.to_string().len() + ":,".len();
        !value.is_null() && size <= MAX_EVENT_BYTES
    });
    detail
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn masks_each_kind_of_credential() {
        for (raw, masked) in [
            (
                "sent BEARER abcdefgh1 twice",
                "sent [REDACTED_CREDENTIAL] twice",
            ),
            ("oa_wfg_abcdefgh-_12", "[REDACTED_CREDENTIAL]"),
            (
                "https://me:hunter2@example.test/",
                "https://[REDACTED_CREDENTIAL]@example.test/",
            ),
            ("/cb?code=abc&page=2", "/cb?code=[FILTERED]&page=2"),
            (
                "key-long and key-",
                "[REDACTED_SECRET] and [REDACTED_SECRET]",
            ),
            (
                "https://example.test:8080/a@b",
                "https://example.test:8080/a@b",
            ),
        ] {
            assert_eq!(text(raw, &["key-", "key-long"]), masked);
        }
    }

    #[test]
    fn an_event_detail_fits_its_limit() {
        let raw = (0..30)
            .map(|n| (format!("k{n}"), json!("é".repeat(900))))
            .collect();
        let detail = event_detail(&raw);
        assert!(!detail.is_empty());
        assert!(Value::from(detail).to_string().len() <= MAX_EVENT_BYTES);
    }
}
