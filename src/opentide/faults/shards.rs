//! Faults in reading and writing shards.

use std::fs;
use std::sync::Mutex;

use anyhow::Result;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{Alteration, REAL, alter, unless};
use crate::opentide::reference::deploy::{Selection, Step};
use crate::opentide::reference::event::Checked;
use crate::opentide::reference::store::{Binding, Store};
use crate::opentide::reference::{Job, codes, vendor};
use crate::report;
use crate::validate::codes::{STATE_PLATFORM, STATE_SHAPE, STATE_UUID_MISMATCH};
use crate::workspace::shard::Shard;
use crate::workspace::shard_folder;

pub const FAULTS: &[Alteration] = &[
    alter(
        "created-id-dropped",
        "Logs a created id and never stores it.",
        &[
            "deploy.{create.*,several}",
            "ignored.negation",
            "vendor.partial.*",
            "hazard.deploy.*",
        ],
        |seams| {
            seams.record = |store, binding, id| {
                id.map_or_else(|| (REAL.record)(store, binding, None), |_| Ok(()))
            }
        },
    ),
    alter(
        "ids-stored-at-the-end",
        "Writes no shard until every rule is deployed.",
        &["deploy.killed"],
        |seams| {
            type Change = (Uuid, String, String, Option<String>);
            static PENDING: Mutex<Vec<Change>> = Mutex::new(Vec::new());
            seams.record = |_,
                            &Binding {
                                uuid,
                                platform,
                                tenant,
                            },
                            id| {
                let change = (
                    uuid,
                    platform.to_owned(),
                    tenant.to_owned(),
                    id.map(str::to_owned),
                );
                PENDING
                    .lock()
                    .iter_mut()
                    .for_each(|pending| pending.push(change.clone()));
                Ok(())
            };
            seams.deploy = |job, selection| {
                let steps = (REAL.deploy)(job, selection)?;
                let store = Store::open(job);
                for (uuid, platform, tenant, id) in PENDING
                    .lock()
                    .into_iter()
                    .flat_map(|mut pending| pending.split_off(0))
                {
                    (REAL.record)(
                        &store,
                        &Binding {
                            uuid,
                            platform: &platform,
                            tenant: &tenant,
                        },
                        id.as_deref(),
                    )?;
                }
                Ok(steps)
            };
        },
    ),
    alter(
        "write-replaces-shard",
        "Writes a shard afresh from the one binding that changed.",
        &["deploy.tenants.{several,one-bound,other-platform-bound,delete-one,unconfigured-kept}"],
        |seams| {
            seams.record = |store, binding, id| {
                let mut shard = Shard::new(binding.uuid);
                shard.set(binding.platform, binding.tenant, id);
                store.save(&shard)
            }
        },
    ),
    alter(
        "binding-outlives-delete",
        "Keeps a binding after its rule is deleted.",
        &["deploy.bound.delete.*"],
        |seams| {
            seams.record =
                |store, binding, id| id.map_or(Ok(()), |_| (REAL.record)(store, binding, id))
        },
    ),
    alter(
        "empty-shard-kept",
        "Leaves a shard behind when its last binding goes.",
        &[
            "deploy.bound.delete.*",
            "shard.root-keys.last-delete",
            "replay.merges.each-deleted-one",
        ],
        |seams| seams.render = |shard| Some(shard.render()),
    ),
    alter(
        "shard-on-one-line",
        "Writes shards without indentation.",
        &["deploy.create.*", "shard.rewritten.*", "migrate.key.*"],
        |seams| seams.render = |shard| Some(format!("{}\n", document(shard)?)),
    ),
    alter(
        "shard-unsorted",
        "Writes `schema` first instead of sorting the keys.",
        &["deploy.create.*"],
        |seams| {
            seams.render = |shard| {
                rewrite(shard, |root| {
                    let schema = root.shift_remove("schema");
                    root.shift_insert(0, "schema".into(), schema.into());
                })
            }
        },
    ),
    alter(
        "root-keys-dropped",
        "Drops the root keys that it does not know when it rewrites a shard.",
        &[
            "shard.root-keys.{create,delete}",
            "migrate.existing-shard.merged",
            "replay.merges.root-keys",
        ],
        |seams| {
            seams.render = |shard| {
                rewrite(shard, |root| {
                    root.retain(|key, _| {
                        ["object_uuid", "platforms", "schema"].contains(&key.as_str())
                    });
                })
            }
        },
    ),
    alter(
        "ids-stored-as-numbers",
        "Writes a decimal id as a JSON number.",
        &[
            "deploy.create.{defender_for_endpoint,sentinel_one}",
            "migrate.key.*",
        ],
        |seams| {
            seams.render = |shard| {
                rewrite(shard, |root| {
                    for (platform, tenants) in shard.bindings() {
                        for (tenant, id) in tenants {
                            root["platforms"][platform][tenant] =
                                id.parse::<u64>().map_or(json!(id), Value::from);
                        }
                    }
                })
            }
        },
    ),
    alter(
        "broken-shard-is-absent",
        "Takes a shard that it cannot read for no shard.",
        &[
            "shard.{unparseable,not-a-file}.*",
            "shard.refused.{no-*,later-*,platform*,*-id,*-id-*,*-tenant}",
            "mcp.{refused,status}.broken-shard",
            "migrate.refused.broken-shard",
        ],
        |seams| seams.load = |store, uuid| absent_on(STATE_SHAPE.id, store, uuid),
    ),
    alter(
        "foreign-platform-is-absent",
        "Takes a shard that names an unknown platform for no shard.",
        &["shard.refused.{unknown,stateless}-platform"],
        |seams| seams.load = |store, uuid| absent_on(STATE_PLATFORM.id, store, uuid),
    ),
    alter(
        "misnamed-shard-is-absent",
        "Overlooks a shard whose name or uuid is not canonical.",
        &[
            "shard.refused.{other-uuid,uppercase-*}",
            "shard.twins.*",
            "migrate.refused.uppercase-shard",
        ],
        |seams| seams.load = |store, uuid| absent_on(STATE_UUID_MISMATCH.id, store, uuid),
    ),
    alter(
        "write-failure-unreported",
        "Says nothing when a shard cannot be written.",
        &["write-failed.create.*"],
        |seams| seams.event = |event| unless(codes::STATE_WRITE_FAILED.id, event),
    ),
    alter(
        "write-failure-without-id",
        "Reports a failed shard write without the id.",
        &["write-failed.create.*", "write-failed.delete.names-id.*"],
        |seams| {
            seams.event = |mut event| {
                if event.code == codes::STATE_WRITE_FAILED.id {
                    (event.message, event.external_id) =
                        ("the shard cannot be written".into(), None);
                }
                Some(event)
            }
        },
    ),
    alter(
        "write-failure-only-warns",
        "Exits 0 although a shard could not be written.",
        &["write-failed.*"],
        |seams| {
            seams.event = |event| {
                Some(if event.code == codes::STATE_WRITE_FAILED.id {
                    event.lenient()
                } else {
                    event
                })
            }
        },
    ),
    alter(
        "orphans-pruned",
        "Deletes each shard whose rule is not part of the run.",
        &["shard.orphan.*"],
        |seams| seams.deploy = prune_orphans,
    ),
    alter(
        "stateless-platform-bound",
        "Records a binding for a platform that needs none.",
        &["shard.stateless.*"],
        |seams| seams.deploy = bind_stateless,
    ),
];

fn document(shard: &Shard) -> Option<Value> {
    serde_json::from_str(&(REAL.render)(shard)?).ok()
}

fn rewrite(
    shard: &Shard,
    edit: impl FnOnce(&mut serde_json::Map<String, Value>),
) -> Option<String> {
    let mut document = document(shard)?;
    edit(document.as_object_mut()?);
    report::json(&document).ok()
}

fn absent_on(code: &str, store: &Store, uuid: Uuid) -> Checked<Shard> {
    match (REAL.load)(store, uuid) {
        Err(event) if event.code == code => Ok(Shard::new(uuid)),
        loaded => loaded,
    }
}

fn prune_orphans(job: &Job, selection: &Selection) -> Result<Vec<Step>> {
    let steps = (REAL.deploy)(job, selection)?;
    for file in shard_folder::list(&job.workspace.root).files {
        if !steps
            .iter()
            .any(|step| step.uuid == file.uuid.map(|uuid| uuid.to_string()))
        {
            fs::remove_file(file.path)?;
        }
    }
    Ok(steps)
}

fn bind_stateless(job: &Job, selection: &Selection) -> Result<Vec<Step>> {
    let steps = (REAL.deploy)(job, selection)?;
    for step in &steps {
        if let (Some(id), Some(platform)) = (&step.uuid, &step.platform)
            && !vendor::has_client(platform)
        {
            let binding = Binding {
                uuid: id.parse()?,
                platform,
                tenant: "default",
            };
            (REAL.record)(&Store::open(job), &binding, Some(id))?;
        }
    }
    Ok(steps)
}
