//! What the legs cannot ask of the reference: safety, signals, races and awkward disks.

mod deploy;
mod mcp;
mod migrate;
mod replay;
#[path = "../vendors/served.rs"]
mod served;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

const SHARDS: &str = ".opentide/states/deployment";

/// A Git repository whose path has a space and an accent, with one SentinelOne tenant.
struct Workspace {
    folder: TempDir,
}

struct Ended {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

fn uuid(number: usize) -> String {
    format!("5eed0000-7a1b-4c2d-9e3f-{number:012}")
}

/// `extra` is whole lines at the root of the block.
fn rule(number: usize, status: &str, extra: &str) -> String {
    format!(
        "name: Rule {number}\nmetadata:\n  uuid: {}\nconfigurations:\n  sentinel_one:\n{extra}    status: {status}\n",
        uuid(number)
    )
}

impl Workspace {
    fn new() -> Self {
        let workspace = Self {
            folder: TempDir::with_prefix("règles de ").unwrap(),
        };
        workspace.git(&["init", "--quiet", "--template="]);
        workspace.write(
            ".opentide/configurations/platforms/sentinel_one.toml",
            "[platform]\nenabled = true\n[[tenants]]\nname = \"acme\"\n[tenants.setup]\n\
             url = \"https://s1.mock.test\"\naccount_id = 1\napi_token = \"hunter2\"\n",
        );
        workspace
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    fn write(&self, relative: &str, content: &str) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    /// A rule's SentinelOne ids by tenant; null without a shard.
    fn ids(&self, number: usize) -> Value {
        let shard = fs::read(self.path(&format!("{SHARDS}/{}.json", uuid(number))));
        shard.map_or(Value::Null, |shard| {
            serde_json::from_slice::<Value>(&shard).unwrap()["platforms"]["sentinel_one"].take()
        })
    }

    /// Every file outside `.git`.
    fn files(&self) -> BTreeMap<PathBuf, String> {
        let entries = WalkDir::new(&self.folder)
            .into_iter()
            .filter_entry(|entry| entry.file_name() != ".git");
        let files = entries
            .map(Result::unwrap)
            .filter(|entry| entry.file_type().is_file());
        let read = |file: walkdir::DirEntry| {
            (
                file.path().strip_prefix(&self.folder).unwrap().to_owned(),
                fs::read_to_string(file.path()).unwrap(),
            )
        };
        files.map(read).collect()
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.folder)
            .env_clear()
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command.env("PATH", std::env::var_os("PATH").unwrap());
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    fn shakedown(&self, arguments: &str) -> Command {
        let mut command = self.command(served::SHAKEDOWN);
        command.args(arguments.split(' '));
        command
    }

    fn git(&self, arguments: &[&str]) -> String {
        let identity = [
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.invalid",
        ];
        let ended = run(self.command("git").args(identity).args(arguments));
        ended.expect(0, "");
        ended.stdout.trim_end().to_owned()
    }

    fn commit(&self) -> String {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--message=Change"]);
        self.git(&["rev-parse", "HEAD"])
    }
}

fn run(command: &mut Command) -> Ended {
    finish(command.spawn().unwrap())
}

fn finish(child: Child) -> Ended {
    let output = child.wait_with_output().unwrap();
    Ended {
        code: output.status.code(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

impl Ended {
    #[track_caller]
    fn expect(&self, code: i32, on_stderr: &str) {
        let Self { stdout, stderr, .. } = self;
        assert_eq!(self.code, Some(code), "{stdout}{stderr}");
        assert!(stderr.contains(on_stderr), "{stderr}");
    }
}

/// Polls until `done`, or until the child has ended without that.
fn wait_until(child: &mut Child, done: impl Fn() -> bool) {
    while !done() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_micros(200));
    }
}
