//! The three vocabularies that are too large, and change too often, to build in.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::workspace::{Workspace, ids};
use crate::{source, text};

/// Every large vocabulary is in this generated schema.
const GENERATED_SCHEMA: &str = ".opentide/schemas/threat.1.0.schema.json";
const SURFACE_STAGES: [&str; 8] = [
    "Application",
    "Authentication",
    "Cloud",
    "Infrastructure",
    "IoT",
    "OS",
    "Protocol",
    "Security",
];

pub struct Large {
    /// Also its `format` in our schemas.
    pub name: &'static str,
    /// The field whose pin in the data folder applies, and the pin if there is none.
    pin: (&'static str, &'static str),
    /// The definition and the property that list it in the generated schema.
    generated_at: (&'static str, &'static str),
    scoped: bool,
    /// Editors complete `ID #Name`.
    hinted: bool,
    has_form: fn(&str) -> bool,
    example: &'static str,
}

pub static LARGE: [Large; 3] = [
    Large {
        name: "att&ck",
        pin: ("threat.mitre_attack", "1.2"),
        generated_at: ("ThreatBody", "mitre_attack"),
        scoped: false,
        hinted: true,
        has_form: |id| fits(id, "T####") || fits(id, "T####.###"),
        example: "T1053.005",
    },
    Large {
        name: "surface",
        pin: ("threat.surface", "1.0"),
        generated_at: ("ThreatBody", "surface"),
        scoped: true,
        hinted: false,
        has_form: |value| {
            value.split_once("::").is_some_and(|(stage, rest)| {
                SURFACE_STAGES.contains(&stage) && !rest.trim().is_empty()
            })
        },
        example: "OS::Windows::Server",
    },
    Large {
        name: "actors",
        pin: ("threat.actors.name", "1.1"),
        generated_at: ("ThreatActor", "name"),
        scoped: true,
        hinted: true,
        has_form: |id| {
            fits(id, "att&ck::G####")
                || id.strip_prefix("misp::").and_then(ids::canonical).is_some()
        },
        example: "att&ck::G0007",
    },
];

/// `#` stands for a digit.
fn fits(text: &str, pattern: &str) -> bool {
    let matches = |(byte, wanted): (u8, u8)| {
        if wanted == b'#' {
            byte.is_ascii_digit()
        } else {
            byte == wanted
        }
    };
    text.len() == pattern.len() && text.bytes().zip(pattern.bytes()).all(matches)
}

type Members = BTreeSet<String>;

enum Source {
    Data {
        folder: PathBuf,
        loaded: [OnceLock<Result<Members>>; 3],
    },
    Generated {
        path: PathBuf,
        loaded: OnceLock<Result<Vec<Members>>>,
    },
    None,
}

/// Loads a vocabulary when a value first needs it.
pub struct Vocabularies {
    source: Source,
    form_only: [AtomicBool; 3],
}

impl Vocabularies {
    pub fn new(workspace: &Workspace, data: Option<&Path>) -> Result<Self> {
        let generated = workspace.root.join(GENERATED_SCHEMA);
        let source = match data {
            Some(folder) => {
                ensure!(
                    folder.join("vocabulary").is_dir(),
                    "{} is not an opentide data folder: it has no `vocabulary/`",
                    folder.display()
                );
                Source::Data {
                    folder: folder.to_owned(),
                    loaded: Default::default(),
                }
            }
            None if generated.exists() => Source::Generated {
                path: generated,
                loaded: OnceLock::new(),
            },
            None => Source::None,
        };
        Ok(Self {
            source,
            form_only: Default::default(),
        })
    }

    fn members(&self, index: usize) -> Option<&Members> {
        match &self.source {
            Source::Data { folder, loaded } => loaded[index]
                .get_or_init(|| from_data(folder, &LARGE[index]))
                .as_ref()
                .ok(),
            Source::Generated { path, loaded } => {
                Some(&loaded.get_or_init(|| from_generated(path)).as_ref().ok()?[index])
            }
            Source::None => None,
        }
    }

    pub fn admits(&self, index: usize, value: &str) -> bool {
        let value = LARGE[index].without_hint(value);
        self.members(index).map_or_else(
            || {
                self.form_only[index].store(true, Ordering::Relaxed);
                (LARGE[index].has_form)(value)
            },
            |members| members.contains(value),
        )
    }

    /// For a value that [`Self::admits`] refused.
    pub fn help(&self, index: usize, value: &str) -> String {
        let large = &LARGE[index];
        let Some(members) = self.members(index) else {
            return format!("{} values look like `{}`", large.name, large.example);
        };
        let staged = members.iter().find(|member| {
            member
                .split_once("::")
                .is_some_and(|(_, rest)| rest == value)
        });
        // One id is as near as the next, so only names get a guess.
        let near = || {
            text::closest(value, members.iter().map(String::as_str))
                .filter(|near| !large.hinted || near.eq_ignore_ascii_case(value))
        };
        match (staged.map(String::as_str).or_else(near), &self.source) {
            (Some(near), _) => format!("did you mean `{near}`?"),
            (None, Source::Generated { .. }) => {
                format!("`{GENERATED_SCHEMA}` does not list it; if that is old, generate it again")
            }
            (None, _) => format!("the {} vocabulary does not list it", large.name),
        }
    }

    /// What went unchecked. A data folder that was asked for and cannot be read is an error.
    pub fn unchecked(&self) -> Result<Option<String>> {
        let why = match &self.source {
            Source::Data { loaded, .. } => {
                let failure = loaded
                    .iter()
                    .find_map(|members| members.get()?.as_ref().err());
                return failure.map_or(Ok(None), |error| Err(anyhow!("{error:#}")));
            }
            Source::Generated { loaded, .. } => match loaded.get() {
                Some(Err(error)) => format!("`{GENERATED_SCHEMA}` is of no use: {error:#}"),
                _ => return Ok(None),
            },
            Source::None => "pass --data".to_owned(),
        };
        let used = LARGE
            .iter()
            .zip(&self.form_only)
            .filter(|(_, used)| used.load(Ordering::Relaxed));
        let names: Vec<_> = used.map(|(large, _)| large.name).collect();
        Ok((!names.is_empty()).then(|| {
            format!(
                "{} membership (form only; {why})",
                text::list(&names, "and")
            )
        }))
    }
}

impl Large {
    fn without_hint<'a>(&self, value: &'a str) -> &'a str {
        value
            .split_once(" #")
            .filter(|_| self.hinted)
            .map_or(value, |(id, _)| id)
    }
}

#[derive(Deserialize)]
struct VocabularyFile {
    key: Option<String>,
    keys: Vec<VocabularyEntry>,
}

#[derive(Deserialize)]
struct VocabularyEntry {
    name: Option<String>,
    id: Option<String>,
    version: Option<String>,
    removed: Option<String>,
    #[serde(rename = "tide.vocab.stages")]
    stages: Option<Stages>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Stages {
    One(String),
    Several(Vec<String>),
}

fn revision(text: &str) -> Vec<u32> {
    text.split('.')
        .filter_map(|part| part.parse().ok())
        .collect()
}

fn read_toml<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    let parsed = source::read(path)
        .map_err(anyhow::Error::from)
        .and_then(|text| Ok(toml::from_str(&text)?));
    parsed.with_context(|| format!("cannot use {}", path.display()))
}

fn from_data(folder: &Path, large: &Large) -> Result<Members> {
    let (field, default_pin) = large.pin;
    let pins_file = folder.join("pins/threat.toml");
    let pins: HashMap<String, HashMap<String, String>> = if pins_file.exists() {
        read_toml(&pins_file)?
    } else {
        HashMap::new()
    };
    let pinned = pins
        .get("threat::1.0")
        .and_then(|pins| pins.get(field)?.rsplit("::").next());
    let pin = revision(pinned.unwrap_or(default_pin));

    let file: VocabularyFile =
        read_toml(&folder.join(format!("vocabulary/{}.vocab.toml", large.name)))?;
    let mut members = Members::new();
    for entry in file.keys {
        let current = entry.version.is_none_or(|added| revision(&added) <= pin)
            && entry.removed.is_none_or(|removed| revision(&removed) > pin);
        let value = if file.key.as_deref() == Some("id") {
            entry.id
        } else {
            entry.name
        };
        let Some(value) = value.filter(|_| current) else {
            continue;
        };
        match entry.stages.filter(|_| large.scoped) {
            Some(Stages::One(stage)) => members.extend([format!("{stage}::{value}")]),
            Some(Stages::Several(stages)) => {
                members.extend(stages.iter().map(|stage| format!("{stage}::{value}")))
            }
            None => members.extend([value]),
        }
    }
    Ok(members)
}

/// Nearly all of the file is descriptions, so it is skimmed instead of built into a tree.
fn from_generated(path: &Path) -> Result<Vec<Members>> {
    #[derive(Deserialize)]
    struct Root {
        #[serde(rename = "$defs")]
        definitions: HashMap<String, Skimmed>,
    }
    #[derive(Deserialize)]
    struct Skimmed {
        #[serde(default)]
        properties: HashMap<String, Skimmed>,
        items: Option<Box<Skimmed>>,
        #[serde(rename = "enum")]
        values: Option<Box<RawValue>>,
    }
    let root: Root = serde_json::from_str(text::without_bom(&source::read(path)?))?;
    let members = |large: &Large| {
        let (definition, property) = large.generated_at;
        let field = root.definitions.get(definition)?.properties.get(property)?;
        let values: Vec<String> = serde_json::from_str(
            field
                .items
                .as_deref()
                .unwrap_or(field)
                .values
                .as_ref()?
                .get(),
        )
        .ok()?;
        Some(
            values
                .iter()
                .map(|value| large.without_hint(value).to_owned())
                .collect(),
        )
    };
    LARGE
        .iter()
        .map(|large| members(large).with_context(|| format!("it does not list {}", large.name)))
        .collect()
}
