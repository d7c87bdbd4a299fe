//! Faults in the three refusals: a legacy key, ignored state, and a run that cannot persist.

use std::path::Path;

use uuid::Uuid;

use super::{Alteration, REAL, alter};
use crate::opentide::reference::ci::{Ci, Provider};
use crate::opentide::reference::deploy::{Decision, Selection, Situation};
use crate::opentide::reference::rule::{self, LegacyKey};
use crate::opentide::reference::vendor;
use crate::validate::Level;
use crate::validate::codes::STATE_IGNORED;
use crate::workspace::git::IgnoreRule;
use crate::workspace::{legacy, shard_folder};
use crate::yaml::Node;

pub const FAULTS: &[Alteration] = &[
    alter(
        "legacy-keys-unchecked",
        "Deploys a rule that still has a legacy key.",
        &[
            "legacy.{key,anywhere,path,live-query}.*",
            "mcp.refused.legacy-key",
        ],
        |seams| seams.legacy_key = |_| None,
    ),
    alter(
        "legacy-tenant-line-missed",
        "Knows `rule_id` and `rule_id_bundle`, but not `rule_id::<tenant>`.",
        &["legacy.key.tenant-line.*"],
        |seams| {
            seams.legacy_key = |root| {
                rule::legacy_keys(root).find(|key| !key.name.starts_with(legacy::TENANT_PREFIX))
            }
        },
    ),
    alter(
        "legacy-stateless-missed",
        "Looks for legacy keys only on the platforms with state.",
        &["legacy.anywhere.{disabled,stateless}-platform"],
        |seams| {
            seams.legacy_key =
                |root| rule::legacy_keys(root).find(|key| vendor::has_client(&key.platform))
        },
    ),
    alter(
        "legacy-keys-by-text",
        "Refuses a rule whose query merely mentions a legacy key.",
        &["legacy.lookalike"],
        |seams| seams.legacy_key = |root| (REAL.legacy_key)(root).or_else(|| mention(root)),
    ),
    alter(
        "ignored-state-unchecked",
        "Never asks whether Git ignores the shards.",
        &[
            "ignored.{create,form,bound}.*",
            "ignored.order.{production-job,shard-exists}",
            "migrate.ignored.*",
            "mcp.refused.ignored",
        ],
        |seams| seams.ignored = |_, paths| Ok(vec![None; paths.len()]),
    ),
    alter(
        "ignore-by-text",
        "Searches the workspace's `.gitignore` for the folder's name instead of asking Git.",
        &[
            "ignored.form.{double-star,extension,nested-file,info-exclude,excludes-file}",
            "ignored.sharing-cache",
        ],
        |seams| seams.ignored = |root, paths| Ok(vec![search_gitignore(root); paths.len()]),
    ),
    alter(
        "ignore-probes-dummy",
        "Asks Git about a made-up shard, not about the rule's own.",
        &["ignored.form.this-shard-*", "migrate.ignored.this-shard"],
        |seams| {
            seams.ignored = |root, paths| {
                (REAL.ignored)(
                    root,
                    &vec![shard_folder::relative_path(Uuid::nil()); paths.len()],
                )
            }
        },
    ),
    alter(
        "ignored-blocks-bound",
        "Refuses to touch a bound rule while the state is ignored.",
        &["ignored.bound.*", "ignored.order.disable"],
        |seams| {
            seams.decide = |situation| match (REAL.decide)(situation) {
                Decision::Send(_) if situation.ignored => Decision::RefuseIgnored,
                decision => decision,
            }
        },
    ),
    alter(
        "ignored-warning-dropped",
        "Deploys a bound rule into ignored state without a warning.",
        &["ignored.bound.*"],
        |seams| {
            seams.event = |event| {
                (event.code != STATE_IGNORED.id || event.level == Level::Error).then_some(event)
            }
        },
    ),
    alter(
        "persist-flag-lifts-ignored",
        "Lets `--persist-state-externally` create into ignored state.",
        &["ignored.order.persist-flag"],
        |seams| {
            seams.decide = |situation| {
                let ignored = situation.ignored && !situation.persisted_externally;
                (REAL.decide)(Situation {
                    ignored,
                    ..situation
                })
            }
        },
    ),
    alter(
        "unpersisted-hides-ignored",
        "Reports a run that cannot persist ahead of ignored state.",
        &["ignored.order.before-unpersisted"],
        |seams| {
            seams.decide = |situation| match (REAL.decide)(Situation {
                ignored: false,
                ..situation
            }) {
                Decision::RefuseUnpersisted => Decision::RefuseUnpersisted,
                _ => (REAL.decide)(situation),
            }
        },
    ),
    alter(
        "any-ci-run-creates",
        "Creates in every CI run, whether or not it commits state.",
        &["persist.{refused,release-on-request,other-plan}.*"],
        |seams| {
            seams.decide = |situation| {
                (REAL.decide)(Situation {
                    committed: true,
                    ..situation
                })
            }
        },
    ),
    alter(
        "azure-undetected",
        "Takes Azure Pipelines for a local run.",
        &["persist.{refused,release-on-request}.azure-*"],
        |seams| seams.ci = || (REAL.ci)().filter(|ci| ci.provider != Provider::Azure),
    ),
    alter(
        "gitlab-undetected",
        "Takes GitLab CI for a local run.",
        &["persist.{refused,release-on-request}.gitlab-*"],
        |seams| seams.ci = || (REAL.ci)().filter(|ci| ci.provider != Provider::Gitlab),
    ),
    alter(
        "request-taken-for-push",
        "Lets a release run create in a pull or merge request.",
        &["persist.release-on-request.*"],
        |seams| {
            seams.ci = || {
                (REAL.ci)().map(|ci| Ci {
                    request: false,
                    ..ci
                })
            }
        },
    ),
    alter(
        "production-cannot-create",
        "Refuses creates in the production job too.",
        &["persist.allowed.{github,gitlab,azure,both-strategies}"],
        |seams| {
            seams.deploy = |job, selection| {
                (REAL.deploy)(
                    job,
                    &Selection {
                        production: false,
                        ..selection.clone()
                    },
                )
            }
        },
    ),
    alter(
        "persist-flag-ignored",
        "Ignores `--persist-state-externally`.",
        &["persist.allowed.flag-*"],
        |seams| {
            seams.arguments =
                |arguments| arguments.retain(|argument| argument != "--persist-state-externally")
        },
    ),
    alter(
        "unpersisted-blocks-bound",
        "Refuses to touch a bound rule in a run that cannot persist state.",
        &["persist.bound.{update,disable,delete}"],
        |seams| {
            seams.decide = |situation| match (REAL.decide)(situation) {
                Decision::Send(_) if !situation.committed && !situation.persisted_externally => {
                    Decision::RefuseUnpersisted
                }
                decision => decision,
            }
        },
    ),
];

fn mention(root: &Node) -> Option<LegacyKey> {
    let key = LegacyKey {
        name: "rule_id".into(),
        ..LegacyKey::default()
    };
    root.to_json()
        .to_string()
        .contains(&key.name)
        .then_some(key)
}

fn search_gitignore(root: &Path) -> Option<IgnoreRule> {
    let source = root.join(".gitignore");
    let text = std::fs::read_to_string(&source).ok()?;
    let (pattern, line) = text
        .lines()
        .zip(1..)
        .find(|(line, _)| line.starts_with(".opentide/states"))?;
    Some(IgnoreRule {
        source,
        line,
        pattern: pattern.to_owned(),
    })
}
