//! `setup`, the pipeline linter and `--pipeline`, through the real binary.

mod lint;
mod own_file;
mod rewrites;
mod settings;
mod setup;
mod slips;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

const PROVIDERS: [&str; 3] = ["github", "gitlab", "azure"];
const WORKFLOW: &str = ".github/workflows/deploy.yml";
const GITLAB: &str = ".gitlab-ci.yml";
const AZURE: &str = "azure-pipelines.yml";
const FLAG: &str = "--persist-state-externally";

/// An empty workspace at the top of a Git repository, whose path has a space and an accent.
struct Repository(TempDir);

impl Repository {
    fn new() -> Self {
        let repository = Self(TempDir::with_prefix("règles de ").unwrap());
        let init = ["init", "--quiet", "--template=", "--initial-branch=main"];
        assert!(
            Command::new("git")
                .args(init)
                .arg(repository.path(""))
                .status()
                .unwrap()
                .success()
        );
        for folder in [".opentide", "tmp"] {
            fs::create_dir(repository.path(folder)).unwrap();
        }
        repository
    }

    /// With the files of the case `pipeline-NAME`.
    fn from_fixture(name: &str) -> Self {
        let repository = Self::new();
        let case = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join(format!("fixtures/validate/cases/pipeline-{name}"));
        for entry in WalkDir::new(&case)
            .into_iter()
            .map(Result::unwrap)
            .filter(|entry| entry.file_type().is_file())
        {
            let path = entry.path().strip_prefix(&case).unwrap().to_str().unwrap();
            repository.write(path, &fs::read_to_string(entry.path()).unwrap());
        }
        repository
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    fn write(&self, relative: &str, text: &str) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), text).unwrap();
    }

    fn edit(&self, relative: &str, old: &str, new: &str) {
        let text = self.read(relative);
        assert!(text.contains(old), "{relative} has no `{old}`");
        self.write(relative, &text.replace(old, new));
    }

    fn run(&self, arguments: &[&str]) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_shakedown"));
        command
            .env("TMPDIR", self.path("tmp"))
            .env("REAL_API_TOKEN", "hunter2");
        command
            .current_dir(self.path(""))
            .args(arguments)
            .output()
            .unwrap()
    }

    fn json(&self, arguments: &[&str]) -> Value {
        let output = self.run(&[&["--json"], arguments].concat());
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
    }

    /// The report of the linter.
    fn lint(&self) -> Value {
        self.json(&["validate", "--check", "pipeline"])["report"].take()
    }
}

/// One conforming pipeline, alone and edited.
fn edited(file: &str, edits: &[(&str, &str)]) -> Repository {
    let repository = Repository::new();
    repository.write(file, &Repository::from_fixture("clean-inline").read(file));
    for (old, new) in edits {
        repository.edit(file, old, new);
    }
    repository
}

#[track_caller]
fn assert_only_unchecked(report: &Value) {
    assert!(
        errors(report).is_empty() && report["unchecked"][0].is_string(),
        "{report:#}"
    );
}

#[track_caller]
fn assert_error(repository: &Repository, code: &str) {
    let report = repository.lint();
    assert_eq!(errors(&report), [code], "{report:#}");
}

fn errors(report: &Value) -> Vec<&str> {
    let issues = report["issues"].as_array().unwrap();
    issues
        .iter()
        .map(|issue| issue["code"].as_str().unwrap())
        .collect()
}

fn assert_clean(report: &Value) {
    for list in ["issues", "warnings", "advice", "unchecked"] {
        assert_eq!(report[list], Value::Array(Vec::new()), "{report:#}");
    }
}
