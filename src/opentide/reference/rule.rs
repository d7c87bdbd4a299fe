//! Rule files, as deploy and migration read them.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde_json::Value;
use uuid::Uuid;

use super::event::Checked;
use super::{Event, Job};
use crate::source::{self, Span};
use crate::text::clip;
use crate::validate::codes::{
    EXTERNAL_ID_IN_RULE, FOLDER_UNREADABLE, INVALID_UUID, NESTED_OBJECT_FILE, YAML_PARSE,
};
use crate::workspace::objects::{self, ObjectFile, ObjectType};
use crate::workspace::{ids, legacy};
use crate::yaml::{self, Node};

/// Starting threads costs more than reading this many rules.
const FEW_FILES: usize = 16;

/// Every rule file. A folder that is not read is reported.
pub fn files(job: &Job) -> Vec<ObjectFile> {
    let listing = objects::list(&job.workspace, ObjectType::Rule);
    for folder in listing.unlisted {
        let message = format!("the folder cannot be listed: {}", folder.reason);
        job.report(Event::error(FOLDER_UNREADABLE.id, message).in_file(&job.show(&folder.path)));
    }
    for link in listing.linked_folders {
        let message = "this links to a folder, whose rules are neither deployed nor migrated";
        job.report(Event::warning(NESTED_OBJECT_FILE.id, message).in_file(&job.show(&link)));
    }
    listing.files
}

/// Maps in order, and in parallel where that pays.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Send + Sync) -> Vec<R> {
    if items.len() <= FEW_FILES {
        items.iter().map(work).collect()
    } else {
        items.par_iter().map(work).collect()
    }
}

pub fn read(path: &Path) -> Checked<String> {
    source::read(path).map_err(|error| Event::error(YAML_PARSE.id, error.to_string()).into())
}

pub fn parse(text: &str) -> Checked<Node<'_>> {
    let root = yaml::parse(text)
        .map_err(|error| Event::error(YAML_PARSE.id, error.message).at(error.span))?;
    if !root.is_map() {
        let message = format!("a rule is a mapping, and this is {}", root.describe());
        return Err(Event::error(YAML_PARSE.id, message).into());
    }
    Ok(root)
}

pub fn uuid(root: &Node) -> Checked<Uuid> {
    let Some(node) = root.at(&["metadata", "uuid"]) else {
        return Err(Event::error(
            INVALID_UUID.id,
            "the rule has no `metadata.uuid` to name its shard",
        )
        .into());
    };
    node.as_str()
        .and_then(ids::hyphenated)
        .filter(|uuid| !uuid.is_nil())
        .ok_or_else(|| {
            let message = format!(
                "`metadata.uuid` is {}, which cannot name a shard",
                node.describe()
            );
            Event::error(INVALID_UUID.id, message).at(node.span).into()
        })
}

#[derive(Default)]
pub struct LegacyKey {
    pub map: &'static str,
    pub platform: String,
    pub name: String,
    pub span: Span,
}

pub fn legacy_keys<'t>(root: &'t Node) -> impl Iterator<Item = LegacyKey> + 't {
    legacy::keys(root).map(|key| LegacyKey {
        map: key.map,
        platform: key.block.name().to_owned(),
        name: key.entry.name().to_owned(),
        span: key.entry.key_span,
    })
}

pub fn first_legacy_key(root: &Node) -> Option<LegacyKey> {
    legacy_keys(root).next()
}

/// A rule file that deploy looks at.
pub struct Rule {
    pub path: PathBuf,
    /// The path as messages show it.
    pub file: String,
    pub text: String,
    /// Nil if the file gives none, for which it is refused.
    pub uuid: Uuid,
    /// The document, or why the rule may reach no vendor.
    pub body: Checked<Value>,
}

impl Rule {
    /// Deploy looks neither in subfolders nor at opentide's debug copies.
    pub fn load_all(job: &Job, files: &[ObjectFile]) -> Vec<Self> {
        let files: Vec<_> = files
            .iter()
            .filter(|file| !file.nested && !file.is_debug_copy())
            .collect();
        map(&files, |file| Self::load(job, &file.path))
    }

    fn load(job: &Job, path: &Path) -> Self {
        let mut named = None;
        let mut inspect = |text: &str| {
            let root = parse(text)?;
            let uuid = uuid(&root);
            named = uuid.as_ref().ok().copied();
            if let Some(LegacyKey {
                map,
                platform,
                name,
                span,
            }) = (job.seams.legacy_key)(&root)
            {
                let (platform, name) = (clip(&platform, 60), clip(&name, 60));
                let message = format!("`{map}.{platform}` still has the key `{name}`");
                let help = "run `deploy migrate-state`, and commit the rules with their shards";
                return Err(Event::error(EXTERNAL_ID_IN_RULE.id, message)
                    .at(span)
                    .help(help)
                    .into());
            }
            uuid.map(|_| root.to_json())
        };
        let (body, text) = match read(path) {
            Ok(text) => (inspect(&text), text),
            Err(event) => (Err(event), String::new()),
        };
        let file = job.show(path);
        let body = body.map_err(|mut event: Box<Event>| {
            event.uuid = named.map(|uuid| uuid.to_string());
            Box::new(event.in_text(&file, &text))
        });
        Self {
            path: path.to_owned(),
            file,
            text,
            uuid: named.unwrap_or_default(),
            body,
        }
    }
}
