//! Reads the files of GitHub Actions, GitLab CI and Azure Pipelines into jobs.

mod azure;
mod github;
mod gitlab;
mod item;

use std::cell::Cell;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::files::{File, Files};
use super::job::Job;
use crate::yaml::{self, Dialect};
use item::Item;

/// How many templates, includes and references one file or job may follow. This also ends cycles.
const MAX_EXPANSIONS: usize = 5_000;
const MAX_NESTING: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Provider {
    /// GitHub Actions
    Github,
    /// GitLab CI
    Gitlab,
    /// Azure Pipelines
    Azure,
}

impl Provider {
    pub const ALL: [Self; 3] = [Self::Github, Self::Gitlab, Self::Azure];

    pub fn name(self) -> &'static str {
        match self {
            Self::Github => "github",
            Self::Gitlab => "gitlab",
            Self::Azure => "azure",
        }
    }

    /// Where `setup ci` puts the pipeline.
    pub fn path(self) -> &'static str {
        match self {
            Self::Github => ".github/workflows/opentide.yml",
            Self::Gitlab => ".gitlab-ci.yml",
            Self::Azure => "azure-pipelines.yml",
        }
    }

    /// By where the file is, or else by its keys.
    fn of(path: &Path, root: &Item) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let stages_are_maps = root
            .get("stages")
            .items()
            .iter()
            .any(|stage| !stage.entries().is_empty());
        if path
            .parent()
            .is_some_and(|folder| folder.ends_with(".github/workflows"))
            || root.has("on") && root.has("jobs")
        {
            Self::Github
        } else if !name.contains("gitlab-ci")
            && (stages_are_maps || ["jobs", "steps", "extends"].iter().any(|key| root.has(key)))
        {
            Self::Azure
        } else {
            Self::Gitlab
        }
    }
}

/// The jobs of a pipeline file, with the templates and includes that the repository holds.
pub fn read(files: &Files, file: &File) -> Result<Vec<Job>, yaml::Error> {
    // The most lenient reading tells whose file it is.
    let lenient = Item::read(file, Dialect::Gitlab)?;
    let provider = Provider::of(&file.path, &lenient);
    let (root, dialect) = match provider {
        Provider::Gitlab => (lenient, Dialect::Gitlab),
        Provider::Github | Provider::Azure => {
            (Item::read(file, Dialect::Pipeline)?, Dialect::Pipeline)
        }
    };
    let reader = Reader {
        files,
        dialect,
        expansions: Cell::new(0),
    };
    Ok(match provider {
        Provider::Github => github::jobs(&reader, &root),
        Provider::Gitlab => gitlab::jobs(&reader, &root, 0),
        Provider::Azure => azure::jobs(&reader, root),
    })
}

struct Reader<'a> {
    files: &'a Files,
    dialect: Dialect,
    expansions: Cell<usize>,
}

impl Reader<'_> {
    fn may_expand(&self, nesting: usize) -> bool {
        self.expansions.update(|count| count + 1);
        nesting < MAX_NESTING && self.expansions.get() <= MAX_EXPANSIONS
    }

    fn follow(&self, path: &str, nesting: usize) -> Option<Item> {
        self.may_expand(nesting)
            .then(|| Item::follow(self.files, path, self.dialect))?
    }
}

/// The branch that a job deploys from: the one that its conditions name, else one that triggers
/// the pipeline, else the one that it pushes to.
fn default_branch(job: &Job, conditions: &[&str], triggers: &[&str]) -> String {
    static NAMED: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        let name = "([A-Za-z0-9][A-Za-z0-9_./-]*)";
        let compared = r#"(?:ref_name|_BRANCH|_REF_NAME|BranchName'\])(?: *==|,) *['"]"#;
        [
            format!("(?:refs/heads/|{compared}){name}['\"]"),
            format!("HEAD:(?:refs/heads/)?{name}(?:[\"'; \n]|$)"),
        ]
        .map(|pattern| Regex::new(&pattern).expect("the pattern is valid"))
    });
    let named = |regex: &Regex, text: &str| -> Vec<String> {
        regex
            .captures_iter(text)
            .map(|found| found[1].to_owned())
            .collect()
    };
    let required = conditions
        .iter()
        .flat_map(|text| named(&NAMED[0], text))
        .collect();
    let triggers = triggers
        .iter()
        .filter(|name| !name.contains(['*', '!', '$']));
    let triggers = triggers
        .map(|name| name.trim_start_matches("refs/heads/").to_owned())
        .collect();
    let mut pushed: Vec<_> = job
        .scripts()
        .flat_map(|script| named(&NAMED[1], &script.text))
        .collect();
    pushed.retain(|name| !name.starts_with("refs/"));
    let usual = |name: &&String| matches!(name.as_str(), "main" | "master");
    let candidates = [&required, &triggers, &pushed]
        .into_iter()
        .find(|names: &&Vec<String>| !names.is_empty());
    let agreed = required
        .iter()
        .chain(&triggers)
        .find(|name| pushed.contains(name));
    let likely = candidates.and_then(|names| names.iter().find(usual).or(names.first()));
    agreed.or(likely).cloned().unwrap_or_default()
}
