//! An OpenTide workspace on disk: where it is, its configuration, its objects and its shards.

pub mod config;
pub mod git;
pub mod ids;
pub mod legacy;
pub mod locate;
pub mod objects;
pub mod platform;
pub mod shard;
pub mod shard_folder;

use std::path::{Path, PathBuf};

use config::Config;

#[derive(Debug)]
pub struct Workspace {
    /// Absolute, with symbolic links resolved.
    pub root: PathBuf,
    pub config: Config,
}

impl Workspace {
    /// The workspace that `--repo`, the environment or the working directory names.
    pub fn find(repo: Option<&Path>) -> anyhow::Result<Self> {
        locate::root(repo).map(Self::at)
    }

    /// Faults in the configuration are in `config.problems`.
    pub fn at(root: PathBuf) -> Self {
        Self {
            config: Config::load(&root),
            root,
        }
    }

    /// A path as messages show it.
    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }
}
