//! Faults in choosing what to do with a rule on a tenant.

use std::sync::atomic::{AtomicBool, Ordering};

use super::{Alteration, REAL, alter, unless};
use crate::opentide::reference::deploy::{Decision, Intent, Run, Selection, Situation};
use crate::opentide::reference::vendor::{Action, Failure};
use crate::opentide::reference::{Event, codes};
use crate::validate::Level;

pub const FAULTS: &[Alteration] = &[
    alter(
        "binding-ignored",
        "Creates a rule although its shard binds it.",
        &[
            "deploy.bound.update.*",
            "deploy.create.*",
            "deploy.uppercase-uuid",
            "deploy.title.renamed",
            "migrate.then-deploy",
        ],
        |seams| {
            seams.decide = |situation| match situation.intent {
                Intent::Activate => (REAL.decide)(Situation {
                    binding: None,
                    ..situation
                }),
                _ => (REAL.decide)(situation),
            }
        },
    ),
    alter(
        "zero-id-unbound",
        "Takes the id `0` for no id.",
        &["deploy.id.zero.*"],
        |seams| {
            seams.decide = |situation| {
                let binding = situation.binding.filter(|id| *id != "0");
                (REAL.decide)(Situation {
                    binding,
                    ..situation
                })
            }
        },
    ),
    alter(
        "disable-deletes",
        "Deletes a rule that is only disabled.",
        &["deploy.bound.disable.*", "deploy.lifecycle"],
        |seams| seams.decide = |situation| mistake(situation, Intent::Disable, Intent::Delete),
    ),
    alter(
        "disable-leaves-active",
        "Updates a disabled rule and leaves it running.",
        &["deploy.bound.disable.*"],
        |seams| {
            seams.decide = |situation| match (REAL.decide)(situation) {
                Decision::Send(Action::Disable(id)) => Decision::Send(Action::Update(id)),
                decision => decision,
            }
        },
    ),
    alter(
        "delete-only-disables",
        "Disables a removed rule instead of deleting it.",
        &["deploy.bound.delete.*"],
        |seams| seams.decide = |situation| mistake(situation, Intent::Delete, Intent::Disable),
    ),
    alter(
        "retiring-creates",
        "Creates a retired rule that has no binding.",
        &["deploy.missing.*", "deploy.tenants.one-bound-retired"],
        |seams| {
            seams.decide = |situation| match (REAL.decide)(situation) {
                Decision::Missing => Decision::Send(Action::Create),
                decision => decision,
            }
        },
    ),
    alter(
        "missing-id-fails",
        "Treats `external_id_missing` as an error.",
        &[
            "deploy.missing.*",
            "deploy.continues.missing-id",
            "ignored.order.after-missing",
            "persist.bound.missing",
        ],
        |seams| {
            seams.event = |mut event| {
                if event.code == codes::ID_MISSING.id {
                    event.level = Level::Error;
                }
                Some(event)
            }
        },
    ),
    alter(
        "missing-id-silent",
        "Says nothing of a retired rule that has no binding.",
        &["deploy.missing.*"],
        |seams| seams.event = |event| unless(codes::ID_MISSING.id, event),
    ),
    alter(
        "created-id-unlogged",
        "Does not log `external_id_recorded`.",
        &["deploy.logged.*"],
        |seams| seams.event = |event| unless(codes::ID_RECORDED.id, event),
    ),
    alter(
        "first-error-ends-run",
        "Makes no further call once one rule has failed.",
        &[
            "deploy.continues.{legacy-key,broken-shard,ignored,unpersisted}",
            "vendor.continues.*",
            "vendor.sign-in-fails",
        ],
        |seams| {
            static FAILED: AtomicBool = AtomicBool::new(false);
            seams.event = |event: Event| {
                FAILED.fetch_or(event.level == Level::Error, Ordering::Relaxed);
                Some(event)
            };
            seams.call = |vendors, call| match FAILED.load(Ordering::Relaxed) {
                true => Err(Failure::Unsent("an earlier rule failed".into())),
                false => (REAL.call)(vendors, call),
            };
        },
    ),
    alter(
        "errors-exit-zero",
        "Exits 0 after reporting an error.",
        &[
            "legacy.key.*",
            "ignored.create.*",
            "vendor.create-fails.*",
            "vendor.reply-lost",
            "vendor.throttled-once.*",
        ],
        |seams| seams.exit = |status| if status == 1 { 0 } else { status },
    ),
    alter(
        "dry-run-deploys",
        "Ignores `--dry-run`.",
        &["deploy.dry-run.*", "hazard.dry-run"],
        |seams| seams.arguments = |arguments| arguments.retain(|argument| argument != "--dry-run"),
    ),
    alter(
        "platform-filter-ignored",
        "Deploys to every platform whatever `--platform` says.",
        &["deploy.selection.one-platform"],
        |seams| {
            seams.deploy = |job, selection| {
                (REAL.deploy)(
                    job,
                    &Selection {
                        platform: None,
                        ..selection.clone()
                    },
                )
            }
        },
    ),
    alter(
        "every-run-deploys-all",
        "Deploys preview and release statuses alike, in either run.",
        &["deploy.selection.*"],
        |seams| {
            seams.deploy = |job, selection| {
                (REAL.deploy)(
                    job,
                    &Selection {
                        runs: Run::BOTH.into(),
                        ..selection.clone()
                    },
                )
            }
        },
    ),
    alter(
        "tenant-name-padded",
        "Keeps the whitespace around a configured tenant's name.",
        &["deploy.tenants.padded-*"],
        |seams| {
            seams.tenants = |platform| {
                let mut tenants = (REAL.tenants)(platform)?;
                for (tenant, table) in tenants.iter_mut().zip(&platform.tenants) {
                    tenant.name = table["name"].as_str().unwrap_or_default().to_owned();
                }
                Ok(tenants)
            }
        },
    ),
    alter(
        "tenant-name-lowercased",
        "Folds a tenant's name to lower case.",
        &["deploy.tenants.verbatim"],
        |seams| {
            seams.tenants = |platform| {
                let mut tenants = (REAL.tenants)(platform)?;
                tenants
                    .iter_mut()
                    .for_each(|tenant| tenant.name = tenant.name.to_lowercase());
                Ok(tenants)
            }
        },
    ),
];

fn mistake(situation: Situation, meant: Intent, taken_for: Intent) -> Decision {
    let intent = if situation.intent == meant {
        taken_for
    } else {
        situation.intent
    };
    (REAL.decide)(Situation {
        intent,
        ..situation
    })
}
