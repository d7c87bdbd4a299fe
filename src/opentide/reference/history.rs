//! What commits changed and held, from Git.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::workspace::git;

pub struct History<'a> {
    /// Paths, given and returned, are relative to this folder.
    pub root: &'a Path,
}

impl History<'_> {
    fn git(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        git::run(self.root, arguments, b"", &[0])
    }

    /// Read from the commit itself, since a shallow clone passes its oldest commit off as a root.
    pub fn first_parent(&self, commit: &str) -> Result<Option<String>> {
        let object = self.git(&["cat-file", "--end-of-options", "commit", commit])?;
        let object = String::from_utf8_lossy(&object);
        let parent = object
            .lines()
            .nth(1)
            .and_then(|line| line.strip_prefix("parent "));
        Ok(parent.map(str::to_owned))
    }

    /// The files that `HEAD` added or changed since it left `base`, or else its first parent.
    pub fn changed(&self, base: Option<&str>) -> Result<BTreeSet<PathBuf>> {
        let range = format!("{}...HEAD", base.unwrap_or("HEAD^"));
        let options = ["diff", "--name-only", "-z", "--relative", "--no-renames"];
        let names = match self.git(&[&options[..], &["--end-of-options", &range, "--"]].concat()) {
            Err(_) if base.is_none() && self.first_parent("HEAD")?.is_none() => {
                self.git(&["ls-tree", "-r", "-z", "--name-only", "HEAD"])?
            }
            names => names?,
        };
        Ok(records(&names)
            .map(|name| OsStr::from_bytes(name).into())
            .collect())
    }

    /// Each file under `folder` in a commit, with the id of its content.
    pub fn files(&self, commit: &str, folder: &str) -> Result<BTreeMap<PathBuf, String>> {
        let listing = self.git(&["ls-tree", "-r", "-z", "--end-of-options", commit, folder])?;
        let entry = |record: &[u8]| {
            let (head, path) = record.split_at(memchr::memchr(b'\t', record)?);
            let id = str::from_utf8(head).ok()?.rsplit(' ').next()?;
            Some((OsStr::from_bytes(&path[1..]).into(), id.to_owned()))
        };
        let files: Option<_> = records(&listing).map(entry).collect();
        files.context("`git ls-tree` gave an unexpected answer")
    }

    /// The content of each id, from one process however many there are.
    pub fn contents<'i>(&self, ids: &[&'i str]) -> Result<BTreeMap<&'i str, Vec<u8>>> {
        let input: String = ids.iter().flat_map(|id| [id, "\n"]).collect();
        let arguments = ["cat-file", "--batch=%(objectsize)"];
        let answer = git::run(self.root, &arguments, input.as_bytes(), &[0])?;
        let mut rest = answer.as_slice();
        let mut next = || {
            let (size, after) = rest.split_at(memchr::memchr(b'\n', rest)?);
            let size: usize = str::from_utf8(size).ok()?.parse().ok()?;
            rest = after.get(size + 2..)?;
            Some(after[1..=size].to_vec())
        };
        let content = |id: &&'i str| {
            Ok((
                *id,
                next().with_context(|| format!("Git cannot read the object {id}"))?,
            ))
        };
        ids.iter().map(content).collect()
    }
}

fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output
        .split(|byte| *byte == 0)
        .filter(|record| !record.is_empty())
}
