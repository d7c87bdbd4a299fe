//! The files that the contract speaks of, at one moment.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

use super::shard::{self, Shard};

const WATCHED: [&str; 3] = ["objects", shard::FOLDER, ".gitignore"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    File(Vec<u8>),
    Link(PathBuf),
}

/// Files and symlinks by their path in the workspace.
#[derive(Clone, Debug, Default)]
pub struct Snapshot(pub BTreeMap<String, Entry>);

impl Snapshot {
    pub fn take(workspace: &Path) -> Result<Self> {
        let mut entries = BTreeMap::new();
        let present = WATCHED.iter().map(|path| workspace.join(path));
        for entry in present.filter(|path| path.exists()).flat_map(WalkDir::new) {
            let entry = entry?;
            let content = if entry.file_type().is_symlink() {
                Entry::Link(std::fs::read_link(entry.path())?)
            } else if entry.file_type().is_file() {
                Entry::File(std::fs::read(entry.path())?)
            } else {
                continue;
            };
            let path = entry.path().strip_prefix(workspace)?;
            entries.insert(path.to_string_lossy().into_owned(), content);
        }
        Ok(Self(entries))
    }

    pub fn bytes(&self, path: &str) -> Option<&[u8]> {
        match self.0.get(path)? {
            Entry::File(bytes) => Some(bytes),
            Entry::Link(_) => None,
        }
    }

    /// Whether some file holds this text.
    pub fn mentions(&self, text: &str) -> bool {
        let mut files = self.0.keys().filter_map(|path| self.bytes(path));
        files.any(|bytes| memchr::memmem::find(bytes, text.as_bytes()).is_some())
    }

    /// What is at a path, on one line.
    pub fn describe(&self, path: &str) -> String {
        match self.0.get(path) {
            None => "no file".into(),
            Some(Entry::Link(target)) => format!("a link to {}", target.display()),
            Some(Entry::File(bytes)) => Shard::parse(bytes).map_or_else(
                || format!("{:?}", String::from_utf8_lossy(bytes)),
                |shard| format!("a shard with {}", shard.summary()),
            ),
        }
    }

    /// The shard of a rule, if there is one that can be read at all.
    pub fn shard(&self, uuid: &str) -> Option<Shard> {
        Shard::parse(self.bytes(&shard::path(uuid))?)
    }

    /// Every `.json` file in the shard folder: its stem, and its content if that can be read.
    pub fn shards(&self) -> impl Iterator<Item = (&str, Option<Shard>)> {
        self.0.keys().filter_map(|path| {
            let name = path.strip_prefix(shard::FOLDER)?.strip_prefix('/')?;
            let stem = name.strip_suffix(".json")?;
            Some((stem, self.shard(stem)))
        })
    }
}
