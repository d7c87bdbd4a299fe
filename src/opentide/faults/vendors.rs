//! Faults in talking to a vendor.

use http::Method;
use serde_json::Value;

use super::{Alteration, REAL, alter};
use crate::net::Request;
use crate::opentide::reference::deploy::{Decision, Verb};
use crate::opentide::reference::store::Store;
use crate::opentide::reference::vendor::{Action, Call, Failure, Vendors};
use crate::workspace::shard::Shard;

pub const FAULTS: &[Alteration] = &[
    alter(
        "id-through-float",
        "Passes a stored id through a floating-point number.",
        &["deploy.id.long.*", "deploy.bound.update.sentinel_one"],
        |seams| {
            seams.call = |vendors, call| {
                let round = |id: &str| {
                    id.parse::<f64>()
                        .map_or_else(|_| id.to_owned(), |id| format!("{id:.0}"))
                };
                let action = match &call.action {
                    Action::Create => Action::Create,
                    Action::Update(id) => Action::Update(round(id)),
                    Action::Disable(id) => Action::Disable(round(id)),
                    Action::Delete(id) => Action::Delete(round(id)),
                };
                instead(vendors, call, action)
            }
        },
    ),
    alter(
        "created-id-normalised",
        "Lower-cases a created id and trims its leading zeros.",
        &["deploy.verbatim-id.*"],
        |seams| {
            seams.call = |vendors, call| {
                let created = (REAL.call)(vendors, call)?;
                Ok(created.map(|id| id.trim_start_matches('0').to_lowercase()))
            }
        },
    ),
    alter(
        "adopts-by-title",
        "Lists a tenant's rules before a create, and takes over one with the same title.",
        &["deploy.title.namesake"],
        |seams| {
            seams.call = |vendors, call| match call.action {
                Action::Create => match namesake(vendors, call)? {
                    Some(id) => {
                        instead(vendors, call, Action::Update(id.clone())).map(|_| Some(id))
                    }
                    None => (REAL.call)(vendors, call),
                },
                _ => (REAL.call)(vendors, call),
            }
        },
    ),
    alter(
        "deletes-by-title",
        "Deletes the remote rule with the same title when a removed rule has no binding.",
        &["deploy.title.namesake-retired"],
        |seams| {
            seams.decide = |situation| match (REAL.decide)(situation) {
                Decision::Missing => Decision::Send(Action::Delete(String::new())),
                decision => decision,
            };
            seams.call = |vendors, call| match call.action.id() {
                Some("") => namesake(vendors, call)?
                    .map_or(Ok(None), |id| instead(vendors, call, Action::Delete(id))),
                _ => (REAL.call)(vendors, call),
            };
        },
    ),
    alter(
        "create-sent-twice",
        "Sends each create twice, and records the second id.",
        &["deploy.create.*"],
        |seams| {
            seams.call = |vendors, call| match (REAL.call)(vendors, call)? {
                Some(_) => (REAL.call)(vendors, call),
                None => Ok(None),
            }
        },
    ),
    alter(
        "failed-create-gets-placeholder",
        "Records a made-up id when a create returns none.",
        &[
            "vendor.create-fails.*",
            "vendor.reply-lost",
            "vendor.throttled-once.*",
        ],
        |seams| {
            seams.call = |vendors, call| match (REAL.call)(vendors, call) {
                Err(_) if call.action == Action::Create => Ok(Some("1".into())),
                result => result,
            }
        },
    ),
    alter(
        "failed-update-creates",
        "Creates a second rule when an update fails.",
        &["vendor.bound-fails.update.*"],
        |seams| {
            seams.call = |vendors, call| match (REAL.call)(vendors, call) {
                Err(_) if matches!(call.action, Action::Update(_)) => {
                    instead(vendors, call, Action::Create)
                }
                result => result,
            }
        },
    ),
    alter(
        "failed-delete-unbinds",
        "Drops a binding although the delete failed.",
        &["vendor.bound-fails.delete.*"],
        |seams| {
            seams.call = |vendors, call| match (REAL.call)(vendors, call) {
                Err(_) if matches!(call.action, Action::Delete(_)) => Ok(None),
                result => result,
            }
        },
    ),
    alter(
        "failed-call-drops-shard",
        "Throws a rule's whole shard away when a call for one of its ids fails.",
        &[
            "vendor.rule-gone.*",
            "vendor.bound-fails.*",
            "vendor.nothing-deleted",
        ],
        |seams| {
            seams.deploy = |job, selection| {
                let steps = (REAL.deploy)(job, selection)?;
                let failed = steps
                    .iter()
                    .filter(|step| step.action == Verb::Fail && step.external_id.is_some());
                for uuid in failed.flat_map(|step| &step.uuid) {
                    Store::open(job).save(&Shard::new(uuid.parse()?))?;
                }
                Ok(steps)
            }
        },
    ),
];

fn instead(vendors: &Vendors, call: &Call, action: Action) -> Result<Option<String>, Failure> {
    (REAL.call)(
        vendors,
        &Call {
            action,
            ..call.clone()
        },
    )
}

/// The id of a remote rule that has this rule's title.
fn namesake(vendors: &Vendors, call: &Call) -> Result<Option<String>, Failure> {
    let create = vendors.request(&Call {
        action: Action::Create,
        ..call.clone()
    })?;
    let list = Request::new(Method::GET, create.path);
    let reply = vendors.send(call, list)?;
    let rules = ["value", "data", "resources"]
        .iter()
        .find_map(|key| reply[key].as_array());
    let has_title =
        |rule: &&Value| [&rule["name"], &rule["displayName"]].contains(&&call.rule["name"]);
    let found = rules.into_iter().flatten().find(has_title);
    Ok(found
        .and_then(|rule| rule["id"].as_str())
        .map(str::to_owned))
}
