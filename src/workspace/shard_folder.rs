//! The folder of shards: which files are shards, and whose.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use uuid::Uuid;
use walkdir::WalkDir;

use super::config::Config;
use super::ids;
use super::objects::Unlisted;
use super::shard::{self, Fault, FaultKind, Parsed};
use crate::source;

pub const FOLDER: &str = ".opentide/states/deployment";

/// Where a rule's shard is or would be, relative to the root.
pub fn relative_path(uuid: Uuid) -> String {
    format!("{FOLDER}/{uuid}.json")
}

pub fn has_json_name(path: &Path) -> bool {
    let name = path.as_os_str().as_bytes();
    name[name.len().saturating_sub(".json".len())..].eq_ignore_ascii_case(b".json")
}

#[derive(Clone, Debug)]
pub struct ShardFile {
    /// Absolute.
    pub path: PathBuf,
    /// The uuid that the name spells, however badly.
    pub uuid: Option<Uuid>,
    nested: bool,
    /// Another file whose name spells the same uuid.
    twin: Option<PathBuf>,
}

impl ShardFile {
    /// A shard looked at by itself, wherever it is.
    pub fn alone(path: PathBuf) -> Self {
        let stem = path.file_stem().and_then(|stem| stem.to_str());
        Self {
            uuid: stem.and_then(|stem| ids::lenient(stem.trim())),
            path,
            nested: false,
            twin: None,
        }
    }

    /// The shard and its text.
    pub fn read(&self, config: &Config) -> Result<(Parsed, String), Fault> {
        let uuid = self.check_name()?;
        let text = source::read(&self.path).map_err(|error| Fault {
            span: error.span(),
            ..Fault::new(FaultKind::Shape, error.to_string())
        })?;
        Ok((shard::parse(&text, uuid, config)?, text))
    }

    fn check_name(&self) -> Result<Uuid, Fault> {
        let mismatch = |message: String| Fault::new(FaultKind::UuidMismatch, message);
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        let Some(uuid) = name.strip_suffix(".json").and_then(ids::canonical) else {
            let right = self
                .uuid
                .map_or_else(|| "<object_uuid>".to_owned(), |uuid| uuid.to_string());
            let fault = mismatch(
                "the file is not named as a lower-case uuid, so deploy would not find it".into(),
            );
            return Err(fault.help(format!("its ids belong in `{right}.json`")));
        };
        if self.nested {
            return Err(mismatch(
                "the shard is in a subfolder, so deploy would not find it".into(),
            )
            .help(format!("its ids belong in `{}`", relative_path(uuid))));
        }
        if let Some(twin) = &self.twin {
            let twin = twin.file_name().unwrap_or_default().display();
            return Err(
                mismatch(format!("`{twin}` is a second shard for this uuid"))
                    .help("merge the two into this file"),
            );
        }
        Ok(uuid)
    }
}

#[derive(Debug, Default)]
pub struct Listing {
    /// Every `*.json` that is not a folder, at any depth, in path order.
    pub files: Vec<ShardFile>,
    pub unlisted: Vec<Unlisted>,
}

pub fn list(root: &Path) -> Listing {
    let folder = root.join(FOLDER);
    let mut listing = Listing::default();
    for entry in WalkDir::new(&folder) {
        match entry {
            Ok(entry) if entry.depth() == 0 => listing
                .unlisted
                .extend(Unlisted::unless_folder(entry.path())),
            Ok(entry) if !entry.file_type().is_dir() && has_json_name(entry.path()) => {
                listing.files.push(ShardFile {
                    nested: entry.depth() > 1,
                    ..ShardFile::alone(entry.into_path())
                });
            }
            Ok(_) => {}
            Err(error) => listing.unlisted.extend(Unlisted::of(&error, &folder)),
        }
    }
    listing
        .files
        .sort_unstable_by(|left, right| left.path.as_os_str().cmp(right.path.as_os_str()));
    pair_twins(&mut listing.files);
    listing
}

fn pair_twins(files: &mut [ShardFile]) {
    let mut first_of = FxHashMap::default();
    for index in 0..files.len() {
        let Some(uuid) = files[index].uuid.filter(|_| !files[index].nested) else {
            continue;
        };
        let first = *first_of.entry(uuid).or_insert(index);
        if first != index {
            files[index].twin = Some(files[first].path.clone());
            files[first].twin = Some(files[index].path.clone());
        }
    }
}
