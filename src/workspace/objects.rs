//! Listing the object files of a workspace.

use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::Serialize;
use walkdir::WalkDir;

use super::Workspace;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum ObjectType {
    Threat,
    Objective,
    Rule,
}

impl ObjectType {
    pub const ALL: [Self; 3] = [Self::Threat, Self::Objective, Self::Rule];

    pub fn name(self) -> &'static str {
        match self {
            Self::Threat => "threat",
            Self::Objective => "objective",
            Self::Rule => "rule",
        }
    }
}

#[derive(Debug)]
pub struct ObjectFile {
    /// Absolute.
    pub path: PathBuf,
    pub object_type: ObjectType,
    /// In a subfolder, where deploy does not look.
    pub nested: bool,
}

impl ObjectFile {
    /// opentide writes `*.debug.yaml` copies, which are not objects.
    pub fn is_debug_copy(&self) -> bool {
        self.path.as_os_str().as_bytes().ends_with(b".debug.yaml")
    }
}

/// A folder whose contents are unknown.
#[derive(Debug)]
pub struct Unlisted {
    pub path: PathBuf,
    pub reason: String,
}

impl Unlisted {
    pub(super) fn unless_folder(path: &Path) -> Option<Self> {
        (!path.is_dir()).then(|| Self {
            path: path.to_owned(),
            reason: "it is not a folder".into(),
        })
    }

    /// `None` if the folder being walked simply does not exist.
    pub(super) fn of(error: &walkdir::Error, folder: &Path) -> Option<Self> {
        let absent = error
            .io_error()
            .is_some_and(|error| error.kind() == ErrorKind::NotFound);
        if absent && error.depth() == 0 && !folder.is_symlink() {
            return None;
        }
        let reason = error.io_error().map_or_else(
            || "it is a symbolic link to a folder above it".to_owned(),
            ToString::to_string,
        );
        Some(Self {
            path: error.path().unwrap_or(folder).to_owned(),
            reason,
        })
    }
}

#[derive(Debug, Default)]
pub struct Listing {
    /// In path order. A folder or a dangling link with a YAML name is listed, and fails to read.
    pub files: Vec<ObjectFile>,
    pub unlisted: Vec<Unlisted>,
    /// Symbolic links to other folders. Like opentide, we do not follow them.
    pub linked_folders: Vec<PathBuf>,
}

pub fn has_yaml_name(path: &Path) -> bool {
    let name = path.as_os_str().as_bytes();
    let ends_with = |suffix: &[u8]| {
        name[name.len().saturating_sub(suffix.len())..].eq_ignore_ascii_case(suffix)
    };
    ends_with(b".yaml") || ends_with(b".yml")
}

/// Every `.yaml` and `.yml` file of one type, at any depth.
pub fn list(workspace: &Workspace, object_type: ObjectType) -> Listing {
    let folder_of = |object_type| workspace.root.join(workspace.config.folder(object_type));
    let (folder, all_folders) = (folder_of(object_type), ObjectType::ALL.map(folder_of));
    let belongs_here = |entry: &walkdir::DirEntry| {
        entry.depth() == 0
            || !entry.file_type().is_dir()
            || !all_folders.iter().any(|other| other == entry.path())
    };
    let mut listing = Listing::default();
    for entry in WalkDir::new(&folder).into_iter().filter_entry(belongs_here) {
        match entry {
            Ok(entry) if entry.depth() == 0 => listing
                .unlisted
                .extend(Unlisted::unless_folder(entry.path())),
            Ok(entry) if has_yaml_name(entry.path()) => {
                let nested = entry.depth() > 1;
                listing.files.push(ObjectFile {
                    path: entry.into_path(),
                    object_type,
                    nested,
                });
            }
            Ok(entry) if entry.path_is_symlink() && leads_elsewhere(entry.path(), &folder) => {
                listing.linked_folders.push(entry.into_path());
            }
            Ok(_) => {}
            Err(error) => listing.unlisted.extend(Unlisted::of(&error, &folder)),
        }
    }
    listing
        .files
        .sort_unstable_by(|left, right| left.path.as_os_str().cmp(right.path.as_os_str()));
    listing
}

/// Whether a link is to a folder that is neither inside `folder` nor above it.
fn leads_elsewhere(link: &Path, folder: &Path) -> bool {
    let (Ok(target), Ok(folder)) = (link.canonicalize(), folder.canonicalize()) else {
        return false;
    };
    target.is_dir() && !target.starts_with(&folder) && !folder.starts_with(&target)
}
