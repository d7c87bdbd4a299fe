//! Writing environments and reading them back.

use serde_json::{Value, json};

use super::Body::Wire;
use super::scene::lists_environment;
use super::{Case, leg};
use crate::openagents::client::*;
use crate::runner::Step;

pub const LEGS: &[Case] = &[
    leg(
        "env-roundtrip",
        Wire(roundtrip),
        "objects.environment api.environments",
        "An environment reads back with the safe defaults, and then with every value as it was written.",
    ),
    leg(
        "env-validation",
        Wire(validation),
        "objects.environment api.errors",
        "An invalid environment is refused with 422, and nothing of it is stored.",
    ),
    leg(
        "env-secret-names",
        Wire(secret_names),
        "objects.secret-names",
        "An environment holds the names of secrets, and no way of sending a value gets one stored.",
    ),
];

/// Lists are compared as sets, and keys that the host adds are ignored.
fn holds(visit: &Visit<'_>, seen: &Value, expected: &Value, path: &str) -> Step {
    match expected {
        // A host may show the window flat, as it is written.
        Value::Object(fields) if fields.contains_key("window") && seen.get("window").is_none() => {
            let window = expected["window"].as_object().into_iter().flatten();
            let flat = window.map(|(key, value)| (format!("window_{key}"), value.clone()));
            holds(
                visit,
                seen,
                &expected.without("window").with(flat.collect()),
                path,
            )
        }
        Value::Object(fields) => fields
            .iter()
            .try_for_each(|(key, value)| holds(visit, &seen[key], value, &format!("{path}.{key}"))),
        Value::Array(list) => {
            let is_same = list.len() == items(seen).len()
                && list.iter().all(|item| items(seen).contains(item));
            visit
                .probe
                .check(is_same, format_args!("{path} to be {expected}"), seen)
        }
        _ => visit.probe.check(
            seen == expected,
            format_args!("{path} to be {expected}"),
            seen,
        ),
    }
}

/// Writes the environment, and compares all three views of it.
fn reads_back(owner: &Caller<'_>, environment: &Environment, expected: &Value) -> Step {
    let visit = owner.visit;
    let expected = expected.with(json!({ "name": environment.name }));
    holds(
        visit,
        &owner.ok(&environment.put())?,
        &expected,
        "the PUT's answer",
    )?;
    holds(
        visit,
        &owner.ok(&op::protection(&environment.name))?,
        &expected["protection"],
        "protection",
    )?;
    let list = owner.ok(&op::environments())?;
    let listed = items(&list["environments"]);
    let ours: Vec<_> = listed
        .iter()
        .filter(|listed| listed["name"] == expected["name"])
        .collect();
    visit.probe.equal(
        "the number of environments listed under the name",
        ours.len(),
        1,
    )?;
    visit.remark_unless(
        listed.is_sorted_by_key(|listed| listed["name"].as_str()),
        "environments are not listed by name",
    );
    holds(visit, ours[0], &expected, "the listed environment")
}

fn roundtrip(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let minimal = Environment {
        name: visit.fresh_name(),
        body: json!({ "kind": "production", "provider": "fake" }),
    };
    let defaults = json!({
        "secret_references": [],
        "protection": {
            "required_checks": [], "required_approvals": 0, "separation_of_duties": true,
            "approver_roles": ["owner", "maintainer"], "allowed_branches": [], "allowed_tags": [], "allowed_workflows": [],
            "window": { "weekdays": [], "start_minute": null, "end_minute": null }, "frozen": false, "freeze_reason": null,
            "concurrency": "queue", "maximum_artifact_age_seconds": null, "check_validity_seconds": null,
        },
    });
    reads_back(&owner, &minimal, &minimal.body.with(defaults))?;

    let policy = json!({
        "required_checks": ["lint", "unit"], "required_approvals": 10, "separation_of_duties": false,
        "approver_roles": ["owner", "contributor"], "allowed_branches": ["trunk", "rel/*"], "allowed_tags": ["v*"],
        "allowed_workflows": [WORKFLOW], "frozen": true, "freeze_reason": "Year-end close", "concurrency": "reject",
        "maximum_artifact_age_seconds": 7200, "check_validity_seconds": 600,
    });
    let full = minimal.with(json!({
        "kind": "staging",
        "provider_config": { "region": "north", "replicas": 3, "canary": true },
        "secret_references": ["CDN_KEY", "DB_URL_2"],
        "retention_days": 30,
        "protection": policy,
    }));
    let flat = json!({ "window_weekdays": [1, 5, 7], "window_start_minute": 0, "window_end_minute": 1439 });
    let nested =
        json!({ "window": { "weekdays": [1, 5, 7], "start_minute": 0, "end_minute": 1439 } });
    reads_back(
        &owner,
        &full.with_policy(flat),
        &full.with_policy(nested).body,
    )?;

    // Zero, false and the empty list are values too.
    let relaxed = full
        .with(json!({ "secret_references": [] }))
        .with_policy(json!({ "required_checks": [], "required_approvals": 0, "frozen": false, "allowed_tags": [] }));
    let protection = relaxed.body["protection"].without("freeze_reason");
    let relaxed = relaxed.with(json!({ "protection": protection }));
    reads_back(&owner, &relaxed, &relaxed.body)?;

    owner.is_refused(
        &op::protection(&visit.fresh_name()),
        NOT_FOUND,
        "the protection of an unknown environment",
    )
}

fn validation(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let stored = owner.parking()?;
    let before = owner.ok(&op::protection(&stored.name))?;
    let fresh = || Environment::new(visit.fresh_name(), json!({ "required_approvals": 2 }));

    for name in [
        format!("{}_X", visit.fresh_name()),
        format!("9{}", visit.fresh_name()),
    ] {
        owner.is_refused(
            &op::put(&name, &fresh().body),
            INVALID,
            format_args!("the environment name {name}"),
        )?;
    }
    let unmade = fresh();
    for base in [
        &unmade,
        &stored.with_policy(json!({ "required_approvals": 2 })),
    ] {
        for (flawed, flaw) in [
            (base.with(json!({ "kind": "sandbox" })), "an unknown kind"),
            (
                base.with_policy(json!({ "concurrency": "parallel" })),
                "an unknown concurrency mode",
            ),
            (
                base.with_policy(json!({ "required_approvals": 11 })),
                "11 required approvals",
            ),
            (
                base.with_policy(json!({ "window_start_minute": 60 })),
                "a window with no end",
            ),
            (
                base.with_policy(json!({ "window_end_minute": 60 })),
                "a window with no start",
            ),
        ] {
            owner.is_refused(&flawed.put(), INVALID, flaw)?;
        }
        let elsewhere = base.with(json!({ "provider": visit.fresh_name() }));
        owner.is_refused(
            &elsewhere.put(),
            &[(422, "unknown_provider")],
            "an unknown provider",
        )?;
    }
    visit.probe.check(
        !lists_environment(&owner, &unmade.name)?,
        "a refused PUT to store nothing",
        "its environment listed",
    )?;
    let after = owner.ok(&op::protection(&stored.name))?;
    visit.probe.check(
        after["required_approvals"] == before["required_approvals"],
        "a refused PUT to change nothing",
        after,
    )?;

    for flaw in [
        json!({ "required_approvals": -1 }),
        json!({ "approver_roles": [] }),
        json!({ "approver_roles": ["viewer"] }),
        json!({ "window_weekdays": [8] }),
        json!({ "window_start_minute": 60, "window_end_minute": 1440 }),
        json!({ "check_validity_seconds": 0 }),
    ] {
        let answer = owner.send(&fresh().with_policy(flaw.clone()).put())?;
        visit.remark_unless(
            !answer.succeeded(),
            format_args!("the host accepts {flaw}, which upstream refuses"),
        );
    }
    Ok(())
}

fn secret_names(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let marker = random_hex(24);
    let named = owner
        .parking()?
        .with(json!({ "secret_references": ["CDN_KEY"] }));
    owner.ok(&named.put())?;

    let values = json!({ "CDN_KEY": marker });
    let stray = owner.send(
        &named
            .with(json!({ "secrets": values, "secret_values": values }))
            .put(),
    )?;
    let mut shown = Vec::from_iter(stray.if_accepted()?);
    let inline = named.with(json!({ "secret_references": [format!("CDN_KEY={marker}")] }));
    owner.is_refused(
        &inline.put(),
        INVALID,
        "a secret reference of the form NAME=value",
    )?;

    let run = owner.park(&named)?;
    shown.push((*run).clone());
    for op in [
        op::environments(),
        op::protection(&named.name),
        op::run(&run.id),
        op::events(&run.id, 0, 100),
    ] {
        shown.push(owner.ok(&op)?);
    }
    let leaks = shown
        .iter()
        .filter(|body| body.to_string().contains(&marker))
        .count();
    visit.probe.equal(
        "the number of responses that hold a secret's value",
        leaks,
        0,
    )
}
