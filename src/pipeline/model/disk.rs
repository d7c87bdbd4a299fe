//! Files in memory, by absolute path.

use std::collections::{BTreeMap, BTreeSet};

/// Paths and their contents.
pub type Tree = BTreeMap<String, String>;

#[derive(Default)]
pub struct Disk {
    pub files: Tree,
    folders: BTreeSet<String>,
}

impl Disk {
    pub fn write(&mut self, path: &str, text: String) {
        self.make_folder(parent(path));
        self.files.insert(path.to_owned(), text);
    }

    pub fn make_folder(&mut self, mut path: &str) {
        while !path.is_empty() && self.folders.insert(path.to_owned()) {
            path = parent(path);
        }
    }

    pub fn is_folder(&self, path: &str) -> bool {
        self.folders.contains(path)
    }

    pub fn exists(&self, path: &str) -> bool {
        self.is_folder(path) || self.files.contains_key(path)
    }

    pub fn remove(&mut self, path: &str) {
        self.files.retain(|file, _| below(file, path).is_none());
        self.folders.retain(|folder| below(folder, path).is_none());
    }

    /// The files at or below `path`, relative to it.
    pub fn tree(&self, path: &str) -> Tree {
        subtree(&self.files, path)
    }

    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.files.keys().chain(&self.folders)
    }
}

pub fn subtree(tree: &Tree, folder: &str) -> Tree {
    let inside =
        |(path, text): (&String, &String)| Some((below(path, folder)?.to_owned(), text.clone()));
    tree.iter().filter_map(inside).collect()
}

/// What is left of `path` below `folder`: nothing for the folder itself.
pub fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder)?;
    if rest.is_empty() || folder.is_empty() {
        Some(rest)
    } else {
        rest.strip_prefix('/')
    }
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

pub fn file_name(path: &str) -> &str {
    path.trim_end_matches('/')
        .rsplit('/')
        .next()
        .unwrap_or(path)
}

/// An absolute path without `.` and `..`.
pub fn resolve(directory: &str, path: &str) -> String {
    let start = if path.starts_with('/') { "" } else { directory };
    let mut resolved = String::new();
    for name in start.split('/').chain(path.split('/')) {
        match name {
            "" | "." => {}
            ".." => resolved.truncate(parent(&resolved).len()),
            name => resolved.extend(["/", name]),
        }
    }
    resolved
}

/// Matches `*`, `?` and `[...]`, where a backslash quotes the next character.
pub fn matches(pattern: &str, text: &str) -> bool {
    let (mut pattern, mut text) = (pattern, text);
    let mut last_star = None;
    loop {
        if let Some(rest) = pattern.strip_prefix('*') {
            pattern = rest;
            last_star = Some((pattern, text.chars()));
            continue;
        }
        let Some(c) = text.chars().next() else {
            return pattern.is_empty();
        };
        if let Some(rest) = match_one(pattern, c) {
            (pattern, text) = (rest, &text[c.len_utf8()..]);
        } else if let Some((after_star, swallowed)) = &mut last_star {
            swallowed.next();
            (pattern, text) = (after_star, swallowed.as_str());
        } else {
            return false;
        }
    }
}

/// The rest of the pattern, if its first element matches `c`.
fn match_one(pattern: &str, c: char) -> Option<&str> {
    if let Some((class, rest)) = pattern
        .strip_prefix('[')
        .and_then(|rest| rest.split_once(']'))
    {
        let members: Vec<_> = class.trim_start_matches(['!', '^']).chars().collect();
        let in_range = |range: &[char]| range[1] == '-' && (range[0]..=range[2]).contains(&c);
        let member = members.contains(&c) || members.windows(3).any(in_range);
        return (member != class.starts_with(['!', '^'])).then_some(rest);
    }
    pattern.strip_prefix('?').or_else(|| {
        pattern
            .strip_prefix('\\')
            .unwrap_or(pattern)
            .strip_prefix(c)
    })
}
