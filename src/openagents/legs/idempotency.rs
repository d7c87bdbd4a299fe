//! Idempotency keys.

use serde_json::{Value, json};

use super::Body::Wire;
use super::{Case, leg};
use crate::openagents::client::*;
use crate::runner::Step;

pub const LEGS: &[Case] = &[
    leg(
        "idem-replay",
        Wire(replay),
        "api.replay",
        "Repeating a request returns its run as it now stands, and adds nothing, even when copies race.",
    ),
    leg(
        "idem-conflict",
        Wire(conflict),
        "api.key-conflict",
        "A spent key with other bytes is a 409 `idempotency_conflict`, and the first run stays as it was.",
    ),
];

/// Sends the request again, and asserts that it gives `run` and writes no event.
fn replays(sender: &Caller<'_>, intent: &Value, run: &Run) -> Step {
    let probe = sender.visit.probe;
    let before = history::events(sender, run)?;
    let again = sender.request(intent)?;
    probe.equal(
        "the run that a repeated request returns",
        &again.id,
        &run.id,
    )?;
    sender.visit.expect(
        &again,
        &[run.state()],
        "the run that a repeated request returns",
    )?;
    probe.equal(
        "the number of events after a repeated request",
        history::events(sender, run)?.len(),
        before.len(),
    )
}

fn replay(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let environment = owner.parking()?;
    let intent = owner.intent(&environment)?;
    let first = owner.request(&intent)?;
    replays(&owner, &intent, &first)?;
    if let Some(maintainer) = visit.if_lent(visit.maintainer()) {
        replays(&maintainer, &intent, &first)?;
    }
    replays(&owner, &intent, &owner.run(&op::cancel(&first.id))?)?;
    owner.finds_no_run_but(&first, "repeated requests")?;

    // The same bytes under a new key are a new request.
    let mut expected = vec![first.id.clone()];
    for _ in 0..3 {
        let copy = (
            &owner,
            op::request(&intent.with(json!({ "idempotency_key": visit.fresh_name() }))),
        );
        let mut ids = Vec::new();
        for answer in Caller::race(&vec![copy; 8])? {
            ids.extend(answer.if_accepted()?.map(|run| Run::from(run).id));
        }
        ids.dedup();
        let is_one_new_run = ids.len() == 1 && !expected.contains(&ids[0]);
        visit.probe.check(
            is_one_new_run,
            "8 copies of a new request to name one new run",
            format_args!("{ids:?}"),
        )?;
        expected.extend(ids);
    }
    visit.probe.equal(
        "the number of runs after four keys",
        owner.siblings(&first)?.len(),
        expected.len(),
    )?;
    replays(&owner, &intent, &owner.reread(&first)?)?;

    let long = |last| json!({ "idempotency_key": format!("{:k<200}{last}", environment.name) });
    let one = owner.request(&intent.with(long("a")))?;
    for (last, how) in [("b", "at the end"), ("A", "in case")] {
        visit.probe.check(
            owner.request(&intent.with(long(last)))?.id != one.id,
            format_args!("two long keys that differ only {how} to make two runs"),
            "one run",
        )?;
    }

    let frozen = owner.put(environment.with_policy(json!({ "frozen": true })))?;
    let intent = owner.intent(&frozen)?;
    let refused = owner.request(&intent)?;
    owner.ok(&frozen.with_policy(json!({ "frozen": false })).put())?;
    replays(&owner, &intent, &refused)
}

fn conflict(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let other_commit = owner.repository.commit(1)?;
    let intent = owner.intent(&owner.parking()?)?;
    let mut run = owner.request(&intent)?;
    let near_digest = altered(intent["artifact_digest"].as_str().unwrap_or_default(), 1);
    let changes = [
        json!({ "artifact_digest": random_digest() }),
        json!({ "artifact_digest": near_digest }),
        json!({ "commit_sha": other_commit }),
    ];
    for has_ended in [false, true] {
        if has_ended {
            run = owner.run(&op::cancel(&run.id))?;
        }
        for change in &changes {
            owner.is_refused(
                &op::request(&intent.with(change.clone())),
                KEY_CONFLICT,
                format_args!("a spent key with {change}"),
            )?;
        }
        owner.finds_unchanged(&run, "a conflicting request")?;
    }
    let other_ref = owner.send(&op::request(
        &intent.with(json!({ "source_ref": "refs/heads/other" })),
    ))?;
    visit.remark_unless(other_ref.succeeded(), "a spent key with the same bytes under another ref is a conflict, though the input digest is the same");
    replays(&owner, &intent, &run)?;
    owner.finds_no_run_but(&run, "conflicting requests")
}
