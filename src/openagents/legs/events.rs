//! The event log: complete, append-only, paged, masked and bounded.

use serde_json::{Value, json};

use super::Body::Wire;
use super::concurrency::preview;
use super::{Case, leg};
use crate::openagents::client::history::{self, History};
use crate::openagents::client::*;
use crate::runner::Step;

pub const LEGS: &[Case] = &[
    leg(
        "evt-history",
        Wire(every_path),
        "history.events history.payload states.table states.through-deploying",
        "The events of every run that any leg made count from 1, trace a legal path to its state, stay small and never change.",
    ),
    leg(
        "evt-paging",
        Wire(paging),
        "api.events",
        "Polling with `after_sequence` and `limit` gives every event once, and nothing past the end.",
    ),
    leg(
        "evt-redaction",
        Wire(redaction),
        "history.payload",
        "No credential that a caller writes turns up in an event, and no long text makes an event large.",
    ),
];

/// Takes runs along each kind of edge, so that the leg stands on its own when run alone.
fn every_path(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let check = visit.fresh_name();
    let gates = json!({ "required_checks": [check], "required_approvals": 1, "separation_of_duties": false });
    for ending in ["approve", "reject", "cancel", "supersede", "displace"] {
        let mode = match ending {
            "supersede" => "supersede",
            "displace" => "cancel",
            _ => "queue",
        };
        let environment = preview(&owner, gates.with(json!({ "concurrency": mode })))?;
        let run = owner.deploy(&environment)?;
        let created = History::audit(&owner, &run)?;
        owner.publish(&check, &run["request"], "succeeded")?;
        let checked = History::audit(&owner, &run)?;
        checked.extends(visit.probe, &created.events)?;
        owner.run(&match ending {
            "approve" => op::approve(&run.id),
            "reject" => op::decide(&run.id, "rejected"),
            "cancel" => op::cancel(&run.id),
            _ => op::request(&owner.intent(&environment)?),
        })?;
        History::audit(&owner, &run)?.extends(visit.probe, &checked.events)?;
    }
    for policy in [json!({}), json!({ "frozen": true })] {
        History::audit(&owner, &owner.deploy(&owner.environment(policy)?)?)?;
    }
    Ok(())
}

fn paging(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let check = visit.fresh_name();
    let run = owner.deploy(
        &owner.environment(json!({ "required_checks": [check], "required_approvals": 1 }))?,
    )?;
    owner.publish(&check, &run["request"], "succeeded")?;
    owner.run(&op::cancel(&run.id))?;
    let all = history::events(&owner, &run)?;
    visit.probe.check(
        all.len() >= 3,
        "an event for each of three states",
        all.len(),
    )?;
    let sequences =
        |events: &[Value]| Value::from_iter(events.iter().map(|event| event["sequence"].clone()));

    let mut bare = op::events(&run.id, 0, 0);
    bare.path = format!("deployments/{}/events", run.id);
    let first = owner.ok(&bare)?;
    visit.probe.check(
        history::starts_with(items(&first["events"]), &all[..1]),
        "a read without parameters to begin at the first event",
        sequences(items(&first["events"])),
    )?;

    for limit in [1, 2] {
        let mut after = 0;
        for due in all.chunks(limit) {
            let page = owner.ok(&op::events(&run.id, after, limit))?;
            let seen = items(&page["events"]);
            // The host may have added events of its own since the first read.
            let expected =
                format_args!("events {} after {after} with limit={limit}", sequences(due));
            visit.probe.check(
                history::starts_with(seen, due) && seen.len() <= limit,
                expected,
                sequences(seen),
            )?;
            after = seen
                .last()
                .and_then(|event| event["sequence"].as_u64())
                .unwrap_or(after);
            visit.probe.check(
                page["after_sequence"] == after,
                format_args!("`after_sequence` to be {after}"),
                &page["after_sequence"],
            )?;
        }
    }
    let beyond = all.len() as u64 + 1000;
    let page = owner.ok(&op::events(&run.id, beyond, 100))?;
    visit.probe.equal(
        "the number of events past the end",
        items(&page["events"]).len(),
        0,
    )?;
    visit.remark_unless(
        page["after_sequence"] != 0,
        "an empty page gives `after_sequence` 0, so a poller that echoes it starts over",
    );
    Ok(())
}

fn redaction(visit: &Visit<'_>) -> Step {
    let (owner, maintainer) = (visit.owner()?, visit.maintainer()?);
    let marker = random_hex(24);
    let planted =
        format!("Bearer {marker} ghp_{marker} oa_pat_{marker} https://me:{marker}@ci.example/");
    let long = "x".repeat(20_000);
    let environment = owner
        .environment(json!({ "required_approvals": 2 }))?
        .with(json!({ "provider_config": { "note": planted } }));
    let workflow = owner.grant_for(&owner.put(environment.clone())?)?.workflow;

    let mut runs = Vec::new();
    for text in [&planted, &long] {
        for decision in ["approved", "rejected"] {
            let run = workflow.park(&environment)?;
            let answer =
                maintainer.send(&op::decide(&run.id, decision).with(json!({ "comment": text })))?;
            if text == &planted {
                answer.ok().map(drop)
            } else {
                answer.if_accepted().map(drop)
            }?;
            runs.push(run);
        }
        let run = workflow.park(&environment)?;
        workflow
            .send(&op::cancel(&run.id).with(json!({ "reason": text, "comment": text })))?
            .if_accepted()?;
        runs.push(run);
    }
    let sourced = json!({ "source_workflow": format!("Bearer {marker}"), "idempotency_key": format!("ghp_{marker}") });
    runs.extend(
        owner
            .send(&op::request(&owner.intent(&environment)?.with(sourced)))?
            .if_accepted()?
            .map(Run::from),
    );
    runs.push(owner.deploy(
        &owner.put(environment.with_policy(json!({ "frozen": true, "freeze_reason": planted })))?,
    )?);

    for run in &runs {
        let events = History::audit(&owner, run)?.events;
        let leak = events
            .iter()
            .find(|event| event.to_string().contains(&marker));
        visit.probe.check(
            leak.is_none(),
            "no planted credential in any event",
            leak.unwrap_or(&Value::Null),
        )?;
    }
    Ok(())
}
