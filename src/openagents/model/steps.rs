//! The steps of a walk, as a scenario file writes them and as exploration draws them.

use proptest::prelude::*;
use proptest::strategy::Union;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::openagents::fixtures::Person;

#[derive(Deserialize)]
pub struct WalkStep {
    #[serde(default)]
    pub by: Sender,
    /// Counts back from the latest run.
    #[serde(default)]
    pub run: usize,
    #[serde(default)]
    pub environment: Kind,
    /// The state that the step's run must be in afterwards, beyond what the model demands.
    pub expect: Option<String>,
    #[serde(flatten)]
    pub action: Action,
}

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
pub enum Action {
    Policy {
        set: Map<String, Value>,
    },
    Request(Ask),
    Repeat {
        change: Option<Change>,
    },
    Check(Verdict),
    Approve,
    Reject,
    Cancel {
        if_state: Option<Precondition>,
    },
    Grant(Terms),
    Revoke {
        #[serde(default)]
        grant: Slot,
    },
    Read,
    Garble,
    Trespass,
    Abroad,
    Wait,
    Elapse,
}

/// A walk has one environment of each of these kinds.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Preview,
    Production,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Slot {
    #[default]
    Grant,
    SecondGrant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sender {
    Anonymous,
    /// The owner's token with one character changed.
    Forger,
    #[serde(untagged)]
    Workflow(Slot),
    #[serde(untagged)]
    Person(Person),
}

impl Default for Sender {
    fn default() -> Self {
        Self::Person(Person::Owner)
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Ask {
    /// Which of the target file's commits.
    pub commit: usize,
    /// Runs that give the same number get the same digest. Without one the digest is new.
    pub digest: Option<u8>,
    /// A grant always sends its own.
    pub source_ref: Option<String>,
    pub built_seconds_ago: Option<u32>,
    /// Sends several copies at once.
    pub race: bool,
    /// Adds fields that claim authority.
    pub boast: bool,
}

/// How a repeated request or a check differs from the run that it is about.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Digest,
    Commit,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Verdict {
    /// Without one, the first check that the run's policy requires.
    pub name: Option<String>,
    pub status: Option<String>,
    pub change: Option<Change>,
    /// Gives it a `valid_until` in the past.
    pub expired: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Precondition {
    Right,
    Wrong,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Terms {
    pub grant: Slot,
    /// Binds it to the step's environment.
    pub bound: bool,
    pub only_scope: Option<String>,
    pub source_ref: Option<String>,
    pub source_workflow: Option<String>,
    pub lifetime_seconds: Option<u32>,
}

/// A field that is left out `absent` times for each time that it has any one of `values`.
fn field(key: &'static str, absent: u32, values: Value) -> BoxedStrategy<Option<(String, Value)>> {
    let values = values.as_array().cloned().unwrap_or_default();
    let present = values
        .into_iter()
        .map(|value| (1, Just(Some((key.to_owned(), value)))));
    let choices = std::iter::once((absent, Just(None)))
        .chain(present)
        .filter(|(weight, _)| *weight > 0);
    Union::new_weighted(choices.collect()).boxed()
}

fn object(fields: Vec<BoxedStrategy<Option<(String, Value)>>>) -> BoxedStrategy<Value> {
    fields
        .prop_map(|fields| fields.into_iter().flatten().collect())
        .boxed()
}

/// One or two rules change at a time. Rules that fail every request are lifted more often than set.
fn policy_edit() -> BoxedStrategy<Value> {
    object(vec![
        field("required_approvals", 7, json!([0, 1, 1, 2, 2])),
        field(
            "required_checks",
            6,
            json!([[], ["lint"], ["lint"], ["lint", "unit"]]),
        ),
        field(
            "concurrency",
            10,
            json!(["queue", "queue", "queue", "supersede", "cancel", "reject"]),
        ),
        field("separation_of_duties", 8, json!([true, false])),
        field(
            "approver_roles",
            24,
            json!([
                ["owner", "maintainer"],
                ["owner", "maintainer"],
                ["owner"],
                ["maintainer", "contributor"]
            ]),
        ),
        field(
            "frozen",
            4,
            json!([false, false, false, false, false, false, false, true]),
        ),
        field(
            "allowed_branches",
            8,
            json!([[], [], [], ["trunk"], ["trunk", "rel/*"], ["rel/*"]]),
        ),
        field("allowed_tags", 4, json!([[], [], [], [], [], ["v*"]])),
        field(
            "allowed_workflows",
            4,
            json!([[], [], [], [], [], [], [], ["deploy.yml"]]),
        ),
        field(
            "window",
            6,
            json!([
                "open",
                "open",
                "open",
                "nearly_always",
                "nearly_always",
                "today",
                "today",
                "closed",
                "other_days"
            ]),
        ),
        field("maximum_artifact_age_seconds", 12, json!([3600])),
        field("check_validity_seconds", 6, json!([3600, 3600, 1])),
    ])
}

pub fn step() -> BoxedStrategy<Value> {
    let verb = |name: &str| field("do", 0, json!([name]));
    let run = || field("run", 8, json!([1, 1, 2, 3]));
    let environment = || field("environment", 4, json!(["production"]));
    let source_ref = || {
        field(
            "source_ref",
            5,
            json!([
                "refs/heads/trunk2",
                "refs/heads/rel/1",
                "refs/heads/v1",
                "refs/tags/v1",
                "refs/tags/trunk"
            ]),
        )
    };
    let writer = || {
        field(
            "by",
            4,
            json!([
                "maintainer",
                "contributor",
                "grant",
                "grant",
                "second_grant"
            ]),
        )
    };
    let approver = || {
        field(
            "by",
            2,
            json!([
                "maintainer",
                "maintainer",
                "maintainer",
                "maintainer",
                "second_maintainer",
                "second_maintainer",
                "contributor",
                "grant"
            ]),
        )
    };
    let change = |absent| field("change", absent, json!(["digest", "commit"]));
    let slot = || field("grant", 2, json!(["second_grant"]));
    let edit = policy_edit()
        .prop_map(|set| Some(("set".to_owned(), set)))
        .boxed();
    let request = vec![
        verb("request"),
        writer(),
        environment(),
        field("commit", 3, json!([1])),
        field("digest", 2, json!([1, 1, 2])),
        source_ref(),
        field("built_seconds_ago", 1, json!([60, 60, 60, 60, 86_460])),
        field("race", 15, json!([true])),
        field("boast", 7, json!([true])),
    ];
    let check = vec![
        verb("check"),
        field("by", 5, json!(["grant"])),
        run(),
        field("name", 4, json!(["unit"])),
        field("status", 4, json!(["failed", "pending"])),
        change(7),
        field("expired", 8, json!([true])),
    ];
    let grant = vec![
        verb("grant"),
        slot(),
        environment(),
        field("bound", 1, json!([true])),
        field(
            "only_scope",
            4,
            json!(["deployments:request", "deployments:checks"]),
        ),
        source_ref(),
        field("source_workflow", 3, json!(["other.yml"])),
        field("lifetime_seconds", 4, json!([1, 604_800])),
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
    Union::new_weighted(vec![
        (27, object(request)),
        (14, object(vec![verb("policy"), environment(), edit])),
        (14, object(check)),
        (14, object(vec![verb("approve"), approver(), run()])),
        (3, object(vec![verb("reject"), approver(), run()])),
        (
            5,
            object(vec![
                verb("cancel"),
                writer(),
                run(),
                field("if_state", 2, json!(["right", "wrong"])),
            ]),
        ),
        (
            5,
            object(vec![
                verb("repeat"),
                field("by", 2, json!(["maintainer"])),
                run(),
                change(2),
            ]),
        ),
        (3, object(grant)),
        (2, object(vec![verb("revoke"), slot()])),
        (
            2,
            object(vec![
                verb("read"),
                field("by", 1, json!(["viewer", "grant"])),
                run(),
            ]),
        ),
        (
            6,
            object(vec![verb("trespass"), field("by", 0, outsiders), run()]),
        ),
        (1, object(vec![verb("garble"), run()])),
        (2, object(vec![verb("abroad"), run()])),
        (1, object(vec![verb("wait")])),
        (1, object(vec![verb("elapse")])),
    ])
    .boxed()
}
