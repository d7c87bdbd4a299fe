//! References that use the contract's freedom differently. No leg may fail on them.

use std::fs;
use std::sync::{Mutex, PoisonError};

use http::Method;
use serde_json::json;
use uuid::Uuid;

use super::{Alteration, REAL, alter};
use crate::net::Request;
use crate::opentide::reference::vendor::{Action, Failure};
use crate::opentide::reference::{Event, codes};
use crate::validate::Level;
use crate::validate::codes::STATE_SHAPE;
use crate::workspace::git::IgnoreRule;

pub const VARIANTS: &[Alteration] = &[
    alter(
        "plain-output",
        "Prints text even when it is asked for JSON.",
        &["{deploy,migrate,replay,write-failed}.*", "legacy.key.*"],
        |seams| seams.arguments = |arguments| arguments.retain(|argument| argument != "--json"),
    ),
    alter(
        "reverse-order",
        "Takes rules and tenants in the opposite order.",
        &[
            "{deploy,vendor,hazard}.*",
            "migrate.{refused,awkward,unused}.*",
        ],
        |seams| {
            seams.rule_files = |job| (REAL.rule_files)(job).into_iter().rev().collect();
            seams.tenants = |platform| Ok((REAL.tenants)(platform)?.into_iter().rev().collect());
        },
    ),
    alter(
        "retries-throttled-calls",
        "Repeats a call twice more while the vendor answers 429.",
        &["vendor.*"],
        |seams| {
            seams.call = |vendors, call| {
                let mut attempts = std::iter::repeat_with(|| (REAL.call)(vendors, call)).take(3);
                let settled = attempts.find(|result| !matches!(result, Err(Failure::Status(429))));
                settled.unwrap_or(Err(Failure::Status(429)))
            }
        },
    ),
    alter(
        "gives-up-a-failed-rule",
        "Leaves a rule's other tenants and platforms alone once a call for it has failed.",
        &["vendor.*"],
        |seams| {
            static FAILED: Mutex<Vec<Uuid>> = Mutex::new(Vec::new());
            seams.call = |vendors, call| {
                let mut failed = FAILED.lock().unwrap_or_else(PoisonError::into_inner);
                if failed.contains(&call.uuid) {
                    return Err(Failure::Unsent("the rule has already failed".into()));
                }
                (REAL.call)(vendors, call).inspect_err(|_| failed.push(call.uuid))
            }
        },
    ),
    alter(
        "own-vendor-errors",
        "Gives a vendor's failure a code of its own.",
        &["vendor.*"],
        |seams| {
            seams.event = |mut event| {
                if event.code == codes::VENDOR_ERROR.id {
                    event.code = "remote_api_exception";
                }
                Some(event)
            }
        },
    ),
    alter(
        "gone-counts-as-deleted",
        "Drops a binding when its delete is answered with 404.",
        &["vendor.*"],
        |seams| {
            seams.call = |vendors, call| match (REAL.call)(vendors, call) {
                Err(Failure::Status(404)) if matches!(call.action, Action::Delete(_)) => Ok(None),
                result => result,
            }
        },
    ),
    alter(
        "disables-by-route",
        "Disables a SentinelOne rule through the vendor's own route for that.",
        &[
            "deploy.{bound.*,lifecycle}",
            "{ignored.order,persist.bound}.*",
        ],
        |seams| {
            seams.call = |vendors, call| match &call.action {
                Action::Disable(id) if call.platform == "sentinel_one" => {
                    let route = vendors
                        .request(call)?
                        .path
                        .trim_end_matches(|c| c != '/')
                        .to_owned()
                        + "disable";
                    let request =
                        Request::new(Method::PUT, route).json(&json!({"filter": {"ids": [id]}}));
                    vendors.send(call, request).map(|_| None)
                }
                _ => (REAL.call)(vendors, call),
            }
        },
    ),
    alter(
        "ascii-shards",
        "Escapes every character outside ASCII in a shard.",
        &["deploy.tenants.*", "shard.{root-keys,rewritten}.*"],
        |seams| {
            seams.render = |shard| {
                let escape = |unit: u16| match char::from_u32(unit.into()).filter(char::is_ascii) {
                    Some(c) => c.to_string(),
                    None => format!("\\u{unit:04x}"),
                };
                Some((REAL.render)(shard)?.encode_utf16().map(escape).collect())
            }
        },
    ),
    alter(
        "strict-shard-reader",
        "Refuses a shard that is not laid out as a writer would have.",
        &["shard.*", "deploy.bound.*"],
        |seams| {
            seams.load = |store, uuid| {
                let shard = (REAL.load)(store, uuid)?;
                match fs::read_to_string(store.path(uuid)) {
                    Ok(text) if !shard.is_written_as(&text) => {
                        Err(Event::error(STATE_SHAPE.id, "the shard is not canonical").into())
                    }
                    _ => Ok(shard),
                }
            }
        },
    ),
    alter(
        "cautious-about-negations",
        "Counts the state as ignored whenever a negation is all that keeps it in.",
        &["ignored.*"],
        |seams| {
            seams.ignored = |root, paths| {
                let source = root.join(".gitignore");
                let text = fs::read_to_string(&source).unwrap_or_default();
                let negation = text
                    .lines()
                    .zip(1..)
                    .find(|(line, _)| line.starts_with("!.opentide/states"));
                let doubt = negation.map(|(pattern, line)| IgnoreRule {
                    source,
                    line,
                    pattern: pattern.to_owned(),
                });
                let answers = (REAL.ignored)(root, paths)?.into_iter();
                Ok(answers.map(|rule| rule.or_else(|| doubt.clone())).collect())
            }
        },
    ),
    alter(
        "replay-fails-on-conflict",
        "`replay-state` exits 1 when it reports a conflict.",
        &["replay.*"],
        |seams| {
            seams.event = |mut event| {
                if event.code == codes::STATE_CONFLICT.id {
                    event.level = Level::Error;
                }
                Some(event)
            }
        },
    ),
];
