//! The target file: the repositories and tokens that a host's operator lends to the suite.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use crate::runner::{Step, Stop};
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Person {
    /// Owns the private and the public repository.
    Owner,
    Maintainer,
    SecondMaintainer,
    Contributor,
    Viewer,
    /// Owns the foreign repository, and belongs to neither of the others.
    Stranger,
    /// The owner, with a token that lacks `deployments:write`.
    ForgeOnly,
}

const PEOPLE: [(&str, Person); 7] = [
    ("owner", Person::Owner),
    ("maintainer", Person::Maintainer),
    ("second_maintainer", Person::SecondMaintainer),
    ("contributor", Person::Contributor),
    ("viewer", Person::Viewer),
    ("stranger", Person::Stranger),
    ("forge_only", Person::ForgeOnly),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Private,
    Public,
    Foreign,
}

const PLACES: [(&str, Place); 3] = [
    ("private", Place::Private),
    ("public", Place::Public),
    ("foreign", Place::Foreign),
];

fn key_of<T: PartialEq>(keys: &[(&'static str, T)], wanted: T) -> &'static str {
    keys.iter()
        .find(|(_, item)| *item == wanted)
        .map_or("", |(key, _)| key)
}

impl Person {
    pub fn key(self) -> &'static str {
        key_of(&PEOPLE, self)
    }
}

impl Place {
    pub fn key(self) -> &'static str {
        key_of(&PLACES, self)
    }

    pub fn owner(self) -> Person {
        if self == Self::Foreign {
            Person::Stranger
        } else {
            Person::Owner
        }
    }
}

#[derive(Clone)]
pub struct Repository {
    pub place: Place,
    pub name: String,
    commits: Vec<String>,
}

impl Repository {
    pub fn commit(&self, index: usize) -> Step<&str> {
        let lacking = || {
            Stop::Blocked(format!(
                "list {} in `repos.{}.commits` of the target file",
                text::count(index + 1, "commit"),
                self.place.key()
            ))
        };
        self.commits
            .get(index)
            .map(String::as_str)
            .ok_or_else(lacking)
    }
}

#[derive(Clone, Default)]
pub struct Fixtures {
    worker: Option<bool>,
    repositories: BTreeMap<Place, Repository>,
    /// Each token, or why it cannot be used.
    tokens: BTreeMap<Person, Result<String, String>>,
}

fn missing(key: &str) -> Stop {
    Stop::Blocked(format!("add `{key}` to the target file"))
}

impl Fixtures {
    pub fn read(path: &Path) -> Result<Self> {
        let read = || Self::parse(&std::fs::read_to_string(path)?);
        read().with_context(|| format!("cannot use the target file {}", path.display()))
    }

    /// No message quotes a value, since any of them could be a misplaced token.
    pub fn parse(source: &str) -> Result<Self> {
        let mut root = parse_toml(source)?;
        only_keys(&root, "", &["worker", "repos", "tokens"])?;
        let worker = root
            .get("worker")
            .map(|worker| worker.as_bool().context("`worker` must be true or false"));
        let mut fixtures = Self {
            worker: worker.transpose()?,
            ..Self::default()
        };
        for (place, value) in entries(&mut root, "repos", &PLACES)? {
            let repository = repository(place, &value)?;
            let is_new = |other: &Repository| !other.name.eq_ignore_ascii_case(&repository.name);
            ensure!(
                fixtures.repositories.values().all(is_new),
                "`repos.{}` repeats another repository",
                place.key()
            );
            fixtures.repositories.insert(place, repository);
        }
        for (person, value) in entries(&mut root, "tokens", &PEOPLE)? {
            let token = token(person, &value)?;
            if let Some((twin, _)) = fixtures
                .tokens
                .iter()
                .find(|(_, other)| token.is_ok() && **other == token)
            {
                bail!(
                    "`tokens.{}` and `tokens.{}` are the same token",
                    twin.key(),
                    person.key()
                );
            }
            fixtures.tokens.insert(person, token);
        }
        Ok(fixtures)
    }

    pub fn has_worker(&self) -> Step<bool> {
        self.worker
            .ok_or_else(|| missing("worker = true` or `worker = false"))
    }

    pub fn repository(&self, place: Place) -> Step<&Repository> {
        self.repositories
            .get(&place)
            .ok_or_else(|| missing(&format!("repos.{}", place.key())))
    }

    pub fn token(&self, person: Person) -> Step<&str> {
        let token = self
            .tokens
            .get(&person)
            .ok_or_else(|| missing(&format!("tokens.{}", person.key())))?;
        token.as_deref().map_err(Stop::blocked)
    }

    pub fn tokens(&self) -> impl Iterator<Item = (Person, &str)> {
        self.tokens
            .iter()
            .filter_map(|(person, token)| Some((*person, token.as_deref().ok()?)))
    }

    /// Blocks the legs that need this token, with this reason.
    pub fn withdraw(&mut self, person: Person, reason: String) {
        self.tokens.insert(person, Err(reason));
    }
}

/// Reads a file that holds credentials: an error gives the line's number and not its text.
pub fn parse_toml(source: &str) -> Result<Table> {
    let source = text::without_bom(source);
    source.parse().map_err(|error: toml::de::Error| {
        let before = source
            .bytes()
            .take(error.span().map_or(0, |span| span.start));
        anyhow!(
            "line {}: {}",
            before.filter(|byte| *byte == b'\n').count() + 1,
            error.message()
        )
    })
}

fn only_keys(table: &Table, prefix: &str, known: &[&str]) -> Result<()> {
    match table.keys().find(|key| !known.contains(&key.as_str())) {
        Some(key) => bail!(
            "unknown key `{prefix}{key}`; the keys are {}",
            text::list(known, "and")
        ),
        None => Ok(()),
    }
}

fn entries<T: Copy>(root: &mut Table, name: &str, keys: &[(&str, T)]) -> Result<Vec<(T, Value)>> {
    let mut table = match root.remove(name) {
        None => Table::new(),
        Some(Value::Table(table)) => table,
        Some(_) => bail!("`{name}` must be a table"),
    };
    only_keys(
        &table,
        &format!("{name}."),
        &Vec::from_iter(keys.iter().map(|(key, _)| *key)),
    )?;
    Ok(keys
        .iter()
        .filter_map(|(key, item)| Some((*item, table.remove(*key)?)))
        .collect())
}

fn repository(place: Place, value: &Value) -> Result<Repository> {
    let at = format!("repos.{}", place.key());
    let table = value
        .as_table()
        .with_context(|| format!("`{at}` must be a table"))?;
    only_keys(table, &format!("{at}."), &["name", "commits"])?;

    let is_word = |word: &str| {
        !word.trim_matches('.').is_empty()
            && word
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    let is_name = |name: &&str| {
        name.split_once('/')
            .is_some_and(|(owner, name)| is_word(owner) && is_word(name))
    };
    let name = table.get("name").and_then(Value::as_str).filter(is_name);
    let name = name.with_context(|| format!("`{at}.name` must look like \"owner/name\""))?;

    let is_sha = |sha: &&str| sha.len() == 40 && sha.bytes().all(|byte| byte.is_ascii_hexdigit());
    let commit = |value: &Value| value.as_str().filter(is_sha).map(str::to_ascii_lowercase);
    let commits = table.get("commits").map_or(Some(Vec::new()), |list| {
        list.as_array()?.iter().map(commit).collect()
    });
    let mut commits = commits
        .with_context(|| format!("`{at}.commits` must list commits of 40 hex digits each"))?;
    commits.dedup();
    Ok(Repository {
        place,
        name: name.into(),
        commits,
    })
}

fn token(person: Person, value: &Value) -> Result<Result<String, String>> {
    let at = format!("tokens.{}", person.key());
    let written = value
        .as_str()
        .with_context(|| format!("`{at}` must be a string"))?
        .trim();
    let (token, advice) = match written.strip_prefix('$') {
        Some(name) => (
            std::env::var(name).unwrap_or_default(),
            format!("set {written}, which `{at}` names"),
        ),
        None => (
            written.to_owned(),
            format!("fill in `{at}` in the target file"),
        ),
    };
    let token = token.trim();
    ensure!(
        token.bytes().all(|byte| byte.is_ascii_graphic()),
        "`{at}` holds characters that no bearer token has"
    );
    Ok(if token.is_empty() {
        Err(advice)
    } else {
        Ok(token.to_owned())
    })
}
