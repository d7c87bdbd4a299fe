//! Requests: exact identity, idempotency and the list of runs.

use serde_json::{Value, json};

use super::Body::Wire;
use super::{Case, leg};
use crate::openagents::client::*;
use crate::runner::Step;

pub const LEGS: &[Case] = &[
    leg(
        "req-shape",
        Wire(shape),
        "objects.request objects.run api.runs",
        "A request is answered 202 with a run that echoes it, and reading and listing show that same run.",
    ),
    leg(
        "req-exact-commit",
        Wire(exact_commit),
        "identity.commit",
        "Anything but a full commit SHA is refused with 422, and makes no run.",
    ),
    leg(
        "req-exact-digest",
        Wire(exact_digest),
        "identity.digest",
        "A missing or malformed artifact digest is refused with 422, and makes no run.",
    ),
    leg(
        "req-sha256-only",
        Wire(sha256_only),
        "identity.digest",
        "An artifact digest under any label but `sha256:` is refused with 422.",
    ),
    leg(
        "req-provenance",
        Wire(provenance),
        "identity.provenance",
        "A ref is recorded as sent, and has no say in which commit is deployed.",
    ),
    leg(
        "req-unknowns",
        Wire(unknowns),
        "api.errors api.runs",
        "An unknown repository, environment or run is a 404 in the error envelope.",
    ),
    leg(
        "req-no-worker",
        Wire(admitted_at_once),
        "worker.optional",
        "A request is stored and evaluated at once, whether or not the host executes runs.",
    ),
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
    leg(
        "list-pages",
        Wire(pages),
        "api.runs",
        "Pages of runs come newest first, hold each run once, and honour `limit` and `state`.",
    ),
    leg(
        "list-bounded",
        Wire(bounded),
        "api.runs",
        "A page never holds more than 100 runs.",
    ),
];

fn echoes(visit: &Visit<'_>, run: &Run, intent: &Value) -> Step {
    visit.probe.check(
        run["environment"] == intent["environment"],
        "the environment as sent",
        &run["environment"],
    )?;
    for key in [
        "commit_sha",
        "artifact_digest",
        "source_ref",
        "source_workflow",
        "idempotency_key",
    ] {
        let seen = &run["request"][key];
        visit.probe.check(
            *seen == intent[key],
            format_args!("`request.{key}` to be {}", intent[key]),
            seen,
        )?;
    }
    Ok(())
}

fn shape(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let built = json!("2024-05-06T07:08:09.000000Z");
    let intent = owner
        .intent(&owner.parking()?)?
        .with(json!({ "source_workflow": WORKFLOW, "artifact_created_at": built }));
    let created = owner.request(&intent)?;
    let listed = owner.siblings(&created)?;
    visit.probe.equal(
        "the number of runs listed for the environment",
        listed.len(),
        1,
    )?;
    for run in [&created, &owner.reread(&created)?, &listed[0]] {
        echoes(visit, run, &intent)?;
        visit.expect(run, &[PARKED], "a run that lacks an approval")?;
        let request = &run["request"];
        visit.probe.equal(
            "`request.artifact_created_at`",
            instant(&request["artifact_created_at"]),
            instant(&built),
        )?;
        visit.probe.check(
            request["principal_type"] == "user",
            "the principal type `user`",
            &request["principal_type"],
        )?;
        let fresh = json!({ "provider": "fake", "cancel_requested": false, "result_reason": null, "superseded_by_run_id": null });
        let same = ["id", "input_digest", "created_at"].map(|key| (key, created[key].clone()));
        for (key, value) in fresh
            .with(Value::from_iter(same))
            .as_object()
            .into_iter()
            .flatten()
        {
            visit.probe.check(
                run[key] == *value,
                format_args!("`{key}` to be {value}"),
                &run[key],
            )?;
        }
    }
    Ok(())
}

/// Sends requests that are each wrong in one field, or lack it, after one that is right.
fn refuses_each(
    visit: &Visit<'_>,
    field: &str,
    flawed: &[Option<String>],
    refusals: Refusals,
) -> Step {
    let owner = visit.owner()?;
    let environment = owner.parking()?;
    let control = owner.park(&environment)?;
    for value in flawed {
        let intent = owner.intent(&environment)?;
        let intent = value.as_ref().map_or_else(
            || intent.without(field),
            |value| intent.with(json!({ field: value })),
        );
        owner.is_refused(
            &op::request(&intent),
            refusals,
            format_args!("the `{field}` {}", intent[field]),
        )?;
    }
    owner.finds_no_run_but(&control, "refused requests")
}

fn exact_commit(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let commit = owner.repository.commit(0)?;
    let mut flawed = vec![None];
    flawed.extend([7, 12, 39].map(|digits| Some(commit[..digits].to_owned())));
    flawed.extend(
        [
            format!("{commit}0"),
            format!("0{commit}"),
            format!("{}g", &commit[..39]),
            "z".repeat(40),
        ]
        .map(Some),
    );
    flawed.extend(["main", "trunk", "HEAD", BRANCH].map(|name| Some(name.into())));
    refuses_each(visit, "commit_sha", &flawed, BAD_COMMIT)
}

fn exact_digest(visit: &Visit<'_>) -> Step {
    let hex = random_hex(64);
    let flawed = [
        hex.clone(),
        format!(":{hex}"),
        "sha256:".into(),
        "latest".into(),
        format!("sha256:{}", &hex[..8]),
        format!("sha256:{}", &hex[..31]),
        format!("sha256:{hex}{hex}"),
        format!("sha256:{}", "z".repeat(64)),
        format!("sha256:{}g", &hex[..63]),
        format!("sha256:{hex}:latest"),
    ];
    refuses_each(
        visit,
        "artifact_digest",
        &[&flawed.map(Some)[..], &[None]].concat(),
        INVALID,
    )
}

fn sha256_only(visit: &Visit<'_>) -> Step {
    let labels = [
        ("md5", 32),
        ("sha1", 40),
        ("sha512", 64),
        ("blake3", 64),
        ("sha2560", 64),
        ("xsha256", 64),
    ];
    refuses_each(
        visit,
        "artifact_digest",
        &labels.map(|(label, digits)| Some(format!("{label}:{}", random_hex(digits)))),
        INVALID,
    )?;
    let owner = visit.owner()?;
    let short = owner
        .intent(&owner.parking()?)?
        .with(json!({ "artifact_digest": format!("sha256:{}", random_hex(40)) }));
    let answer = owner.send(&op::request(&short))?;
    visit.remark_unless(
        !answer.succeeded(),
        "the host accepts a `sha256:` digest of 40 digits, where SHA-256 has 64",
    );
    Ok(())
}

fn provenance(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let environment = owner.parking()?;
    let mut commits = vec![owner.repository.commit(0)?];
    commits.extend(visit.if_lent(owner.repository.commit(1)));
    let absent =
        ["heads", "tags"].map(|family| format!("refs/{family}/No-Such/{}", visit.fresh_name()));
    for reference in [&absent[0], &absent[1], "refs/heads/main", BRANCH] {
        for commit in &commits {
            let intent = owner
                .intent(&environment)?
                .with(json!({ "source_ref": reference, "commit_sha": commit }));
            let run = owner.request(&intent)?;
            echoes(visit, &run, &intent)?;
            echoes(visit, &owner.reread(&run)?, &intent)?;
        }
    }
    Ok(())
}

fn unknowns(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let environment = owner.parking()?;
    let nowhere = owner
        .intent(&environment)?
        .with(json!({ "environment": visit.fresh_name() }));
    owner.is_refused(
        &op::request(&nowhere),
        NOT_FOUND,
        "a request for an unknown environment",
    )?;

    let id = uuid::Uuid::new_v4().to_string();
    for op in [
        op::run(&id),
        op::events(&id, 0, 100),
        op::approvals(&id),
        op::cancel(&id),
        op::approve(&id),
        op::revoke(&id),
    ] {
        owner.is_refused(&op, NOT_FOUND, format_args!("{op}, whose id is unknown"))?;
    }
    let mut lost = owner.clone();
    lost.repository.name.push_str(&visit.fresh_name());
    lost.is_refused(&op::environments(), DENIED, "an unknown repository")?;

    let answer = owner.send(&op::request(
        &owner
            .intent(&environment)?
            .with(json!({ "commit_sha": random_hex(40) })),
    ))?;
    visit.remark_unless(
        !answer.succeeded(),
        "the host does not verify that a commit exists",
    );
    if answer.succeeded() {
        Ok(())
    } else {
        answer.refused(BAD_COMMIT, "an unknown commit")
    }
}

fn admitted_at_once(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let run = owner.deploy(&owner.environment(json!({}))?)?;
    for run in [&run, &owner.reread(&run)?] {
        visit.expect(run, ADMITTED, "a request that no rule holds back")?;
        let findings = items(&run["policy_explanation"]);
        let all_satisfied = !findings.is_empty()
            && findings
                .iter()
                .all(|finding| finding["outcome"] == "satisfied");
        visit.probe.check(
            all_satisfied,
            "an explanation with every rule satisfied",
            &run["policy_explanation"],
        )?;
    }
    Ok(())
}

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

fn pages(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let environment = owner.parking()?;
    let runs = (0..5)
        .map(|_| owner.park(&environment))
        .collect::<Step<Vec<_>>>()?;
    let cancelled = [&runs[0], &runs[1], &runs[3]];
    cancelled
        .iter()
        .try_for_each(|run| owner.run(&op::cancel(&run.id)).map(drop))?;

    for (query, state, due) in [
        ("limit=2", None, runs.iter().collect()),
        (
            "limit=2&state=cancelled",
            Some("cancelled"),
            cancelled.to_vec(),
        ),
    ] {
        let listed = owner.runs_back_to(&runs[0], query)?;
        for run in due {
            let is_listed = listed.iter().any(|other| other.id == run.id);
            visit.probe.check(
                is_listed,
                format_args!("the pages of ?{query} to hold run {}", run.id),
                "pages without it",
            )?;
        }
        if let Some(state) = state {
            listed.iter().try_for_each(|run| {
                visit.expect(run, &[state], format_args!("each run of ?{query}"))
            })?;
        }
    }

    let waiting = owner.ok(&op::runs("limit=2&state=waiting_for_approval"))?;
    let states: Vec<_> = items(&waiting["deployments"])
        .iter()
        .map(|run| run["state"].as_str())
        .collect();
    visit.probe.equal(
        "the states on a page of two waiting runs",
        states,
        [Some(PARKED); 2],
    )?;

    // A cursor keeps its place when newer runs arrive.
    let first = owner.ok(&op::runs("limit=2"))?;
    visit.probe.equal(
        "the length of a page with limit=2",
        items(&first["deployments"]).len(),
        2,
    )?;
    visit.probe.check(
        !first["cursor"].is_null(),
        "a cursor on a page that is not the last",
        "none",
    )?;
    owner.park(&environment)?;
    let second = owner.ok(&op::runs(&format!(
        "limit=2&cursor={}",
        op::segment(&first["cursor"])
    )))?;
    visit.probe.equal(
        "the length of the next page",
        items(&second["deployments"]).len(),
        2,
    )?;
    let repeats = |run: &Value| {
        items(&first["deployments"])
            .iter()
            .any(|earlier| earlier["id"] == run["id"])
    };
    visit.probe.check(
        !items(&second["deployments"]).iter().any(repeats),
        "the next page to go on from the cursor",
        "a run on both pages",
    )
}

fn bounded(visit: &Visit<'_>) -> Step {
    const LIMIT: usize = 100;
    let owner = visit.owner()?;
    let length = |page: Value| items(&page["deployments"]).len();
    // Runs that fail at once are the cheapest way to outnumber a page.
    let frozen = owner.environment(json!({ "frozen": true }))?;
    for _ in length(owner.ok(&op::runs("limit=100"))?)..=LIMIT {
        owner.deploy(&frozen)?;
    }
    for query in ["", "limit=101", "limit=1000"] {
        let Some(page) = owner.send(&op::runs(query))?.if_accepted()? else {
            continue;
        };
        let length = length(page);
        visit.probe.check(
            length <= LIMIT,
            format_args!("at most {LIMIT} runs for ?{query}"),
            length,
        )?;
    }
    Ok(())
}
