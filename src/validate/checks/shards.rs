//! Every shard is readable and canonical, belongs to a rule, and shares no id with another.

use rustc_hash::{FxBuildHasher, FxHashMap};

use rayon::prelude::*;
use uuid::Uuid;

use crate::source::Span;
use crate::text::clip;
use crate::validate::object::Object;
use crate::validate::scope::Selection;
use crate::validate::{Finding, catalogue, codes};
use crate::workspace::config::Config;
use crate::workspace::objects::ObjectType;
use crate::workspace::shard::Fault;
use crate::workspace::shard_folder::{self, ShardFile};
use crate::workspace::{Workspace, ids};

struct Binding {
    platform: &'static str,
    tenant: String,
    id: String,
    span: Span,
}

struct Content {
    bindings: Vec<Binding>,
    canonical: bool,
}

pub struct ReadShard<'w> {
    pub file: &'w ShardFile,
    content: Result<Content, Fault>,
    /// The uuid of its rule, as the rule spells it.
    rule: Option<String>,
    selected: bool,
}

pub fn read_all<'w>(files: &'w [ShardFile], config: &Config) -> Vec<ReadShard<'w>> {
    let content = |file: &ShardFile| {
        let (parsed, text) = file.read(config)?;
        let binding = |(platform, tenant, span): (_, String, _)| {
            let id = parsed
                .shard
                .get(platform, &tenant)
                .unwrap_or_default()
                .to_owned();
            Binding {
                platform,
                tenant,
                id,
                span,
            }
        };
        Ok(Content {
            canonical: parsed.shard.is_written_as(&text),
            bindings: parsed.id_spans.into_iter().map(binding).collect(),
        })
    };
    files
        .par_iter()
        .map(|file| ReadShard {
            file,
            content: content(file),
            rule: None,
            selected: false,
        })
        .collect()
}

/// The uuid that names this object's shard, if it is a rule.
pub fn shard_uuid(object: &Object) -> Option<Uuid> {
    ids::lenient(object.uuid_as(ObjectType::Rule)?)
}

pub struct Shards<'w> {
    all: Vec<ReadShard<'w>>,
    /// A rule whose uuid is unknown may own any shard, so none is then called an orphan.
    every_rule_known: bool,
}

impl<'w> Shards<'w> {
    pub fn new(mut all: Vec<ReadShard<'w>>, objects: &[Object], selection: &Selection) -> Self {
        let mut rules: FxHashMap<Uuid, &Object> =
            FxHashMap::with_capacity_and_hasher(objects.len(), FxBuildHasher);
        for (uuid, object) in objects
            .iter()
            .filter_map(|object| Some((shard_uuid(object)?, object)))
        {
            if object.selected || !rules.contains_key(&uuid) {
                rules.insert(uuid, object);
            }
        }
        for shard in &mut all {
            let rule = shard.file.uuid.and_then(|uuid| rules.get(&uuid));
            shard.rule = rule
                .and_then(|rule| rule.uuid_as(ObjectType::Rule))
                .map(str::to_owned);
            shard.selected = selection.is_everything()
                || rule.is_some_and(|rule| rule.selected)
                || selection.names_shard(shard.file);
        }
        let unknown = |object: &Object| {
            object.file.object_type == ObjectType::Rule
                && !object.file.is_debug_copy()
                && shard_uuid(object).is_none()
        };
        Self {
            all,
            every_rule_known: !objects.iter().any(unknown),
        }
    }

    pub fn selected(&self) -> impl Iterator<Item = &ReadShard<'w>> {
        self.all.iter().filter(|shard| shard.selected)
    }

    pub fn check(&self, workspace: &Workspace) -> Vec<Finding> {
        let folder = workspace.root.join(shard_folder::FOLDER);
        let mut findings = self.shared_ids(workspace, &folder);
        for shard in self.selected() {
            let mut report = |finding| findings.push(shard.own(finding));
            match &shard.content {
                Err(Fault {
                    kind,
                    message,
                    help,
                    span,
                }) => {
                    let code = catalogue::named(kind.code()).unwrap_or(&codes::STATE_SHAPE);
                    report(Finding::new(code, message).at(*span).help(help.clone()));
                }
                Ok(content) => {
                    if !content.canonical {
                        let message = if content.bindings.is_empty() {
                            "the shard holds no id, so a writer would delete it"
                        } else {
                            "the shard is not in the writer's form"
                        };
                        report(Finding::new(&codes::STATE_NONCANONICAL, message));
                    }
                    if shard.rule.is_none()
                        && self.every_rule_known
                        && shard.file.path.starts_with(&folder)
                    {
                        report(
                            Finding::new(&codes::STATE_ORPHAN, "no rule has this shard's uuid")
                                .help("keep it: its remote rules may still be running".to_owned()),
                        );
                    }
                }
            }
        }
        findings
    }

    fn shared_ids(&self, workspace: &Workspace, folder: &std::path::Path) -> Vec<Finding> {
        let mut holders = FxHashMap::with_capacity_and_hasher(self.all.len() * 2, FxBuildHasher);
        let mut findings = Vec::new();
        for shard in &self.all {
            for Binding {
                platform,
                tenant,
                id,
                span,
            } in shard.content.iter().flat_map(|content| &content.bindings)
            {
                let first: &ReadShard = holders.entry((platform, tenant, id)).or_insert(shard);
                if std::ptr::eq(first, shard)
                    || !(first.selected || shard.selected)
                    || !shard.file.path.starts_with(folder)
                {
                    continue;
                }
                let other = workspace.relative(&first.file.path).display();
                let message = format!(
                    "the {platform} id `{}` of `{}` is also bound in `{other}`",
                    clip(id, 60),
                    clip(tenant, 60)
                );
                let help = "both rules would overwrite one remote rule; keep the id only with the rule that created it";
                findings.push(
                    shard.own(
                        Finding::new(&codes::EXTERNAL_ID_SHARED, message)
                            .at(*span)
                            .help(help.to_owned()),
                    ),
                );
            }
        }
        findings
    }
}

impl ReadShard<'_> {
    fn own(&self, finding: Finding) -> Finding {
        Finding {
            object: self.rule.clone().map(|uuid| (ObjectType::Rule, uuid)),
            ..finding.in_file(&self.file.path)
        }
    }
}
