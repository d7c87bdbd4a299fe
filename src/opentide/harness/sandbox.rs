//! A throwaway Git workspace with a private home, its own mocks and a scrubbed environment.

use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

use super::ci::REQUEST_BRANCH;
use super::shard::{self, Shard};
use super::{Dialect, Process, Rule, Snapshot, Subject};
use crate::opentide::vendors::{self, Platform, Vendors};

const FIXED_VARIABLES: [(&str, &str); 11] = [
    // opentide orders changed rules by hash, and a verdict must not depend on that.
    ("PYTHONHASHSEED", "0"),
    // opentide takes this key from a variable only.
    ("ELASTIC_KEY", CLIENT_SECRET),
    ("GIT_CONFIG_NOSYSTEM", "1"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_AUTHOR_NAME", "shakedown"),
    ("GIT_AUTHOR_EMAIL", "shakedown@example.invalid"),
    ("GIT_COMMITTER_NAME", "shakedown"),
    ("GIT_COMMITTER_EMAIL", "shakedown@example.invalid"),
    ("LANG", "C.UTF-8"),
    ("NO_COLOR", "1"),
    // Keeps messages from being wrapped or cut.
    ("COLUMNS", "1000"),
];
/// Housekeeping would cost a process per commit, and might outlive the sandbox.
const GIT_CONFIG: &str = "[maintenance]\n\tauto = false\n[gc]\n\tauto = 0\n";
/// Not a secret: the mocks accept any.
const CLIENT_SECRET: &str = "mock-secret";

/// Where the workspace sits in its repository.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layout {
    #[default]
    Root,
    /// In the folder `detections`.
    Subfolder,
    /// At the root of a linked worktree.
    Worktree,
}

/// The folders `home`, `tmp` and `repo` in one temporary folder, removed on drop.
pub struct Sandbox {
    pub vendors: Vendors,
    pub dialect: Dialect,
    /// The time that each command gets.
    pub timeout: Duration,
    /// Where commands run and relative paths start.
    pub workspace: PathBuf,
    /// The top of the Git checkout that holds the workspace.
    pub checkout: PathBuf,
    /// The empty commit that the repository starts with, on `main`.
    pub first_commit: String,
    root: PathBuf,
    variables: Vec<(&'static str, OsString)>,
    _folder: TempDir,
}

/// A new repository's files, so that only the first sandbox of a process has to run Git.
struct Template {
    files: Vec<(PathBuf, Vec<u8>)>,
    commit: String,
}

impl Sandbox {
    pub fn new(dialect: Dialect, layout: Layout, timeout: Duration) -> Result<Self> {
        let folder =
            TempDir::with_prefix("shakedown-").context("cannot make a temporary folder")?;
        let root = folder.path().canonicalize()?;
        for name in ["home", "tmp", "repo"] {
            fs::create_dir(root.join(name))?;
        }
        fs::write(root.join("home/.gitconfig"), GIT_CONFIG)?;
        let vendors = Vendors::start(0)?;
        let mocks = vendors.environment(&root.join("ca.pem"))?;
        let mut variables = vec![
            ("PATH", std::env::var_os("PATH").unwrap_or_default()),
            ("HOME", root.join("home").into()),
            ("TMPDIR", root.join("tmp").into()),
        ];
        variables.extend(FIXED_VARIABLES.map(|(name, value)| (name, value.into())));
        variables.extend(mocks.into_iter().map(|(name, value)| (name, value.into())));
        let mut sandbox = Self {
            vendors,
            dialect,
            timeout,
            workspace: root.join("repo"),
            checkout: root.join("repo"),
            first_commit: String::new(),
            root,
            variables,
            _folder: folder,
        };
        sandbox.first_commit = sandbox.init_repository()?;
        match layout {
            Layout::Root => {}
            Layout::Subfolder => sandbox.workspace.push("detections"),
            Layout::Worktree => {
                sandbox.git(&["worktree", "add", "--quiet", "../linked"])?;
                sandbox.checkout = sandbox.root.join("linked");
                sandbox.workspace = sandbox.checkout.clone();
            }
        }
        fs::create_dir_all(sandbox.workspace.join("objects/rules"))?;
        Ok(sandbox)
    }

    fn init_repository(&self) -> Result<String> {
        static TEMPLATE: OnceLock<Template> = OnceLock::new();
        if let Some(template) = TEMPLATE.get() {
            for (path, bytes) in &template.files {
                overwrite(&self.checkout.join(path), bytes)?;
            }
            return Ok(template.commit.clone());
        }
        self.git(&["init", "--quiet", "--template=", "--initial-branch=main"])?;
        let commit = self.commit(&["."])?;
        let mut files = Vec::new();
        for entry in WalkDir::new(&self.checkout) {
            let entry = entry?;
            let path = entry.path().strip_prefix(&self.checkout)?;
            if entry.file_type().is_file() && !path.starts_with(".git/logs") {
                files.push((path.to_owned(), fs::read(entry.path())?));
            }
        }
        TEMPLATE.get_or_init(|| Template {
            files,
            commit: commit.clone(),
        });
        Ok(commit)
    }

    /// The temporary folder that holds everything.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Resolves a path relative to the workspace, or to the private home after `~/`.
    pub fn path(&self, relative: &str) -> Result<PathBuf> {
        let (mut path, rest) = match relative.strip_prefix("~/") {
            Some(rest) => (self.root.join("home"), rest),
            None => (self.workspace.clone(), relative),
        };
        for component in Path::new(rest).components() {
            ensure!(!path.is_symlink(), "`{relative}` leads through a symlink");
            match component {
                Component::ParentDir => drop(path.pop()),
                other => path.push(other),
            }
        }
        let inside = path.starts_with(&self.root) && path != self.root;
        ensure!(inside, "`{relative}` is outside the sandbox");
        Ok(path)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> Result<()> {
        overwrite(&self.path(relative)?, content.as_ref())
    }

    pub fn link(&self, relative: &str, target: &str) -> Result<()> {
        let path = self.path(relative)?;
        make_room(&path)
            .and_then(|()| std::os::unix::fs::symlink(target, &path))
            .with_context(|| format!("cannot link {relative}"))
    }

    pub fn remove(&self, relative: &str) -> Result<()> {
        Ok(remove(&self.path(relative)?)?)
    }

    pub fn write_rule(&self, rule: &Rule) -> Result<()> {
        self.write(&rule.path(), rule.yaml())
    }

    /// Writes a shard in canonical form, or removes it if it has no binding.
    pub fn write_shard(&self, uuid: &str, shard: &Shard) -> Result<()> {
        match shard.canonical() {
            Some(text) => self.write(&shard::path(uuid), text),
            None => self.remove(&shard::path(uuid)),
        }
    }

    /// Records a binding in a rule's shard, next to those it has.
    pub fn bind(&self, uuid: &str, platform: Platform, tenant: &str, id: &str) -> Result<()> {
        let bytes = fs::read(self.path(&shard::path(uuid))?).unwrap_or_default();
        let mut shard = Shard::parse(&bytes).unwrap_or_else(|| Shard::new(uuid));
        shard.set(platform, tenant, Some(id));
        self.write_shard(uuid, &shard)
    }

    /// Enables the three platforms with state, each with these tenants on the mocks.
    pub fn configure(&self, tenants: &[impl AsRef<str>]) -> Result<()> {
        (Platform::ALL.iter()).try_for_each(|platform| self.enable(platform.key(), tenants))
    }

    /// Enables one platform. The mocks serve Elastic and the three with state.
    pub fn enable(&self, platform: &str, tenants: &[impl AsRef<str>]) -> Result<()> {
        let mut text = String::from("[platform]\nenabled = true\n");
        for tenant in tenants {
            let name = Value::from(tenant.as_ref());
            let key = vendors::credential(tenant.as_ref().trim());
            let client = format!("client_id = \"{key}\"\nclient_secret = \"{CLIENT_SECRET}\"");
            let setup = match Platform::from_key(platform) {
                Some(Platform::Defender) => format!("tenant_id = \"{key}\"\n{client}"),
                Some(Platform::Crowdstrike) => {
                    format!("api = \"EU-1\"\ncustomer_id = \"ABC-12\"\n{client}")
                }
                Some(Platform::SentinelOne) => {
                    let url = vendors::SENTINEL_ONE_URL;
                    format!("url = \"{url}\"\naccount_id = 1\napi_token = \"{key}\"")
                }
                None => {
                    let url = vendors::ELASTIC_URL;
                    format!(
                        "url = \"{url}\"\nelasticsearch_url = \"{url}\"\napi_key = \"$ELASTIC_KEY\""
                    )
                }
            };
            let reach = match self.dialect {
                Dialect::Strategy => "",
                Dialect::Plan => "deployment = \"ALWAYS\"\n",
            };
            text += &format!(
                "\n[[tenants]]\nname = {name}\ndescription = \"A mock tenant\"\n{reach}\
                 [tenants.setup]\nssl = true\n{setup}\n"
            );
        }
        self.write(
            &format!(".opentide/configurations/platforms/{platform}.toml"),
            text,
        )
    }

    pub fn snapshot(&self) -> Result<Snapshot> {
        Snapshot::take(&self.workspace)
    }

    /// Any program, in the workspace, with the sandbox's variables and no others.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.workspace).env_clear();
        command.envs(self.variables.iter().map(|(name, value)| (name, value)));
        command
    }

    /// The CLI under test, ready for its subcommand.
    pub fn subject(&self, subject: &Subject) -> Command {
        let mut command = self.command(&subject.program);
        command.args(&subject.arguments);
        command
    }

    /// Runs Git, which must succeed, and returns its output.
    pub fn git(&self, arguments: &[&str]) -> Result<String> {
        let output = Process::run(self.command("git").args(arguments), self.timeout)?;
        let (line, error) = (arguments.join(" "), output.stderr.trim());
        ensure!(output.code == Some(0), "`git {line}` failed: {error}");
        Ok(output.stdout.trim_end().to_owned())
    }

    /// Commits these paths, ignored or not, and returns the commit.
    pub fn commit(&self, paths: &[&str]) -> Result<String> {
        self.git(&[&["add", "--all", "--force", "--"], paths].concat())?;
        self.git(&["commit", "--quiet", "--allow-empty", "--message=Change"])?;
        self.git(&["rev-parse", "HEAD"])
    }

    /// Makes every rule a change of the last commit, for a CLI that deploys only what changed.
    /// For a request, `origin` then has that commit on a branch, one ahead of `main`.
    pub fn commit_every_rule(&self, as_request: bool) -> Result<String> {
        self.git(&["reset", "--quiet", "--soft", &self.first_commit])?;
        let head = self.commit(&["objects"])?;
        if as_request {
            let origin = self.root.join("origin.git").display().to_string();
            let main = format!("{}:refs/heads/main", self.first_commit);
            let topic = format!("{head}:refs/heads/{REQUEST_BRANCH}");
            if !Path::new(&origin).exists() {
                self.git(&["init", "--quiet", "--bare", "--template=", &origin])?;
                self.git(&["remote", "add", "origin", &origin])?;
            }
            self.git(&["push", "--quiet", "--force", "origin", &main, &topic])?;
        }
        Ok(head)
    }

    /// Git's own word on whether it ignores a path.
    pub fn ignores(&self, path: &str) -> Result<bool> {
        let arguments = ["check-ignore", "--quiet", "--no-index", path];
        let output = Process::run(self.command("git").args(arguments), self.timeout)?;
        let error = output.stderr.trim();
        ensure!(
            matches!(output.code, Some(0 | 1)),
            "`git check-ignore` failed: {error}"
        );
        Ok(output.code == Some(0))
    }
}

/// Writes a file in place of whatever is at its path.
pub fn overwrite(path: &Path, bytes: &[u8]) -> Result<()> {
    make_room(path)
        .and_then(|()| fs::write(path, bytes))
        .with_context(|| format!("cannot write {}", path.display()))
}

fn make_room(path: &Path) -> io::Result<()> {
    remove(path)?;
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}
