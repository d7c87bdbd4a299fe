//! Replacing files so that a crash leaves the old content or the new, and never a part of either.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use crate::runner::map_on_threads;

const PREFIX: &str = ".shakedown-";
const SUFFIX: &str = ".tmp";
/// Syncs that wait at the same time share one commit of the file system's journal.
const WRITERS: usize = 32;

/// The new state of a file.
pub struct Change<'a> {
    pub path: &'a Path,
    /// `None` removes the file.
    pub content: Option<&'a str>,
    /// What the file must still hold. An editor takes no lock.
    pub expected: Option<&'a str>,
}

/// Makes each change, and returns when all that succeeded are on the disk.
pub fn apply(changes: &[Change]) -> Vec<io::Result<()>> {
    let folders = map_on_threads(changes, WRITERS, Change::make);
    let touched: BTreeSet<_> = folders.iter().flatten().cloned().collect();
    let failed = |folder: PathBuf| sync(&folder).err().map(|error| (folder, error));
    let unsynced: BTreeMap<_, _> = touched.into_iter().filter_map(failed).collect();
    let settle = |folder: io::Result<PathBuf>| match unsynced.get(&folder?) {
        Some(error) => Err(io::Error::new(error.kind(), error.to_string())),
        None => Ok(()),
    };
    folders.into_iter().map(settle).collect()
}

impl Change<'_> {
    pub fn apply(self) -> io::Result<()> {
        sync(&self.make()?)
    }

    /// Returns the folder that has yet to be synced.
    fn make(&self) -> io::Result<PathBuf> {
        let Some(content) = self.content else {
            return match fs::remove_file(self.path) {
                Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
                _ => Ok(folder_of(self.path).to_owned()),
            };
        };
        let target = through_link(self.path)?;
        let folder = folder_of(&target);
        let mut staged = tempfile::Builder::new()
            .prefix(PREFIX)
            .suffix(SUFFIX)
            .make_in(folder, |path| File::create_new(path))?;
        if let Ok(old) = target.metadata() {
            // Only root can give a file away, so for anyone else a foreign file becomes their own.
            drop(fchown(staged.as_file(), Some(old.uid()), Some(old.gid())));
            staged
                .as_file()
                .set_permissions(Permissions::from_mode(old.mode()))?;
        }
        staged.as_file_mut().write_all(content.as_bytes())?;
        staged.as_file().sync_all()?;
        if let Some(expected) = self.expected
            && fs::read(&target)? != expected.as_bytes()
        {
            return Err(io::Error::other("another program changed it meanwhile"));
        }
        staged.persist(&target)?;
        Ok(folder.to_owned())
    }
}

/// The file that a write to `path` must replace for a symbolic link to stay one.
pub fn through_link(path: &Path) -> io::Result<PathBuf> {
    if path.is_symlink() {
        path.canonicalize()
    } else {
        Ok(path.to_owned())
    }
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

pub fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// Creates a folder and its parents, each of them durably.
pub fn create_folder(folder: &Path) -> io::Result<()> {
    let missing: Vec<_> = folder
        .ancestors()
        .take_while(|path| !path.exists())
        .collect();
    fs::create_dir_all(folder)?;
    missing
        .into_iter()
        .try_for_each(|path| sync(folder_of(path)))
}

/// Whether a small file could be written in `folder`, which need not exist yet. Leaves no trace.
pub fn probe(folder: &Path) -> io::Result<()> {
    let nearest = folder
        .ancestors()
        .find(|path| path.symlink_metadata().is_ok());
    tempfile::tempfile_in(nearest.unwrap_or(folder))?.write_all(&[0; 4096])
}

/// Removes what a killed writer staged in `folder`. The caller holds the workspace's lock.
pub fn sweep(folder: &Path) {
    // A folder that cannot be read or changed is reported by the write that needs it.
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let name = name.as_encoded_bytes();
        if name.starts_with(PREFIX.as_bytes()) && name.ends_with(SUFFIX.as_bytes()) {
            drop(fs::remove_file(entry.path()));
        }
    }
}
