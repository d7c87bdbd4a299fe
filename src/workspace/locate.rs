//! Finding the root of a workspace.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

const VARIABLES: [&str; 2] = ["OPENTIDE_TIDE_WORKSPACE", "OPENTIDE_REPO_ROOT"];

/// `repo`, else the environment, else the nearest workspace at or above the working directory.
pub fn root(repo: Option<&Path>) -> Result<PathBuf> {
    if let Some(root) = named(repo)? {
        return Ok(root);
    }
    let here = std::env::current_dir().context("cannot read the working directory")?;
    enclosing(&here).with_context(|| {
        format!("no OpenTide workspace at or above {} (one holds `.opentide/` or `objects/`); name it with --repo", here.display())
    })
}

/// The workspace that `repo` or the environment names, if either does.
pub fn named(repo: Option<&Path>) -> Result<Option<PathBuf>> {
    if let Some(folder) = repo {
        return exactly(folder).map(Some);
    }
    let set = |name| {
        Some((
            name,
            std::env::var_os(name).filter(|value| !value.is_empty())?,
        ))
    };
    let variable = VARIABLES.into_iter().find_map(set);
    variable
        .map(|(name, folder)| exactly(Path::new(&folder)).with_context(|| format!("{name} is set")))
        .transpose()
}

fn exactly(folder: &Path) -> Result<PathBuf> {
    let missing = || format!("no OpenTide workspace at {}", folder.display());
    let root = folder.canonicalize().with_context(missing)?;
    if !is_workspace(&root) {
        let hint = enclosing(&root)
            .map(|outer| format!("; it is inside the workspace {}", outer.display()));
        bail!(
            "{}: it holds neither `.opentide/` nor `objects/`{}",
            missing(),
            hint.unwrap_or_default()
        );
    }
    Ok(root)
}

/// Looks no higher than the top of the Git repository. `start` is absolute.
pub fn enclosing(start: &Path) -> Option<PathBuf> {
    for folder in start.ancestors() {
        // Git has an `objects` folder of its own.
        if is_workspace(folder) && !folder.iter().any(|part| part == ".git") {
            return Some(folder.to_owned());
        }
        if folder.join(".git").exists() {
            break;
        }
    }
    None
}

fn is_workspace(folder: &Path) -> bool {
    let objects = folder.join("objects");
    folder.join(".opentide").is_dir() || objects.is_dir() && !objects.join("__init__.py").exists()
}
