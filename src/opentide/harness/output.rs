//! What a command printed, searched in a way that assumes no output format.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

/// How far a plain-text message may reach from the line that holds its code.
const MESSAGE_LINES: usize = 24;

static MESSAGE_START: LazyLock<Regex> = LazyLock::new(|| {
    let level = "error|warning|warn|info|debug|critical|fatal";
    let start = format!(r"(?i-u)^[\[:]{{0,2}}(({level})\b|(level|time|ts)=|\d\d(\d\d-|:)\d\d)");
    Regex::new(&start).expect("the pattern is valid")
});

#[derive(Clone, Debug)]
pub struct Output {
    /// `None` when a signal ended the command.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn new(code: Option<i32>, stdout: &str, stderr: &str) -> Self {
        let plain = |text| anstream::adapter::strip_str(text).to_string();
        Self {
            code,
            stdout: plain(stdout),
            stderr: plain(stderr),
        }
    }

    /// Whether `text` is on either stream, whatever its case, separators and wrapping.
    pub fn mentions(&self, text: &str) -> bool {
        contains(&self.stdout, text) || contains(&self.stderr, text)
    }

    /// Whether the messages that carry `code` hold `text`. Other log lines do not count.
    pub fn mentions_with(&self, code: &str, text: &str) -> bool {
        let mut messages = Vec::new();
        for stream in [&self.stdout, &self.stderr] {
            let (documents, lines) = split(stream);
            for document in &documents {
                json_messages(document, code, "", &mut messages);
            }
            text_messages(&lines, code, &mut messages);
        }
        messages.iter().any(|message| contains(message, text))
    }

    /// The JSON documents on stdout.
    pub fn documents(&self) -> Vec<Value> {
        split(&self.stdout).0
    }

    /// The exit status in words.
    pub fn ending(&self) -> String {
        self.code.map_or_else(
            || "killed by a signal".into(),
            |code| format!("exit {code}"),
        )
    }
}

/// Reads `External id recorded`, even wrapped inside a box, as `external_id_recorded`.
fn contains(haystack: &str, needle: &str) -> bool {
    let fold = |text: &str| -> String {
        let layout =
            |c: &char| c.is_whitespace() || matches!(c, '_' | '-' | '\u{2500}'..='\u{257f}');
        let kept = text.chars().filter(|c| !layout(c));
        kept.map(|c| c.to_ascii_lowercase()).collect()
    };
    haystack.contains(needle) || fold(haystack).contains(&fold(needle))
}

/// Separates the JSON documents that start a line from the remaining lines.
fn split(mut stream: &str) -> (Vec<Value>, Vec<&str>) {
    let (mut documents, mut lines) = (Vec::new(), Vec::new());
    while !stream.is_empty() {
        let mut values = serde_json::Deserializer::from_str(stream).into_iter::<Value>();
        if stream.starts_with(['{', '['])
            && let Some(Ok(document)) = values.next()
        {
            documents.push(document);
            stream = &stream[values.byte_offset()..];
        } else {
            let (line, rest) = stream.split_once('\n').unwrap_or((stream, ""));
            lines.push(line);
            stream = rest;
        }
    }
    (documents, lines)
}

/// A JSON message is the innermost object that holds the code, with the plain fields around it.
fn json_messages(value: &Value, code: &str, around: &str, messages: &mut Vec<String>) {
    let holds = |value: &Value| value.as_str().is_some_and(|text| contains(text, code));
    match value {
        Value::Object(fields) if fields.iter().any(|(k, v)| contains(k, code) || holds(v)) => {
            messages.push(format!("{around}{value}"));
        }
        Value::Object(fields) => {
            let plain = fields.values().filter(|v| !v.is_object() && !v.is_array());
            let around = format!("{around}{}", plain.cloned().collect::<Value>());
            for (key, field) in fields {
                json_messages(field, code, &format!("{around}{key},"), messages);
            }
        }
        Value::Array(items) => {
            for item in items {
                json_messages(item, code, around, messages);
            }
        }
        _ if holds(value) => messages.push(format!("{around}{value}")),
        _ => {}
    }
}

/// A text message runs from one line that opens with a level or a time to the next.
fn text_messages(lines: &[&str], code: &str, messages: &mut Vec<String>) {
    for block in lines.chunk_by(|_, next| !MESSAGE_START.is_match(next)) {
        for index in 0..block.len() {
            let through = |count: usize| block.len().min(index + count);
            if contains(&block[index..through(2)].concat(), code) {
                let first = index.saturating_sub(MESSAGE_LINES);
                messages.push(block[first..through(MESSAGE_LINES)].join("\n"));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CODE: &str = "deployment_state_write_failed";

    fn stderr(text: &str) -> Output {
        Output::new(Some(1), "", text)
    }

    #[test]
    fn a_code_is_found_in_prose_in_colour_and_wrapped_in_a_box() {
        assert!(stderr("\x1b[31mDeployment state write failed\x1b[0m").mentions(CODE));
        assert!(stderr("│ deployment_state_wr │\n│ ite_failed │").mentions(CODE));
        assert!(!stderr("deployment_state_shape: write failed").mentions(CODE));
    }

    #[test]
    fn an_id_counts_only_in_the_message_that_has_the_code() {
        for (text, found) in [
            (format!(r#"{{"event":"{CODE}","id":"77"}}"#), true),
            (
                format!("{{\n\"id\": 77,\n\"errors\": [\"{CODE}\"]\n}}"),
                true,
            ),
            (format!("error: cannot record 77\n  code: {CODE}"), true),
            (format!("{CODE}\n\n  id 77"), true),
            (
                format!("{{\"id\":\"77\"}}\n{{\"event\":\"{CODE}\"}}"),
                false,
            ),
            (format!(r#"[{{"id":"77"}},{{"code":"{CODE}"}}]"#), false),
            (format!("INFO deleting 77\nERROR {CODE}"), false),
        ] {
            assert_eq!(stderr(&text).mentions_with(CODE, "77"), found, "{text}");
        }
    }
}
