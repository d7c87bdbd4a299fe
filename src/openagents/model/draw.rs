//! Drawing random steps. A field shrinks towards being left out.

use proptest::prelude::*;
use proptest::strategy::Union;
use serde_json::{Value, json};

type Field = BoxedStrategy<Option<(String, Value)>>;

/// A field that is left out `absent` times for each time that it has any one of `values`.
fn field(key: &'static str, absent: u32, values: Value) -> Field {
    let values = values.as_array().cloned().unwrap_or_default();
    let present = values
        .into_iter()
        .map(|value| (1, Just(Some((key.to_owned(), value)))));
    let choices = std::iter::once((absent, Just(None)))
        .chain(present)
        .filter(|(weight, _)| *weight > 0);
    Union::new_weighted(choices.collect()).boxed()
}

fn always(key: &'static str, value: impl Into<Value>) -> Field {
    field(key, 0, json!([value.into()]))
}

fn sometimes(key: &'static str, absent: u32) -> Field {
    field(key, absent, json!([true]))
}

fn object(fields: Vec<Field>) -> BoxedStrategy<Value> {
    fields
        .prop_map(|fields| fields.into_iter().flatten().collect())
        .boxed()
}

fn step_of(verb: &str, fields: Vec<Field>) -> BoxedStrategy<Value> {
    object([vec![always("do", verb)], fields].concat())
}

fn run() -> Field {
    field("run", 8, json!([1, 1, 2]))
}

fn waiting() -> Field {
    field("waiting", 1, Value::from(vec![true; 7]))
}

fn environment() -> Field {
    field("environment", 2, json!(["production"]))
}

fn source_ref(absent: u32) -> Field {
    let names = [
        "heads/trunk2",
        "heads/rel/1",
        "heads/rel/1",
        "heads/v1",
        "tags/v1",
        "tags/trunk",
    ];
    field(
        "source_ref",
        absent,
        names.iter().map(|name| format!("refs/{name}")).collect(),
    )
}

fn writer() -> Field {
    field(
        "by",
        3,
        json!([
            "maintainer",
            "contributor",
            "grant",
            "grant",
            "second_grant"
        ]),
    )
}

fn approver() -> Field {
    let people = [
        "maintainer",
        "maintainer",
        "maintainer",
        "second_maintainer",
        "second_maintainer",
    ];
    field(
        "by",
        2,
        people.into_iter().chain(["contributor", "grant"]).collect(),
    )
}

fn change(absent: u32) -> Field {
    field("change", absent, json!(["digest", "commit"]))
}

/// A rule that can fail a run outright. Left in force, it would keep the rest of a walk shallow.
fn barrier(absent: u32) -> Field {
    let mut rules = vec![
        json!({ "frozen": true }),
        json!({ "frozen": true }),
        json!({ "allowed_branches": ["rel/*"] }),
        json!({ "allowed_workflows": ["deploy.yml"] }),
        json!({ "maximum_artifact_age_seconds": 3600 }),
    ];
    rules.extend(
        ["closed", "nearly_always", "today", "other_days"]
            .map(|window| json!({ "window": window })),
    );
    field("under", absent, rules.into())
}

fn policy() -> BoxedStrategy<Value> {
    let usual = json!(["owner", "maintainer"]);
    let set = object(vec![
        field("required_approvals", 8, json!([0, 1, 1, 2, 2])),
        field(
            "required_checks",
            8,
            json!([[], ["lint"], ["lint", "unit"], ["lint", "unit"]]),
        ),
        field(
            "concurrency",
            4,
            json!(["queue", "queue", "supersede", "cancel", "reject"]),
        ),
        field("separation_of_duties", 4, json!([true, false])),
        field(
            "approver_roles",
            12,
            json!([usual, usual, ["owner"], ["maintainer", "contributor"]]),
        ),
    ]);
    step_of(
        "policy",
        vec![
            environment(),
            set.prop_map(|set| Some(("set".to_owned(), set))).boxed(),
        ],
    )
}

/// Requests in general, and those that meet the rules on refs and on age head-on.
fn requests() -> [(u32, BoxedStrategy<Value>); 4] {
    let built = || always("built_seconds_ago", 60);
    let anyone = || field("by", 1, json!(["grant"]));
    let lists = json!([
        { "allowed_branches": ["trunk", "rel/*"] },
        { "allowed_tags": ["v*"] },
        { "allowed_branches": ["trunk"], "allowed_tags": ["v*"] },
    ]);
    let general = vec![
        writer(),
        environment(),
        field("commit", 2, json!([1])),
        field("digest", 1, json!([1, 1, 2])),
        built(),
        sometimes("race", 12),
        sometimes("boast", 6),
        barrier(14),
    ];
    let aged = vec![
        anyone(),
        field("built_seconds_ago", 1, json!([600, 86_460])),
        always("under", json!({ "maximum_artifact_age_seconds": 3600 })),
    ];
    let modes = ["queue", "supersede", "cancel", "reject"];
    let ungated = modes
        .map(|mode| json!({ "required_approvals": 0, "required_checks": [], "concurrency": mode }));
    [
        (36, step_of("request", general)),
        (
            16,
            step_of(
                "request",
                vec![anyone(), source_ref(1), built(), field("under", 0, lists)],
            ),
        ),
        (5, step_of("request", aged)),
        (
            6,
            step_of(
                "request",
                vec![
                    writer(),
                    field("commit", 1, json!([1])),
                    built(),
                    field("under", 0, ungated.into()),
                ],
            ),
        ),
    ]
}

pub fn step() -> BoxedStrategy<Value> {
    let slot = || field("grant", 2, json!(["second_grant"]));
    let check = vec![
        field("by", 5, json!(["grant"])),
        waiting(),
        run(),
        field("name", 5, json!(["unit"])),
        field("status", 4, json!(["failed", "pending"])),
        change(6),
        sometimes("expired", 6),
        field("under", 2, json!([{ "required_checks": ["lint"] }])),
    ];
    let stale = json!({ "required_checks": ["lint"], "check_validity_seconds": 1 });
    let grant = vec![
        slot(),
        environment(),
        sometimes("bound", 1),
        field(
            "only_scope",
            4,
            json!(["deployments:request", "deployments:checks"]),
        ),
        source_ref(8),
        field("source_workflow", 3, json!(["other.yml"])),
        field("lifetime_seconds", 3, json!([1, 604_800])),
    ];
    let outsiders = json!([
        "viewer",
        "viewer",
        "stranger",
        "forge_only",
        "anonymous",
        "forger",
        "grant",
        "grant",
        "second_grant",
        "contributor"
    ]);
    let mut steps = Vec::from(requests());
    steps.extend([
        (14, policy()),
        (36, step_of("check", check)),
        (
            36,
            step_of("approve", vec![approver(), waiting(), run(), barrier(24)]),
        ),
        (
            3,
            step_of(
                "approve",
                vec![
                    always("by", "maintainer"),
                    always("waiting", true),
                    always("later", true),
                    always("under", stale),
                ],
            ),
        ),
        (7, step_of("reject", vec![approver(), waiting(), run()])),
        (
            10,
            step_of(
                "cancel",
                vec![
                    writer(),
                    sometimes("waiting", 1),
                    run(),
                    field("if_state", 2, json!(["right", "wrong"])),
                ],
            ),
        ),
        (
            9,
            step_of(
                "repeat",
                vec![
                    field("by", 2, json!(["maintainer"])),
                    sometimes("waiting", 1),
                    run(),
                    change(2),
                ],
            ),
        ),
        (7, step_of("grant", grant)),
        (4, step_of("revoke", vec![slot()])),
        (
            3,
            step_of(
                "read",
                vec![field("by", 1, json!(["viewer", "grant"])), run()],
            ),
        ),
        (
            12,
            step_of(
                "trespass",
                vec![field("by", 0, outsiders), waiting(), run()],
            ),
        ),
        (2, step_of("garble", vec![waiting()])),
        (4, step_of("abroad", vec![waiting()])),
        (2, step_of("wait", Vec::new())),
    ]);
    Union::new_weighted(steps).boxed()
}
