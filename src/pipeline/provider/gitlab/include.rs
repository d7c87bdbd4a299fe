//! A file merged with the local files that it includes.

use std::path::Path;

use regex::Regex;
use walkdir::WalkDir;

use super::{Item, Reader};

pub fn with_includes(
    reader: &Reader,
    mut file: Item,
    inputs: &Item,
    nesting: usize,
    missing: &mut Vec<Item>,
) -> Item {
    file.bind(&[file.get("spec").get("inputs").defaults(), inputs.pairs("")].concat());
    let mut root = Item::default();
    for include in file.get("include").items() {
        let pattern = include.get("local").or(include).text().unwrap_or_default();
        for path in matching(&reader.files.root, pattern.trim_start_matches('/')) {
            match reader.follow(&path, nesting) {
                Some(included) => root.merge(&with_includes(
                    reader,
                    included,
                    include.get("inputs"),
                    nesting + 1,
                    missing,
                )),
                None => missing.push(include.clone()),
            }
        }
    }
    root.merge(&file);
    root
}

/// The files that a path with `*` or `**` names, or else that path.
fn matching(top: &Path, pattern: &str) -> Vec<String> {
    let found = || {
        let (start, _) = pattern
            .split_once('*')
            .filter(|_| !pattern.contains(".."))?;
        let folder = start.rsplit_once('/').map_or("", |(folder, _)| folder);
        let regex = regex::escape(pattern)
            .replace(r"\*\*", ".*")
            .replace(r"\*", "[^/]*");
        let regex = Regex::new(&format!("^{regex}$")).ok()?;
        let entries = WalkDir::new(top.join(folder))
            .sort_by_file_name()
            .into_iter()
            .filter_entry(|entry| entry.file_name() != ".git");
        let paths = entries
            .flatten()
            .filter_map(|entry| Some(entry.path().strip_prefix(top).ok()?.to_str()?.to_owned()));
        Some(paths.filter(|path| regex.is_match(path)).collect())
    };
    found().unwrap_or_else(|| vec![pattern.to_owned()])
}
