//! Judges what a command printed. Any format will do, and so will further codes.

use serde_json::Value;

use super::{Findings, Trial, Verb};
use crate::opentide::vendors::Platform;

const RECORDED: &str = "external_id_recorded";

pub fn check(trial: &Trial, findings: &mut Findings) {
    let (expect, output) = (trial.expect, &trial.seen.output);
    for code in expect.codes.iter().chain(expect.details.keys()) {
        findings.check(
            output.mentions(code),
            format_args!("the code {code}"),
            "output without it",
        );
    }
    for code in &expect.no_codes {
        // Spelled exactly, since prose may well say that there was none.
        let absent = !output.stdout.contains(code) && !output.stderr.contains(code);
        findings.check(absent, format_args!("no {code}"), "it reported");
    }
    for text in &expect.prints {
        findings.check(
            output.mentions(text),
            format_args!("{text} to be named"),
            "output without it",
        );
    }
    let mut require = |code: &str, spellings: &[&str]| {
        let holds = spellings
            .iter()
            .any(|text| output.mentions_with(code, short(text)));
        let seen = if output.mentions(code) {
            "a message without it"
        } else {
            "no such message"
        };
        findings.check(holds, format_args!("{code} to name {}", spellings[0]), seen);
    };
    for (code, texts) in &expect.details {
        texts.iter().for_each(|text| require(code, &[text]));
    }
    for slot in trial
        .slots
        .iter()
        .filter(|slot| expect.logged && slot.verb == Verb::Create)
    {
        if let Some(id) = slot.done() {
            for text in [id, slot.platform.key(), slot.tenant] {
                require(RECORDED, &[text]);
            }
            require(RECORDED, &[&slot.rule.id(), slot.rule.title()]);
        }
    }
    if let Some(word) = &expect.only_about {
        let mut codes = Vec::new();
        for document in output.documents() {
            codes_about(&document, word, &mut codes);
        }
        codes.retain(|code| !expect.codes.contains(code));
        let expected = format_args!("no diagnostic about {word} but {}", expect.codes.join(", "));
        findings.check(codes.is_empty(), expected, codes.join(", "));
    }
}

/// "Microsoft Defender" names the platform as well as its key does.
fn short(text: &str) -> &str {
    if text == Platform::Defender.key() {
        "defender"
    } else {
        text
    }
}

/// The codes of the innermost JSON diagnostics that mention `word`.
fn codes_about(value: &Value, word: &str, codes: &mut Vec<String>) {
    let found = codes.len();
    let fields = value
        .as_object()
        .into_iter()
        .flat_map(|fields| fields.values());
    for inner in fields.chain(value.as_array().into_iter().flatten()) {
        codes_about(inner, word, codes);
    }
    if codes.len() == found && value.to_string().contains(word) {
        codes.extend(value["code"].as_str().map(String::from));
    }
}
