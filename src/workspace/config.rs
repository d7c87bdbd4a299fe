//! The TOML files under `.opentide/configurations/`, laid over opentide's defaults.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use walkdir::WalkDir;

use super::objects::{ObjectType, Unlisted};
use super::platform::{self, Platform};
use crate::source::{self, Span};

pub const FOLDER: &str = ".opentide/configurations";

/// What a status asks of a deploy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Strategy {
    Inert,
    Preview,
    Release,
    Universal,
    Disablement,
    Deletion,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Status {
    pub name: String,
    pub strategy: Option<Strategy>,
}

const BUNDLED_STATUSES: [(&str, Strategy); 8] = [
    ("DESIGN", Strategy::Inert),
    ("DEVELOPMENT", Strategy::Preview),
    ("IMPROVING", Strategy::Preview),
    ("STAGING", Strategy::Preview),
    ("ACCEPTANCE", Strategy::Preview),
    ("PRODUCTION", Strategy::Release),
    ("DISABLED", Strategy::Disablement),
    ("REMOVED", Strategy::Deletion),
];

#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct Promotion {
    pub enabled: bool,
    pub promotion_target: String,
}

impl Default for Promotion {
    fn default() -> Self {
        Self {
            enabled: true,
            promotion_target: "PRODUCTION".into(),
        }
    }
}

#[derive(Debug, Deserialize)]
pub struct Responder {
    pub name: String,
}

/// `deployment.toml`. An array replaces the default whole.
#[derive(Debug, Deserialize)]
#[serde(default)]
pub struct Deployment {
    pub statuses: Vec<Status>,
    pub responders: Vec<Responder>,
    pub promotion: Promotion,
}

impl Default for Deployment {
    fn default() -> Self {
        let status = |(name, strategy): (&str, _)| Status {
            name: name.into(),
            strategy: Some(strategy),
        };
        Self {
            statuses: BUNDLED_STATUSES.map(status).into(),
            responders: Vec::new(),
            promotion: Promotion::default(),
        }
    }
}

/// One file under `platforms/`. It holds credentials, so its `Debug` form leaves the tenants out.
pub struct PlatformConfig {
    /// Absolute.
    pub path: PathBuf,
    pub enabled: bool,
    pub tenants: Vec<toml::Table>,
}

impl std::fmt::Debug for PlatformConfig {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PlatformConfig")
            .field("path", &self.path)
            .finish_non_exhaustive()
    }
}

/// A file that could not be used. Its settings stay at their defaults.
#[derive(Debug)]
pub struct Problem {
    /// Absolute.
    pub path: PathBuf,
    pub span: Option<Span>,
    pub message: String,
}

#[derive(Debug, Default)]
pub struct Config {
    folders: Folders,
    pub platforms: BTreeMap<String, PlatformConfig>,
    pub deployment: Deployment,
    pub problems: Vec<Problem>,
}

#[derive(Debug, Default, Deserialize)]
struct Folders {
    threat: Option<PathBuf>,
    objective: Option<PathBuf>,
    rule: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PathsFile {
    paths: PathsTable,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PathsTable {
    objects: Folders,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PlatformFile {
    platform: PlatformTable,
    /// The older name of `platform`.
    tide: PlatformTable,
    tenants: Vec<toml::Table>,
}

#[derive(Default, Deserialize)]
struct PlatformTable {
    enabled: Option<bool>,
    identifier: Option<String>,
}

impl Config {
    pub fn load(root: &Path) -> Self {
        let folder = root.join(FOLDER);
        let mut config = Self::default();
        // In name order `platforms/` comes before the older `systems/`, and so wins.
        for entry in WalkDir::new(&folder)
            .max_depth(2)
            .follow_links(true)
            .sort_by_file_name()
        {
            let loaded = match entry {
                Ok(entry) => config.take(entry.path(), &folder),
                Err(error) => {
                    Unlisted::of(&error, &folder).map_or(Ok(()), |Unlisted { path, reason }| {
                        Err(Problem {
                            path,
                            span: None,
                            message: format!("this cannot be read: {reason}"),
                        })
                    })
                }
            };
            config.problems.extend(loaded.err());
        }
        config
    }

    fn take(&mut self, path: &Path, folder: &Path) -> Result<(), Problem> {
        let relative = path.strip_prefix(folder).unwrap_or(path).to_string_lossy();
        let Some(name) = relative.strip_suffix(".toml") else {
            return Ok(());
        };
        match name.split_once('/') {
            None if name == "paths" => self.folders = read::<PathsFile>(path)?.paths.objects,
            None if name == "deployment" => self.deployment = read(path)?,
            Some(("platforms" | "systems", stem)) => {
                let PlatformFile {
                    platform,
                    tide,
                    tenants,
                } = read(path)?;
                let name = platform
                    .identifier
                    .or(tide.identifier)
                    .unwrap_or_else(|| stem.to_owned());
                let enabled = platform.enabled.or(tide.enabled).unwrap_or(false);
                self.platforms.entry(name).or_insert(PlatformConfig {
                    path: path.to_owned(),
                    enabled,
                    tenants,
                });
            }
            _ => drop(read::<toml::Table>(path)?),
        }
        Ok(())
    }

    /// Relative to the root, unless it is configured as an absolute path.
    pub fn folder(&self, object_type: ObjectType) -> PathBuf {
        let (moved, default) = match object_type {
            ObjectType::Threat => (&self.folders.threat, "objects/threats"),
            ObjectType::Objective => (&self.folders.objective, "objects/objectives"),
            ObjectType::Rule => (&self.folders.rule, "objects/rules"),
        };
        let folder = moved.as_deref().unwrap_or(Path::new(default));
        folder
            .components()
            .filter(|part| *part != Component::CurDir)
            .collect()
    }

    /// The platform of that name, if it counts in this workspace.
    pub fn platform(&self, name: &str) -> Option<&'static Platform> {
        platform::named(name)
            .filter(|platform| !platform.later || self.platforms.contains_key(name))
    }

    pub fn is_enabled(&self, platform: &str) -> bool {
        self.platforms
            .get(platform)
            .is_some_and(|platform| platform.enabled)
    }
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T, Problem> {
    let problem = |span, message| Problem {
        path: path.to_owned(),
        span,
        message,
    };
    let text = source::read(path).map_err(|error| problem(error.span(), error.to_string()))?;
    // The error's own rendering quotes the line, which may hold a credential.
    toml::from_str(&text).map_err(|error| {
        problem(
            error.span().map(Span::from),
            format!("invalid configuration: {}", error.message()),
        )
    })
}
