//! Replacing files so that a crash leaves the old content or the new, and never a part of either.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

const PREFIX: &str = ".shakedown-";
const SUFFIX: &str = ".tmp";

/// The new content of a file.
pub struct Change<'a> {
    pub path: &'a Path,
    pub content: &'a str,
    /// What the file must still hold. An editor takes no lock.
    pub expected: Option<&'a str>,
}

/// A change that is written beside its file, and goes away if it is dropped.
struct Staged<'a> {
    temporary: TempPath,
    target: PathBuf,
    expected: Option<&'a str>,
}

/// Makes each change, and returns when all that succeeded are on the disk.
pub fn apply(changes: &[Change]) -> Vec<io::Result<()>> {
    let staged: Vec<_> = changes.iter().map(Change::stage).collect();
    let files: Vec<_> = staged
        .iter()
        .flatten()
        .map(|staged| &*staged.temporary)
        .collect();
    let folders: BTreeSet<_> = files
        .iter()
        .map(|file| folder_of(file).to_owned())
        .collect();
    let written = sync_files(&files, &folders);
    let commit = |staged: io::Result<Staged>| {
        staged.and_then(|staged| shared(&written).and_then(|()| staged.commit()))
    };
    let committed: Vec<_> = staged.into_iter().map(commit).collect();
    let renamed = folders.iter().try_for_each(|folder| sync(folder));
    committed
        .into_iter()
        .map(|result| result.and_then(|()| shared(&renamed)))
        .collect()
}

fn shared(outcome: &io::Result<()>) -> io::Result<()> {
    outcome
        .as_ref()
        .copied()
        .map_err(|error| io::Error::other(error.to_string()))
}

impl<'a> Change<'a> {
    pub fn apply(self) -> io::Result<()> {
        apply(&[self]).into_iter().collect()
    }

    fn stage(&self) -> io::Result<Staged<'a>> {
        let target = through_link(self.path)?;
        let (mut file, temporary) = tempfile::Builder::new()
            .prefix(PREFIX)
            .suffix(SUFFIX)
            .make_in(folder_of(&target), |path| File::create_new(path))?
            .into_parts();
        if let Ok(old) = target.metadata() {
            // Only root can give a file away, so for anyone else a foreign file becomes their own.
            drop(fchown(&file, Some(old.uid()), Some(old.gid())));
            file.set_permissions(old.permissions())?;
        }
        file.write_all(self.content.as_bytes())?;
        Ok(Staged {
            temporary,
            target,
            expected: self.expected,
        })
    }
}

impl Staged<'_> {
    fn commit(self) -> io::Result<()> {
        if let Some(expected) = self.expected
            && fs::read(&self.target)? != expected.as_bytes()
        {
            return Err(io::Error::other("another program changed it meanwhile"));
        }
        Ok(self.temporary.persist(&self.target)?)
    }
}

#[cfg(target_os = "linux")]
fn sync_files(files: &[&Path], folders: &BTreeSet<PathBuf>) -> io::Result<()> {
    use std::os::fd::AsRawFd;
    /// From here on, one flush of the whole file system is quicker than one for each file.
    const MANY: usize = 64;
    if files.len() < MANY {
        return files.iter().try_for_each(|file| sync(file));
    }
    let mut devices = BTreeSet::new();
    for folder in folders {
        let folder = File::open(folder)?;
        // SAFETY: the descriptor is open for the whole call.
        if devices.insert(folder.metadata()?.dev())
            && unsafe { libc::syncfs(folder.as_raw_fd()) } != 0
        {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn sync_files(files: &[&Path], _folders: &BTreeSet<PathBuf>) -> io::Result<()> {
    files.iter().try_for_each(|file| sync(file))
}

pub fn remove(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.and_then(|()| sync(folder_of(path))),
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
