//! Requests: their shape and their exact identity.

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
        "req-digests",
        Wire(digests),
        "objects.request",
        "Requests for different bytes have different input digests and request digests.",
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
        "An artifact digest is refused with 422 unless it is `sha256:` and all 64 digits.",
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
        .with(json!({ "artifact_created_at": built }));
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

/// The recipes are the host's own, but no recipe may leave out the bytes.
fn digests(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let intent = owner.intent(&owner.parking()?)?;
    let first = owner.request(&intent)?;
    let mut changes = vec![json!({ "artifact_digest": random_digest() })];
    changes.extend(
        visit
            .if_lent(owner.repository.commit(1))
            .map(|commit| json!({ "commit_sha": commit })),
    );
    for change in changes {
        let new_key = json!({ "idempotency_key": visit.fresh_name() });
        let other = owner.request(&intent.with(change.with(new_key)))?;
        for pointer in ["/input_digest", "/request/request_digest"] {
            visit.probe.check(
                other.pointer(pointer) != first.pointer(pointer),
                format_args!(
                    "another `{}` for a request with {change}",
                    pointer[1..].replace('/', ".")
                ),
                "the same one",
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
        ("sha256", 32),
        ("sha256", 40),
        ("sha256", 63),
        ("sha256", 65),
    ];
    refuses_each(
        visit,
        "artifact_digest",
        &labels.map(|(label, digits)| Some(format!("{label}:{}", random_hex(digits)))),
        INVALID,
    )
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
