//! The policy rules on where a request comes from.

use serde_json::{Value, json};

use super::Body::Wire;
use super::policy::judged;
use super::{Case, leg};
use crate::openagents::client::*;
use crate::runner::Step;

pub const LEGS: &[Case] = &[
    leg(
        "pol-branches",
        Wire(branches),
        "policy.sources",
        "Only branches that match a listed name, or a listed prefix with a final `*`, are admitted.",
    ),
    leg(
        "pol-tags",
        Wire(tags),
        "policy.sources",
        "Only tags that match the tag list are admitted, and neither list speaks for the other.",
    ),
    leg(
        "pol-workflows",
        Wire(workflows),
        "policy.sources",
        "Only a listed workflow is admitted, and it is still held to the other source rules.",
    ),
];

fn judges_refs(owner: &Caller<'_>, policy: Value, allowed: &[&str], refused: &[&str]) -> Step {
    let environment = owner.environment(policy)?;
    let source = |name: &str| json!({ "source_ref": format!("refs/{name}") });
    allowed
        .iter()
        .try_for_each(|name| judged(owner, &environment, &source(name), None))?;
    refused.iter().try_for_each(|name| {
        judged(
            owner,
            &environment,
            &source(name),
            Some("source_ref_not_allowed"),
        )
    })?;
    // A ref that is neither a branch nor a tag is on neither list.
    for reference in [
        "refs/pull/1/head",
        "refs/remotes/trunk",
        "refs/remotes/v1",
        "other",
    ] {
        let intent = owner
            .intent(&environment)?
            .with(json!({ "source_ref": reference }));
        owner.gets_nowhere(&intent, format_args!("a request from `{reference}`"))?;
    }
    owner.gets_nowhere(
        &owner.intent(&environment)?.without("source_ref"),
        "a request that names no ref",
    )
}

fn branches(visit: &Visit<'_>) -> Step {
    let refused = [
        "heads/trunk2",
        "heads/trun",
        "heads/my-trunk",
        "heads/my/trunk",
        "heads/trunk/x",
        "heads/Trunk",
        "heads/rel-x",
        "heads/rel",
        "heads/my/rel/1",
        "heads/v1x0",
        "tags/trunk",
        "tags/refs/heads/trunk",
    ];
    let allowed = [
        "heads/trunk",
        "heads/rel/1",
        "heads/rel/1/fix",
        "heads/v1.0",
    ];
    let owner = visit.owner()?;
    judges_refs(
        &owner,
        json!({ "allowed_branches": ["trunk", "rel/*", "v1.0"] }),
        &allowed,
        &refused,
    )?;

    // A `*` before the end is no wildcard, and a host may refuse to store it.
    let globs = Environment::new(
        visit.fresh_name(),
        json!({ "allowed_branches": ["*/fix", "rel/*/hot"] }),
    );
    if owner.send(&globs.put())?.if_accepted()?.is_some() {
        for reference in ["refs/heads/any/fix", "refs/heads/rel/1/hot"] {
            judged(
                &owner,
                &globs,
                &json!({ "source_ref": reference }),
                Some("source_ref_not_allowed"),
            )?;
        }
    }
    Ok(())
}

fn tags(visit: &Visit<'_>) -> Step {
    let owner = visit.owner()?;
    let refused = ["tags/x1", "tags/xv1", "tags/V1", "tags/stable2", "heads/v1"];
    judges_refs(
        &owner,
        json!({ "allowed_tags": ["v*", "stable"] }),
        &["tags/v1", "tags/stable"],
        &refused,
    )?;
    let both = json!({ "allowed_tags": ["v*"], "allowed_branches": ["trunk"] });
    judges_refs(
        &owner,
        both,
        &["tags/v1", "heads/trunk"],
        &["heads/v1", "tags/trunk"],
    )
}

fn workflows(visit: &Visit<'_>) -> Step {
    const REASON: &str = "source_workflow_not_allowed";
    let owner = visit.owner()?;
    let environment = owner.environment(
        json!({ "allowed_workflows": ["release.yml", WORKFLOW], "allowed_branches": ["trunk"] }),
    )?;
    let deploy_as = |context: Value| {
        let workflow = owner
            .grant(context.with(json!({ "environment": environment.name })))?
            .workflow;
        workflow.deploy(&environment)
    };
    visit.expect(
        &deploy_as(json!({}))?,
        ADMITTED,
        "a request from a listed workflow",
    )?;
    for other in [
        "other.yml",
        "deploy.yml.bak",
        "not-deploy.yml",
        "deploy",
        "Deploy.yml",
    ] {
        visit.expect_failed(
            &deploy_as(json!({ "source_workflow": other }))?,
            REASON,
            format_args!("a request from {other}"),
        )?;
    }
    let astray = deploy_as(json!({ "source_ref": "refs/heads/other" }))?;
    visit.expect_failed(
        &astray,
        "source_ref_not_allowed",
        "a listed workflow's request from an unlisted branch",
    )?;

    let environment = owner.environment(json!({ "allowed_workflows": [WORKFLOW] }))?;
    visit.expect_failed(
        &owner.deploy(&environment)?,
        REASON,
        "a request from no workflow",
    )?;
    let is_admitted_naming = |name| {
        let request = op::request(
            &owner
                .intent(&environment)?
                .with(json!({ "source_workflow": name })),
        );
        Step::Ok(
            owner
                .send(&request)?
                .if_accepted()?
                .is_some_and(|run| Run::from(run).is_admitted()),
        )
    };
    visit.probe.equal(
        "whether a person who names an unlisted workflow is admitted",
        is_admitted_naming("other.yml")?,
        false,
    )?;
    visit.remark_unless(
        !is_admitted_naming(WORKFLOW)?,
        "a person satisfies `allowed_workflows` just by naming a listed workflow",
    );
    Ok(())
}
