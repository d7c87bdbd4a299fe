//! A bare origin with a prepared history, and fresh checkouts of it in which jobs run.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use super::plan::Plan;
use super::runner::{Canceller, Runner, Shims};
use crate::opentide::harness::shard::{self, Shard};
use crate::opentide::harness::{Dialect, Layout, Output, Process, Rule, Sandbox};
use crate::opentide::legs::transcript;
use crate::opentide::vendors::{Action, Call, Platform};
use crate::pipeline::context::{HOST, PLACEHOLDER, PROJECT, REQUEST_BRANCH, Trigger};
use crate::pipeline::job::Job;
use crate::pipeline::{Provider, driver};
use crate::runner::{Exchange, Probe, Step};

pub const PLATFORM: Platform = Platform::SentinelOne;
pub const TENANT: &str = "acme";

/// A path in the workspace, and its new content unless it is deleted.
pub type Change = (String, Option<String>);

/// What a leg starts from.
pub struct Bench<'a> {
    pub probe: &'a Probe,
    pub plan: &'a Plan,
    pub shims: &'a Shims,
    pub dialect: Dialect,
}

pub struct Forge<'a> {
    bench: &'a Bench<'a>,
    pub sandbox: Sandbox,
    pub origin: Origin,
    pub canceller: Canceller,
    /// The prepared history, oldest first.
    pub commits: Vec<String>,
}

/// Acts by writing files, which is quick enough to do while a vendor holds its reply.
#[derive(Clone)]
pub struct Origin {
    folder: PathBuf,
    branch: String,
}

/// One finished job.
pub struct Run {
    pub failed: bool,
    pub log: Output,
    pub calls: Vec<Call>,
}

/// The workspace's files in one commit.
pub struct Contents(BTreeMap<String, String>);

impl Contents {
    pub fn file(&self, path: &str) -> Option<&str> {
        self.0.get(path).map(String::as_str)
    }

    pub fn has_shards(&self) -> bool {
        self.0.keys().any(|path| path.starts_with(shard::FOLDER))
    }

    pub fn binding(&self, rule: &Rule, tenant: &str) -> Option<String> {
        let shard = Shard::parse(self.file(&shard::path(&rule.id()))?.as_bytes())?;
        shard.get(PLATFORM, tenant).map(str::to_owned)
    }
}

impl Origin {
    fn reference(&self) -> PathBuf {
        self.folder.join("refs/heads").join(&self.branch)
    }

    pub fn tip(&self) -> Result<String> {
        Ok(fs::read_to_string(self.reference())?.trim().to_owned())
    }

    pub fn move_tip(&self, commit: &str) -> Result<()> {
        put(&self.reference(), commit)
    }

    /// Makes every push to the default branch fail.
    pub fn lock_branch(&self) -> Result<()> {
        put(
            &self.folder.join(format!("refs/heads/{}.lock", self.branch)),
            "",
        )
    }

    pub fn break_fetches(&self) -> Result<()> {
        self.configure("[uploadpack]\nhideRefs = refs\nhideRefs = HEAD\n")
    }

    fn configure(&self, more: &str) -> Result<()> {
        put(
            &self.folder.join("config"),
            &format!("[core]\nbare = true\nfilesRefLockTimeout = 0\n{more}"),
        )
    }

    /// Each reference that is no branch, with its commit.
    pub fn other_references(&self) -> Result<Vec<(String, String)>> {
        let mut references = Vec::new();
        for entry in WalkDir::new(self.folder.join("refs")) {
            let entry = entry?;
            let name = entry.path().strip_prefix(&self.folder)?;
            if entry.file_type().is_file() && !name.starts_with("refs/heads") {
                references.push((
                    name.display().to_string(),
                    fs::read_to_string(entry.path())?.trim().to_owned(),
                ));
            }
        }
        Ok(references)
    }
}

impl<'a> Forge<'a> {
    /// The mocks run, but the origin has no history yet.
    pub fn new(bench: &'a Bench<'a>) -> Step<Self> {
        let mut sandbox = Sandbox::new(bench.dialect, Layout::Root, bench.probe.timeout())?;
        sandbox.workspace = sandbox.checkout.join(&bench.plan.survey.layout.workspace);
        let folder = sandbox.root().join("origin.git");
        let origin = Origin {
            folder,
            branch: bench.plan.job.default_branch().to_owned(),
        };
        fs::create_dir_all(origin.folder.join("objects"))?;
        fs::create_dir(origin.folder.join("refs"))?;
        put(
            &origin.folder.join("HEAD"),
            &format!("ref: refs/heads/{}\n", origin.branch),
        )?;
        origin.configure("")?;

        let (configuration, path) = (sandbox.path("~/.gitconfig")?, &origin.folder);
        let routes = format!(
            "[core]\nfsync = none\n[receive]\nautogc = false\n[fastimport]\nunpackLimit = 0\n\
             [url {path:?}]\ninsteadOf = https://gitlab-ci-token:{PLACEHOLDER}@{HOST}/{PROJECT}.git\n\
             [url \"ext::forge %s \"]\ninsteadOf = https://\ninsteadOf = ssh://\ninsteadOf = git@\n"
        );
        put(
            &configuration,
            &(fs::read_to_string(&configuration)? + &routes),
        )?;
        Ok(Self {
            bench,
            sandbox,
            origin,
            canceller: Canceller::default(),
            commits: Vec::new(),
        })
    }

    /// Makes one commit of each set of changes, and puts the default branch at commit `tip`.
    pub fn history(&mut self, commits: &[&[Change]], tip: usize) -> Result<()> {
        self.sandbox.enable(PLATFORM.key(), &[TENANT])?;
        let configuration = format!(".opentide/configurations/platforms/{PLATFORM}.toml");
        let configuration = (
            configuration.clone(),
            Some(fs::read_to_string(self.sandbox.path(&configuration)?)?),
        );
        let entry = |mode, path: &str, text: &Option<String>| {
            let path = serde_json::Value::from(path);
            text.as_ref().map_or(format!("D {path}\n"), |text| {
                format!("M {mode} inline {path}\ndata {}\n{text}\n", text.len())
            })
        };
        let (plan, mut stream) = (self.bench.plan, String::new());
        for (number, changes) in (1..).zip(commits) {
            stream += &format!(
                "commit refs/heads/{REQUEST_BRANCH}\nmark :{number}\n\
                 committer shakedown <shakedown@example.invalid> {} +0000\ndata 7\nChange\n",
                1_700_000_000 + number
            );
            stream.extend(
                plan.support
                    .iter()
                    .map(|(path, text)| entry(755, path, &Some(text.clone()))),
            );
            for (path, text) in changes.iter().chain([&configuration]) {
                stream += &entry(
                    644,
                    &format!("{}{path}", plan.survey.layout.workspace),
                    text,
                );
            }
            stream += &format!("\nget-mark :{number}\n");
        }
        let mut import = self.sandbox.command("git");
        let mut import = Process::start(
            import
                .current_dir(&self.origin.folder)
                .args(["fast-import", "--quiet"]),
            self.sandbox.timeout,
        )?;
        import.send_line(stream.trim_end());
        let output = import.finish()?;
        ensure!(
            output.code == Some(0),
            "`git fast-import` failed: {}",
            output.stderr.trim()
        );
        self.commits = output.stdout.lines().map(str::to_owned).collect();
        self.origin.move_tip(
            self.commits
                .get(tip)
                .context("`git fast-import` named no commit")?,
        )
    }

    /// Does something once, when the vendor has carried out a call and not yet answered.
    pub fn during_deploy(&self, action: impl FnOnce() -> Result<()> + Send + 'static) {
        let mut action = Some(action);
        // If this fails, the leg finds its precondition unmet.
        self.sandbox
            .vendors
            .hold(move |_| drop(action.take().map(|action| action())));
    }

    /// Someone else's push, of a prepared commit, lands during the deploy.
    pub fn push_during_deploy(&self, commit: usize) {
        let (origin, commit) = (self.origin.clone(), self.commits[commit].clone());
        self.during_deploy(move || origin.move_tip(&commit));
    }

    /// Runs the production job for the push of a prepared commit.
    pub fn run(&self, commit: usize) -> Step<Run> {
        self.run_job(&self.bench.plan.job, commit, false)
    }

    pub fn run_job(&self, job: &Job, commit: usize, request: bool) -> Step<Run> {
        let trigger = Trigger {
            request,
            commit: self.commits[commit].clone(),
            before: self.commits[commit - 1].clone(),
            checkout: self.sandbox.checkout.display().to_string(),
            temporary: self.sandbox.root().join("tmp").display().to_string(),
        };
        self.check_out(job, &trigger)?;
        let support = self
            .bench
            .plan
            .support
            .iter()
            .map(|(_, text)| text.as_str());
        let texts: String = job
            .scripts()
            .map(|script| script.text.as_str())
            .chain(support)
            .collect();
        let mut runner = Runner {
            sandbox: &self.sandbox,
            shims: self.bench.shims,
            canceller: &self.canceller,
            texts: &texts,
            endings: Vec::new(),
        };
        let ending = driver::run(job, &trigger, &mut runner)?;
        let mut calls = self.sandbox.vendors.take_calls();
        calls.retain(|call| call.action != Action::Auth);

        let mut response = vec![format!("steps: {}", runner.endings.join(", "))];
        response.extend(calls.iter().map(transcript::traffic));
        let log = transcript::excerpt(&transcript::portable(&ending.log, &self.sandbox));
        response.extend(log.iter().map(|line| format!("log: {line}")));
        let event = if request { "a request" } else { "a push" };
        let request = format!(
            "$ the {} job `{}`, for {event}",
            job.provider.name(),
            job.name
        );
        self.bench.probe.record(Exchange {
            request,
            response: response.join("\n"),
        });
        let ignored = self.bench.plan.survey.writes_back_afterwards
            && !ending.failed
            && ending.tolerated.is_some();
        if ignored {
            self.bench.probe.note(
                "`after_script` failed, which counts here, although GitLab would pass the job",
            );
        }
        Ok(Run {
            failed: ending.failed || ignored,
            log: Output::new(None, "", &ending.log),
            calls,
        })
    }

    /// What the provider's checkout leaves. It borrows the origin's objects instead of cloning.
    fn check_out(&self, job: &Job, trigger: &Trigger) -> Result<()> {
        let (git, branch) = (self.sandbox.checkout.join(".git"), &self.origin.branch);
        fs::remove_dir_all(&self.sandbox.checkout)?;
        fs::create_dir_all(&self.sandbox.workspace)?;
        let configuration = format!(
            "[remote \"origin\"]\nurl = {:?}\nfetch = +refs/heads/*:refs/remotes/origin/*\n\
             [branch {branch:?}]\nremote = origin\nmerge = refs/heads/{branch}\n",
            self.origin.folder
        );
        put(&git.join("config"), &configuration)?;
        put(
            &git.join("objects/info/alternates"),
            &self.origin.folder.join("objects").display().to_string(),
        )?;
        let known_tip = if trigger.request {
            &trigger.before
        } else {
            &trigger.commit
        };
        put(&git.join("refs/remotes/origin").join(branch), known_tip)?;
        if trigger.request {
            put(
                &git.join("refs/remotes/origin").join(REQUEST_BRANCH),
                &trigger.commit,
            )?;
        }
        if job.provider == Provider::Github && !trigger.request {
            put(&git.join("refs/heads").join(branch), &trigger.commit)?;
            put(&git.join("HEAD"), &format!("ref: refs/heads/{branch}\n"))?;
        } else {
            put(&git.join("HEAD"), &trigger.commit)?;
        }
        if job.depth > 0 {
            let oldest = if job.depth == 1 {
                &trigger.commit
            } else {
                &self.commits[0]
            };
            put(&git.join("shallow"), &format!("{oldest}\n"))?;
        }
        self.sandbox.git(&["reset", "--quiet", "--hard"]).map(drop)
    }

    pub fn tip(&self) -> Result<Contents> {
        self.contents(&self.origin.tip()?)
    }

    pub fn contents(&self, commit: &str) -> Result<Contents> {
        let mut grep = self.sandbox.command("git");
        grep.current_dir(&self.origin.folder).args([
            "grep",
            "--threads=1",
            "--null",
            "-e",
            "",
            commit,
        ]);
        // Terminal codes are stripped from a process's output, and NUL with them.
        let output = grep.output().context("cannot run `git grep`")?;
        let (text, mut files) = (
            String::from_utf8_lossy(&output.stdout),
            BTreeMap::<String, String>::new(),
        );
        let (mut rest, start) = (
            text.as_ref(),
            format!("{commit}:{}", self.bench.plan.survey.layout.workspace),
        );
        while let Some((path, after)) = rest.split_once('\0') {
            let line = after.split_inclusive('\n').next().unwrap_or_default();
            files
                .entry(path.strip_prefix(&start).unwrap_or(path).to_owned())
                .or_default()
                .push_str(line);
            rest = &after[line.len()..];
        }
        ensure!(
            !files.is_empty(),
            "cannot read the origin: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        );
        Ok(Contents(files))
    }
}

fn put(path: &Path, text: &str) -> Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}
