//! A scratch copy of the base workspace, and the binary to run in it.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub const RULE: &str = "objects/rules/task-from-shell.yaml";
pub const UUID: &str = "c3f8b9a4-6d21-4c7e-9e5b-a2d04f7c1e04";
pub const OTHER_UUID: &str = "e81d5c70-4f2a-4b96-8d13-7c9a0b6e3f05";
pub const SHARD: &str = ".opentide/states/deployment/c3f8b9a4-6d21-4c7e-9e5b-a2d04f7c1e04.json";

pub struct Scratch(tempfile::TempDir);

pub struct Outcome {
    pub exit: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

impl Scratch {
    pub fn empty() -> Self {
        Self(
            tempfile::Builder::new()
                .prefix("zürich lab ")
                .tempdir()
                .unwrap(),
        )
    }

    pub fn workspace() -> Self {
        let (scratch, base) = (Self::empty(), in_project("fixtures/validate/base"));
        for entry in walkdir::WalkDir::new(&base)
            .into_iter()
            .map(Result::unwrap)
            .filter(|entry| entry.path().is_file())
        {
            scratch.write(
                entry.path().strip_prefix(&base).unwrap(),
                std::fs::read(entry.path()).unwrap(),
            );
        }
        scratch
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(relative)
    }

    pub fn read(&self, relative: impl AsRef<Path>) -> String {
        std::fs::read_to_string(self.path(relative)).unwrap()
    }

    pub fn write(&self, relative: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(relative);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    pub fn edit(&self, relative: &str, old: &str, new: &str) {
        let text = self.read(relative);
        assert!(text.contains(old), "{relative} has no {old}");
        self.write(relative, text.replacen(old, new, 1));
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_shakedown"));
        command
            .args(arguments)
            .current_dir(self.0.path())
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        finish(&mut self.command(arguments))
    }

    /// The file name and the code of each error.
    pub fn errors(&self, arguments: &[&str]) -> Vec<String> {
        let report = self
            .run(&[&["validate", "--json"], arguments].concat())
            .json();
        let describe = |issue: &Value| {
            let name = issue["file_path"]
                .as_str()
                .and_then(|path| path.rsplit('/').next())
                .unwrap_or("-");
            format!("{name} {}", issue["code"].as_str().unwrap())
        };
        report["report"]["issues"]
            .as_array()
            .unwrap()
            .iter()
            .map(describe)
            .collect()
    }
}

pub fn finish(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Outcome {
        exit: output.status.code().expect("no signal"),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

impl Outcome {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("{}{}", self.stdout, self.stderr))
    }

    #[track_caller]
    pub fn is(&self, exit: i32, mentions: &str) {
        let output = format!("{}{}", self.stdout, self.stderr);
        assert!(
            self.exit == exit && output.contains(mentions),
            "exit {}:\n{output}",
            self.exit
        );
    }
}

#[track_caller]
pub fn assert_fits(schema: &str, document: &Value) {
    let schema = serde_json::from_slice(&std::fs::read(in_project(schema)).unwrap()).unwrap();
    jsonschema::validate(&schema, document).unwrap();
}
