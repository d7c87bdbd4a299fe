//! What a failed leg shows of a command: the workspace it met, and all that it did.

use std::sync::LazyLock;

use regex::Regex;

use super::scenario::{Replay, Shards};
use super::stage::Stage;
use crate::opentide::harness::Sandbox;
use crate::opentide::judge::Observation;
use crate::opentide::vendors::Call;
use crate::runner::Exchange;
use crate::text;

const LINES_SHOWN: usize = 8;
const LINE_CHARACTERS: usize = 300;

/// Progress logs, which would push the errors out of a short excerpt.
static CHATTER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""level": ?"(info|debug)""#).expect("the pattern is valid"));

pub fn command_line(variables: &[(String, String)], arguments: &[String]) -> String {
    let assignment = |(name, value): &(String, String)| format!("{name}={value} ");
    let variables: String = variables.iter().map(assignment).collect();
    format!("$ {variables}CLI {}", text::shell_words(arguments))
}

pub fn exchange(stage: &Stage, arranged: &[String], line: &str, seen: &Observation) -> Exchange {
    let rules = stage
        .catalogue
        .rules
        .values()
        .map(|rule| format!("rule {}", rule.summary()));
    let shards = seen.before.shards().filter_map(|(uuid, shard)| {
        Some(format!(
            "shard of {}: {}",
            stage.catalogue.name_of(uuid),
            shard?.summary()
        ))
    });
    let given = rules.chain(shards).chain(arranged.iter().cloned());
    let mut request: Vec<_> = given.map(|fact| format!("# {}", clip(&fact))).collect();
    request.push(line.to_owned());

    let mut response = vec![seen.output.ending()];
    response.extend(seen.calls.iter().map(traffic));
    for path in seen.changed_paths() {
        response.push(format!("file {path}: {}", clip(&seen.after.describe(path))));
    }
    for (name, stream) in [
        ("stdout", &seen.output.stdout),
        ("stderr", &seen.output.stderr),
    ] {
        let shown = excerpt(&portable(stream, &stage.sandbox));
        response.extend(shown.iter().map(|line| format!("{name}: {line}")));
    }
    Exchange {
        request: portable(&request.join("\n"), &stage.sandbox),
        response: response.join("\n"),
    }
}

pub fn history(replay: &Replay) -> [String; 2] {
    let side = |(label, shards): (&str, &Shards)| {
        let each = shards
            .iter()
            .map(|(name, content)| format!("{name}: {}", content.shard("").summary()));
        format!("{label} has [{}]", each.collect::<Vec<_>>().join("; "))
    };
    [
        ("the commit's parent", &replay.base),
        ("the commit", &replay.ours),
    ]
    .map(side)
}

/// Hides the temporary folder's name, so that two runs read the same.
pub fn portable(text: &str, sandbox: &Sandbox) -> String {
    text.replace(&*sandbox.root().to_string_lossy(), "$SANDBOX")
}

/// The last lines of a stream that say something, without the frames of a Python traceback.
pub fn excerpt(stream: &str) -> Vec<String> {
    if let Ok(document) = serde_json::from_str::<serde_json::Value>(stream) {
        return vec![text::clip(&document.to_string(), 2 * LINE_CHARACTERS).into_owned()];
    }
    let is_box = |c: char| ('\u{2500}'..='\u{257f}').contains(&c);
    let crashed = stream.contains("Traceback (most recent call last)");
    let is_frame = |line: &str| crashed && line.starts_with(is_box) && !line.contains("Traceback");
    let telling = stream
        .lines()
        .filter(|line| !is_frame(line) && !CHATTER.is_match(line));
    let mut lines: Vec<_> = telling
        .map(|line| line.trim_matches(|c: char| c.is_whitespace() || is_box(c)))
        .filter(|line| !line.is_empty())
        .map(clip)
        .collect();
    if lines.len() > LINES_SHOWN {
        lines.splice(..lines.len() - LINES_SHOWN, ["…".to_owned()]);
    }
    lines
}

pub fn traffic(call: &Call) -> String {
    let status = call
        .status
        .map_or_else(|| "dropped".into(), |status| status.to_string());
    // A reply that went as planned tells nothing that the call's own summary does not.
    let reply = if call.confirmed() { "" } else { &call.reply };
    let line = format!("vendor: {call} -> {status} {reply}");
    clip(line.trim_end())
}

fn clip(line: &str) -> String {
    text::clip(line, LINE_CHARACTERS).into_owned()
}
